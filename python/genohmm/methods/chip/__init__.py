"""Enriched regions in ChIP-chip probes and ChIP-seq reads."""

from genohmm.methods.chip.calling import call
from genohmm.methods.chip.peaks import Peaks

__all__ = ["Peaks", "call"]
