"""One table in every layout has one exponent, and no damage to a passing table passes."""

import gzip
import io
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
from rich.console import Console
from rich.table import Table

import ratecli

SIZES = 1000 * 2 ** np.arange(6)


def draw(seed, repeats=3):
    """Errors of five digits, with a row for each seed."""
    rng = np.random.default_rng(seed)
    errors = 30 * SIZES ** -rng.uniform(0.4, 1.5) * rng.lognormal(0, 0.03, (repeats, len(SIZES)))
    return np.array([[float(f"{error:.4e}") for error in curve] for curve in errors])


def rows_of(errors):
    return [
        (int(n), r, float(e))
        for r, own in enumerate(errors)
        for n, e in zip(SIZES, own, strict=True)
    ]


def lines(head, row, tail=""):
    def write(rows):
        return "\n".join(
            [head, *(row.format(n=n, r=r, e=e, k=n // 1000) for n, r, e in rows), tail]
        )

    return write


plain = lines("n,seed,error", "{n},{r},{e}")


def typeset(rows):
    def number(error):
        mantissa, power = f"{error:.4e}".split("e")
        return rf"$\mathbf{{{mantissa} \times 10^{{{int(power)}}}}}$"

    body = (rf"{n:,} & {r} & {number(e)} & -- \\ % a note".replace(",", "{,}") for n, r, e in rows)
    head = [
        r"Some prose & more. \begin{table}\centering\caption{Errors at 5\% noise}",
        r"\begin{tabular}{@{}rr*{2}{c}@{}}\toprule",
        r"\multirow{2}{*}{$n$} & \multirow{2}{*}{Seed} & \multicolumn{2}{c}{$L^2$} \\",
        r"\cmidrule(lr){3-4} & & \textbf{error} & order \\[2pt] \midrule",
    ]
    return "\n".join([*head, *body, r"\bottomrule\end{tabular}", r"\end{table}"])


def boxed(rows):
    table = Table("n", "seed", "test error", title="Results", show_lines=True)
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(file=io.StringIO(), width=80)
    console.print(table)
    return console.file.getvalue()


def workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes, and no numbers"])
    sheet = book.create_sheet("Results")
    for row in [["A title"], [], ["n", "seed", "error"], *rows]:
        sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet(rows):
    file, names = io.BytesIO(), ["n", "seed", "error"]
    pyarrow.parquet.write_table(pa.table(list(map(list, zip(*rows, strict=True))), names), file)
    return file.getvalue()


def wide(rows):
    cells = (",".join(str(e) for size, _, e in rows if size == n) for n in SIZES)
    return "\n".join(["n,run a,run b,run c", *map("{},{}".format, SIZES, cells)])


LAYOUTS = {
    "LaTeX": (typeset, ""),
    "bare LaTeX rows": (lines(r"n & seed & error \\ \hline", r"{n} & {r} & \num{{{e}}} \\"), ""),
    "rich": (boxed, ""),
    "polars": (
        lines(
            "shape: (18, 3)\n┌──┬──┬──┐\n│ n ┆ seed ┆ error │\n│ --- ┆ --- ┆ --- │\n"
            "│ i64 ┆ i64 ┆ f64 │\n╞══╪══╪══╡",
            "│ {n} ┆ {r} ┆ {e} │",
            "└──┴──┴──┘",
        ),
        "",
    ),
    "Julia": (
        lines(" Row │ n seed error\n     │ Int64 Int64 Float64\n──┼──", " 1 │ {n} {r} {e}"),
        "",
    ),
    "key=value": (
        lines("lr=0.1 wd=0\nstarting", "12:00:01 INFO n={n} seed={r} loss={e}", "done"),
        "",
    ),
    "key: value": (lines("", "n: {n}, seed: {r}, test error: {e}"), ""),
    "grouped header": (
        lines(",,train,,test,\nn,seed,error,time,error,time", "{n},{r},1,2,{e},3"),
        "--error-column 'test error'",
    ),
    "fewer names than cells": (
        lines("size     L2", "{n} {r} {e} -"),
        "--size-column 1 --seed-column 2 --error-column 3",
    ),
    "prose": (lines("n seed error", "{n} {r} {e}", "\nOrder 1.0\nIt took 3 s, or 2 on a GPU."), ""),
    "prose in CSV": (lines("n,seed,error", "{n},{r},{e}", ',,\nSee "notes", p. 3, and 4, too'), ""),
    "suffixes": (lines("Model Size,seed,loss", "{k}k,{r},{e}"), ""),
    "plus or minus": (lines("size_train seed error", "{n} {r} {e} ± 0.01"), ""),
    "bold": (lines("|**Seen Examples**|seed|error|\n|-|-|-|", "|{n}|{r}|**{e}** (0.01)|"), ""),
    "step 0": (lines("step,seed,loss\n0,0,nan", "{n},{r},{e}"), "--range 1:"),
    "interleaved": (
        lines("step,seed,train_loss,val_loss,lr", "{k}01,{r},0.5,,\n{n},{r},,,0.1\n{n},{r},,{e},"),
        "--error-column val_loss",
    ),
    "two seeds": (lines("n,a,b,error", "{n},{r},x,{e}"), "--seed-column a,b"),
    "a score": (lambda rows: plain([(n, r, 5 - e) for n, r, e in rows]), "--limit 5"),
    "wide": (wide, "--repeat-columns 'run *'"),
    "gzip": (lambda rows: gzip.compress(plain(rows).encode()), ""),
    "Excel": (workbook, ""),
    "Parquet": (parquet, ""),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_one_exponent(cli, layout):
    write, flags = LAYOUTS[layout]
    for seed in range(5):
        clean, found = (
            ratecli.fit(SIZES, draw(seed)),
            cli(f"fit - {flags} --json", write(rows_of(draw(seed)))),
        )
        assert (found.fit["sizes"], found.codes) == (clean.sizes, set(clean.warnings))
        assert found.fit["ci"] == pytest.approx(clean.ci)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_no_gate_passes_a_damaged_table(cli, seed):
    rng = np.random.default_rng(seed)
    errors, last = draw(seed, repeats=int(rng.integers(2, 7))), int(rng.integers(1, 3))
    rows, kept = rows_of(errors), SIZES[-last - 1]
    Path("old.csv").write_text(plain(rows))
    gates = "fit - --min 0.05", "compare old.csv - --min -9"

    turned, stalled = errors.copy(), errors.copy()
    turned[:, -last:] = errors[:, [-last - 1]] * rng.uniform(1.1, 3) ** np.arange(1, last + 1)
    stalled[:, -last:] = errors[:, [-last - 1]] * rng.lognormal(0, 0.03, (len(errors), last))
    blanked = [(n, r, "" if n > kept else e) for n, r, e in rows]
    for gate in gates:
        assert cli(gate, plain(blanked)).status == 3
        assert cli(gate, f"A\n{plain(rows)}\nB\n{plain([])}").status == 3
        for damaged in turned, stalled:
            assert cli(gate, plain(rows_of(damaged))).status in (1, 3)
    cut, seeds = int(rng.integers(1, len(SIZES))), int(rng.integers(1, len(errors)))
    shifted = [(n * 2**last, r, e) for n, r, e in rows]
    shorter = sorted(rows)[: -last * len(errors)], sorted(rows)[:-1], rows[:-cut]
    for damaged in *shorter, rows_of(errors[:seeds]), shifted:
        assert cli(gates[1], plain(damaged)).status == 3
    assert cli(gates[1], plain(rows_of(errors * rng.uniform(2.5, 100)))).status == 1


@pytest.mark.slow
def test_undamaged_twins_pass(cli):
    statuses = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        law = 30 * SIZES ** -rng.uniform(0.4, 1.5)
        old, new = law * rng.lognormal(0, 0.03, (2, int(rng.integers(3, 7)), len(SIZES)))
        Path("old.csv").write_text(plain(rows_of(old)))
        gates = "fit - --min 0.3", "compare old.csv - --min -0.15"
        statuses.append([cli(gate, plain(rows_of(new))).status for gate in gates])
    assert np.all(np.mean(np.equal(statuses, 0), axis=0) >= 0.95)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("h error\n1 1\n0.5 0.25\n\ndofs L2\n4 1\n16 0.1\n", "line 5: this is no row"),
        ("n,error\n1,1\n\noops,0.3\n4,0.1\n", "line 4: this is no row"),
        ("h error\n1 1\n0.5 0.25\n\nKilled\n", "line 5"),
        ("n,error\n1,1.2(-1)\n2,3.1(-2)\n", "Mend that column"),
        ("n,score,Score Error (99.9%)\n1,5,0.1\n2,9,0.2\n", "error bar"),
    ],
)
def test_what_may_be_a_row_is_never_passed_over(cli, text, cause):
    assert cause in cli("fit -", text).err


def test_stacked_tables_take_their_titles(cli):
    text = "P1\nh error\n0.5 0.25\n0.25 0.0625\n\nP2\nh error\n0.4 0.064\n0.2 0.008\n"
    fits = cli("fit - --json", text).json["fits"]
    assert {fit["label"]: fit["alpha"] for fit in fits} == pytest.approx({"P1": 2, "P2": 3})


@pytest.mark.parametrize("gap", ["\n", "\n\n", "n,error\n"])
def test_a_break_between_sizes_parts_nothing(cli, gap):
    text = f"n,error\n1,1\n1,1.1\n2,0.5\n{gap}2,0.6\n4,0.25\n{gap}4,0.3\n"
    assert cli("fit - --json", text).fit["repeats"] == 2
