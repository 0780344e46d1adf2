"""A run raises the defaults that limit its exponent, and nothing that the user gave."""

import json
import re
from pathlib import Path

import pytest

from ratecli.nets.solvers.adam import AdamSolver
from ratecli.study.mending import UNFINISHED
from ratecli.subjects.network import TrainedNetworks

QUICK = "--solver linear --repeats 2 --device cpu --jobs 1"
SMALL = f"{QUICK} --width 8 --samples 64..512"
LARGE_VALUES = f"fit --target 1e5*x1^2 {SMALL}"  # which the default bound cannot reach
FIT = f"{LARGE_VALUES} --json"


def numbers(result):
    return result.json["fits"], result.json["measurements"]


@pytest.fixture
def jobs(monkeypatch):
    """Those that are run."""
    done, run = [], TrainedNetworks.run

    def counted(self, job, *more):
        done.append(job)
        return run(self, job, *more)

    monkeypatch.setattr(TrainedNetworks, "run", counted)
    return done


def test_a_default_width_is_raised_to_the_one_that_a_given_width_is_advised(cli, monkeypatch):
    monkeypatch.setattr(
        "ratecli.subjects.defaults._for_the_model", lambda draft: draft.choose("a test", width=4)
    )
    flags = "--activation relu --steps 300 --samples 128..1024 --repeats 3 --jobs 1"
    line = f"fit {flags} --device cpu --json"
    given, free = cli(f"{line} --width 4"), cli(line)
    assert (given.fit["mended"], given.fit["settings"]["width"]) == ([], 4)
    ((setting, was, now),) = (one.values() for one in free.fit["mended"])
    assert (setting, was) == ("width", 4)
    advised = re.search(r"Try --width (\d+)", given.fit["warnings"][0]["message"])[1]
    assert numbers(cli(f"{line} --width {now}"))[1] == numbers(free)[1]
    assert f"Measuring again, with --width {advised}." in " ".join(free.err.split())


@pytest.mark.parametrize("form", ["table", "markdown", "latex", "csv"])
def test_every_format_says_what_was_raised(cli, form):
    result = cli(f"{LARGE_VALUES} --quiet --format {form}")
    assert "raised --bound from 1000 to" in " ".join((result.out + result.err).split())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "setting", "code"),
    [
        (
            "--activation tanh --init torch --width 16 --samples 64..256",
            "steps",
            "optimizer-limited",
        ),
        (
            "--target '1e4+x1^2' --norm none --noise 1e-3 --steps 50 --samples 64..256 --no-check",
            "dtype",
            "precision-floor",
        ),
    ],
)
def test_other_defaults_are_raised_too(cli, flags, setting, code):
    line = f"fit {flags} --repeats 2 --device cpu --jobs 1 --json"
    free = cli(line)
    (mend,) = free.fit["mended"]
    given = cli(f"{line} --{setting} {mend['from']}")
    assert (mend["setting"], free.fit["settings"][setting]) == (setting, mend["to"])
    assert code in given.codes - free.codes
    assert not given.fit["mended"]


@pytest.mark.slow
def test_fitting_points_are_raised_where_they_limit_the_error(cli):
    flags = "--activation tanh --target cusp --widths 8,16,32 --repeats 2 --device cpu --json"
    given, free = (cli(f"fit --against width {flags} {more}") for more in ("--points 3", ""))
    assert "Try --points 6." in given.out
    assert ("points", 3) in [(one["setting"], one["from"]) for one in free.fit["mended"]]
    assert "undersampled" not in free.codes


def test_arms_that_are_compared_are_raised_together_and_other_groups_are_not(cli):
    Path("s.yaml").write_text("vary: {target: [1e5*x1^2, x1^2], activation: [tanh, relu]}")
    bounds = [fit["settings"]["bound"] for fit in cli(f"run s.yaml {SMALL} --json").json["fits"]]
    assert bounds[0] == bounds[1] > bounds[2] == bounds[3] == 1000
    easy, hard = cli(f"compare --vary target=x1^2,1e5*x1^2 {SMALL} --json").json["fits"]
    assert easy["mended"] == hard["mended"] != []


def test_a_part_of_a_study_or_another_question_leaves_its_folder_as_it_was(cli):
    Path("s.yaml").write_text("vary: {target: [1e5*x1^2, x1^2], activation: [tanh, relu]}")
    line = f"run s.yaml {SMALL} --out run --json"
    whole = cli(line)
    assert numbers(cli(f"{line} --within activation")) == numbers(whole)
    cli(f"{line} --activation tanh --target 1e5*x1^2 --range :128")
    assert numbers(cli("fit run --json")) == numbers(whole)
    assert "not raised alike" in cli("compare run --within activation").prose
    assert "not raised alike" not in cli("compare run").prose
    assert "raised that by itself" in " ".join(cli(f"{line} --bound 1e7").err.split())


def test_nothing_is_raised_beyond_the_budget(cli, monkeypatch):
    line = "fit --against width --solver adam --activation tanh --widths 4..16 --repeats 2 --json"
    monkeypatch.setattr(AdamSolver, "most_steps", 6000)
    assert cli(line).fit["mended"] == [{"setting": "steps", "from": 1500, "to": 6000}]
    monkeypatch.setattr("ratecli.nets.cost._SET_UP", 1e6)  # no estimate of time has a say
    assert cli(f"{line} --jobs 1").fit["mended"][0]["to"] == 6000
    monkeypatch.setattr(AdamSolver, "most_steps", 5999)
    result = cli(f"{line} --jobs 1 --min 0")
    assert (result.status, result.fit["mended"]) == (3, [])


def test_a_folder_shows_the_mended_run_and_resumes_without_work(cli, jobs):
    whole = cli(f"{FIT} --out run")
    stored = {path: path.read_bytes() for path in Path("run").rglob("*.*")}
    jobs.clear()
    assert numbers(cli(f"{FIT} --out run")) == numbers(cli("fit run --json")) == numbers(whole)
    assert not jobs
    assert stored == {path: path.read_bytes() for path in Path("run").rglob("*.*")}
    assert cli("fit run/measurements.csv --json").fit["errors"] == whole.fit["errors"]
    assert json.loads(Path("run/run.json").read_text())["curves"][0]["settings"]["bound"] == 1000

    cli(f"{FIT} --out run --repeats 1")  # a part of it leaves the whole as it was
    assert numbers(cli("fit run --json")) == numbers(whole)
    more = f"{FIT} --repeats 3"
    assert numbers(cli(f"{more} --out run")) == numbers(cli("fit run --json")) == numbers(cli(more))


def test_a_run_that_is_cut_short_while_it_mends_goes_on(cli, monkeypatch):
    whole, run = cli(FIT), TrainedNetworks.run

    def failing(self, job, *more):
        if self.mended and job.size == 64:
            raise MemoryError
        return run(self, job, *more)

    with monkeypatch.context() as patch:
        patch.setattr(TrainedNetworks, "run", failing)
        assert cli(f"{FIT} --out run").status == 4
    assert cli("fit run --min 0.5").status == 3
    assert numbers(cli(f"{FIT} --out run")) == numbers(whole)


def test_shards_give_the_same_numbers_and_can_share_the_mending(cli, jobs):
    whole = cli(FIT)
    needed = len(jobs)
    for folder, passes in ("once", 1), ("twice", 2):
        jobs.clear()
        for index in [0, 1] * passes:
            assert cli(f"{FIT} --out {folder} --shard {index}/2").status == 0
        if passes == 2:
            assert numbers(cli(f"fit {folder} --json")) == numbers(whole)
        assert numbers(cli(f"{FIT} --out {folder}")) == numbers(whole)
        assert len(jobs) == needed


def test_precision_adds_repeats_to_the_mended_run(cli):
    line = f"{FIT} --repeats 2 --precision 1e-4 --max-repeats 3 --out run"
    fit, read = cli(line).fit, cli("fit run --json").fit
    assert fit["mended"]
    assert (fit["repeats"], fit["mended"], fit["errors"]) == (3, read["mended"], read["errors"])


def test_a_mend_that_the_budget_stops_says_how_to_go_on(cli, monkeypatch):
    monkeypatch.setattr("ratecli.study.work.MOST_ROUNDS", 0)
    (note,) = cli(FIT).fit["notes"]
    assert re.search(r"stopped at its budget.*add --bound \d", note)


def test_a_run_that_was_stopped_while_it_mended_says_so(cli, monkeypatch):
    run = TrainedNetworks.run
    with monkeypatch.context() as patch:
        patch.setattr(
            TrainedNetworks, "run", lambda self, *a: 1 / 0 if self.mended else run(self, *a)
        )
        assert cli(f"{FIT} --out run").status == 4
    assert cli("fit run --json").fit["notes"] == [UNFINISHED]
    assert cli(f"{FIT} --out run").fit["notes"] == cli("fit run --json").fit["notes"] == []
