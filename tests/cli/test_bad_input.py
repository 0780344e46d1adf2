"""Bad input gets one line and status 2, before any training, and no file is touched."""

from pathlib import Path

import pytest

MINE = """
import numpy as np, sys, torch
prelu = torch.nn.PReLU()
def noisy(x): return np.random.rand(len(x))
def leaves(x): sys.exit('no')
def hole(x): return np.where(x[:, 0] == 0.5, np.nan, 1.0)
def wide(x): return np.ones((len(x), 2))
def second(x): return x[:, 1]
def untracked(z): return z.detach()
def mixing(z): return z - z.mean()
def root(z): return z.sqrt()
"""


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("fit --activation gleu", "Did you mean gelu?"),
        ("compare relu Tanh", "Did you mean tanh?"),
        ("fit --target sobolov", "Did you mean sobolev?"),
        ("fit --select holdot", "Did you mean holdout?"),
        ("fit --widht 3", "--width"),
        ("fti", "fit"),
        ("fit --width 0", "--width must be at least 1"),
        ("fit --width 2.5", "whole number"),
        ("fit --depth 1", "--depth must be at least 2"),
        ("fit --noise -0.1", "--noise must be at least 0"),
        ("fit --noise nan", "--noise must be"),
        ("fit --lr 0.1,,0.2", "not empty"),
        ("fit --bound 0", "above 0"),
        ("fit --level 95", "0.95"),
        ("fit --jobs 0", "--jobs"),
        ("fit --samples 8..100", "8..64 or 8..128"),
        ("fit --samples 64..8", "must rise"),
        ("fit --samples 128", "two sizes"),
        ("fit --inputs 'beta(0,1)'", "positive a and b"),
        ("fit --json --format csv", "contradicts"),
        ("fit --device cuda:99", "not available"),
        ("fit --device gpu", "not a torch device"),
        ("approx --device mps", "float64"),
        ("fit --engine fused --solver lm", "only --solver adam"),
        ("fit --widths 8..16", "--against width"),
        ("fit --against width --noise 0.1", "--noise does not apply"),
        ("fit --against width --width 8", "--widths"),
        ("approx --lr 0.1", "--solver adam"),
        ("fit --norm none --bound 3", "--norm none"),
        ("fit --smoothness 2", "analytic"),
        ("approx --depth 7 --widths 512,1024", "GiB"),
        ("fit --plot missing/a.png", "folder"),
        ("fit --plot a.txt", ".png"),
        ("train --save .", "is a folder"),
        ("train --save mine.py/a.pt", "Cannot write"),
        ("train --samples 8..16", "one size"),
        ("compare relu", "two arms"),
        ("compare relu relu", "same activation"),
        ("compare relu tanh --vary depth=2,3", "one setting"),
        ("compare --vary dept=2,3", "Did you mean depth?"),
        ("compare --vary depth=2,3 --depth 4", "Drop --depth"),
        ("compare --vary metric=l2,mse", "must agree"),
        ("compare --vary lr=0.1,0.2 --solver lm", "does not apply"),
        ("fit --target 'x1*x3' --dim 2", "--dim 3"),
        ("fit --target 'sine(x1)'", "Did you mean sin"),
        ("fit --target 'log(x1)'", "-inf at x = (0)"),
        ("fit --target mine.py:hole", "nan at x = (0.5)"),
        ("fit --target mine.py:wide", ", 2) for"),
        ("fit --target mine.py:second", "--dim"),
        ("fit --target mine.py:hoel", "Did you mean hole?"),
        ("fit --target mine.py:noisy", "two values"),
        ("fit --target mine.py:leaves", "SystemExit"),
        ("fit --activation mine.py:prelu", "trainable"),
        ("fit --target mine.py", "mine.py:NAME"),
        ("fit --target other.py:f", "no file other.py"),
        ("fit --target broken.py:f", "SyntaxError"),
        ("fit --target missing.json", "No such file"),
        ("fit --target newer.json", "Upgrade"),
        ("fit --activation mine.py:untracked", "torch operations"),
        ("fit --activation mine.py:mixing", "mixes"),
        ("fit --activation mine.py:root", "not finite at -6"),
        ("target mine.py:second --dim 2 --save newer.json", "cannot be saved"),
        ("target --format csv", "--samples N"),
    ],
)
def test_refusals(cli, monkeypatch, line, expected):
    monkeypatch.setattr("ratecli.study.work.measure", lambda *_: pytest.fail("it trained"))
    files = {"mine.py": MINE, "broken.py": "def f(", "newer.json": '{"format": 2}'}
    for name, text in files.items():
        Path(name).write_text(text)
    result = cli(line)
    assert (result.status, result.out) == (2, "")
    assert expected in result.err
    assert len(result.err.splitlines()) == 1
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


def test_a_crash_is_status_4_with_a_traceback_only_on_request(cli, monkeypatch):
    monkeypatch.setattr("ratecli.subjects.network_job.train", lambda *_, **__: 1 / 0)
    plain, full = cli("fit"), cli("fit --traceback")
    assert (plain.status, full.status) == (4, 4)
    assert plain.err.count("\n") == 1
    assert "Traceback" in full.err


@pytest.mark.slow
def test_a_bound_whose_square_underflows_is_kept_without_hanging(cli):
    flags = "--norm l2 --bound 1e-30 --dtype float32 --widths 2,3 --repeats 1 --steps 1"
    rows = cli(f"approx {flags} --json").json["measurements"]
    assert all(row["norm_l2"] <= 1e-30 for row in rows)
