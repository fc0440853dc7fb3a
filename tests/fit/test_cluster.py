"""Shards, here and on two Dask worker processes."""

import os
import pickle
import signal
import socket
from dataclasses import replace

import numpy as np
import pytest
from distributed import Client, LocalCluster

import genohmm as gh
from binary_files import binary_text, save
from examples import observe, random_hsmm, random_model
from genohmm import cache
from genohmm.cli.main import main
from genohmm.fit import cluster, shards
from genohmm.io.sequences import write_fasta

LENGTHS = [3001, 17, 5000, 2500, 1, 4000]


@pytest.fixture(scope="module")
def client():
    # Unless told otherwise, Dask's status pages listen on every interface.
    pages = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **pages) as local,
        Client(local) as connected,
    ):
        yield connected


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(shards, "SHARD_POSITIONS", 2000)


def example(model):
    return model, model.prepare(observe(model, sum(LENGTHS)), LENGTHS)


def test_shards_change_a_fit_only_by_rounding(monkeypatch):
    model, data = example(random_model("Markov"))
    given = {
        "labels": np.where(np.arange(data.positions) % 50, -1, 1),
        "positions": np.arange(data.positions) * 3 // 2,
    }
    whole = gh.fit_em(model, data, 4, 0, False, **given)
    monkeypatch.setattr(shards, "SHARD_POSITIONS", 2000)
    assert len(shards.shards_of(data)) == 4
    cut = gh.fit_em(model, data, 4, 0, False, **given)
    np.testing.assert_allclose(cut.history, whole.history, rtol=1e-12)
    np.testing.assert_allclose(cut.model.transitions, whole.model.transitions, rtol=1e-10)


@pytest.mark.parametrize(
    "model", [random_model(), random_model("Bernoulli"), random_hsmm(["tabulated", "unbounded"])]
)
def test_workers_give_the_same_bits_and_get_their_data_once(
    client, small_shards, model, monkeypatch
):
    model, data = example(model)
    local, sent, scatter = gh.fit_em(model, data, 6, tol=0), [], client.scatter
    monkeypatch.setattr(client, "scatter", lambda x, **kw: sent.extend(x) or scatter(x, **kw))
    remote = gh.fit_em(model, data, 6, tol=0, client=client)
    assert remote.model == local.model
    assert remote.history.tolist() == local.history.tolist()
    assert len(sent) == 4


def cached_example():
    model, data = example(random_model())
    return model, replace(data, rows=cache.joined([data.rows]))


def test_workers_read_the_cache_themselves(client, small_shards, tiny_cache, monkeypatch):
    sent, scatter = [], client.scatter
    monkeypatch.setattr(client, "scatter", lambda x, **kw: sent.extend(x) or scatter(x, **kw))
    with gh.on_cluster(client):
        model, data = cached_example()
        remote = gh.fit_em(model, data, 6, tol=0)
    assert remote.model == gh.fit_em(model, data, 6, tol=0).model
    assert len(sent) == 4
    assert len(pickle.dumps(sent)) < data.rows.nbytes / 20
    assert not list(tiny_cache.iterdir())


def test_workers_that_cannot_see_the_cache_are_sent_the_data(client, small_shards, tiny_cache):
    with gh.on_cluster(client):
        model, data = cached_example()
        next(tiny_cache.iterdir()).unlink()
        with pytest.warns(gh.InputWarning, match="a worker cannot read .* GENOHMM_CACHE"):
            remote = gh.fit_em(model, data, 6, tol=0)
    assert remote.model == gh.fit_em(model, data, 6, tol=0).model


def test_a_pass_that_fails_leaves_another_threads_shards_alone(client, small_shards, monkeypatch):
    model, data = example(random_model())
    monkeypatch.setattr(cluster, "SENT_AT_ONCE", 1)
    remote, parts, held = cluster._Cluster(client), shards.shards_of(data), {}
    scatter = client.scatter

    def forgetting(parcels, **options):
        held.clear()  # as another thread does when it loses a worker
        return scatter(parcels, **options)

    monkeypatch.setattr(client, "scatter", forgetting)
    found = remote.run(parts, held, gh.HMM.log_likelihood, model)
    assert found == [model.log_likelihood(part.data) for part in parts]


def test_workers_segment_dna(client, tiny_cache, tmp_path, monkeypatch):
    monkeypatch.setattr("genohmm.methods.dna.genome.GROUP_BASES", 1000)
    model = gh.HMM(
        [0.5, 0.5], [[0.99, 0.01], [0.02, 0.98]], gh.Markov([[[0.25] * 4], [[0.4, 0.1, 0.1, 0.4]]])
    )
    model.save(tmp_path / "model.json")
    records = ((name, model.simulate(3000, ord(name)).observations) for name in "cab")
    write_fasta(tmp_path / "g.fa", records)
    segment = [
        "dna",
        "segment",
        f"{tmp_path}/g.fa",
        f"--model={tmp_path}/model.json",
        "--no-report",
    ]
    assert main([*segment, f"--out={tmp_path}/a"]) == 0
    assert main([*segment, f"--out={tmp_path}/b", f"--scheduler={client.scheduler.address}"]) == 0
    for file in ("segments.bed", "states.tsv", "posterior.bw"):
        assert (tmp_path / "a" / file).read_bytes() == (tmp_path / "b" / file).read_bytes()


def test_learn_on_one_shard(client):
    x, options = observe(random_model(), 2000), {"starts": 2, "max_iter": 5}
    remote = gh.learn(x, 2, gh.Gaussian, client=client, **options)
    assert remote.model == gh.learn(x, 2, gh.Gaussian, **options).model


def test_an_impossible_position_keeps_its_number(client, small_shards):
    model = gh.HMM([1], [[1]], gh.Categorical([[1, 0]]))
    x = [np.zeros(n, int) for n in LENGTHS]
    x[5][7] = 1
    for where in (None, client):
        with pytest.raises(gh.ImpossibleDataError, match="position 7 of sequence 5"):
            gh.fit_em(model, x, client=where)


def test_commands_take_a_scheduler(client, small_shards, tmp_path):
    bins, model = tmp_path / "bins", random_model("Bernoulli")
    for seed, cell in enumerate("AB"):
        text = binary_text(cell, "chr1", list("abcdefghijk"), observe(model, 2500, seed).tolist())
        save(bins, f"{cell}_chr1_binary.txt", text)
    learn = ["chromatin", "learn", str(bins), "--states=2", "--starts=1", "--no-report"]
    segment = ["chromatin", "segment", str(tmp_path / "a/model.json"), str(bins), "--no-report"]
    scheduler = f"--scheduler={client.scheduler.address}"
    for name, command in {"a": learn, "b": [*learn, scheduler], "c": [*segment, scheduler]}.items():
        assert main([*command, f"--out={tmp_path / name}"]) == 0
    for file, others in {"model.json": "b", "B_2_segments.bed": "bc"}.items():
        assert len({(tmp_path / name / file).read_bytes() for name in f"a{others}"}) == 1


def test_a_scheduler_that_does_not_answer(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        scheduler = f"--scheduler=tcp://127.0.0.1:{closed.getsockname()[1]}"
        out = f"--out={tmp_path / 'out'}"
        assert main(["chromatin", "learn", str(tmp_path), "--states=2", scheduler, out]) == 2
    assert "no Dask scheduler answers" in capsys.readouterr().err


@pytest.mark.parametrize("is_cached", [False, True])
def test_a_killed_worker_changes_nothing(client, small_shards, tiny_cache, is_cached):
    client.wait_for_workers(2, timeout=60)
    victims = [next(iter(client.run(os.getpid).values()))]

    def kill_one(done, _):
        if done > 0.3 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    with gh.on_cluster(client):
        model, data = cached_example() if is_cached else example(random_model())
        remote = gh.fit_em(model, data, 20, tol=0, progress=kill_one)
    assert not victims
    assert remote.model == gh.fit_em(model, data, 20, tol=0).model
