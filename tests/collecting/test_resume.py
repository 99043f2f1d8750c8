import os
import shutil
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_equal
from sklearn.linear_model import Lasso, Ridge
from sklearn.pipeline import make_pipeline

from chaining.collecting import collect, collector
from chaining.collecting.fingerprint import fingerprint
from chaining.errors import InputError
from chaining.logs import load


def contents(folder):
    return {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.iterdir()}


def ridge(alpha):
    return lambda X, y: Ridge(alpha).fit(X, y)


@pytest.mark.parametrize("options", [{}, {"pools": 2}, {"design": "unpaired"}, {"design": "fresh"}])
def test_a_folder_holds_the_same_log_and_can_grow(diabetes, tmp_path, options):
    calls = []

    def counted(X, y):
        calls.append(1)
        return Ridge().fit(X, y)

    collect(counted, *diabetes, m=20, runs=5, out=tmp_path, **options)
    grown = collect(counted, *diabetes, m=20, runs=8, out=tmp_path, **options)
    expected = collect(Ridge(), *diabetes, m=20, runs=8, loss="squared", **options)
    assert len(calls) == 8 and grown.paired == expected.paired
    assert_equal(load(tmp_path).arrays, expected.arrays)


@pytest.fixture(autouse=True)
def diabetes(diabetes):
    """With targets that no one could take for class labels."""
    return diabetes[0], diabetes[1] / 7


@pytest.mark.parametrize(
    "change",
    [
        {"m": 21},
        {"rng": 1},
        {"loss": "absolute"},
        {"pools": 2},
        {"weights": False},
        {"learner": make_pipeline(Ridge(2.0))},
        {"learner": make_pipeline(Lasso())},
        {"y": np.arange(442.0)},
    ],
)
def test_other_settings_are_refused_and_nothing_is_overwritten(diabetes, tmp_path, change):
    call = {"learner": make_pipeline(Ridge()), "X": diabetes[0], "y": diabetes[1]}
    call |= {"m": 20, "runs": 4, "out": tmp_path}
    collect(**call)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="other data or settings"):
        collect(**call | change)
    collect(**call)
    assert contents(tmp_path) == before


def test_a_folder_with_other_files_is_left_alone(diabetes, tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InputError, match="not empty"):
        collect(Ridge(), *diabetes, out=tmp_path)
    assert list(contents(tmp_path)) == ["thesis.tex"]


def test_fingerprints_see_code_closures_and_every_value():
    frame = pd.DataFrame({"a": np.arange(5000.0), "b": "text"})
    edited = frame.assign(a=frame.a.where(frame.a != 2500, 0))
    things = [ridge(1), ridge(2), ridge({"k": 1}), ridge({"k": 2}), lambda X, y: 1, lambda X, y: 2]
    assert len({fingerprint(thing) for thing in [*things, frame, edited]}) == 8
    assert fingerprint(ridge(1)) == fingerprint(ridge(1))
    assert fingerprint(np.eye(3, order="F")) == fingerprint(np.eye(3))


def test_a_run_that_raises_is_never_left_out(diabetes, tmp_path):
    calls = []

    def flaky(X, y):
        calls.append(1)
        if len(calls) == 7:
            raise RuntimeError("diverged")
        return Ridge().fit(X, y)

    with pytest.raises(InputError, match=r"run 6 failed.*diverged"):
        collect(flaky, *diabetes, m=20, runs=9, out=tmp_path, tag="ridge")
    with pytest.raises(InputError, match=r"1 run.* failed: 6"):
        load(tmp_path)
    resumed = collect(flaky, *diabetes, m=20, runs=9, out=tmp_path, tag="ridge")
    assert len(calls) == 10
    assert_equal(resumed.arrays, collect(Ridge(), *diabetes, m=20, runs=9).arrays)


def test_rounds_cover_every_run(diabetes, tmp_path, monkeypatch):
    monkeypatch.setattr(collector, "ROUND", 2)
    with parallel_config(backend="threading", n_jobs=2):
        found = collect(Ridge(), *diabetes, m=20, runs=9, out=tmp_path)
    assert_equal(found.arrays, collect(Ridge(), *diabetes, m=20, runs=9).arrays)


def test_a_learner_that_always_raises_stops_early(diabetes, tmp_path):
    with pytest.raises(InputError, match="4 runs failed"):
        collect(lambda X, y: 1 / 0, *diabetes, m=20, runs=1000, out=tmp_path)


def test_a_full_disk_leaves_the_log_readable(diabetes, tmp_path, monkeypatch):
    def fsync(descriptor):
        if len(list(tmp_path.glob("run-*"))) == 6:
            raise OSError(28, "No space left on device")

    expected = collect(Ridge(), *diabetes, m=20, runs=9)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr(os, "fsync", fsync)
        collect(Ridge(), *diabetes, m=20, runs=9, out=tmp_path)
    assert not list(tmp_path.glob(".*"))
    with pytest.warns(UserWarning, match="run 6 of the 9 planned is missing"):
        assert_equal(load(tmp_path).arrays, expected.take(slice(6)).arrays)
    assert_equal(collect(Ridge(), *diabetes, m=20, runs=9, out=tmp_path).arrays, expected.arrays)


def test_a_run_from_another_folder_is_refused(diabetes, tmp_path):
    for rng, name in enumerate("ab"):
        collect(Ridge(), *diabetes, m=20, runs=4, rng=rng, out=tmp_path / name)
    shutil.copy(tmp_path / "a" / "run-000002.npz", tmp_path / "b")
    with pytest.raises(InputError, match=r"run-000002\.npz was not recorded with"):
        load(tmp_path / "b")


def test_memory_beyond_the_returned_log_does_not_grow(tmp_path):
    def overhead(runs):
        tracemalloc.start()
        log = collect(
            lambda X, y: np.ones(100_000), np.ones(40), m=20, runs=runs, out=tmp_path / str(runs)
        )
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - log.w.nbytes

    assert overhead(46) < overhead(6) + 8e6  # a second copy of 40 more runs would take 32 MB
