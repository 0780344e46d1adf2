"""The manual is true of the program: its commands run, at a small size, and its links lead on."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from ratecli.subjects.checks.declaring import every_kind
from ratecli.wording import as_flag

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PLACEHOLDER = re.compile(r"\b[A-Z]+\b|^ratecli \w+$")
TRAINS = "fit", "compare", "approx", "generalize", "train", "construct", "run"


def tokens(page):
    for token in MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8")):
        yield token
        yield from token.children or ()


def commands(page):
    """In shell blocks, and in the text if they are whole."""
    lines = []
    for token in tokens(page):
        if token.type == "fence" and token.info == "sh":
            lines += [line.partition(" #")[0].strip() for line in token.content.splitlines()]
        elif token.type == "code_inline" and " --" in token.content:
            lines.append(token.content)
    ours = (line for line in lines if re.search(r"(^|\| )ratecli [a-z]", line))
    return [line for line in dict.fromkeys(ours) if not PLACEHOLDER.search(line)]


def shrunk(cli, line):
    """With flags that make it quick, once a dry run has accepted it as it is written."""
    command, *arguments = shlex.split(line)
    reads = command in ("fit", "compare") and re.search(r"^\w+ (-|\S*[/.]\S*)( |$)", line)
    if command == "sweep":
        return line.replace("'python ", f"'{sys.executable} ")
    if command not in TRAINS or reads or "--dry-run" in arguments:
        return line
    plan = cli(re.sub(r"--out \S+|--details", "", line) + " --dry-run --format json").json
    curves = [curve["settings"] for curve in plan["curves"]]
    small = {"steps": "1 --no-check", "lr": 0.01, "weight_decay": 1e-4}
    if plan["jobs"] > 1:
        small |= {"samples": "16,32", "widths": "2,3", "cells": "2,3", "repeats": 1}
    if line.startswith(("approx", "compare relu tanh --out")):  # a later --range cuts these
        small |= {"samples": "256,512", "widths": "16,17"}
    if "widths" in plan["settings"] and plan["settings"]["against"] == "width,samples":
        small["samples"], line = "16,32,64", f"{line} --widths 2,3,4"
    if "--against steps" in line:
        small |= {"steps": "1,2", "samples": 16}
    if any(settings.get("init") == "mirrored" for settings in curves):
        small["lr"] = 1e-6
    if "--floor" in line:
        small["samples"] = "16..128"
    if "--precision" in line:
        line += " --max-repeats 2"
    if "--out runs/smoothness" in line:  # whose report would draw a figure for each
        small["activation"] = "relu"
    for name, value in small.items():
        if any(settings.get(name) for settings in curves):
            line += f" {as_flag(name)} {value}"
    return f"{line} --jobs 1"


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_a_page_s_commands_run_in_order(cli, monkeypatch, page):
    monkeypatch.setattr("ratecli.problems.approximation._FEWEST_IN_A_POOL", 1024)
    shutil.copytree(ROOT / "examples", "examples")
    for token in tokens(page):
        if token.info == "csv":
            Path("errors.csv").write_text(token.content)
    for line in commands(page):
        piped = ""
        for part in line.split(" | "):
            program, _, rest = part.partition(" ")
            if program == "python":
                piped = subprocess.check_output([sys.executable, *shlex.split(rest)])
                continue
            result = cli(shrunk(cli, rest), piped)
            gated = "--min" in rest and "runs/" in rest  # one repeat settles nothing
            assert result.status == (3 if gated else 0), f"{part}: {result.err}"
            assert result.out
            piped = result.out


@pytest.mark.slow
def test_the_python_page_runs(cli):
    for token in tokens(ROOT / "docs" / "python.md"):
        if token.info == "python":
            exec(token.content, {})
    assert sorted(path.name for path in Path().iterdir()) == ["rate.png", "rates.png", "wine.pt"]


def test_every_study_is_in_the_manual_with_its_figure():
    for study in ROOT.glob("examples/*.yaml"):
        page = ROOT / "docs" / ("predicting.md" if study.stem == "grid" else "paper.md")
        assert any(f"run examples/{study.name}" in line for line in commands(page))
        assert f"(figures/{study.stem}.png)" in page.read_text("utf-8")


def test_the_commands_page_is_that_of_the_command_line():
    page = runpy.run_path(ROOT / "scripts" / "commands_page.py")["page"]()
    assert (ROOT / "docs" / "commands.md").read_text("utf-8") == page, "Run make docs."


def test_every_warning_is_explained_under_its_severity():
    page = (ROOT / "docs" / "warnings.md").read_text("utf-8")
    sections = dict(re.findall(r"^## (\w+).*\n((?:(?!## ).*\n)*)", page, re.MULTILINE))
    headings = {"note": "Notes", "rate": "Doubts", "doubt": "Doubts", "fatal": "Faults"}
    misplaced = (
        c for c, kind in every_kind().items() if f"`{c}`" not in sections[headings[kind.severity]]
    )
    assert list(misplaced) == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name})" not in readme] == []


def test_links_and_named_modules_exist():
    for page in PAGES:
        for token in tokens(page):
            if token.type == "code_inline" and re.fullmatch(r"[a-z/]+/[a-z_]+\.py", token.content):
                tops = ROOT, ROOT / "src", ROOT / "src" / "ratecli"
                assert any((top / token.content).exists() for top in tops), token.content
            link = token.attrs.get("href") or token.attrs.get("src")
            if link and "://" not in link:
                file, _, anchor = link.partition("#")
                target = page.parent / file if file else page
                assert target.exists(), f"{page.name}: {link}"
                assert not anchor or anchor in anchors(target), f"{page.name}: {link}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
