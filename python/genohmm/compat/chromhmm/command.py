"""A ChromHMM command as a dataclass whose fields are its flags and arguments."""

import math
from collections.abc import Callable, Sequence
from dataclasses import MISSING, Field, dataclass, field, fields
from pathlib import Path
from typing import Any, Self, TypeVar

from genohmm.compat.chromhmm.outputs import Outputs
from genohmm.errors import InputError

T = TypeVar("T")


def argument(convert: Callable[[str], Any], meaning: str) -> Any:
    """A positional argument. They come in the order of the fields."""
    return field(metadata={"names": (), "convert": [convert], "meaning": meaning})


def switch(names: str, meaning: str) -> Any:
    """A flag without a value. Spaces separate its spellings."""
    return flag(names, [], False, meaning)


def flag(
    names: str,
    convert: Callable[[str], Any] | list[Callable[[str], Any]],
    default: object,
    meaning: str,
) -> Any:
    """A flag with a value or, given a list of conversions, with a tuple of values.

    A conversion raises `ValueError` with what it wanted.
    """
    conversions = convert if isinstance(convert, list) else [convert]
    metadata = {"names": names.split(), "convert": conversions, "meaning": meaning}
    return field(default=default, metadata=metadata)


def _bounded(kind: Callable[[str], Any], wanted: str, low: float, high: float) -> Any:
    def convert(text: str) -> Any:
        try:
            value = kind(text)
        except ValueError:
            raise ValueError(wanted) from None
        if not low <= value <= high:
            raise ValueError(f"{wanted} from {low:,} to {high:,}")
        return value

    return convert


def whole(low: int = -(2**31), high: int = 2**31 - 1) -> Callable[[str], int]:
    """Converts a whole number in this range."""
    convert: Callable[[str], int] = _bounded(int, "a whole number", low, high)
    return convert


def number(low: float = -math.inf, high: float = math.inf) -> Callable[[str], float]:
    """Converts a number in this range."""
    convert: Callable[[str], float] = _bounded(float, "a number", low, high)
    return convert


def one_of(*choices: str) -> Callable[[str], str]:
    """Converts one of these words, in any letter case."""

    def convert(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(" or ".join(choices))
        return text.lower()

    return convert


def listed(item: Callable[[str], T], least: int, most: int) -> Callable[[str], tuple[T, ...]]:
    """Converts values between commas."""

    def convert(text: str) -> tuple[T, ...]:
        if not least <= text.count(",") + 1 <= most:
            count = least if least == most else f"{least} to {most}"
            raise ValueError(f"{count} values between commas")
        return tuple(map(item, text.split(",")))

    return convert


@dataclass(frozen=True, kw_only=True)
class Command:
    """Subclasses declare fields with `argument`, `flag` and `switch`, and implement `run`.

    Flags that several commands share are declared once, in a class that they all inherit.
    """

    def run(self, outputs: Outputs) -> None:
        """Do the work, writing each file to `outputs.path(name)`."""
        raise NotImplementedError

    def execute(self) -> None:
        """Run, and give the outputs their names if all goes well."""
        with Outputs(value for value in vars(self).values() if isinstance(value, Path)) as outputs:
            self.run(outputs)
            outputs.warn_of_leftovers()

    @classmethod
    def parse(cls, words: Sequence[str]) -> Self:
        """The command that these words, which follow its name, ask for."""
        flags = {name: f for f in fields(cls) for name in f.metadata["names"]}
        values: dict[str, Any] = {}
        rest = list(words)
        while rest and rest[0].startswith("-"):
            name = rest.pop(0)
            if name not in flags:
                raise InputError(f"{cls.__name__} has no flag {name}; usage: {cls.usage()}")
            values[flags[name].name] = _take(flags[name], name, rest)
        if len(rest) != len(cls._arguments()):
            raise InputError(
                f"{cls.__name__} takes {len(cls._arguments())} arguments after its flags, "
                f"but got {len(rest)}; usage: {cls.usage()}"
            )
        values |= {f.name: _take(f, f.name.upper(), rest) for f in cls._arguments()}
        return cls(**values)

    @classmethod
    def usage(cls) -> str:
        flags = sorted(f"[{_spelling(f)}]" for f in fields(cls) if f.metadata["names"])
        return " ".join([cls.__name__, *flags, *map(_spelling, cls._arguments())])

    @classmethod
    def help(cls) -> str:
        flags = sorted((f for f in fields(cls) if f.metadata["names"]), key=_spelling)
        arguments = " ".join(map(_spelling, cls._arguments()))
        summary = (cls.__doc__ or "").partition("\n")[0]
        lines = [f"Usage: genohmm chromhmm {cls.__name__} [FLAGS] {arguments}\n", summary, ""]
        for f in cls._arguments() + flags:
            has_default = f.metadata["convert"] and f.default not in (None, MISSING)
            default = f" [default: {f.default}]" if has_default else ""
            lines.append(f"  {_spelling(f):28} {f.metadata['meaning']}{default}")
        return "\n".join(lines)

    @classmethod
    def _arguments(cls) -> list[Field[Any]]:
        return [f for f in fields(cls) if not f.metadata["names"]]


def _spelling(f: Field[Any]) -> str:
    value = [f.name.upper()] if f.metadata["convert"] else []
    return " ".join([*f.metadata["names"][:1], *value])


def _take(f: Field[Any], name: str, words: list[str]) -> Any:
    """Remove the field's words from the front of `words`, and convert them."""
    values = []
    for convert in f.metadata["convert"]:
        if not words:
            raise InputError(f"{name} needs a value: {f.metadata['meaning']}")
        word = words.pop(0)
        try:
            values.append(convert(word))
        except ValueError as wanted:
            raise InputError(f"{name} takes {wanted}, not {word!r}") from None
    return values[0] if len(values) == 1 else tuple(values) or True
