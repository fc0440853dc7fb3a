"""MakeBrowserFiles."""

from dataclasses import dataclass
from pathlib import Path

from genohmm.compat.chromhmm.command import argument, flag, switch, whole
from genohmm.compat.chromhmm.outputs import Outputs
from genohmm.compat.chromhmm.shared import (
    Compressing,
    LowMemory,
    labelled,
    ordering_of,
)
from genohmm.errors import InputError
from genohmm.io.browser import BrowserTrack, Colour, palette, parse_colour
from genohmm.io.segmentation import natural_order, read_segments
from genohmm.io.state_notes import read_mapping, state_number


@dataclass(frozen=True, kw_only=True)
class MakeBrowserFiles(Compressing, LowMemory):
    """Write a segmentation as dense and expanded tracks for a genome browser."""

    segments: Path = argument(Path, "a segmentation")
    track_name: str = argument(str, "its name in the browser")
    out_prefix: str = argument(str, "comes before _dense.bed and _expanded.bed")
    colour_file: Path | None = flag("-c", Path, None, "rows of state number and r,g,b")
    label_file: Path | None = flag("-m -l", Path, None, "rows of state, such as E2, and label")
    states: int | None = flag("-n", whole(1, 2**16), None, "states that the palette is made for")
    no_header: bool = switch("-nobrowserheader", "write no track or browser lines")

    def run(self, outputs: Outputs) -> None:
        segments = read_segments(self.segments)
        ordering = ordering_of(segments.states.names[0])
        names = natural_order(segments.states.names)
        track = BrowserTrack(
            segments.with_state_order(names).to_frame(),
            labelled(names, self.label_file),
            self._colours(names),
            self.track_name,
            f"{self.track_name} ({ordering} ordered)",
            header=not self.no_header,
        )
        track.write_dense(outputs.path(f"{self.out_prefix}_dense.bed{self.gz}"))
        expanded = outputs.path(f"{self.out_prefix}_expanded.bed{self.gz}")
        track.write_expanded(expanded, chromosomes_first=self.low_memory)

    def _colours(self, names: list[str]) -> list[Colour]:
        numbers = [state_number(name) or place for place, name in enumerate(names, 1)]
        if self.colour_file is None:
            if self.states is not None and self.states < max(numbers):
                raise InputError(f"-n is {self.states}, but there is a state {max(numbers)}")
            colours = palette(self.states or max(numbers))
            return [colours[number - 1] for number in numbers]
        given = read_mapping(self.colour_file, "colour")
        try:
            return [
                parse_colour(given.get(name) or given[str(number)])
                for name, number in zip(names, numbers, strict=True)
            ]
        except KeyError as state:
            raise InputError.at(self.colour_file, f"state {state} has no colour") from None
        except InputError as error:
            raise InputError.at(self.colour_file, str(error)) from None
