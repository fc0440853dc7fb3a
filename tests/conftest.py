import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=2500)
settings.load_profile("seeded")


def absent(reason):
    """Skip on a developer's machine, but never in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("GENOHMM_DATA")
    if not folder or not Path(folder).is_dir():
        absent("GENOHMM_DATA does not name the folder of real data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def chromhmm():
    return shutil.which("ChromHMM") or absent("ChromHMM is not installed")


@pytest.fixture
def tiny_cache(tmp_path_factory, monkeypatch):
    """The folder of a cache that takes every array, however small."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("GENOHMM_CACHE", str(folder))
    monkeypatch.setattr("genohmm.cache.MEMORY_BYTES", 0)
    monkeypatch.setattr("genohmm.cache.PIECE_BYTES", 1 << 16)
    return folder


def pytest_make_parametrize_id(val, argname):
    """Gzipped bytes hold the time, and the workers must agree on every test's name."""
    return argname if isinstance(val, bytes) else None
