"""Nothing missing goes unseen, and arms are compared like with like."""

import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

SIZES = [32 * 2**k for k in range(6)]
HEADER = "n", "seed", "error"


def runs(law=lambda n, seed: 1 / n, sizes=SIZES, seeds=range(6)):
    """A seed and size always have the same luck."""
    return [
        (n, r, law(n, r) * np.random.default_rng([n, r]).lognormal(0, 0.03))
        for r in seeds
        for n in sizes
    ]


def text(rows, header=HEADER):
    return "\n".join(",".join(map(str, row)) for row in [header, *rows]) + "\n"


def book(change=lambda sheet: None, **sheets):
    workbook, file = openpyxl.Workbook(), io.BytesIO()  # its first sheet stays unused
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(sheet)
    workbook.save(file)
    return file.getvalue()


def exponents(result):
    return {fit["label"]: fit["alpha"] for fit in result.json["fits"]}


def said(result):
    return " ".join((result.out + result.err).split())


def test_lost_seeds_are_named(cli):
    Path("old.csv").write_text(text(runs(seeds=range(10))))
    new = runs(lambda n, r: 1 / n if r < 5 else 1 / min(n, 64), seeds=range(10))
    cut = cli("compare old.csv - --min -0.05 --strict", text(new[:30]))
    assert (cut.status, "5, 6, 7" in said(cut)) == (3, True)
    assert cli("compare old.csv - --min -0.05", text(new[:30])).status == 3
    assert cli("compare old.csv - --min -0.05", text(new)).status == 1


@pytest.mark.parametrize(
    "data",
    [
        book(old=[HEADER, *runs()], new=[HEADER]),
        book(new=[HEADER], old=[HEADER, *runs()]),
        book(old=[HEADER, *runs()], new=[]),
        json.dumps({"old": [dict(zip(HEADER, row, strict=True)) for row in runs()], "new": []}),
        f"new\n{text([])}\nold\n{text(runs())}",
        f"old\n{text(runs())}\nnew\n{text([])}",
    ],
    ids=["last sheet", "first sheet", "blank sheet", "list", "first table", "last table"],
)
def test_an_empty_curve_is_named(cli, data):
    result = cli("fit - --min 0.9", data)
    assert (result.status, "'new'" in said(result)) == (3, True)


def test_notes_and_remarks_are_no_empty_curves(cli):
    rows = [dict(zip(HEADER, row, strict=True)) for row in runs()]
    notes = book(results=[HEADER, *runs()], about=[["The error of our method"]])
    for data in notes, json.dumps({"results": rows, "warnings": []}):
        assert cli("fit - --min 0.9 --strict", data).status == 0


GOOD = [("n", "error"), *((n, n**-2) for n in SIZES)]
SOLVER = "fit - --deterministic --min 1.9"


@pytest.mark.parametrize("size", ["=good!A{}", "{}"])
def test_formulas_that_were_never_calculated_are_refused(cli, size):
    bad = [GOOD[0], *((size.format(k), f"=1/A{k}") for k in range(2, 8))]
    result = cli(SOLVER, book(good=GOOD, bad=bad))
    assert (result.status, "and save it" in result.err) == (2, True)


def test_numbers_kept_as_text_are_read(cli):
    bad = [GOOD[0], *((str(n), str(1 / n)) for n in SIZES)]
    result = cli(f"{SOLVER} --json", book(good=GOOD, bad=bad))
    assert (result.status, exponents(result)) == (1, pytest.approx({"good": 2, "bad": 1}))


@pytest.mark.parametrize("value", ["#NULL!", "#SPILL!", "#CALC!", "#N/A", "#WERT!", "#NAME?"])
def test_a_spreadsheet_error_is_no_comment(cli, value):
    rows = [*(row[::-1] for row in GOOD), (value, 2048)]
    for data in book(only=rows), text(rows[1:], rows[0]):
        result = cli(SOLVER, data)
        assert (result.status, value in result.err) == (2, True)


def with_status(usual, last, name="status"):
    return text([(*row, last if row[0] == 1024 else usual) for row in runs()], (*HEADER, name))


@pytest.mark.parametrize(
    ("usual", "last", "name"),
    [
        *(
            ("ok", word, "status")
            for word in ("running", "PENDING", "preempted", "unsuccessful", "")
        ),
        ("finished", "crashed", "State"),
        ("", "failed", "job status"),
        ("0", "137", "exit_code"),
        ("1", "0", "converged"),
        ("queued", "queued", "status"),
    ],
)
def test_a_status_that_is_not_known_to_mean_success_passes_no_gate(cli, usual, last, name):
    result = cli("fit - --min 0.9", with_status(usual, last, name))
    assert (result.status, f"{name} {last!r}" in said(result)) == (3, True)


@pytest.mark.parametrize("word", ["no_error", "No error", "OK", "COMPLETED", "CONVERGED_RTOL", "0"])
def test_a_status_that_means_success_loses_no_row(cli, word):
    fit = cli("fit - --json", with_status("success", word)).fit
    assert (fit["sizes"], fit["warnings"], fit["alpha"]) == (SIZES, [], pytest.approx(1, abs=0.02))


@pytest.mark.parametrize("seeds", [range(6), range(10, 16)], ids=["paired", "other seeds"])
def test_arms_are_compared_over_the_sizes_that_they_share(cli, seeds):
    def law(floor):
        return lambda n, r: 1 / n + floor

    late = [512, 1024, 2048, 4096]
    Path("old.csv").write_text(text(runs(law(0.002), late)))
    worse = text(runs(law(0.004), [8, 16, *SIZES[:4], *late], seeds))
    result = cli("compare old.csv - --min 0 --json", worse)
    old, new = (
        -np.polyfit(np.log(late), np.log(1 / np.array(late) + f), 1)[0] for f in (2e-3, 4e-3)
    )
    (pair,) = result.json["comparisons"]
    assert (result.status, pair["difference"]) == (1, pytest.approx(new - old, abs=0.02))
    assert pair["paired"] == (seeds[0] == 0)


@pytest.mark.parametrize(
    ("factor", "flags", "status"),
    [
        (99, "--min -0.05 --strict", 1),
        (2.5, "--min -0.05", 1),
        (1.5, "--min -0.05", 0),
        (99, "--min -0.05 --max-ratio 100", 0),
        (1.5, "--max-ratio 1.2", 1),
        (0.1, "--max-ratio 1", 0),
    ],
)
def test_the_level_is_gated_too(cli, factor, flags, status):
    Path("old.csv").write_text(text(runs()))
    assert cli(f"compare old.csv - {flags}", text(runs(lambda n, r: factor / n))).status == status


def test_a_curve_that_has_stopped_falling_passes_no_gate(cli):
    stalled = text(runs(lambda n, r: min(n, 1024) ** -2, [*SIZES, 2048, 4096]))
    result = cli("fit - --min 0.9 --json", stalled)
    assert (result.status, "stalled" in result.codes, result.fit["trusted"]) == (3, True, False)


def test_titled_tables_are_separate_curves_but_titled_seeds_are_not(cli):
    a, b = runs(lambda n, r: n**-0.3, SIZES[:3]), runs(lambda n, r: n**-0.3 / 9, SIZES[3:])
    result = cli("fit - --min 0.7 --json", f"Method A\n{text(a)}\nMethod B\n{text(b)}")
    assert result.status == 1
    assert exponents(result) == pytest.approx({"Method A": 0.3, "Method B": 0.3}, abs=0.04)
    joined = "".join(f"Run {r}\n{text(runs(seeds=[r]))}\n" for r in range(4))
    assert cli("fit - --json", joined).fit["repeats"] == 4


def test_titled_tables_with_seeds_of_their_own_can_be_called_repeats(cli):
    first, second = runs(seeds=[0, 1]), runs(lambda n, r: 1.1 / n, seeds=[0, 1])
    tables = f"Monday\n{text(first)}\nTuesday\n{text(second)}"
    refusal = cli("fit - --seed-column block", tables).err
    assert "--seed-column block,seed" in refusal
    assert "--best-of" not in refusal
    assert cli("fit - --seed-column block,seed --json", tables).fit["repeats"] == 4


def test_merged_labels_are_separate_curves(cli):
    def merge(sheet):
        for cells in "A2:A7", "A8:A13":
            sheet.merge_cells(cells)

    header = "model", "n", "error"
    rows = [(name * (n == 32), n, n**-p) for name, p in (("A", 1), ("B", 2)) for n in SIZES]
    for data in book(merge, only=[header, *rows]), text(rows, header):
        assert exponents(cli("fit - --json", data)) == pytest.approx({"A": 1, "B": 2})


def test_a_stray_format_far_away_changes_nothing(cli):
    def stray(sheet):
        sheet["XFD1048576"].number_format = "0.00"

    assert cli(SOLVER, book(stray, only=GOOD)).status == 0


def test_a_small_file_that_unpacks_to_gigabytes_is_refused(cli):
    config = pa.DictionaryArray.from_arrays(np.zeros(10**6, np.int8), ["x" * 10**4])
    columns, file = {"n": np.ones(10**6), "error": np.ones(10**6), "config": config}, io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), file, compression="zstd", store_schema=False)
    result = cli("fit -", file.getvalue())
    assert (result.status, "too large" in result.err) == (2, True)
