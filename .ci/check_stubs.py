"""Compares the extension with its stubs."""

import sys
from types import ModuleType

from mypy import stubtest

from genohmm import _core

# An extension's submodules are attributes, which stubtest could not import.
for name, value in vars(_core).items():
    if isinstance(value, ModuleType):
        sys.modules[f"{_core.__name__}.{name}"] = value

sys.exit(stubtest.test_stubs(stubtest.parse_options(["--concise", _core.__name__])))
