"""Reorder."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from genohmm.compat.chromhmm.command import argument, flag, switch
from genohmm.compat.chromhmm.model_files import WritingModel, renumbered, state_order
from genohmm.compat.chromhmm.outputs import Outputs
from genohmm.compat.chromhmm.shared import read_names
from genohmm.errors import InputError
from genohmm.io.chromhmm_model import order_letter, read_model_file, write_chromhmm_model
from genohmm.io.chromosomes import some
from genohmm.io.compressed import open_output
from genohmm.io.lines import blocks
from genohmm.io.segmentation import ORDERS
from genohmm.io.state_notes import read_mapping, state_number
from genohmm.methods.chromatin.ordering import permute_marks
from genohmm.model.hmm import HMM

_PLACE = rb"\S+(?:[ \t]+\d[\d.eE+]*){2}[ \t]+"
_UP_TO_STATE = re.compile(rb"^(?!#)(%s)(\S+)" % _PLACE, re.MULTILINE)
_OTHER_ROW = re.compile(rb"^(?!#|track|browser|[ \t]*$|%s\S)" % _PLACE, re.MULTILINE)
_STATE = re.compile(rb"([A-Za-z]?)(\d{1,5})(_.*)?")


@dataclass(frozen=True, kw_only=True)
class Reorder(WritingModel):
    """Renumber a model's states, or put its marks in another order."""

    model: Path = argument(Path, "a model_K.txt")
    out_dir: Path = argument(Path, "folder for the model and its tables")
    state_file: Path | None = flag("-o", Path, None, "rows of old and new state number")
    mark_file: Path | None = flag("-f", Path, None, "the marks in order, one a line")
    label_file: Path | None = flag("-m", Path, None, "rows of new state, such as U2, and label")
    beds: tuple[Path, Path] | None = flag("-r", [Path, Path], None, "IN OUT: renumber a BED too")
    marks_in_model: bool = switch("-reordercolsmodelfile", "reorder marks in the model file too")

    def run(self, outputs: Outputs) -> None:
        if self.beds and not self.state_file:
            raise InputError("-r needs -o")
        if (self.state_file and self.state_ordering) or (self.mark_file and self.hold_columns):
            raise InputError("-o excludes -stateordering, and -f excludes -holdcolumnorder")
        model, course = read_model_file(self.model)
        if self.state_file:
            order, letter = _read_state_order(self.state_file, model.n_states), "U"
        else:
            letter = self.asked_letter or order_letter(model)
            order = state_order(model, letter)
        model = renumbered(model, order, letter)
        shown = _with_listed_marks(model, self.mark_file) if self.mark_file else self.shown(model)

        if self.beds:
            outputs.protect(self.beds[:1])
            with open_output(outputs.path(self.beds[1])) as file:
                file.write(_renumbered_bed(self.beds[0], order))
        path = outputs.path(self.out_dir, f"model_{self.tag(model.n_states)}.txt")
        write_chromhmm_model(path, shown if self.marks_in_model else model, course)
        self.write_tables(outputs, self.out_dir, shown, self.label_file)


def _read_state_order(path: Path, states: int) -> NDArray[np.intp]:
    pairs = read_mapping(path, "new state").items()
    numbers = [(state_number(old) or 0, state_number(new) or 0) for old, new in pairs]
    # A title or a header has no number.
    table = np.array(sorted(filter(any, numbers))).reshape(-1, 2)
    if any(sorted(column) != list(range(1, states + 1)) for column in table.T):
        raise InputError.at(path, f"each column must hold each state from 1 to {states} once")
    return table[:, 1].argsort()


def _with_listed_marks(model: HMM, path: Path) -> HMM:
    marks = [mark.casefold() for mark in model.metadata["marks"]]
    listed = [mark.casefold() for mark in read_names(path)]
    if sorted(listed) != sorted(marks):
        cause = f"it must list each of the model's marks once: {some(model.metadata['marks'])}"
        raise InputError.at(path, cause)
    return permute_marks(model, [marks.index(mark) for mark in listed])


def _renumbered_bed(path: Path, order: NDArray[np.intp]) -> bytes:
    """The file with only its states changed, so that browser tracks keep their other columns."""
    new_numbers = {old + 1: new for new, old in enumerate(order.tolist(), 1)}

    def renumber(state: bytes) -> bytes:
        found = _STATE.fullmatch(state)
        if not found or int(found[2]) not in new_numbers:
            raise InputError.at(path, f"the model has no state {state.decode(errors='replace')}")
        return b"%s%d%s" % (found[1] and b"U", new_numbers[int(found[2])], found[3] or b"")

    text = b"".join(block.text for block in blocks(path))
    pieces = _UP_TO_STATE.split(text)
    if not (states := pieces[2::3]):
        raise InputError.at(path, "it has no segments, with tabs or spaces between their fields")
    if other := _OTHER_ROW.search(text, len(pieces[0])):
        raise InputError.at(path, "this is not a segment", text.count(b"\n", 0, other.start()) + 1)
    pieces[2::3] = map({state: renumber(state) for state in set(states)}.get, states)
    pieces[0] = re.sub(
        rf"\(({'|'.join(ORDERS.values())}) ordered".encode(), b"(User ordered", pieces[0]
    )
    return b"".join(pieces)
