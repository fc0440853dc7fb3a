"""The base of models and their parts."""

from typing import Any, NoReturn, Self

import numpy as np

from genohmm.display import abridged

_MOST_PARTS = 8


class Immutable:
    """An object that is its constructor's arguments, which read back as attributes."""

    _names: tuple[str, ...] = ()

    def _store(self, **arguments: Any) -> None:
        self.__dict__.update(arguments, _names=(*self._names, *arguments))

    @property
    def arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._names}

    def replace(self, **changes: Any) -> Self:
        """A copy with some constructor arguments changed."""
        return type(self)(**self.arguments | changes)

    def evolve(self, **changes: Any) -> Self:
        """`replace` without the checks, for fresh values that the engine made."""
        copy = object.__new__(type(self))
        old, new = vars(self), vars(copy)
        new["_names"] = self._names
        for name in self._names:
            new[name] = changes.get(name, old[name])
        for value in changes.values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)
        return copy

    def __setattr__(self, name: str, value: object) -> NoReturn:
        kind = type(self).__name__
        raise AttributeError(f"a {kind} cannot be changed; use .replace({name}=...) for a copy")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            np.array_equal(value, getattr(other, name))
            if isinstance(value, np.ndarray)
            else value == getattr(other, name)
            for name, value in self.arguments.items()
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self.arguments)

    def __repr__(self) -> str:
        with np.printoptions(precision=4, threshold=100, edgeitems=2):
            given = {name: _shown(value) for name, value in self.arguments.items()}
        lines = [
            f"    {name}=" + text.replace("\n", "\n" + " " * (len(name) + 5)) + ",\n"
            for name, text in given.items()
            if text not in ("None", "{}")
        ]
        return f"{type(self).__name__}(" + "".join(["\n", *lines] if lines else []) + ")"


def _shown(value: object) -> str:
    if isinstance(value, tuple) and value and isinstance(value[0], Immutable):
        parts = [*map(repr, value[:_MOST_PARTS]), *["..."] * (len(value) > _MOST_PARTS)]
        return "(" + ",\n".join(parts).replace("\n", "\n ") + ")"
    return abridged(value) if isinstance(value, dict | tuple) else repr(value)


def _rebuild(kind: type[Immutable], arguments: dict[str, Any]) -> Immutable:
    return kind(**arguments)
