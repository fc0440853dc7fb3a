"""The options that say how a signal is read, and where."""

from collections.abc import Sequence
from dataclasses import dataclass

from genohmm.io.listed import File, Listed, listed
from genohmm.methods.expression.coverage import Library
from genohmm.methods.expression.sites import Signal
from genohmm.methods.expression.sources import Normalisation, allowed_spans, open_signal
from genohmm.signal.spans import Spans


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """Keyword arguments of `train`, `predict` and `evaluate`, as the commands' options."""

    regions: File | None = None
    exclude: File | None = None
    minus: File | None = None
    library: Library = "unstranded"
    columns: Listed | None = None
    mismatch: Listed | None = None
    probe_length: int | None = None

    def open(
        self, path: File, normalise: Normalisation, usual_columns: Sequence[str] = ()
    ) -> tuple[Signal, Spans]:
        """The signal, and the part of it to use."""
        columns, mismatch = (listed(own) if own else None for own in (self.columns, self.mismatch))
        probes = (columns, mismatch, normalise, self.probe_length)
        signal = open_signal(path, self.minus, self.library, *probes, usual_columns=usual_columns)
        return signal, allowed_spans(signal, self.regions, self.exclude)
