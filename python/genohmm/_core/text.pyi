from os import PathLike
from typing import Self, final

__all__ = ["LineReader", "read_bytes"]

@final
class LineReader:
    def __new__(cls, path: str | PathLike[str]) -> Self: ...
    def read(self, wanted: int) -> tuple[int, bytes] | None: ...

def read_bytes(path: str | PathLike[str], limit: int | None = None) -> bytearray: ...
