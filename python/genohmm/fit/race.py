"""Races starting models, and drops the losers early."""

from collections.abc import Sequence

from genohmm.fit.em import Climb, Progress
from genohmm.fit.objective import M, Objective

HEAT_PASSES = 8


def race(
    models: Sequence[M],
    objective: Objective,
    *,
    max_iter: int = 200,
    tol: float = 1e-3,
    progress: Progress | None = None,
) -> Climb[M]:
    """The climb that leads when all others are dropped. `finish` runs it to its end."""
    climbs = [Climb(model, objective, max_iter=max_iter, tol=tol) for model in models]
    passes = 0
    while len(climbs) > 1:
        passes += HEAT_PASSES
        for climb in climbs:
            while climb.stop is None and climb.passes < passes:
                climb.advance()
        climbs.sort(key=lambda climb: -climb.best.value)
        del climbs[len(climbs) // 2 :]
        if progress:
            progress(1 - len(climbs) / len(models), climbs[0].best.log_likelihood)
    return climbs[0]
