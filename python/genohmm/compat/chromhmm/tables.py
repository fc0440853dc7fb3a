"""Binary and signal files as the commands that make them write them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from genohmm.compat.chromhmm.command import flag, switch, whole
from genohmm.compat.chromhmm.outputs import Outputs
from genohmm.compat.chromhmm.shared import Compressing
from genohmm.io.bin_tables import BinTable, write_bin_tables


@dataclass(frozen=True, kw_only=True)
class WritingTables(Compressing):
    split_rows: bool = switch("-splitrows", "cut chromosomes into files chr1.0, chr1.1, ...")
    piece_bins: int = flag("-j", whole(1), 5000, "bins in each such piece")

    def write(
        self,
        outputs: Outputs,
        folder: Path,
        kind: str,
        tables: Iterable[BinTable],
        only_piece: int | None = None,
    ) -> None:
        """Write `CELL_CHROM_kind.txt` for each table, or each of its pieces."""
        pieces = (piece for table in tables for piece in self._pieces(table, only_piece))
        write_bin_tables({outputs.path(folder, p.file_name(kind) + self.gz): p for p in pieces})

    def _pieces(self, table: BinTable, only: int | None) -> Iterator[BinTable]:
        if not self.split_rows:
            yield table
            return
        for index, first in enumerate(range(0, table.bins, self.piece_bins)):
            if only in (None, index):
                rows = slice(first, first + self.piece_bins)
                columns = {mark: column[rows] for mark, column in table.columns.items()}
                yield replace(table, chromosome=f"{table.chromosome}.{index}", columns=columns)
