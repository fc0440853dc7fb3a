"""How a long job says where it stands."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with what the job is doing, and the fraction of that stage which is done."""


def silent(stage: str, fraction: float) -> None:
    """The default `Progress`."""
