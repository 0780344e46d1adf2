"""No unit is on two sides of a split, time runs forward, and classes keep their proportions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ratecli
from ratecli.data.splits import Splitter


@given(st.integers(0, 10**6), st.integers(1, 12), st.booleans(), st.booleans())
def test_the_parts_are_apart_and_samples_are_nested(seed, length, has_classes, has_time):
    rng = np.random.default_rng(seed)
    units = np.repeat(np.arange(80), rng.integers(1, length + 1, 80))
    classes = rng.integers(0, 3, len(units)) if has_classes else None
    time = np.sort(rng.integers(0, 200, len(units))) if has_time else None
    splitter = Splitter(units, 0.2, classes, time)
    small, large = splitter.drawn(seed, 9), splitter.drawn(seed, splitter.shares.pool)
    assert list(small["sample"]) == list(large["sample"][:9])
    assert list(small["test"]) == list(large["test"])
    assert len(set(large["sample"])) == splitter.shares.pool
    sides = [set(units[rows]) for rows in large.values()]
    assert sum(map(len, sides)) == len(set.union(*sides))
    if has_time:
        assert (
            time[np.append(large["sample"], large["validation"])].max() < time[large["test"]].min()
        )
    else:
        assert list(splitter.drawn(seed + 1, 9)["test"]) != list(large["test"])


@pytest.mark.parametrize("seed", range(5))
def test_classes_are_in_proportion_at_every_size(seed):
    shares = np.array([0.7, 0.28, 0.02])
    classes = np.repeat([0, 1, 2], (1000 * shares).astype(int))
    drawn = Splitter(np.arange(1000), 0.2, classes).drawn(seed, 700)
    for rows in drawn["test"], drawn["validation"], *(drawn["sample"][:n] for n in (3, 20, 333)):
        counts = np.bincount(classes[rows], minlength=3)
        assert counts.min() > 0
        assert abs(counts - shares * len(rows)).max() < 2


@pytest.mark.parametrize("split", ["group", "time"])
def test_a_holdout_keeps_to_the_split_too(split):
    rng, column = np.random.default_rng(0), np.repeat(np.arange(60), 5)
    data = rng.random((300, 1)), rng.random(300)
    trained = ratecli.train(data=data, model="spline", select="holdout", **{split: column})
    sample = trained._one.split
    held, kept = (column[sample.places[purpose]] for purpose in ("holdout", "fitting"))
    assert len(held) > 30
    assert not set(held) & set(kept)
    assert split == "group" or kept.max() < held.min()
