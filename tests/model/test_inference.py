import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import chisquare

import genohmm as gh
import oracles
from examples import FAMILIES, TOPOLOGIES, observe, random_model
from genohmm._core import engine
from genohmm.fit.expectation import expect

seeds = st.integers(0, 2**32)
methods = st.sampled_from(["auto", "log"])
# Around the sizes at which lanes, blocks, stripes and tasks begin and end.
lengths = st.builds(
    lambda size, offset: size + offset,
    st.sampled_from([2, 8, 16, 32, 128, 256, 512, 1024, 2048, 4096]),
    st.integers(-1, 1),
)


def assert_matches_recursions(model, x, method="auto"):
    densities = oracles.log_densities(model.emission, x)
    score, posterior, counts = oracles.forward_backward(model, densities)
    assert model.log_likelihood(x, method=method) == pytest.approx(score, rel=1e-11, abs=1e-12)
    np.testing.assert_allclose(model.posterior(x, method=method), posterior, rtol=0, atol=1e-9)
    statistics = expect(model, model.prepare(x), method=method)
    np.testing.assert_allclose(statistics.transitions(model.n_states), counts, rtol=1e-8, atol=1e-9)
    best = model.viterbi(x)
    assert best.log_prob == pytest.approx(
        oracles.best_score(model, densities), rel=1e-11, abs=1e-12
    )
    assert oracles.path_score(model, densities, best.states) == pytest.approx(
        best.log_prob, rel=1e-11, abs=1e-12
    )
    for path in model.sample_paths(x, 2, seed=1, method=method):
        assert np.isfinite(oracles.path_score(model, densities, path))


@settings(max_examples=120)
@given(
    st.sampled_from(FAMILIES),
    st.integers(1, 3),
    st.sampled_from(TOPOLOGIES),
    st.integers(1, 5),
    seeds,
    methods,
)
def test_tiny_cases_match_enumeration(family, states, topology, length, seed, method):
    model = random_model(family, states, topology, seed)
    x = observe(model, length, seed, missing=0.2)
    paths, scores = oracles.enumerate_paths(model, oracles.log_densities(model.emission, x))
    assert model.log_likelihood(x, method=method) == pytest.approx(
        logsumexp(scores), rel=1e-11, abs=1e-12
    )
    expected = oracles.enumerated_posterior(paths, scores, states)
    np.testing.assert_allclose(model.posterior(x, method=method), expected, rtol=0, atol=1e-11)
    assert model.viterbi(x).log_prob == pytest.approx(scores.max(), rel=1e-11, abs=1e-12)


@settings(max_examples=100)
@given(
    st.sampled_from(FAMILIES),
    st.sampled_from([1, 2, 3, 4, 5, 7, 10, 13, 26]),
    st.sampled_from(TOPOLOGIES),
    lengths,
    seeds,
    methods,
)
def test_longer_cases_match_plain_recursions(family, states, topology, length, seed, method):
    model = random_model(family, states, topology, seed)
    # Data from another chain, so that they surprise this one.
    source = model.replace(transitions=random_model(family, states, "sticky", seed).transitions)
    assert_matches_recursions(model, observe(source, length, seed, missing=0.05), method)


@pytest.mark.parametrize(
    "topology", ["sticky", "very sticky", "left to right", "frozen", "periodic"]
)
def test_several_tasks_match_even_if_the_chain_never_forgets(topology):
    model = random_model("Gaussian", 3, topology).replace(
        emission=gh.Gaussian([0, 0.02, 0.04], [1, 1, 1])
    )
    assert_matches_recursions(model, observe(model, 12_001))


@pytest.mark.parametrize("name", engine.instruction_sets())
def test_every_instruction_set(name):
    engine.use_instruction_set(name)
    try:
        for states, family in zip([2, 3, 4, 5, 7, 9, 13, 2, 3], FAMILIES, strict=True):
            model = random_model(family, states, "ring" if states > 8 else "sticky")
            for method in ("auto", "log"):
                assert_matches_recursions(model, observe(model, 300, missing=0.1), method)
    finally:
        engine.use_instruction_set(engine.instruction_sets()[0])


@pytest.mark.parametrize("topology", ["sticky", "left to right", "zeros"])
@pytest.mark.parametrize("distance", [40, 1e3])
def test_far_outliers(topology, distance):
    model = random_model("Gaussian", 3, topology).replace(
        emission=gh.Gaussian([0, 3, 6], [1, 1, 1])
    )
    x = observe(model, 1500)
    x[[0, 255, 256, 700, 701, 1499]] = distance * np.array([1, -1, 1, 1, -1, 1])
    assert_matches_recursions(model, x)


@pytest.mark.parametrize("surprise", [1e-20, 1e-59, 1e-120])
def test_surprises_in_a_row_do_not_underflow(surprise):
    # Each position forces a switch, so the vector shrinks between normalisations.
    transitions = [[1, surprise], [surprise, 1]]
    model = gh.HMM([0.5, 0.5], transitions, gh.Categorical(np.eye(2)))
    x = np.arange(4096) % 2
    assert model.log_likelihood(x) == pytest.approx(np.log(0.5) + 4095 * np.log(surprise))
    assert_matches_recursions(model, x)


def test_a_chain_stuck_in_a_state_that_explains_nothing():
    model = gh.HMM([1, 0], np.eye(2), gh.Gaussian([0, 25], [1, 1]))
    x = np.where(np.arange(4096) % 32 // 4 == 1, 25.0, 0)
    expected = -(25**2) / 2 * 512 - np.log(2 * np.pi) / 2 * 4096
    assert model.log_likelihood(x) == pytest.approx(expected)


def test_states_that_the_chain_never_reaches():
    transitions = [[0.9, 0.1, 0, 0], [0.2, 0.8, 0, 0], [0.1, 0, 0.5, 0.4], [0, 0, 0.5, 0.5]]
    model = gh.HMM([1, 0, 0, 0], transitions, gh.Gaussian([0, 1, 0.5, 0.2], [1, 1, 1, 1]))
    assert_matches_recursions(model, model.simulate(3000, seed=1).observations)


def test_a_state_that_underflows_can_win_later():
    model = gh.HMM([0.5, 0.5], np.eye(2), gh.Categorical([[0.9, 0.1], [0.1, 0.9]]))
    x = np.repeat([0, 1], [2000, 2001])
    np.testing.assert_allclose(model.posterior(x), np.tile([0.1, 0.9], (len(x), 1)), atol=1e-9)


@pytest.mark.parametrize("start", [1e-70, 1e-139, 1e-200, 5e-324])
@pytest.mark.parametrize("topology", ["sticky", "frozen", "tiny"])
@pytest.mark.parametrize("first", [0, 11, 15, 40, 60])
def test_a_tiny_start_probability(start, topology, first):
    model = random_model("Gaussian", 2, topology)
    model = model.replace(start=[1, start], emission=gh.Gaussian([0, 20], [1, 1]))
    assert_matches_recursions(model, np.array([first, 20, 20, 20, 20, 0, 20.0]))


def test_a_thousand_marks_whose_densities_underflow():
    random = np.random.default_rng(1)
    probs = random.uniform(0.3, 0.7, 1000) + random.normal(0, 0.01, (4, 1000))
    model = random_model("Gaussian", 4).replace(emission=gh.Bernoulli(probs))
    x = (random.random((600, 1000)) > probs[0]).astype(int)
    assert model.emission.log_densities(x).max() < np.log(1e-308)
    assert_matches_recursions(model, x)


@pytest.mark.parametrize(
    "emission", [gh.Poisson([0.01, 3]), gh.NegativeBinomial([0.01, 3], [50, 0.5])]
)
def test_a_huge_count(emission):
    assert_matches_recursions(
        random_model("Gaussian", 2).replace(emission=emission), [0, 100_000, 0, 257]
    )


@pytest.mark.parametrize("rows", [5, 3000])
def test_log_densities_from_a_table(rows):
    random = np.random.default_rng(rows)
    table = random.normal(size=(rows, 3)) + random.choice([-900, -5, 0, 300], (rows, 1))
    table[0, 1], codes = -np.inf, random.integers(rows, size=4000)
    model = random_model().replace(emission=gh.Precomputed())
    score, posterior, _ = oracles.forward_backward(model, table[codes])
    found = expect(model, model.prepare(gh.Coded(codes, table)))
    assert found.log_likelihood == pytest.approx(score, rel=1e-11)
    by_row = np.eye(rows)[codes].T @ posterior
    np.testing.assert_allclose(found.emission.reshape(rows, 3), by_row, atol=1e-8)


def test_marks_that_are_certain():
    model = random_model("Gaussian", 3).replace(
        emission=gh.Bernoulli([[0, 1], [1, 0.5], [0.5, 0.5]])
    )
    assert_matches_recursions(model, observe(model, 500, missing=0.2))


def test_missing_at_both_ends_and_in_a_long_run():
    model = random_model()
    x = observe(model, 10_200)
    x[:3] = x[100:10_100] = x[-3:] = np.nan
    assert_matches_recursions(model, x)


@pytest.mark.parametrize("position", [0, 1, 255, 256, 20_000, 39_999])
@pytest.mark.parametrize("method", ["auto", "log"])
def test_impossible_data_name_their_first_position(position, method):
    model = random_model("Gaussian", 2).replace(
        emission=gh.Categorical([[0.5, 0.5, 0], [0.1, 0.9, 0]])
    )
    x = [observe(model, 10), observe(model, 40_000)]
    x[1][[position, -1]] = 2
    assert model.log_likelihood(x, method=method) == -np.inf
    for call in (model.posterior, model.viterbi, model.decode, model.sample_paths):
        with pytest.raises(gh.ImpossibleDataError, match=f"position {position} of sequence 1"):
            call(x, method=method)


def test_data_that_only_the_transitions_rule_out():
    model = gh.HMM([1, 0], [[0.9, 0.1], [0, 1]], gh.Categorical(np.eye(2)))
    with pytest.raises(gh.ImpossibleDataError, match="position 9000 of"):
        model.posterior(np.repeat([0, 1, 0], [10, 8990, 5000]))


@pytest.mark.parametrize("family", ["Markov", "Gaussian", "Poisson"])
def test_a_ragged_list_is_its_sequences_apart(family):
    model = random_model(family)
    x = [observe(model, size, size) for size in [1, 2, 1_000_000, 256, 3, 257, *range(1, 40)]]
    assert model.log_likelihood(x) == pytest.approx(sum(map(model.log_likelihood, x)), rel=1e-12)
    together = zip(x, model.posterior(x), model.viterbi(x), model.decode(x), strict=True)
    for one, posterior, best, decoded in together:
        assert abs(posterior - model.posterior(one)).max() < 1e-10
        assert best.log_prob == pytest.approx(model.viterbi(one).log_prob, rel=1e-12)
        assert decoded.log_likelihood == pytest.approx(model.log_likelihood(one), rel=1e-12)
        assert np.array_equal(decoded.states, posterior.argmax(axis=1))
        assert abs(decoded.probability - posterior.max(axis=1)).max() < 1e-7
    counted = expect(model, model.prepare(x)).transitions(3).sum()
    assert counted == pytest.approx(sum(len(one) - 1 for one in x), rel=1e-11)


@pytest.mark.parametrize("method", ["auto", "log"])
@pytest.mark.parametrize("states", [3, 5])
def test_sampled_paths_follow_the_exact_distribution(states, method):
    model = random_model("Categorical", states, "zeros", seed=4)
    x = observe(model, 4)
    _, scores = oracles.enumerate_paths(model, oracles.log_densities(model.emission, x))
    drawn = model.sample_paths(x, 40_000, seed=2, method=method)
    counts = np.bincount(np.ravel_multi_index(drawn.T, (states,) * 4), minlength=len(scores))
    expected = np.exp(scores - logsumexp(scores)) * len(drawn)
    assert not counts[expected == 0].any()
    assert chisquare(counts[expected > 0], expected[expected > 0]).pvalue > 1e-3


def test_sampled_paths_cross_stripes_as_often_as_expected():
    model = random_model("Gaussian", 2).replace(emission=gh.Gaussian([0, 0.5], [1, 1]))
    x = observe(model, 20_000)
    paths = model.sample_paths(x, 400, seed=1)
    assert abs(paths.mean(axis=0) - model.posterior(x)[:, 1]).max() < 5.5 * 0.5 / 20
    # A path that broke at a border would switch there half the time.
    assert (np.diff(paths) != 0).mean(axis=0).max() < 0.3
    switches = expect(model, model.prepare(x)).transitions(2)[0, 1]
    assert (np.diff(paths) == 1).sum(axis=1).mean() == pytest.approx(switches, rel=0.01)


@pytest.mark.parametrize("topology", ["sticky", "left to right"])
def test_threads_change_no_bit(topology):
    model = random_model("Gaussian", 5, topology)
    x = [observe(model, 150_000), observe(model, 50)]
    results = []
    for threads in (1, 2, 3):
        gh.set_threads(threads)
        fit = gh.fit_em(model, x, max_iter=2, tol=0)
        arrays = [
            model.posterior(x)[0],
            model.viterbi(x)[0].states,
            model.sample_paths(x, 2, seed=5)[0],
        ]
        results.append((fit.model, fit.log_likelihood, [array.tobytes() for array in arrays]))
    gh.set_threads(None)
    assert results[0] == results[1] == results[2]


def test_chosen_columns_and_classes():
    model = random_model(states=4).replace(labels=[1, 0, 1, 2])
    x = observe(model, 700)
    full = model.posterior(x)
    np.testing.assert_array_equal(model.posterior(x, states=[3, 1]), full[:, [3, 1]])
    np.testing.assert_allclose(model.class_posterior(x), full @ np.eye(3)[model.labels], atol=1e-15)


def test_ties_go_to_the_lowest_state():
    model = gh.HMM(np.full(4, 0.25), np.full((4, 4), 0.25), gh.Precomputed())
    x = np.tile([-5.0, 0, 0, -1], (50, 1))
    assert (model.decode(x).states == 1).all()
    assert (model.viterbi(x).states == 1).all()
