from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from palmtorch.data.database import Database
from palmtorch.data.duplicates import identical_pairs
from palmtorch.data.protocols import PROTOCOLS, split_database
from palmtorch.errors import InputError


def with_counts(counts, sessions=True):
    """`counts[palm][session]` images, named `a11`, `a12`: palm, session, number."""
    rows = [
        (chr(ord("a") + palm) if len(counts) <= 26 else palm, session, number)
        for palm, per_session in enumerate(counts)
        for session, count in enumerate(per_session, start=1)
        for number in range(1, count + 1)
    ]
    names = ["".join(map(str, row)) for row in rows]
    palms, numbers, _ = zip(*rows, strict=True)
    return Database.from_images(names, palms, numbers if sessions else None)


def names(database, indexes):
    return " ".join(database.samples[index].name for index in indexes)


@pytest.mark.parametrize(
    ("protocol", "fit", "gallery", "probes"),
    [
        ("cross-session", None, "a11 a12 b11 c11 d11", "a21 a22 b21 c21 d21"),
        ("mixed-session", None, "a11 a21 b11 b21 c11 c21 d11 d21", "a12 a22"),
        ("first-n", None, "a11 a12 b11 c11 d11", "a21 a22 b21 c21 d21"),
        ("ktu", None, "a11 a12 b11", "a21 a22 b21 c11 c21 d11 d21"),
        ("unseen", "a11 a12 a21 a22 b11 b21", "c11 d11", "c21 d21"),
    ],
)
def test_who_plays_which_role(protocol, fit, gallery, probes):
    database = with_counts([(2, 2), (1, 1), (1, 1), (1, 1)])
    split = split_database(database, protocol)
    found = [names(database, part) for part in (split.fit, split.gallery, split.probes)]
    assert found == [fit or gallery, gallery, probes]


@pytest.mark.parametrize(
    ("palms", "protocol", "genuine", "impostor"),
    [(385, "cross-session", 38_500, 14_784_000), (398, "mixed-session", 39_800, 15_800_600)],
)
def test_the_papers_pair_counts(palms, protocol, genuine, impostor):
    database = with_counts([(10, 10)] * palms)
    split = split_database(database, protocol)
    same = database.labels[split.gallery][:, None] == database.labels[split.probes]
    assert (same.sum(), (~same).sum()) == (genuine, impostor)


def test_ktu_enrols_four_images_of_153_palms_in_337():
    split = split_database(with_counts([(9,)] * 337), "ktu")
    assert (len(split.gallery), len(split.probes)) == (153 * 4, 153 * 5 + 184 * 9)


def test_first_n_takes_four_or_half():
    database = with_counts([(20,), (8,), (7,), (2,), (1,)], sessions=False)
    split = split_database(database)
    assert split.protocol == "first-n"
    assert np.bincount(database.labels[split.gallery]).tolist() == [4, 4, 3, 1, 1]
    assert split.notes == ["1 palm with too few images, so enrolled without probes: e"]
    split = split_database(database, first_n=3)
    assert np.bincount(database.labels[split.gallery]).tolist() == [3, 3, 3, 2, 1]


def test_a_palm_missing_from_a_session_is_named():
    database = with_counts([(2, 2), (2, 0), (0, 2)])
    assert split_database(database).notes == [
        "1 palm missing from session 2, so enrolled without probes: b",
        "1 palm missing from session 1, so used only as impostors: c",
    ]
    assert split_database(database, "mixed-session").notes[0].endswith(": b, c")


@given(
    st.lists(st.tuples(st.integers(1, 6), st.integers(0, 6), st.integers(0, 2)), min_size=3),
    st.sampled_from(PROTOCOLS),
)
def test_nothing_is_lost_and_no_probe_is_learnt(counts, protocol):
    database = with_counts([(2, 2), *counts, (2, 2)])
    split = split_database(database, protocol)
    for part in (split.fit, split.gallery, split.probes):
        assert part.dtype == np.int64
        assert (np.diff(part) > 0).all()
    assert {*split.fit, *split.gallery, *split.probes} == set(range(len(database)))
    assert not set(split.fit) & set(split.probes)
    assert split.each_pair_once == (protocol == "all-pairs")
    assert set(split.gallery) & set(split.probes) == set(
        split.probes if split.each_pair_once else ()
    )


@pytest.mark.parametrize(
    ("counts", "protocol", "first_n", "message"),
    [
        ([(2, 2)] * 2, "cross", None, "Choose from: cross-session"),
        ([(4,)] * 4, "cross-session", None, "needs two capture sessions.*Use first-n"),
        ([(4,)] * 4, "unseen", None, "needs two capture sessions"),
        ([(2, 2)], None, None, "at least 2 palms"),
        ([(2, 2)] * 3, "unseen", None, "at least 4 palms"),
        ([(1,)] * 3, "all-pairs", None, "every palm has one image"),
        ([(2, 0), (0, 2)], None, None, "no enrolled palm a probe. Use first-n"),
        ([(4,)] * 2, "first-n", 4, "Enrol fewer"),
        ([(4,)] * 2, "first-n", 0, "at least 1"),
        ([(2, 2)] * 2, "cross-session", 2, "takes no number"),
    ],
)
def test_an_impossible_protocol_says_what_to_do(counts, protocol, first_n, message):
    with pytest.raises(InputError, match=message):
        split_database(with_counts(counts), protocol, first_n)


@given(st.lists(st.integers(0, 9), min_size=16, max_size=16), st.sampled_from(PROTOCOLS))
def test_identical_pairs_equal_a_naive_search(corners, protocol):
    split = split_database(with_counts([(2, 2)] * 4), protocol)
    images = np.zeros((16, 8, 8), dtype=np.uint8)
    images[:, 0, 0] = corners
    images[:, 4, 4] = np.array(corners) // 4
    expected = [
        [g, p]
        for g, p in product(split.gallery, split.probes)
        if corners[g] == corners[p] and (g < p or not split.each_pair_once)
    ]
    assert identical_pairs(images, split).tolist() == expected
    assert identical_pairs(list(images), split).tolist() == expected
