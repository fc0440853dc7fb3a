import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import chisquare

import genohmm as gh
import oracles
import segment_oracles
from examples import DURATIONS, FAMILIES, observe, random_hsmm, random_model
from genohmm._core import engine
from genohmm.fit.objective import expect

seeds = st.integers(0, 2**32)
methods = st.sampled_from(["auto", "log"])
edges = st.sampled_from(["censored", "exact"])
topologies = st.sampled_from(["dense", "zeros", "tiny"])
MIXED = ["unbounded", "gaps", "truncated"]


def close(value):
    return pytest.approx(value, rel=1e-11, abs=1e-11)


def kinds(most):
    return st.lists(st.sampled_from(DURATIONS), min_size=2, max_size=most)


def assert_impossible(model, x, **options):
    assert model.log_likelihood(x, **options) == -np.inf
    for call in (model.posterior, model.viterbi, model.sample_paths):
        with pytest.raises(gh.ImpossibleDataError):
            call(x, **options)


def assert_matches_segments(model, x, labels=None, method="auto"):
    options = {"labels": labels, "method": method}
    densities = oracles.log_densities(model.emission, x)
    if labels is not None:
        densities[(labels[:, None] >= 0) & (labels[:, None] != model.classes)] = -np.inf
    best_score = segment_oracles.best_score(model, densities)
    if best_score == -np.inf:
        assert_impossible(model, x, **options)
        return
    score, posterior, jumps = segment_oracles.forward_backward(model, densities)
    assert model.log_likelihood(x, **options) == close(score)
    np.testing.assert_allclose(model.posterior(x, **options), posterior, rtol=0, atol=1e-9)
    statistics = expect(model, model.prepare(x, labels=labels), method=method)
    np.testing.assert_allclose(statistics.transitions(model.n_states), jumps, rtol=1e-9, atol=1e-9)
    best = model.viterbi(x, **options)
    assert best.log_prob == close(best_score)
    assert segment_oracles.path_score(model, densities, best.states) == close(best_score)
    for path in model.sample_paths(x, 2, seed=1, **options):
        assert np.isfinite(segment_oracles.path_score(model, densities, path))


def assert_follows(drawn, scores, states):
    """A chi-squared test of paths against the log weights of all of them."""
    indices = np.ravel_multi_index(drawn.T, (states,) * drawn.shape[1])
    counts = np.bincount(indices, minlength=len(scores))
    expected = np.exp(scores - logsumexp(scores)) * len(drawn)
    assert not counts[expected == 0].any()
    # The rare paths are pooled with the most common one.
    cells = np.where(expected > 5, np.arange(len(scores)), expected.argmax())
    counts, expected = np.bincount(cells, counts), np.bincount(cells, expected)
    assert chisquare(counts[expected > 0], expected[expected > 0]).pvalue > 1e-3


@settings(max_examples=80)
@given(
    kinds(3), st.integers(1, 7), st.sampled_from(FAMILIES), edges, st.integers(1, 5), seeds, methods
)
def test_tiny_cases_match_enumeration(kinds, longest, family, edges, length, seed, method):
    model = random_hsmm(kinds, longest, family, edges=edges, seed=seed)
    x = observe(model, length + 3 * (len(kinds) == 2), seed, missing=0.2)
    paths, scores = segment_oracles.enumerate_paths(model, oracles.log_densities(model.emission, x))
    if scores.max() == -np.inf:
        assert_impossible(model, x, method=method)
        return
    assert model.log_likelihood(x, method=method) == close(logsumexp(scores))
    expected = oracles.enumerated_posterior(paths, scores, model.n_states)
    np.testing.assert_allclose(model.posterior(x, method=method), expected, rtol=0, atol=1e-11)
    best = model.viterbi(x)
    assert best.log_prob == close(scores.max())
    assert scores[(paths == best.states).all(axis=1)] == close([scores.max()])


@settings(max_examples=80)
@given(
    kinds(5),
    st.sampled_from([1, 3, 4, 5, 6, 9, 17, 60, 250]),
    topologies,
    edges,
    st.sampled_from([1, 2, 15, 16, 17, 33, 127, 128, 129, 201]),
    seeds,
    methods,
    st.booleans(),
)
def test_longer_cases_match_sums_over_segments(
    kinds, longest, topology, edges, length, seed, method, is_labelled
):
    model = random_hsmm(kinds, longest, "Gaussian", topology, edges, seed)
    if is_labelled:
        states, x = model.simulate(length, seed)
        labels = np.where(np.random.default_rng(seed).random(length) < 0.3, states, -1)
    else:
        # Data from a Markov chain, so that they surprise the durations.
        source = random_model(states=len(kinds), seed=seed).replace(emission=model.emission)
        x, labels = observe(source, length, seed, missing=0.05), None
    assert_matches_segments(model, x, labels, method)


@pytest.mark.parametrize("name", engine.instruction_sets())
def test_every_instruction_set(name):
    engine.use_instruction_set(name)
    try:
        model = random_hsmm(MIXED, 20)
        for method in ("auto", "log"):
            assert_matches_segments(model, observe(model, 150), method=method)
    finally:
        engine.use_instruction_set(engine.instruction_sets()[0])


@pytest.mark.parametrize("distance", [15, 40, 300])
@pytest.mark.parametrize("kinds", [MIXED, ["gaps", "gaps", "thin tail"], ["unbounded"] * 3])
def test_far_outliers(kinds, distance):
    model = random_hsmm(kinds, 30).replace(emission=gh.Gaussian([0, 3, 6], [1, 1, 1]))
    x = observe(model, 400)
    x[[0, 49, 50, 170, 171, 399]] = distance * np.array([1, -1, 1, 1, -1, 1])
    assert_matches_segments(model, x)


@pytest.mark.parametrize("contrast", [0.5, 2, 5, 12, 50])
@pytest.mark.parametrize("kinds", [["gaps", "gaps"], ["tabulated", "gaps"], ["thin tail", "gaps"]])
def test_a_segment_that_underflows_can_win_later(kinds, contrast):
    model = random_hsmm(kinds, 120).replace(emission=gh.Precomputed())
    favoured = np.repeat([0, 1, 0, 1], [260, 35, 30, 175])
    assert_matches_segments(model, contrast * np.eye(2)[favoured])


def test_unbounded_durations_are_never_cut_off():
    durations = [gh.NegativeBinomialDuration(3, 0.3), gh.NegativeBinomialDuration(2, 0.5)]
    model = gh.HSMM([0.5, 0.5], [[0, 1], [1, 0]], gh.Categorical(np.eye(2)), durations)
    path = np.repeat([0, 1, 0, 1], [70_000, 2, 100_000, 30_000])
    score = segment_oracles.path_score(model, np.zeros((len(path), 2)), path)
    assert model.log_likelihood(path) == close(score)
    assert model.viterbi(path).log_prob == close(score)


@pytest.mark.parametrize("seed", range(4))
def test_viterbi_keeps_every_beginning_that_can_still_win(seed):
    model = random_hsmm(["unbounded"] * 3, 400, seed=seed).replace(emission=gh.Precomputed())
    x = np.random.default_rng(seed).normal(0, 0.1 * seed, (1000, 3)) + np.array([0.02, 0, 0])
    assert model.viterbi(x).log_prob == close(segment_oracles.best_score(model, x))


@pytest.mark.parametrize("method", ["auto", "log"])
@pytest.mark.parametrize("topology", ["sticky", "very sticky", "ring", "periodic"])
def test_geometric_durations_give_the_matching_hmm(topology, method):
    plain = random_model("Gaussian", 5, topology)
    model = gh.HSMM.from_hmm(plain)
    x = [observe(plain, size, size) for size in (60_001, 1, 300)]
    assert model.log_likelihood(x, method=method) == close(plain.log_likelihood(x))
    for ours, theirs in zip(model.posterior(x, method=method), plain.posterior(x), strict=True):
        assert abs(ours - theirs).max() < 1e-9
    for ours, theirs in zip(model.viterbi(x), plain.viterbi(x), strict=True):
        assert ours.log_prob == close(theirs.log_prob)
        assert np.array_equal(ours.states, theirs.states)


def as_chain(model):
    """The HMM whose states are a state and its remaining length, and the state behind each."""
    pmfs = [duration.pmf for duration in model.durations]
    owners = np.repeat(range(model.n_states), list(map(len, pmfs)))
    moves = np.eye(len(owners), k=-1)
    for state, last in enumerate(np.searchsorted(owners, range(model.n_states))):
        moves[last] = model.transitions[state, owners] * np.concatenate(pmfs)
    survivals = [pmf[::-1].cumsum()[::-1] for pmf in pmfs]
    start = model.start[owners] * np.concatenate([s / s.sum() for s in survivals])
    return gh.HMM(start, moves, model.emission.select(owners), labels=owners)


@pytest.mark.parametrize("longest", [12, 100])
@pytest.mark.parametrize("spacing", [0.05, 3])
def test_tables_across_many_stripes_match_an_expanded_hmm(longest, spacing):
    emission = gh.Gaussian([0, spacing], [1, 1])
    model = random_hsmm(["gaps", "tabulated"], longest).replace(emission=emission)
    x = [observe(model, size, size) for size in (17_001, 5, 700)]
    x[0][[256, 9000]] = [80, -80]
    chain = as_chain(model)
    assert model.log_likelihood(x) == close(chain.log_likelihood(x))
    for ours, theirs in zip(model.posterior(x), chain.class_posterior(x), strict=True):
        assert abs(ours - theirs).max() < 1e-9


def test_a_long_best_path_has_its_score_and_beats_the_true_one():
    model = random_hsmm(MIXED, 20)
    states, x = model.simulate(100_000, seed=1)
    densities, best = oracles.log_densities(model.emission, x), model.viterbi(x)
    assert segment_oracles.path_score(model, densities, best.states) == close(best.log_prob)
    assert best.log_prob > segment_oracles.path_score(model, densities, states)


@pytest.mark.parametrize("edges", ["censored", "exact"])
def test_a_ragged_list_is_its_sequences_apart(edges):
    model = random_hsmm(["unbounded", "tabulated", "gaps"], 25, edges=edges)
    x = [observe(model, size, size) for size in [1, 2, 70_000, 256, 3, 257, *range(1, 40)]]
    assert model.log_likelihood(x) == close(sum(map(model.log_likelihood, x)))
    for one, posterior, best in zip(x, model.posterior(x), model.viterbi(x), strict=True):
        assert abs(posterior - model.posterior(one)).max() < 1e-10
        assert np.array_equal(best.states, model.viterbi(one).states)
    apart = sum(expect(model, model.prepare(one)).step for one in x)
    np.testing.assert_allclose(expect(model, model.prepare(x)).step, apart, rtol=1e-10)


@pytest.mark.parametrize("method", ["auto", "log"])
@pytest.mark.parametrize("edges", ["censored", "exact"])
@pytest.mark.parametrize("kinds", [["unbounded", "tabulated", "geometric"], ["truncated", "gaps"]])
def test_sampled_paths_follow_the_exact_distribution(kinds, edges, method):
    model = random_hsmm(kinds, 4, "Categorical", edges=edges, seed=3)
    x = observe(model, 6 if len(kinds) == 3 else 10)
    _, scores = segment_oracles.enumerate_paths(model, oracles.log_densities(model.emission, x))
    assert_follows(model.sample_paths(x, 40_000, seed=2, method=method), scores, len(kinds))


@pytest.mark.parametrize("edges", ["censored", "exact"])
def test_sampled_paths_cross_stripes_as_often_as_expected(edges):
    emission = gh.Gaussian([0, 0.5, 1], [1, 1, 1])
    model = random_hsmm(MIXED, 30, edges=edges).replace(emission=emission)
    x = observe(model, 12_000)
    paths = model.sample_paths(x, 400, seed=1)
    assert abs((paths == 1).mean(axis=0) - model.posterior(x)[:, 1]).max() < 5.5 * 0.5 / 20
    weights, flat = segment_oracles.length_weights(model, len(x)), np.zeros((len(x), 3))
    assert all(np.isfinite(segment_oracles.path_score(model, flat, p, weights)) for p in paths)
    jumps = expect(model, model.prepare(x)).transitions(3).sum()
    assert (np.diff(paths) != 0).sum(axis=1).mean() == pytest.approx(jumps, rel=0.005)


def test_simulated_paths_follow_the_model():
    model = random_hsmm(MIXED, 4, seed=3)
    drawn = np.array([model.step.simulate(5, seed) for seed in range(20_000)])
    assert_follows(drawn, segment_oracles.enumerate_paths(model, np.zeros((5, 3)))[1], 3)


def test_threads_change_no_bit():
    model = random_hsmm(MIXED, 20)
    x = [observe(model, 120_000), observe(model, 50)]
    results = []
    for threads in (1, 2, 3):
        gh.set_threads(threads)
        fit = gh.fit_em(model, x, max_iter=2, tol=0)
        arrays = [model.posterior(x)[0], model.viterbi(x)[0].states, model.sample_paths(x, 2, 5)[0]]
        results.append((fit.model, fit.log_likelihood, [array.tobytes() for array in arrays]))
    gh.set_threads(None)
    assert results[0] == results[1] == results[2]


def test_a_segment_that_is_too_short_names_its_position():
    durations = [gh.NegativeBinomialDuration(6, 0.5, 30), gh.GeometricDuration(0.01)]
    model = gh.HSMM([0.5, 0.5], [[0, 1], [1, 0]], gh.Categorical(np.eye(2)), durations)
    x = np.repeat([1, 0, 1], [9000, 5, 4000])
    for call in (model.posterior, model.viterbi):
        with pytest.raises(gh.ImpossibleDataError, match="position 9005 of"):
            call(x)
    # At an edge it may be part of a longer one.
    assert np.isfinite(model.log_likelihood(x[:9005]))
    with pytest.raises(gh.ImpossibleDataError, match="position 9004 of"):
        model.replace(edges="exact").viterbi(x[:9005])


@pytest.mark.parametrize("seed", range(5))
def test_the_best_labelling_has_its_exact_probability_and_beats_viterbi(seed):
    model = random_hsmm(MIXED, 4, "Categorical", seed=seed).replace(labels=[0, 1, 0])
    x = observe(model, 6, seed)
    paths, scores = segment_oracles.enumerate_paths(model, oracles.log_densities(model.emission, x))
    best = model.best_labelling(x)
    assert best.log_prob == close(logsumexp(scores[(model.labels[paths] == best.labels).all(1)]))
    assert best.log_prob >= scores.max() - 1e-11
