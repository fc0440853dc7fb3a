"""The browser and enrichment commands that LearnModel runs on its segments."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

from genohmm.compat.chromhmm.command import Command, flag, switch
from genohmm.compat.chromhmm.shared import Binned, Compressing, Drawing
from genohmm.errors import InputError, InputWarning

Description: TypeAlias = Callable[[Path, Path], Any]
"""The command for a segments file, and for the start of its results' names."""


@dataclass(frozen=True, kw_only=True)
class Describing(Binned, Compressing, Drawing):
    coordinates_root: Path = flag("-u", Path, Path("COORDS"), "BED files, in a subfolder")
    anchors_root: Path = flag("-v", Path, Path("ANCHORFILES"), "anchor files, in a subfolder")
    no_browser: bool = switch("-nobrowser", "write no browser files")
    no_browser_header: bool = switch("-nobrowserheader", "write no track or browser lines")
    no_enrich: bool = switch("-noenrich", "compute no enrichments")

    def descriptions(
        self, assembly: str, states: int, chroms: Collection[str]
    ) -> list[Description]:
        """Those that the flags ask for, and that there is annotation for.

        A rehearsal finds faults in the annotation now, and not after the model is learned.
        """
        enrichments = [] if self.no_enrich else self._enrichments(assembly)
        with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            segments = Path(folder, "segments.bed")
            segments.write_text("".join(f"{chrom}\t0\t1\tE1\n" for chrom in chroms), "utf-8")
            for describe in enrichments:
                try:
                    replace(describe(segments, Path(folder, "trial")), no_image=True).execute()
                except InputError as error:
                    raise InputError(
                        str(error).replace(str(segments), "the binary files")
                    ) from None
        return enrichments if self.no_browser else [partial(self._browser, states), *enrichments]

    def _enrichments(self, assembly: str) -> list[Description]:
        coordinates = self.coordinates_root / assembly
        overlap: list[Description] = (
            [partial(self._overlap, coordinates)] if _files_in(coordinates) else []
        )
        anchors = _files_in(self.anchors_root / assembly)
        return overlap + [partial(self._neighborhood, path) for path in anchors]

    def _browser(self, states: int, segments: Path, prefix: Path) -> Command:
        from genohmm.compat.chromhmm.browser import MakeBrowserFiles

        return MakeBrowserFiles(
            segments=segments,
            track_name=prefix.name,
            out_prefix=str(prefix),
            states=states,
            no_header=self.no_browser_header,
            gzip=self.gzip,
        )

    def _overlap(self, folder: Path, segments: Path, prefix: Path) -> Command:
        from genohmm.compat.chromhmm.enrichment import OverlapEnrichment

        shared = self._shared(segments, f"{prefix}_overlap", f"Fold Enrichment {prefix.name}")
        return OverlapEnrichment(coordinates=folder, **shared)

    def _neighborhood(self, anchors: Path, segments: Path, prefix: Path) -> Command:
        from genohmm.compat.chromhmm.enrichment import NeighborhoodEnrichment

        name = anchors.name.partition(".")[0]
        title = f"Fold Enrichment {prefix.name} {name}"
        shared = self._shared(segments, f"{prefix}_{name}_neighborhood", title)
        return NeighborhoodEnrichment(anchors=anchors, **shared)

    def _shared(self, segments: Path, out_prefix: str, title: str) -> dict[str, Any]:
        inherited = {"bin_size": self.bin_size, "color": self.color, "no_image": self.no_image}
        return {"segments": segments, "out_prefix": out_prefix, "title": title, **inherited}


def _files_in(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.glob("[!.]*") if path.is_file())
    if not files:
        message = f"{folder} has no files, so those enrichments are left out"
        warnings.warn(message, InputWarning, stacklevel=1)
    return files
