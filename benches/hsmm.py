"""Explicit durations on simulated data: against R's mhsmm, and against the matching HMM.

mhsmm is timed if `Rscript` on the PATH has it (conda-forge `r-mhsmm`).
"""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import genohmm as gh
from timing import best_seconds, print_header, print_row

LONGEST = 100
UPDATES = 3

# For both programs, the difference between two fits leaves out what a fit does only once.
MHSMM = """
suppressMessages(library(mhsmm))
arguments <- commandArgs(trailingOnly = TRUE)
x <- scan(arguments[1], quiet = TRUE)
pmf <- matrix(scan(arguments[2], quiet = TRUE), ncol = 2)
model <- hsmmspec(c(0.5, 0.5), matrix(c(0, 1, 1, 0), 2), list(mu = c(0, 1.5), sigma = c(1, 1)),
                  list(d = pmf, type = "nonparametric"), dnorm.hsmm)
fit <- function(updates) {
  seconds <- system.time(done <- hsmmfit(list(x = x, N = length(x)), model, mstep = mstep.norm,
                                         M = nrow(pmf), maxit = updates))[["elapsed"]]
  c(seconds, length(done$loglik))
}
extra <- fit(1 + as.integer(arguments[3])) - fit(1)
cat(extra[1] / extra[2])
"""


def two_states(durations: list) -> gh.HSMM:
    return gh.HSMM([0.5, 0.5], [[0, 1], [1, 0]], gh.Gaussian([0, 1.5], [1, 1]), durations)


def update_seconds(model: gh.HMM | gh.HSMM, x: np.ndarray) -> float:
    one, more = (best_seconds(partial(gh.fit_em, model, x, n, 0, False)) for n in (1, 1 + UPDATES))
    return (more - one) / UPDATES


def mhsmm_seconds(model: gh.HSMM, x: np.ndarray) -> float:
    with tempfile.TemporaryDirectory() as folder:
        script, values, pmf = (Path(folder, name) for name in ("fit.R", "x.txt", "pmf.txt"))
        script.write_text(MHSMM)
        np.savetxt(values, x)
        np.savetxt(pmf, [duration.pmf for duration in model.durations])
        command = ["Rscript", script, values, pmf, str(UPDATES)]
        return float(subprocess.run(command, capture_output=True, check=True).stdout.split()[-1])


def against_mhsmm() -> None:
    shapes = [gh.NegativeBinomialDuration(r, 0.1, LONGEST).probabilities(LONGEST) for r in (2, 4)]
    # mhsmm wants every length to be possible.
    model = two_states([gh.TabulatedDuration(0.99 * pmf + 0.01 / LONGEST) for pmf in shapes])
    print_header("EM update, ns a position", "mhsmm", "1 thread", "2 threads")
    for positions in (10_000, 100_000, 500_000):
        x = model.simulate(positions, seed=1).observations
        peer = mhsmm_seconds(model, x) if shutil.which("Rscript") else np.nan
        cells = []
        for threads in (1, 2):
            gh.set_threads(threads)
            ours = update_seconds(model, x)
            cells.append(f"{ours / positions * 1e9:.0f} ({peer / ours:.0f}x)")
        print_row(f"{positions:,} positions", f"{peer / positions * 1e9:.0f}", *cells)


def chromatin_like(states: int) -> gh.HMM:
    random = np.random.default_rng(1)
    transitions = 0.9 * np.eye(states) + 0.1 * random.dirichlet(np.ones(states), states)
    emission = gh.Bernoulli(random.beta(0.3, 1, (states, 10)).clip(1e-3, 0.99))
    return gh.HMM(np.full(states, 1 / states), transitions, emission)


def cases() -> dict[str, gh.HMM | gh.HSMM]:
    models: dict[str, gh.HMM | gh.HSMM] = {
        f"2 states, up to {longest}": two_states(
            [gh.NegativeBinomialDuration(r, 10 / longest, longest) for r in (2, 4)]
        )
        for longest in (30, 100, 1000)
    }
    for states in (10, 18):
        plain = models[f"{states} states, HMM"] = chromatin_like(states)
        for r in (1, 2, 4):
            durations = [gh.NegativeBinomialDuration(r, r / 10)] * states
            models[f"{states} states, r = {r}"] = gh.HSMM.from_hmm(plain).replace(
                durations=durations
            )
    return models


def each_call(positions: int = 200_000) -> None:
    gh.set_threads(1)
    calls = ("log_likelihood", "posterior", "viterbi", "sample_paths")
    print_header("1 thread, ns a position", "EM update", *(f"`{call}`" for call in calls))
    for name, model in cases().items():
        x = model.prepare(model.simulate(positions, seed=1).observations)
        seconds = [update_seconds(model, x)]
        seconds += [best_seconds(partial(getattr(model, call), x), 3, 0.5) for call in calls]
        print_row(name, *(f"{value / positions * 1e9:.0f}" for value in seconds))


if __name__ == "__main__":
    against_mhsmm()
    each_call()
