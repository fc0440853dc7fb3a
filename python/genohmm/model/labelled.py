"""Tells labels that a model cannot follow from observations that it cannot emit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from genohmm._core import engine
from genohmm.errors import ImpossibleDataError


@dataclass(frozen=True)
class LabelledProblem:
    """Has the calls of `problem`, whose errors name the labels where those are the cause."""

    problem: engine.Problem
    without_labels: Callable[[], engine.Problem]

    def __getattr__(self, name: str) -> Callable[..., Any]:
        solve = getattr(self.problem, name)

        def call(*arguments: Any, **options: Any) -> Any:
            try:
                return solve(*arguments, **options)
            except ImpossibleDataError as error:
                sequence, position = error.sequence, error.position
            # Observations that are impossible under any labels raise their own error here.
            self.without_labels().smooth()
            raise ImpossibleDataError(sequence, position, is_due_to_labels=True)

        return call
