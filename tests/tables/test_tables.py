"""Files as people save them give the clean file's result, or a refusal that names the cause."""

import contextlib
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ratecli
from ratecli.errors import InputError
from ratecli.tables import files
from ratecli.tables.columns import Reading
from ratecli.tables.curves import read_curves

ERRORS = [[1.0, 0.55, 0.24, 0.13], [1.4, 0.62, 0.35, 0.15], [0.8, 0.45, 0.2, 0.12]]
SIZES = [256, 512, 1024, 2048]
ROWS = [(n, r, e) for r, curve in enumerate(ERRORS) for n, e in zip(SIZES, curve, strict=True)]
RECORDS = [{"n": n, "seed": r, "error": e} for n, r, e in ROWS]
COLUMNS = {name: [record[name] for record in RECORDS] for name in RECORDS[0]}


def table(header="n,seed,error", row="{n},{r},{e}", rows=ROWS):
    return "\n".join([header, *(row.format(n=n, r=r, e=e) for n, r, e in rows)]) + "\n"


def european(text):
    return text.translate(str.maketrans(",.", ".,"))


CLEAN = table()
SAVED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "Windows": ("Résumé \u2013 März\n" + CLEAN).replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "decimal commas": european(CLEAN.replace(",", ";")),
    "quoted decimal commas": table(row='{n},{r},"{e}"').replace(".", ","),
    "thousands": table(row='"{n:,}",{r},{e}'),
    "European thousands": european(table("n;seed;error", "{n:,};{r};{e}")),
    "thin spaces": table("n;seed;error", "{n:,};{r};{e}").replace(",", "\u202f"),
    "comments": "# error, against n\n" + CLEAN.replace("\n512", "\n# 9,9,9\n512") + "# end",
    "title": "Error against n, for each seed,\nlr,0.01,\n,,\n" + CLEAN + ",,\n",
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows and spaces": table(" N , Seed , ERROR \n", '  {n} , "{r}", {e} \n'),
    "Fortran": table("n seed error", "{n:6} {r:3} {e:.3E}").replace("E", "D"),
    "numpy": table("# Run 3 of the error against n\n# n seed error", "{n:.18e} {r:.18e} {e:.18e}"),
    "a title under the header": table("# n seed error\n# error vs n", "{n} {r} {e}"),
    "a title over the header": table("# error vs n\n# n seed error", "{n} {r} {e}"),
    "MATLAB": table("% n seed error", "{n} {r} {e}"),
    "pandas' printout": table("     n  seed  test error", "{r} {n:4} {r:5} {e:11}"),
    "R": table('"n" "seed" "error"', '"{r}" {n} {r} {e}'),
    "no first rate": table("n seed error rate", "{n} {r} {e} 1").replace("1.0 1", "1.0"),
    "names with spaces": table("   n   run   L2 error", "{n:4} {r:5} {e:10}"),
    "Markdown": table("| n | seed | error |\n|--:|---|---|", "| {n} | {r} | {e} |"),
    "unsorted": table(rows=sorted(ROWS, key=lambda row: row[2])),
    "pandas' index": table(",n,seed,test_loss,time", "{r}{n},{n},{r},{e},{n}.{r}"),
    "a constant width": table("n,width,seed,error,std_error", "{n},64,{r},{e},0.1"),
    "joined files": table(rows=ROWS[:4]) + "\ufeff" + table(rows=ROWS[4:]),
    "a note over two lines": table("n,seed,note,error", '{n},{r},"a\n# b",{e}'),
    "JSON rows": json.dumps(RECORDS, indent=1),
    "JSON under a key": json.dumps({"name": "x", "results": RECORDS}),
    "JSON columns": json.dumps(COLUMNS),
    "JSON by index": json.dumps({name: dict(enumerate(cells)) for name, cells in COLUMNS.items()}),
    "JSON split": json.dumps({"columns": list(COLUMNS), "data": ROWS}),
    "JSON Lines": "\n".join(map(json.dumps, RECORDS)) + "\n\n",
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(cli, name):
    result = cli("fit - --json", SAVED[name])
    assert tuple(result.fit["ci"]) == ratecli.fit(SIZES, ERRORS).ci
    assert (result.fit["sizes"], result.codes) == (SIZES, set())


def test_a_gap_in_aligned_text_is_found_by_its_place(cli):
    text = "    h   rate   error\n  1/2           0.4\n  1/4    2.0     0.1\n  1/8    2.0   0.025\n"
    fit = cli("fit - --json", text).fit
    assert (fit["sizes"], fit["alpha"]) == ([0.5, 0.25, 0.125], pytest.approx(2))


def test_a_table_without_a_header_goes_by_numbers(cli):
    fit = cli("fit - --size-column 1 --error-column 2 --json", "1 1\n2 0.5\n4 0.25\n").fit
    assert fit["sizes"] == [1, 2, 4]


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("", "", "is empty"),
        ("n,error\n", "", "no rows"),
        ("hello\n", "", "no table"),
        (b"PK\x03\x04\0\0\x08\xff", "", "not text"),
        ("n,error\n1,1\n2,0\n", "", "line 3, column error: '0' is not above 0"),
        ("# c\nn,error\n\n1,1\n-2,1\n", "", "line 5, column n: '-2'"),
        ("n,error\n1,oops\n2,1\n4,1\n", "", "line 2, column error: 'oops'"),
        ("n,error\n1,1\n2,inf\n", "", "'inf' is not a finite number"),
        ("n,error\n1,1\n2,1_0\n", "", "'1_0'"),
        ("n;error\n1;0,5\n2;0,3\n4;0.2\n", "", "another decimal mark"),
        ("n;error\n512;4e-3\n1.024;2e-3\n", "", "may be 1.024 or 1024"),
        ("n,error\n512,0.4\n1.024,0.2\n", "", "may be 1.024 or 1024"),
        ('n,error\n1,"4,125"\n2,"2,250"\n', "", "may be 4.125 or 4125"),
        ("n,error\n1,0,5\n2,0,25\n", "", "line 2: there are 3 cells"),
        ('n,error\n1,1\n2,"0.5\n4,0.2\n', "", "line 3: a quotation mark"),
        ("n seed error\n1 0 1\n128 0.5\n", "", "line 3: there are fewer cells"),
        ("1,0.5\nn,error\n2,0.3\n4,0.1\n", "", "above the header"),
        ("a,b\n1,2\n", "", "columns a, b. Say which to use with --size-column"),
        ("h,dofs,error\n1,2,3\n2,3,4\n", "", "any of h, dofs"),
        ("n,train_loss,test_loss\n1,2,3\n", "", "--error-column"),
        ("n,train_loss,test_error_rate\n1,2,3\n", "", "--error-column"),
        ("n,mean,err\n1,2,3\n", "", "--error-column"),
        ("n,error,note\n512,0.02,\n1,024,0.01\n", "", "line 3, column error: '024'"),
        ("m,n,error\na,1,1\na,2,0.5\nTotal,3,1.5\n", "", "line 4, column m"),
        (CLEAN + "256,Mean,1.1\n", "", "line 14, column seed"),
        ("n,error,error\n1,2,3\n", "--error-column error", "2 columns named"),
        (CLEAN, "--by method", "no column 'method'"),
        (CLEAN, "--size-column n --by n", "named twice"),
        (CLEAN, "--size-column n --step-column n", "Drop one"),
        (CLEAN, "--depth 4", "--depth does not apply"),
        (CLEAN, "--jobs 2", "--jobs does not apply"),
        (CLEAN, "--range 2000:", "--range keeps 1"),
        (CLEAN, "--range 9:3", "holds no size"),
        (CLEAN, "--range 3", "32:512"),
        (CLEAN, "--min nan", "finite"),
        (CLEAN, "--min 2 --max 1", "Swap"),
        (CLEAN, "--allow outlier", "--strict"),
        (CLEAN, "--strict --allow outliers", "Did you mean outlier?"),
        (CLEAN, "--average median", "mean"),
        (CLEAN, "--deterministic", "not deterministic"),
        (table("n,opt,error"), "", "add --by opt"),
        (table("n,seed,error,opt", "{n},0,{e},v{r}"), "", "add --by opt"),
        (CLEAN + "256,0,0.9\n", "", "lines 2 and 14"),
        ("m,n,error\na,1,1\n,2,0.5\n", "--by m", "line 3, column m"),
        ('[{"n": 1, "error": NaN}]', "", "record 1, column error"),
        ('[{"n": 1, "error": 1, "error": 2}]', "", "'error' twice"),
        ('{"n": [1, 2], "error": [1]}', "", "different lengths"),
        ('{"n": 1, "error": 1}\n{"n": 2, "err', "", "line 2"),
        ("[" * 10**5, "", "JSON"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_names_its_cause(cli, text, flags, cause):
    result = cli(f"fit - {flags}", text)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err
    assert len(result.err.splitlines()) == 1


def test_a_file_past_the_limit_is_refused_unread(cli):
    with Path("big.csv").open("wb") as file:
        file.truncate(files.MAX_BYTES + 1)
    assert "limit of 500 MB" in cli("fit big.csv").err


@pytest.mark.parametrize(("time", "runs", "fate"), [(5, 2, "counted once"), (6, 3, "were kept")])
def test_only_rows_that_are_equal_in_every_column_count_once(cli, time, runs, fate):
    fit = cli("fit - --json", f"n,time,loss\n1,5,9\n1,7,8\n1,{time},9\n2,8,4\n4,9,2\n").fit
    (message,) = (w["message"] for w in fit["warnings"] if w["code"] == "duplicate-rows")
    assert (fit["repeats"], fate in message) == (runs, True)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (CLEAN + "4096,0,\n", "dropped-rows"),
        (CLEAN + CLEAN, "duplicate-rows"),
        (table("n,seed,error,note", "{n},{r},{e},").replace("1.0,", "1.0"), "short-rows"),
        (table("n,seed,error,a,b,c", "{n},{r},{e},width,mse"), "short-rows"),
        (table("m,n,seed,error", "a,{n},{r},{e}") + "#b,1,1,1\n", "dropped-rows"),
        (table("m,n,seed,error", "m{r},{n},{r},{e}").replace("m2", "m1"), "pooled-groups"),
        (table("batch,n,seed,error", "{r}{r},{n},{r},{e}").replace("22,", "11,"), "pooled-groups"),
        (table("n,seed,error,status", "{n},{r},{e},ok") + "9,0,nan,diverged\n", "diverged"),
    ],
)
def test_a_doubtful_row_is_reported(cli, text, code):
    result = cli("fit - --json", text)
    assert (tuple(result.fit["ci"]), result.codes) == (ratecli.fit(SIZES, ERRORS).ci, {code})


def test_blocks_under_their_own_titles_are_separate_curves(cli):
    text = "# P1\nh error\n0.5 0.25\n0.25 0.063\n# P2\nh error\n0.2 0.064\n0.1 0.008\n"
    assert [fit["label"] for fit in cli("fit - --json", text).json["fits"]] == ["P1", "P2"]


def test_an_unused_column_does_not_set_the_decimal_mark(cli):
    text = "n\terror\tlayers\n1\t4.000\t64,32\n2\t2.000\t64,32\n"
    assert cli("fit - --json", text).fit["errors"] == [4, 2]


@pytest.mark.parametrize(
    ("header", "hinted"),
    [("length,angle,period", True), ("width,angle,period", True), ("length,angle,error", False)],
)
def test_a_table_without_errors_may_be_a_data_set(cli, header, hinted):
    result = cli("fit -", table(header))
    assert result.status == 2
    assert ("use --data FILE --response COLUMN" in result.err) == hinted


def test_sizes_in_the_header_may_be_written_as_floats(cli):
    rows = "\na,0.1,0.05,0.026\nb,0.2,0.05,0.0125\n"
    whole, floats = (
        cli("fit - --json", f"model,{sizes}{rows}") for sizes in ("8,16,32", "8.0,16.0,32.0")
    )
    assert floats.status == 0
    assert floats.json["fits"] == whole.json["fits"]


def test_wide_and_long_tables_and_separate_files_compare_alike(cli):
    faster = [(n, r, e * n ** -(0.3 + r / 100)) for n, r, e in ROWS]
    Path("a").write_text(CLEAN)
    Path("b").write_text(table(rows=faster[::-1]))
    wide = "n,seed,a,b\n" + "".join(
        f"{n},{r},{e},{other[2]}\n" for (n, r, e), other in zip(ROWS, faster, strict=True)
    )
    tall = table("m,n,seed,error", "a,{n},{r},{e}") + table("", "b,{n},{r},{e}", faster)
    (pair,) = cli("compare a b --json").json["comparisons"]
    assert (pair["difference"], pair["paired"]) == (pytest.approx(0.31), True)
    assert cli("compare - --error-column a,b --json", wide).json["comparisons"] == [pair]
    assert cli("compare - --by m --json", tall).json["comparisons"] == [pair]


def test_tables_of_several_curves_are_compared_curve_by_curve(cli):
    tall = table("m,n,seed,error", "a,{n},{r},{e}") + table("", "b,{n}0,{r},{e}")
    Path("old").write_text(tall)
    pairs = cli("compare old - --by m --json", tall).json["comparisons"]
    assert [(p["a"], p["b"]) for p in pairs] == [("old: a", "stdin: a"), ("old: b", "stdin: b")]


@pytest.mark.parametrize(
    ("arms", "header", "cause"),
    [
        ("a.csv -", "h,seed,error", "different things"),
        ("a.csv -", "width,seed,mse", "different things"),
        ("a.csv -", "samples,seed,rmse", "different metrics"),
        ("a.csv -", "n,seed,root_mean_squared_error", "different metrics"),
        ("a.csv relu --metric linf", "", "different metrics"),
        ("a.csv", "", "--by"),
        ("a.csv b.csv", "", "Cannot read b.csv"),
    ],
)
def test_unlike_arms_are_not_compared(cli, arms, header, cause):
    Path("a.csv").write_text(table("samples,seed,mse"))
    result = cli(f"compare {arms}", table(header))
    assert result.status == 2
    assert cause in result.err


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table"


@given(
    values=st.lists(st.floats(1e-300, 1e300), min_size=2, max_size=6),
    delimiter=st.sampled_from(",;\t| "),
    form=st.sampled_from(["{!r}", "{:.17e}", "{:+.17E}"]),
    comma=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
)
def test_every_digit_survives_any_dialect(
    scratch, values, delimiter, form, comma, encoding, ending
):
    cells = [form.format(value) for value in [0.5, *values]]
    cells = [f'"{cell.replace(".", ",")}"' if comma else cell for cell in cells]
    rows = [("n", "error"), *((str(i), cell) for i, cell in enumerate(cells, 1))]
    scratch.write_bytes(ending.join(map(delimiter.join, rows)).encode(encoding))
    (curve,) = read_curves(str(scratch), Reading())
    assert curve.error.tolist() == [0.5, *values]


@pytest.mark.slow
@settings(max_examples=400)
@given(
    name=st.sampled_from(list(SAVED)),
    edits=st.lists(
        st.tuples(st.integers(0, 200), st.integers(0, 9), st.binary(max_size=3)), max_size=4
    ),
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(scratch, name, edits):
    data = SAVED[name] if isinstance(SAVED[name], bytes) else SAVED[name].encode()
    for start, length, insert in edits:
        data = data[:start] + insert + data[start + length :]
    scratch.write_bytes(data)
    with contextlib.suppress(InputError):
        for curve in read_curves(str(scratch), Reading()):
            assert np.all(np.isfinite(np.log([curve.size, curve.error + 1e-300])))
