"""Keeps users' names from acting as formulas when a table is opened in a spreadsheet."""

import re

# A lone sign is a strand, and a signed number is a number.
FORMULA = r"^(?:[=@]|[-+].*[^\d.])"


def as_text(name: str) -> str:
    """`name`, behind the apostrophe that marks a cell as text if it needs one."""
    return f"'{name}" if re.match(FORMULA, name) else name
