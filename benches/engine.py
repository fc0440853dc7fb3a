"""The engine beside hmmlearn, on simulated data: python benches/engine.py [table ...]"""

import logging
import sys
from functools import partial

import numpy as np
from hmmlearn import _hmmc, hmm

import genohmm as gh
from timing import best_seconds, print_header, print_row, side_by_side

UPDATES = 5
STATES = (2, 3, 4, 6, 10, 18, 25)


def simulated(kind, states, positions, seed=0):
    random = np.random.default_rng(seed)
    transitions = 0.9 * np.eye(states) + 0.1 * random.dirichlet(np.ones(states), states)
    emission = {
        "discrete": gh.Categorical(random.dirichlet(np.ones(16), states)),
        "Gaussian": gh.Gaussian(2.0 * np.arange(states), random.uniform(0.5, 2, states)),
        "1,000 marks": gh.Bernoulli(random.beta(0.2, 4, (states, 1000)).clip(1e-3, 0.99)),
    }[kind]
    model = gh.HMM(np.full(states, 1 / states), transitions, emission)
    x = model.simulate(positions, seed=seed).observations
    return model, x.reshape(positions, -1)


class BernoulliPeer(hmm.BaseHMM):
    """hmmlearn has no such emission, so it gets the quickest that numpy allows."""

    def _compute_log_likelihood(self, X):
        absent = np.log1p(-self.probs_)
        return X @ (np.log(self.probs_) - absent).T + absent.sum(axis=1)

    def _initialize_sufficient_statistics(self):
        return super()._initialize_sufficient_statistics() | {"ones": 0, "weight": 0}

    def _accumulate_sufficient_statistics(self, stats, X, lattice, posteriors, *lattices):
        super()._accumulate_sufficient_statistics(stats, X, lattice, posteriors, *lattices)
        stats["ones"] += posteriors.T @ X
        stats["weight"] += posteriors.sum(axis=0)

    def _do_mstep(self, stats):
        super()._do_mstep(stats)
        self.probs_ = (stats["ones"] / stats["weight"][:, None]).clip(1e-9, 1 - 1e-9)

    def _get_n_fit_scalars_per_param(self):
        return dict.fromkeys(self.params, 0)


def peer_of(model, updates=1):
    options = {"n_iter": updates, "tol": -np.inf, "init_params": "", "implementation": "scaling"}
    match model.emission:
        case gh.Categorical(probs=probs):
            peer = hmm.CategoricalHMM(model.n_states, **options)
            peer.emissionprob_ = probs.copy()
        case gh.Gaussian(means=means, variances=variances):
            peer = hmm.GaussianHMM(model.n_states, **options)
            peer.means_, peer.covars_ = means[:, None].copy(), variances[:, None].copy()
        case gh.Bernoulli(probs=probs):
            peer = BernoulliPeer(model.n_states, **options)
            peer.probs_ = probs.copy()
    peer.startprob_, peer.transmat_ = model.start.copy(), model.transitions.copy()
    return peer


def cell(ours, theirs, positions):
    return f"{ours / positions * 1e9:,.1f} ({theirs / ours:.1f}x)"


def compare_calls(model, x, lengths=None, repeats=5):
    """Nanoseconds a position, and the ratio to hmmlearn, for an update and each inference call."""
    peer, sequences = peer_of(model), lengths or [len(x)]
    # One update of the peer is enough where it is slow: its cost outside the loop is tiny there.
    updates = UPDATES if len(x) * model.n_states < 3e6 else 1
    timed = [
        (
            lambda: gh.fit_em(model, x, UPDATES, 0, False, lengths=lengths),
            lambda: peer_of(model, updates).fit(x, sequences),
        ),
        (lambda: model.posterior(x, lengths), lambda: peer.predict_proba(x, sequences)),
        (lambda: model.viterbi(x, lengths), lambda: peer.decode(x, sequences)),
        (lambda: model.log_likelihood(x, lengths), lambda: peer.score(x, sequences)),
    ]
    seconds = np.array([side_by_side(*pair, repeats=repeats) for pair in timed])
    seconds[0] /= [UPDATES, updates]
    return seconds[0, 0], [cell(*pair, len(x)) for pair in seconds]


CALLS = ("EM update", "posterior", "viterbi", "log_likelihood")


def sizes(positions, repeats):
    print_header(f"{positions:,} positions", "States", *CALLS)
    for kind in ("discrete", "Gaussian"):
        for states in STATES:
            print_row(
                kind, states, *compare_calls(*simulated(kind, states, positions), None, repeats)[1]
            )


def multiply_adds_a_second():
    """The best that BLAS does with all cores."""
    matrix = np.ones((1500, 1500))
    return len(matrix) ** 3 / best_seconds(lambda: matrix @ matrix)


def extremes():
    rate = multiply_adds_a_second()
    print_header("Case", "Positions", *CALLS, f"Limit of an update at {rate / 1e9:.0f} G/s")
    cases = [
        ("50 states", "discrete", 50, 200_000, None),
        ("100 states", "discrete", 100, 100_000, None),
        ("500 states", "discrete", 500, 20_000, None),
        ("1,000 marks, 10 states", "1,000 marks", 10, 50_000, None),
        ("10,000 sequences, 5 states", "Gaussian", 5, 1_000_000, [50, 150, 80, 120] * 2500),
    ]
    for name, kind, states, positions, lengths in cases:
        update, cells = compare_calls(*simulated(kind, states, positions), lengths)
        limit = 3 * states**2 / rate
        print_row(
            name, f"{positions:,}", *cells, f"{limit * 1e9:,.1f} ({limit * positions / update:.0%})"
        )


def compiled_routines(model, densities):
    """hmmlearn's forward, backward and transition sums alone, on emissions that are ready."""
    start, transitions = model.start.copy(), model.transitions.copy()

    def run():
        _, forward, scales = _hmmc.forward_scaling(start, transitions, densities)
        backward = _hmmc.backward_scaling(start, transitions, densities, scales)
        _hmmc.compute_scaling_xi_sum(forward, transitions, backward, densities)

    return run


def routines():
    print_header("Against hmmlearn's compiled routines", "Positions", "ns (ratio)")
    random, positions, rounds = np.random.default_rng(0), 4_000_000, 20
    stay = 0.9997 * np.eye(3) + 0.0001
    model = gh.HMM(np.full(3, 1 / 3), stay, gh.Markov(random.dirichlet(np.full(4, 60), (3, 16))))
    x = model.simulate(positions, seed=0).observations
    peer = compiled_routines(model, np.exp(model.emission.log_densities(x)))
    calls = {
        "EM update": lambda: gh.fit_em(model, x, rounds, 0, False),
        "Gibbs sweep": lambda: gh.fit_gibbs(model, x, rounds, 0, 1),
    }
    for name, call in calls.items():
        ours, theirs = side_by_side(call, peer)
        result = cell(ours / rounds, theirs, positions)
        print_row(f"{name}, 3 states, DNA of order 2", f"{positions:,}", result)
    positions = 1_000_000
    for states in (10, 20, 30):
        model = simulated("discrete", states, 1)[0].replace(labels=np.arange(states) % 2)
        path, x = model.simulate(positions, seed=0)
        labels = np.where(np.arange(positions) // 1000 % 3 == 0, -1, model.labels[path])
        allowed = (labels[:, None] < 0) | (labels[:, None] == model.labels)
        ours, theirs = side_by_side(
            partial(gh.fit_em, model, x, UPDATES, 0, False, labels),
            compiled_routines(model, model.emission.probs.T[x] * allowed),
        )
        result = cell(ours / UPDATES, theirs, positions)
        print_row(f"Labelled EM update, {states} states", f"{positions:,}", result)


TABLES = {
    "large": lambda: sizes(1_000_000, 5),
    "small": lambda: sizes(1_000, 30),
    "extremes": extremes,
    "routines": routines,
}

if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print("Nanoseconds a position, and how many times faster than hmmlearn that is.")
    for table in sys.argv[1:] or TABLES:
        TABLES[table]()
