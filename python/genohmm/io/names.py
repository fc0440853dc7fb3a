"""Keeps users' names as text in spreadsheets, file names and the fields of other formats."""

import re

# A lone sign is a strand, and a signed number is a number.
FORMULA = r'^[\s"]*(?:[=@]|[-+].*[^\d.])'
_UNSAFE_IN_FILE_NAMES = re.compile(r'^\.|[\x00-\x1f/\\:*?"<>|%]')


def as_text(name: str) -> str:
    """`name`, behind the apostrophe that marks a cell as text if it needs one."""
    return f"'{name}" if re.match(FORMULA, name) else name


def from_text(cell: str) -> str:
    """The name that `as_text` was given."""
    return cell[1:] if cell == as_text(cell[1:]) else cell


def file_name(name: str) -> str:
    """With what is unsafe in a file's name percent-encoded."""
    return _UNSAFE_IN_FILE_NAMES.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", name)


def one_field(name: str) -> str:
    """With a space for each tab, line break or other character that cannot be printed."""
    return "".join(character if character.isprintable() else " " for character in name)
