"""A model as tables, for notebooks."""

from typing import Any

import numpy as np

from genohmm.display import html_table
from genohmm.model.base import Model

_MOST_STATES, _MOST_COLUMNS = 25, 12


def model_html(model: Model) -> str:
    """A row for each state, and the transitions. Large models show their first states."""
    names = model.state_names[:_MOST_STATES]
    columns: dict[str, Any] = {"state": names, "start": model.start}
    if model.labels is not None:
        columns["class"] = model.labels
    if model.durations:
        columns["mean length"] = [duration.mean for duration in model.durations]
    for name, values in getattr(model.emission, "parameters", {}).items():
        if values[0].size > _MOST_COLUMNS:
            columns[name] = [f"{values[0].size:,} values"] * len(names)
            continue
        for index in np.ndindex(values.shape[1:]):
            columns[f"{name}{list(index) or ''}"] = values[:, *index]
    shown = len(names)
    caption = model.outline + f"; the first {shown}" * (shown < model.n_states)
    moves = ([name, *row] for name, row in zip(names, model.transitions[:, :shown], strict=False))
    states = html_table(caption, list(columns), zip(*columns.values(), strict=False))
    return states + html_table("Transitions", ["from", *names], moves)
