"""An output option replaces only a file of its own kind."""

import json
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest

from chaining import InputError, estimate, sweep
from chaining.output.replacing import check_same_kind
from toys import Gibbs

BOUND = ["--bound", "mi/individual/weights"]


@pytest.fixture
def others(tmp_path, log):
    """A second log in each format, and other files that a slip or a shell pattern may name."""
    member = np.random.default_rng(0).permuted(np.tile(np.arange(20) < 10, (8, 1)), axis=1)
    run, example = np.indices(member.shape).reshape(2, -1)
    table = pd.DataFrame({"run": run, "example": example, "member": member.ravel(), "loss": 0.5})
    np.savez(tmp_path / "b.npz", member=member, loss=np.ones(member.shape))
    np.savez(tmp_path / "data.npz", images=np.ones(3))
    table.to_csv(tmp_path / "b.csv", index=False)
    table.to_csv(tmp_path / "b.txt", index=False)
    table.to_json(tmp_path / "b.json", orient="records")
    (tmp_path / "plan.json").write_text(json.dumps({"runs": 4, "settings": {}}, indent=2))
    (tmp_path / "Makefile").write_text("all:")
    (tmp_path / "link.md").symlink_to("b.npz")
    return {file: file.read_bytes() for file in tmp_path.iterdir()}


@pytest.mark.parametrize(
    "option",
    [
        *(f"--html {name}" for name in ("b.npz", "b.csv", "Makefile", "new.npz")),
        *(f"--out {name}" for name in ("b.csv", "b.txt", "b.json", "plan.json", "link.md")),
    ],
)
def test_a_file_of_another_kind_is_left_alone(run, log, others, option):
    done = run("estimate", *option.split(), log, *BOUND)
    assert (done.code, done.out) == (2, "")
    assert "another kind" in done.err or "end it with .html" in done.err
    assert {file: file.read_bytes() for file in log.parent.iterdir()} == others


def test_only_a_log_is_replaced_by_a_log(others, tmp_path):
    check_same_kind(tmp_path / "b.npz")
    with pytest.raises(InputError, match="another kind"):
        check_same_kind(tmp_path / "data.npz")


@pytest.mark.parametrize(
    "option",
    [*(f"--out r.{suffix}" for suffix in ("json", "csv", "txt", "md", "tex")), "--html page"],
)
def test_an_earlier_result_is_replaced(run, log, option):
    file, contents = log.with_name(option.split()[1]), []
    file.touch()
    for command in ("estimate", "sweep --by n=5", "estimate"):
        assert run(*command.split(), log, *BOUND, *option.split()).code == 0
        contents.append(file.read_bytes())
    assert contents[0] != contents[1] != contents[2]


def test_the_version_is_that_of_the_package(run):
    done = run("--version")
    assert (done.code, done.out) == (0, f"chained-bounds {version('chained-bounds')}\n")


def test_a_log_or_a_table_of_data_is_not_replaced_by_a_report(others, tmp_path):
    np.savetxt(tmp_path / "data.txt", np.ones((5, 3)))
    with pytest.raises(InputError, match="another kind"):
        check_same_kind(tmp_path / "data.txt")
    with pytest.raises(InputError, match="replace a log"):
        estimate(tmp_path / "b.csv").save(tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_bytes() == others[tmp_path / "b.csv"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("notes.md", "# Notes\n\nThe gap of mi/pair/losses is small.\n"),
        ("table.md", "| model | gap |\n| --- | --- |\n| mine | 0.1 |\n"),
        ("log.md", "200 runs, all on Monday\n\nThey went well.\n"),
        ("paper.tex", "\\documentclass{article}\n\\noindent 200 runs\n"),
        ("section.tex", "\\noindent We measure the gap.\n"),
        ("notes.txt", "The gap of mi/pair/losses is small.\n"),
        ("index.html", "<!doctype html>\n<title>My page</title>\n"),
    ],
)
def test_a_file_written_by_hand_is_left_alone(run, log, name, text):
    log.with_name(name).write_text(text)
    done = run("estimate", log, *BOUND, "--out", name)
    assert done.code == 2 and "your own writing" in done.err
    assert log.with_name(name).read_text() == text


@pytest.mark.parametrize("suffix", [".md", ".tex", ".txt"])
def test_every_layout_of_a_result_is_recognised(log, suffix):
    report, path = estimate(log, BOUND[1]), log.with_suffix(suffix)
    sweeps = [sweep(dict.fromkeys(values, report)) for values in ("ab", range(1, 30))]
    for result in [report, estimate(Gibbs(), BOUND[1]), *sweeps]:
        result.save(path)
        check_same_kind(path)
