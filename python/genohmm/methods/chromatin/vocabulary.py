"""Rules that name a state in the Roadmap vocabulary, from its marks and its place among genes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genohmm.methods.chromatin.roles import Role, role_of
from genohmm.model.checks import Floats

UNNAMED = "unnamed"


class Term(NamedTuple):
    family: str
    meaning: str
    colour: str


TERMS = {
    "TssA": Term("promoter", "active promoter", "#ff0000"),
    "TssAFlnk": Term("promoter", "flank of an active promoter", "#ff4500"),
    "TssWk": Term("promoter", "weak promoter", "#ff9a8a"),
    "TssBiv": Term("promoter", "bivalent promoter", "#cd5c5c"),
    "BivFlnk": Term("promoter", "flank of a bivalent promoter", "#e9967a"),
    "TxFlnk": Term("transcribed", "transcribed, near a gene's end", "#32cd32"),
    "Tx": Term("transcribed", "strong transcription", "#008000"),
    "TxWk": Term("transcribed", "weak transcription", "#7fbf7f"),
    "EnhG": Term("enhancer", "enhancer in a transcribed gene", "#c2e105"),
    "EnhA": Term("enhancer", "active enhancer", "#ffc34d"),
    "Enh": Term("enhancer", "enhancer", "#ffff00"),
    "EnhWk": Term("enhancer", "weak enhancer", "#ffff66"),
    "EnhBiv": Term("enhancer", "bivalent enhancer", "#bdb76b"),
    "ZNF/Rpts": Term("heterochromatin", "zinc-finger genes and repeats", "#66cdaa"),
    "Het": Term("heterochromatin", "heterochromatin", "#8a91d0"),
    "ReprPC": Term("Polycomb", "repressed by Polycomb", "#808080"),
    "ReprPCWk": Term("Polycomb", "weakly repressed by Polycomb", "#c0c0c0"),
    "Ins": Term("other", "insulator", "#0abefe"),
    "DNase": Term("other", "open chromatin", "#fff2b3"),
    "Quies": Term("quiescent", "quiescent", "#ffffff"),
    UNNAMED: Term("other", "the marks cannot tell", "#b07aa1"),
}

# A mark is strong in a state that has this share of its peak over all states. The peak counts as
# at least _LEAST_PEAK, so that a failed mark is strong nowhere.
_STRONG = 1 / 3
_LEAST_PEAK = 0.45
# It is weak from this frequency on, if that is several times its frequency in the emptiest state.
_WEAK = 0.02
_WEAK_FOLD = 3
_AT_STARTS_FOLD = 5
_DEPLETED_FOLD = 0.7

_ALONE = {
    Role.TRANSCRIBED: "Tx",
    Role.POLYCOMB: "ReprPC",
    Role.HETEROCHROMATIN: "Het",
    Role.INSULATOR: "Ins",
    Role.OPEN: "DNase",
}
_WEAKLY = _ALONE | {
    Role.PROMOTER: "TssWk",
    Role.ENHANCER: "EnhWk",
    Role.ACTIVE: "EnhWk",
    Role.TRANSCRIBED: "TxWk",
    Role.POLYCOMB: "ReprPCWk",
}


class Place(NamedTuple):
    """A state's fold enrichment near transcription starts, and in genes. NaN if unknown."""

    starts: float = np.nan
    genes: float = np.nan


class Verdict(NamedTuple):
    term: str
    reason: str


@dataclass(frozen=True)
class _Profile:
    """One state's evidence, by role."""

    levels: dict[Role, float]
    """Of each role that was measured: its marks' greatest share of their peak."""
    weak: list[Role]
    """The roles that stand above the background, the highest first."""
    place: Place

    def has(self, role: Role) -> bool:
        return self.levels.get(role, 0) >= _STRONG


def judge(presence: Floats, marks: Sequence[str], places: Sequence[Place]) -> list[Verdict]:
    """A term for each row of `presence`, which is each mark's frequency in a state."""
    roles = [role_of(mark) for mark in marks]
    levels = presence / presence.max(axis=0).clip(_LEAST_PEAK)
    background = presence[presence.sum(axis=1).argmin()]
    shown = (presence >= np.maximum(_WEAK, _WEAK_FOLD * background)) | (levels >= _STRONG)
    verdicts = []
    for state, place in enumerate(places):
        ranked = np.argsort(-levels[state], kind="stable")
        by_role = {roles[mark]: float(levels[state, mark]) for mark in ranked[::-1]}
        seen = ranked[shown[state, ranked]]
        term, why = _checked(_term(_Profile(by_role, [roles[m] for m in seen], place)), place)
        listed = [m for m in seen if levels[state, m] >= _STRONG] or list(seen)
        evidence = " + ".join(f"{marks[m]} {presence[state, m]:.0%}" for m in listed[:5])
        evidence = f"{evidence} of bins" if evidence else "no mark above the background"
        verdicts.append(Verdict(term, f"{why}: {evidence}{_place_text(term, place)}"))
    return verdicts


def _term(state: _Profile) -> Verdict:
    if state.has(Role.CONTROL):
        return Verdict(UNNAMED, "the control is enriched too, as in an artefact")
    promoter, enhancer = (state.levels.get(role, 0) for role in (Role.PROMOTER, Role.ENHANCER))
    if state.has(Role.PROMOTER) and promoter >= enhancer / 2:
        return _meant(_promoter(state))
    if state.has(Role.ENHANCER) or state.has(Role.ACTIVE):
        if Role.PROMOTER not in state.levels:
            if state.place.starts >= _AT_STARTS_FOLD:
                return _meant(_promoter(state))
            if np.isnan(state.place.starts) and not state.has(Role.ENHANCER):
                return Verdict(UNNAMED, "promoter or enhancer; H3K4me3 or genes would tell")
        return _meant(_enhancer(state))
    if state.has(Role.HETEROCHROMATIN) and state.has(Role.TRANSCRIBED):
        return _meant("ZNF/Rpts")
    if strong := [role for role in _ALONE if state.has(role)]:
        # Insulators are open too, so openness names a state only by itself.
        return _meant(_ALONE[max(strong, key=lambda r: (r != Role.OPEN, state.levels[r]))])
    return _meant(_WEAKLY.get(state.weak[0], UNNAMED) if state.weak else "Quies")


def _promoter(state: _Profile) -> str:
    flanking = state.has(Role.ENHANCER)
    if state.has(Role.POLYCOMB):
        return "BivFlnk" if flanking else "TssBiv"
    if flanking and state.has(Role.TRANSCRIBED):
        return "TxFlnk"
    core = state.levels.get(Role.PROMOTER, 1) > state.levels.get(Role.ENHANCER, 0)
    return "TssA" if core else "TssAFlnk"


def _enhancer(state: _Profile) -> str:
    if state.has(Role.POLYCOMB):
        return "EnhBiv"
    if state.has(Role.TRANSCRIBED):
        return "EnhG"
    if Role.ACTIVE not in state.levels:
        return "Enh"
    return "EnhA" if state.has(Role.ACTIVE) else "EnhWk"


def _meant(term: str) -> Verdict:
    return Verdict(term, TERMS[term].meaning)


def _checked(verdict: Verdict, place: Place) -> Verdict:
    """No name stands against the annotation."""
    if verdict.term == "TssA" and place.starts < _DEPLETED_FOLD:
        return Verdict(UNNAMED, "marked like a promoter, but it avoids gene starts")
    if verdict.term == "Tx" and place.genes < _DEPLETED_FOLD:
        return Verdict(UNNAMED, "marked as transcribed, but it avoids genes")
    return verdict


def _place_text(term: str, place: Place) -> str:
    fold, where = (place.starts, "near gene starts")
    if TERMS[term].family == "transcribed":
        fold, where = (place.genes, "in genes")
    return "" if np.isnan(fold) else f"; {fold:.1f}-fold {where}"
