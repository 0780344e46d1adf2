"""Run folders: what is stored, reused, refused and refitted."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from ratecli.runs.encoding import sealed
from ratecli.runs.workers import seconds, shard
from ratecli.subjects.arms import make_study
from ratecli.subjects.defaults import resolve

ADAM = "--samples 16,32,64 --width 4 --steps 20 --weight-decay 1e-3 --repeats 3 --device cpu"
LM = "--against width --widths 2,3,4 --steps 2 --repeats 2 --target cusp --device cpu"
BUILT = "construct --cells 2,3 --smoothness 1 --device cpu"
MINE = "import helper\nopen('ran', 'w').close()\ndef f(x): return helper.g(x[:, 0])\n"


def files(folder="run"):
    """A file that is written again gets a new inode."""
    return {path.name: path.stat().st_ino for path in Path(folder, "jobs").glob("*.json")}


def numbers(result):
    return result.json["measurements"], [fit["ci"] for fit in result.json["fits"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        f"fit {ADAM}",
        f"fit {LM}",
        f"compare relu tanh {ADAM}",
        f"generalize {ADAM} --engine torch",
        "approx --widths 2,3 --steps 2 --repeats 2 --solver adam",
        "train --samples 32 --width 4 --steps 20",
        BUILT,
    ],
)
def test_storing_and_resuming_change_no_output(cli, line):
    plain, stored = cli(f"{line} --json"), cli(f"{line} --json --out run")
    before, resumed = files(), cli(f"{line} --json --out run")
    assert plain.json == stored.json == resumed.json
    assert files() == before
    assert f"Found {len(before)} of {len(before)} job" in resumed.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "more", "new"),
    [
        (f"fit {ADAM}", "--repeats 4", 3),
        (f"fit {ADAM}", "--samples 16,32,64,128", 3),
        (f"fit {ADAM}", "--samples 8,16,32,64", 3),
        (f"fit {ADAM}", "--samples 16,32", 3),  # the check moves to 32
        (f"fit {ADAM}", "--no-check", 0),
        (f"fit {ADAM} --engine fused", "--level 0.9 --jobs 1", 0),
        (f"compare relu tanh {ADAM}", "gelu", 9),
        (f"fit {LM}", "--widths 2,3,4,6", 2),
        (f"fit {LM}", "--widths 2,4", 2),  # 4 now starts from 2
        (BUILT, "--cells 2,3,4", 1),
    ],
)
def test_only_what_is_new_is_computed(cli, first, more, new):
    assert cli(f"{first} --out run").status == 0
    before, extended = files(), cli(f"{first} {more} --out run --json")
    assert numbers(extended) == numbers(cli(f"{first} {more} --json"))
    assert before.items() <= files().items()
    assert len(files()) == len(before) + new


def test_asking_for_a_part_leaves_the_whole(cli):
    whole = cli(f"compare relu tanh {ADAM} --out run --json")
    table = Path("run/measurements.csv").read_text()
    assert cli(f"fit --activation tanh {ADAM} --repeats 2 --out run --json").fit["repeats"] == 2
    assert Path("run/measurements.csv").read_text() == table
    assert cli("compare run --json").json["comparisons"] == whole.json["comparisons"]
    cli(f"fit --activation tanh {ADAM} --repeats 4 --out run")
    assert [fit["repeats"] for fit in cli("fit run --json").json["fits"]] == [3, 4]


def test_the_engine_may_change_and_is_recorded_per_job(cli):
    cli(f"fit {ADAM} --engine fused --out run")
    result = cli(f"fit {ADAM} --engine torch --repeats 4 --out run --json")
    engines = [json.loads(Path("run/jobs", name).read_text())["engine"] for name in files()]
    assert sorted(engines) == ["fused"] * 9 + ["torch"] * 3
    assert result.json["settings"]["engine"] == "auto"


@pytest.mark.slow
def test_engines_that_are_compared_share_no_job(cli):
    assert cli(f"compare --vary engine=fused,torch {ADAM} --out run").status == 0
    assert len(files()) == 18


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (f"fit {ADAM} --noise 0.2", "its --noise is 0.1, not 0.2"),
        (f"fit {ADAM} --seed 1", "its --seed is 0, not 1"),
        (f"fit {ADAM} --lr 0.01", "its --lr is 0.01,0.04, not 0.01"),
        (f"fit {ADAM} --activation relu", "its --activation is gelu, not relu"),
        (f"compare relu tanh {ADAM}", "its --activation is gelu"),
        (f"fit {LM}", "its --against is samples, not width"),
        (BUILT, "trained, not constructed"),
    ],
)
def test_another_experiment_is_refused_by_name(cli, line, expected):
    cli(f"fit {ADAM} --out run")
    before = files(), Path("run/run.json").read_text()
    result = cli(f"{line} --out run")
    assert (result.status, result.out) == (2, "")
    assert expected in result.err
    assert (files(), Path("run/run.json").read_text()) == before


@pytest.mark.slow
def test_a_function_is_known_by_its_contents_and_never_run_by_a_refit(cli):
    Path("code").mkdir()
    Path("code/mine.py").write_text(MINE)
    Path("code/helper.py").write_text("def g(t): return t * t\n")
    first = cli(f"fit {ADAM} --target code/mine.py:f --out run --json")
    before = files()
    shutil.move("code", "moved")
    assert numbers(cli(f"fit {ADAM} --target moved/mine.py:f --out run --json")) == numbers(first)
    assert files() == before
    Path("moved/helper.py").write_text("def g(t): return t\n")
    assert "has been edited" in cli(f"fit {ADAM} --target moved/mine.py:f --out run").err

    shutil.rmtree("moved")
    Path("ran").unlink()
    assert numbers(cli("fit run --json")) == numbers(first)
    assert cli("report run").status == 0
    assert not Path("ran").exists()
    assert "helper" not in Path("run/run.json").read_text()


def test_neighbours_of_one_name_are_not_confused(cli):
    for folder in "old", "new":
        Path(folder).mkdir()
        Path(folder, "mine.py").write_text(MINE)
        Path(folder, "helper.py").write_text(f"def g(t): return t  # {folder}")
    result = cli(f"compare --vary target=old/mine.py:f,new/mine.py:f {ADAM}")
    assert (result.status, "imports its own helper.py" in result.err) == (2, True)


@pytest.mark.slow
def test_a_refit_keeps_the_theory_of_a_target_that_is_gone(cli):
    cli("target sobolev --smoothness 2 --save t.json")
    first = cli(f"fit {ADAM} --target t.json --out run --json")
    Path("t.json").unlink()
    assert cli("fit run --json").fit == first.fit
    assert first.fit["theory"]["alpha"] == 0.8


@pytest.mark.slow
@pytest.mark.parametrize("line", [f"fit {ADAM}", f"fit {LM}"])
@pytest.mark.parametrize(
    "harm",
    [
        lambda text: "",
        lambda text: text[:-40],
        lambda text: "[]",
        lambda text: "\0" * 100,
        lambda text: text.replace('"error": ', '"error": -'),
        lambda text: text.replace('"job": "', '"job": "0'),
    ],
)
def test_a_damaged_result_is_reported_and_recomputed(cli, line, harm):
    whole = cli(f"{line} --out run --json")
    before, victim = files(), Path("run/jobs", sorted(files())[1])
    victim.write_text(harm(victim.read_text()))
    refit = cli("fit run --json")
    assert "incomplete" in refit.codes
    assert victim.name in refit.err
    again = cli(f"{line} --out run --json --quiet")
    assert again.json == whole.json
    assert victim.name in again.err
    assert {name for name, inode in files().items() if before[name] != inode} == {victim.name}


def test_a_damaged_description_can_be_rebuilt(cli):
    whole = cli(f"fit {ADAM} --out run --json")
    before = files()
    edited = Path("run/run.json").read_text().replace('"noise": 0.1', '"noise": 0.5')
    Path("run/run.json").write_text(edited)
    Path("run/notes.txt").touch()
    for line in "fit run", f"fit {ADAM} --noise 0.5 --out run":
        result = cli(line)
        assert (result.status, "is damaged" in result.err) == (2, True)
    Path("run/run.json").unlink()
    assert cli(f"fit {ADAM} --out run --json").json == whole.json
    assert files() == before


@pytest.mark.parametrize("pattern", ["run.json", "jobs/*"])
def test_a_newer_format_is_an_error_and_is_not_overwritten(cli, pattern):
    cli(f"fit {ADAM} --out run")
    path = min(Path("run").glob(pattern))
    path.write_text(newer := path.read_text().replace('"format": 1', '"format": 2'))
    for line in "fit run", "report run", f"fit {ADAM} --out run":
        result = cli(line)
        assert (result.status, "Upgrade ratecli" in result.err) == (2, True)
    assert path.read_text() == newer


def test_another_method_is_read_but_not_mixed(cli, monkeypatch):
    whole = cli(f"fit {ADAM} --out run --json")
    monkeypatch.setattr("ratecli.nets.solvers.LevenbergSolver.method", lambda *_: 99)
    assert cli(f"fit {ADAM} --out run --json").json == whole.json
    assert cli(f"fit {ADAM} --samples 8,16,32,64 --out run --dry-run").status == 0
    monkeypatch.setattr("ratecli.nets.solvers.AdamSolver.method", lambda *_: 99)
    assert cli(f"fit {ADAM} --out run --json").json == whole.json
    assert "measures it differently" in cli(f"fit {ADAM} --repeats 4 --out run").err


def test_fields_that_this_release_does_not_know_are_read_and_kept(cli):
    def add_fields(path, *places):
        fields = json.loads(path.read_text())
        del fields["checksum"]
        for place in places:
            place(fields)["novel"] = [1, "a"]
        path.write_bytes(sealed(fields))

    whole, manifest = cli(f"fit {ADAM} --out run --json").json["fits"], Path("run/run.json")
    for job in Path("run/jobs").iterdir():
        add_fields(job, lambda fields: fields, lambda fields: fields["row"])
    add_fields(manifest, lambda m: m, lambda m: m["fit"], lambda m: m["curves"][0])
    result = cli("fit run --json")
    assert (result.json["fits"], result.err) == (whole, "")
    assert "Found 9 of 12" in cli(f"fit {ADAM} --repeats 4 --out run").err
    assert manifest.read_text().count("novel") == 2

    add_fields(manifest, lambda m: m["curves"][0]["settings"])  # which may change the numbers
    assert cli("fit run --json").fit["repeats"] == 4
    assert "measures it differently" in cli(f"fit {ADAM} --repeats 5 --out run").err


def test_a_full_disk_is_an_error_that_loses_nothing(cli, monkeypatch):
    room = iter(range(5))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", fsync)
        result = cli(f"fit {ADAM} --out run")
    assert (result.status, result.out) == (4, "")
    assert "No space left on device. Free some space" in result.err
    assert len(list(Path("run/jobs").iterdir())) == 4
    assert cli(f"fit {ADAM} --out run --json").json == cli(f"fit {ADAM} --json").json


@pytest.mark.slow
def test_an_incomplete_run_says_so_and_passes_no_gate(cli):
    line = f"fit {ADAM} --repeats 8 --out run"
    assert cli(f"{line} --repeats 1 --samples 16,64 --plot run/first.png").status == 0
    assert cli(f"{line} --shard 0/2 --json").json["jobs"] == 12
    assert not Path("run/measurements.csv").exists()
    gated = cli("fit run --min -100 --json")
    assert (gated.status, "incomplete" in gated.codes) == (3, True)
    assert "of its 24 jobs are missing" in cli("fit run").prose
    cli(f"{line} --shard 1/2")
    allowed = ",".join(gated.codes | cli("fit run --json").codes)
    assert cli(f"fit run --min -100 --strict --allow {allowed}").status == 0
    assert cli("fit run/measurements.csv --json").fit["ci"] == cli("fit run --json").fit["ci"]


@pytest.mark.slow
def test_a_run_with_too_little_for_an_exponent_says_how_to_go_on(cli):
    cli(f"compare relu tanh {ADAM} --out run --shard 0/18")
    for command in "fit", "compare", "report":
        result = cli(f"{command} run")
        assert (result.status, "is incomplete: it holds 1 of 18 jobs" in result.err) == (2, True)
    cli(f"fit --activation tanh {ADAM} --out run")
    assert cli("report run").status == 0
    assert "incomplete" in Path("run/report/report.md").read_text()


@pytest.mark.parametrize("count", [1, 2, 5, 200])
def test_shards_share_out_every_chain_once_and_evenly(count):
    chains = make_study({"repeats": 20}, {}, resolve).chains
    parts = [shard(chains, index, count) for index in range(count)]
    assert sorted(id(chain) for part in parts for chain in part) == sorted(map(id, chains))
    loads = [sum(seconds([job]) for (job,) in part) for part in parts]
    assert max(loads) - min(loads) <= max(seconds([job]) for (job,) in chains)


@pytest.mark.slow
def test_runs_are_compared_as_their_arms_would_be(cli):
    direct = cli(f"compare relu tanh {ADAM} --json").json["comparisons"]
    for name in "relu", "tanh":
        cli(f"fit --activation {name} {ADAM} --out {name}-run")
    assert cli("compare relu-run tanh-run --json").json["comparisons"] == direct
    assert cli("compare relu-run tanh-run/measurements.csv --json").json["comparisons"] == direct
    assert "relu-run, tanh-run: mean squared" in cli("compare relu-run tanh-run").prose
    shutil.copytree("relu-run", "copy")
    assert cli("compare relu-run copy --min -0.05").status == 0
    cli(f"fit {LM} --out wide")
    assert "different things" in cli("compare relu-run wide").err
    cli(f"{BUILT} --out built")
    assert "built as in Theorem 4.1" in cli("compare wide built").prose


def test_a_dry_run_counts_the_jobs_and_writes_nothing(cli):
    plan = cli(f"compare relu tanh {ADAM} --out run --dry-run --json").json
    assert (plan["jobs"], plan["stored"], plan["settings"]["steps"]) == (18, 0, 20)
    assert not list(Path().iterdir())
    cli(f"compare relu tanh {ADAM} --out run")
    more = cli(f"compare relu tanh {ADAM} --repeats 6 --out run --dry-run --json").json
    assert (more["jobs"], more["stored"], more["estimate"]) == (36, 18, plan["estimate"])
    assert "Jobs 36 for 2 curves" in cli(f"compare relu tanh {ADAM} --repeats 6 --dry-run").prose


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("fit --out notes", "holds other files"),
        ("fit --out notes/mine.txt", "Name a folder"),
        ("fit --out ''", "empty"),
        ("fit notes", "no run folder"),
        ("report missing", "is missing"),
        ("fit notes --by model", "is for reading a table"),
        ("fit notes --out run", "nothing is trained"),
        ("fit --shard 0/2", "Add --out"),
        ("fit --shard 2/2 --out run", "from 0 to N - 1"),
        ("fit --shard 0/2 --out run --min 1", "fits nothing"),
        ("fit --scheduler nowhere --jobs 2", "--jobs does not apply"),
        ("fit --repeats 100000 --samples 1..2048", "the limit is 1,000,000"),
        ("approx --widths 8,1000000 --out run", "of memory"),
        ("approx --widths 8,1000000 --dry-run", "of memory"),
    ],
)
def test_refusals_write_nothing(cli, line, expected):
    Path("notes").mkdir()
    Path("notes/mine.txt").touch()
    result = cli(line)
    assert (result.status, result.out) == (2, "")
    assert expected in result.err
    assert sorted(map(str, Path().rglob("*"))) == ["notes", "notes/mine.txt"]


@pytest.mark.slow
def test_a_report_holds_a_study_s_numbers_and_figures(cli):
    Path("s.yaml").write_text("vary: {activation: [relu, tanh], smoothness: [1, 2]}\nlevel: 0.9")
    fits = cli(f"run s.yaml {ADAM} --target cusp --out 'a_*run*' --json").json["fits"]
    report = cli("report 'a_*run*' --to paper --json").json
    assert report["fits"] == fits
    assert sorted(report["files"]) == sorted(map(str, Path("paper").iterdir()))
    page = MarkdownIt().enable("table").render(Path("paper/report.md").read_text())
    assert "<h1>a_*run*</h1>" in page
    for name in "exponents", "rates":
        assert f'<img src="{name}.png"' in page
        assert Path(f"paper/{name}.pdf").read_bytes().startswith(b"%PDF")
    for fit in fits:
        assert f">({fit['errors'][0]:.2e}".partition("e")[0] + " ± " in page
        assert f"& {fit['theory']['alpha']:.2f}" in Path("paper/exponents.tex").read_text()
    assert "90% interval" in page
    assert cli("report 'a_*run*' --level 0.8 --json").json["fits"][0]["level"] == 0.8


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "word"), [(f"compare relu tanh {ADAM}", "Differences"), (BUILT, "cells")]
)
def test_other_runs_are_reported_too(cli, line, word):
    cli(f"{line} --out run")
    assert cli("report run").out.startswith("run/report/report.md\n")
    assert word in Path("run/report/report.md").read_text()
