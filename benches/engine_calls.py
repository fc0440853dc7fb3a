"""Every call of the engine, for every kind of model: python benches/engine_calls.py [positions ...]

Most have no peer, so each row begins with the cost of reading its observations from a text file.
The data are simulated, and the models have 4 states.
"""

import io
import sys
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import genohmm as gh
from timing import best_seconds, print_header, print_row

STATES, ROUNDS = 4, 5


class Case(NamedTuple):
    name: str
    model: gh.HMM | gh.HSMM
    options: dict[str, Any]


def cases(positions: int) -> Iterator[Case]:
    random = np.random.default_rng(0)
    centres = np.arange(STATES)[:, None] + random.uniform(0.5, 1, (STATES, 3))
    emissions = {
        "Categorical": gh.Categorical(random.dirichlet(np.ones(16), STATES)),
        "Markov, order 5": gh.Markov(random.dirichlet(np.full(4, 10), (STATES, 4**5))),
        "Bernoulli, 30 marks": gh.Bernoulli(random.uniform(0.01, 0.4, (STATES, 30))),
        "Gaussian": gh.Gaussian(centres[:, 0], np.ones(STATES)),
        "Logistic": gh.Logistic(centres[:, 0], np.full(STATES, 0.5)),
        "MultivariateGaussian, 3": gh.MultivariateGaussian(centres, [np.eye(3) + 0.3] * STATES),
        "Poisson": gh.Poisson(3 * centres[:, 0]),
        "NegativeBinomial, 3": gh.NegativeBinomial(10 * centres, np.full_like(centres, 5)),
        "Binomial": gh.Binomial(centres[:, :1] / 5),
    }
    transitions = 0.95 * np.eye(STATES) + 0.05 / STATES
    for name, emission in emissions.items():
        model = gh.HMM(np.full(STATES, 1 / STATES), transitions, emission, labels=[0, 0, 1, 1])
        yield Case(name, model, {})
    plain = model.replace(emission=emissions["Gaussian"])
    yield Case(
        "Gaussian, `positions=`", plain, {"positions": random.integers(1, 9, positions).cumsum()}
    )
    for name, longest in {"unbounded": None, "up to 100": 100}.items():
        durations = [gh.NegativeBinomialDuration(3, 0.1, longest)] * STATES
        yield Case(f"HSMM, {name}", gh.HSMM.from_hmm(plain).replace(durations=durations), {})


def calls(case: Case, positions: int) -> dict[str, Callable[[], object]]:
    _, model, options = case
    trials = {"trials": 20} if isinstance(model.emission, gh.Binomial) else {}
    x = model.simulate(positions, 1, **trials).observations
    text = pl.DataFrame(x.reshape(positions, -1)).write_csv().encode()
    return {
        "Reading": lambda: pl.read_csv(io.BytesIO(text)),
        "`log_likelihood`": lambda: model.log_likelihood(x, **options),
        "`posterior`": lambda: model.posterior(x, **options),
        "in log space": lambda: model.posterior(x, method="log", **options),
        "in blocks": lambda: deque(model.posterior_blocks(x), 0),
        "`decode`": lambda: model.decode(x, **options),
        "`viterbi`": lambda: model.viterbi(x, **options),
        "`best_labelling`": lambda: model.best_labelling(x, **options),
        "`sample_paths`": lambda: model.sample_paths(x, seed=1, **options),
        "`simulate`": lambda: model.simulate(positions, 1, **trials),
        f"{ROUNDS} EM updates": lambda: gh.fit_em(model, x, ROUNDS, 0, False, **options),
        f"{ROUNDS} Gibbs sweeps": lambda: gh.fit_gibbs(model, x, ROUNDS, 0, 1, 1, **options),
    }


if __name__ == "__main__":
    for positions in map(int, sys.argv[1:] or (2_000, 500_000)):
        for row, case in enumerate(cases(positions)):
            timed = calls(case, positions)
            if row == 0:
                print_header(f"ns a position, of {positions:,}", *timed)
            seconds = (best_seconds(call, 3, 0.1) for call in timed.values())
            print_row(case.name, *(f"{1e9 * value / positions:,.0f}" for value in seconds))
