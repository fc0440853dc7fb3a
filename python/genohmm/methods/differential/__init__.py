"""Regions where a histone mark differs between two samples."""

from genohmm.methods.differential.calling import Differences, call
from genohmm.signal.folds import STATES

__all__ = ["STATES", "Differences", "call"]
