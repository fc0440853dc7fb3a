import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import genohmm as gh
from genohmm.io.sequences import SequenceFile, decode
from genohmm.signal.words import count_words_in, next_letter_probs, spell_words, zero_counts

DNA = st.text("ACGTacgtACGTacgtNnRy", max_size=300)


def plain_count(sequences, k):
    seen = Counter(s[i : i + k] for s in map(str.lower, sequences) for i in range(len(s) - k + 1))
    return [seen["".join(word)] for word in itertools.product("acgt", repeat=k)]


def numpy_count(symbols, k):
    windows = np.lib.stride_tricks.sliding_window_view(symbols, k).T
    numbers, whole = 0, True
    for letters in windows:
        numbers, whole = numbers * 4 + letters.astype(np.int32), whole & (letters >= 0)
    return np.bincount(numbers[whole], minlength=4**k)


@pytest.fixture(scope="module")
def long_symbols():
    """Several blocks, with repeats that wrap the byte counters and runs of every short length."""
    rng = np.random.default_rng(1)
    symbols = rng.integers(0, 4, 2_500_000, dtype=np.int8)
    symbols[900_000:1_100_000] = 0
    symbols[rng.integers(1_200_000, 1_400_000, 15_000)] = -1
    symbols[1_560_000:1_580_000] = -1
    return symbols


@pytest.fixture(params=[1, 3])
def threads(request):
    gh.set_threads(request.param)
    yield
    gh.set_threads(None)


@given(st.lists(DNA, max_size=4), st.integers(1, 5))
def test_counts_equal_a_plain_count(sequences, k):
    assert gh.count_words(sequences, k).tolist() == plain_count(sequences, k)


@given(DNA, st.integers(1, 4))
def test_both_strands_adds_the_reverse_complement(sequence, k):
    other = sequence.lower().translate(str.maketrans("acgt", "tgca"))[::-1]
    counts = gh.count_words(sequence, k, both_strands=True)
    assert counts.tolist() == plain_count([sequence, other], k)


@pytest.mark.parametrize("k", [1, 4, 6, 7, 8, 9, 11])
def test_long_sequences_across_blocks_and_threads(long_symbols, threads, k):
    np.testing.assert_array_equal(gh.count_words(long_symbols, k), numpy_count(long_symbols, k))


@pytest.mark.parametrize(("width", "newline"), [(60, "\n"), (7, "\r\n"), (64, "\r"), (10**7, "\n")])
def test_a_file_across_lines_records_and_buffers(long_symbols, threads, tmp_path, width, newline):
    records = np.split(long_symbols, [3, 3, 700_001, 700_020, 2_000_000])
    lines = []
    for letters in map(decode, records):
        lines += [">acgt " + "acgt" * 30_000]
        lines += [letters[i : i + width] for i in range(0, len(letters), width)]
    path = tmp_path / "long.fa"
    path.write_bytes(newline.join(lines).encode())
    totals = zero_counts(8)
    SequenceFile(path).count_words_into(totals)
    joined = np.concatenate([np.append(record, -1) for record in records])
    np.testing.assert_array_equal(totals, numpy_count(joined, 8))


@given(DNA, st.lists(st.tuples(st.integers(0, 300), st.integers(0, 300)), max_size=80))
def test_spans_count_the_words_wholly_within_them(sequence, pairs):
    spans = [sorted(min(edge, len(sequence)) for edge in pair) for pair in pairs]
    rows = count_words_in(sequence, [s for s, _ in spans], [e for _, e in spans], 2)
    assert rows.tolist() == [plain_count([sequence[s:e]], 2) for s, e in spans]


def test_words_are_spelled_in_the_order_of_the_counts():
    expected = ["".join(word) for word in itertools.product("acgt", repeat=3)]
    assert spell_words(range(64), 3).astype(str).tolist() == expected


def test_the_implied_chain_is_uniform_after_an_unseen_context():
    probs = next_letter_probs(gh.count_words("aacaag", 2))
    np.testing.assert_allclose(probs, [[0.5, 0.25, 0.25, 0], [1, 0, 0, 0], [0.25] * 4, [0.25] * 4])


@pytest.mark.parametrize(
    ("sequence", "k", "cause"),
    [
        ("acgt", 0, "from 1 to 14"),
        ("acgt", 15, "from 1 to 14"),
        ("acgt", 2.0, "whole number"),
        ("MKLVEF", 2, "protein"),
        (np.array([0, 4]), 1, "from -1 to 3"),
        (np.array([0.5]), 1, "integers"),
    ],
)
def test_bad_input_is_refused(sequence, k, cause):
    with pytest.raises(gh.InputError, match=cause):
        gh.count_words(sequence, k)


@pytest.mark.parametrize("span", [(-1, 2), (2, 5), (3, 2)])
def test_a_span_outside_the_sequence_is_refused(span):
    with pytest.raises(gh.InputError, match="span"):
        count_words_in("acgt", [span[0]], [span[1]], 1)


def test_the_many_contigs_of_a_poor_draft():
    contigs = np.random.default_rng(0).integers(0, 4, (100_000, 2), dtype=np.int8)
    assert gh.count_words(list(contigs), 2).tolist() == np.bincount(contigs @ [4, 1]).tolist()
