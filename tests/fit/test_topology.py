from functools import partial

import numpy as np
import pytest

import genohmm as gh

COIN = gh.Categorical([[0.5, 0.5]])


def three_states():
    return gh.Topology().state("a").state("b").state("c")


def test_routes_through_linkers_become_transitions():
    topology = three_states().linker("x").linker("y")
    topology.arrow("a", "a", 0.4).path("a", "x", "y", "x", "b", "c", "a").arrow("y", "c")
    model, _ = topology.build(COIN)
    # From x, b comes first with probability p = 1/2 + p/4.
    np.testing.assert_allclose(model.transitions, [[0.4, 0.4, 0.2], [0, 0, 1], [1, 0, 0]])
    assert model.names == ("a", "b", "c")


def test_a_fit_obeys_ties_and_shared_emissions():
    topology = gh.Topology().state("a", label=0).state("b", label=1)
    topology.state("c", label=2, shares="a", passive=True)
    topology.arrow("a", "a", tie="stay").arrow("b", "b", tie="stay").path("a", "b", "c", "a")
    topology.arrow("c", "c", 0.25, fixed=True)
    model, constraints = topology.build(gh.Categorical([[0.5, 0.5], [0.4, 0.6]]))
    labels, x = np.array([0, 0, 0, 0, 1, 1, 2, 2, 0]), np.array([0, 0, 0, 1, 0, 1, 1, 1, 0])
    fitted = gh.fit_em(model, x, labels=labels, constraints=constraints).model
    np.testing.assert_allclose(fitted.transitions.diagonal(), [4 / 6, 4 / 6, 0.25])
    np.testing.assert_allclose(fitted.emission.probs[:, 0], [0.8, 0.5, 0.8])


def test_states_that_only_enter_a_linker_learn_it_together():
    topology = gh.Topology().state("a", label=0).state("b", label=1).linker("x")
    model, constraints = topology.path("a", "x", "b", "x", "a").build(COIN)
    labels = np.array([0, 1, 1, 1, 0])
    fitted = gh.fit_em(model, labels, labels=labels, constraints=constraints).model
    np.testing.assert_allclose(fitted.transitions, [[0.25, 0.75]] * 2)


def test_a_drawing_names_every_node():
    topology = three_states().linker("x").path("a", "a", "x", "b", "c", "a")
    for drawn, names in [(topology, "abcx"), (topology.build(COIN)[0], "abc")]:
        assert set(names) <= {text.get_text() for text in gh.draw_topology(drawn).axes[0].texts}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.state("a"), "two states or linkers named a"),
        (lambda t: t.arrow("a", "z"), "no state or linker z"),
        (lambda t: t.arrow("a", "b"), "given twice"),
        (lambda t: t.state("d"), "no arrow leaves d"),
        (lambda t: t.state("d", label=1), "a has no label"),
        (lambda t: t.state("d", shares="z"), "z, which is no state"),
        (lambda t: t.arrow("a", "a", 1), "leave nothing for its others"),
        (lambda t: t.state("d").arrow("d", "a", 0.5), "must sum to 1"),
        (lambda t: t.linker("x").linker("y").path("a", "x", "y", "x"), "no state can be reached"),
        (lambda t: t.linker("x").arrow("a", "x", tie="t").arrow("x", "a"), "cannot be tied"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(gh.InputError, match=message):
        change(three_states().path("a", "b", "c", "a")).build(COIN)


@pytest.mark.parametrize("kind", [lambda hmm: hmm, gh.HSMM.from_hmm], ids=["HMM", "HSMM"])
@pytest.mark.parametrize(
    "call",
    [
        gh.fit_em,
        partial(gh.fit_em, conditional=True),
        gh.fit_gibbs,
        gh.HMM.posterior,
        gh.HMM.class_posterior,
        gh.HMM.decode,
        gh.HMM.viterbi,
        gh.HMM.best_labelling,
        gh.HMM.sample_paths,
    ],
)
def test_labels_against_the_arrows_are_named_as_the_cause(kind, call):
    ring = three_states().path("a", "a", "b", "b", "c", "c", "a")
    model = kind(ring.build(gh.Categorical([[0.5, 0.5, 0]]))[0])
    x = [np.array([0, 1]), np.array([0, 1, 0, 1])]
    with pytest.raises(gh.ImpossibleDataError, match="labels up to position 2 of sequence 1"):
        call(model, x, labels=[None, [0, 0, 2, 2]])
    x[1][3] = 2
    with pytest.raises(gh.ImpossibleDataError, match="produce position 3 of sequence 1"):
        call(model, x, labels=[None, [0, 0, 1, 1]])
