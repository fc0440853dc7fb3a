"""What each mark is a sign of, however its name is spelled."""

import re
from enum import Enum


class Role(Enum):
    PROMOTER = "promoters"
    ENHANCER = "enhancers"
    ACTIVE = "active promoters and enhancers"
    TRANSCRIBED = "transcribed gene bodies"
    POLYCOMB = "Polycomb repression"
    HETEROCHROMATIN = "heterochromatin"
    INSULATOR = "insulators"
    OPEN = "open chromatin"
    CONTROL = "no enrichment"
    UNKNOWN = "nothing that the rules know"


_MARKS = {
    Role.PROMOTER: "h3k4me3",
    Role.ENHANCER: "h3k4me1",
    Role.ACTIVE: "h3k27ac h3k4me2 h3k9ac h3k9k14ac h3k14ac h3k18ac h3k122ac h3ac p300 ep300",
    Role.TRANSCRIBED: "h3k36me3 h3k79me2 h3k79me3 h4k20me1 h2bk120ub",
    Role.POLYCOMB: "h3k27me3 h2ak119ub h2aub ezh2 suz12 ring1b rnf2",
    Role.HETEROCHROMATIN: "h3k9me3 h3k9me2 h4k20me3 hp1 hp1a cbx5",
    Role.INSULATOR: "ctcf rad21 smc3",
    Role.OPEN: "dnase dnasei dnase1 dhs atac faire h2az h2afz",
    Role.CONTROL: "input control wce igg",
}


def _pattern(mark: str) -> re.Pattern[str]:
    """With any punctuation between its parts, as a word of a longer name, and K4me3 for H3K4me3."""
    histone, rest = ("(?:h3)?", mark[2:]) if mark.startswith("h3k") else ("", mark)
    body = r"[\W_]*".join([histone, *rest]).replace(r"m[\W_]*e", "me?")
    return re.compile(rf"(?<![a-z0-9]){body}(?:(?<=ub)1|seq|std|rep\d*)?(?![a-z0-9])")


_PATTERNS = [(_pattern(mark), role) for role, marks in _MARKS.items() for mark in marks.split()]


def role_of(mark: str) -> Role:
    """`H3K4me3`, `h3k04me3`, `H3K4-Me3`, `K4m3` and `K562_H3K4me3_rep1` are one mark."""
    name = re.sub(r"(?<=k)0(?=\d)", "", mark.casefold())
    return next((role for pattern, role in _PATTERNS if pattern.search(name)), Role.UNKNOWN)
