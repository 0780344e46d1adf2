"""Logs of training and printouts of solvers, as their programs write them."""

from pathlib import Path

import numpy as np
import pytest

BAR = "\u2501" * 20


def log(lines, counts=range(1, 13), head=(), tail=()):
    """At the count k, the held-out error v falls as k^-0.5, and the training error t as k^-0.8."""
    rng, rows = np.random.default_rng(0), []
    for k in counts:
        v, t = (f"{3 * max(k, 0.1) ** -p * rng.lognormal(0, 0.002):.6f}" for p in (0.5, 0.8))
        rows += (line.format(k=k, before=k - 1, next=k + 7, v=v, t=t) for line in lines)
    return "\n".join([*head, *rows, *tail])


STEPS = range(0, 1001, 125)
KERAS = "Epoch {k}/12", "50/50 [======] - 1s 9ms/step - loss: {t} - val_loss: {v}"
NANOGPT = (
    "step {k}: train loss {t}, val loss {v}",
    "saving to out",
    "iter {next}: loss {t}, time 4ms",
)
LOGS = {
    "steps of a total": (log(["step:{k}/1000 val_loss:{v} step_avg:{t}ms"], STEPS), ""),
    "lines without a loss": (
        log(["step:{k}/1000 val_loss:{v} time:{t}ms", "step:{next}/1000 time:{t}ms"], STEPS),
        "",
    ),
    "short names": (
        log(["s:{k} tel:{v}", "s:{k} trl:{t} lr:0.1", "s:{next} trl:{t} lr:0.1"], STEPS),
        "--size-column s --error-column tel",
    ),
    "nanoGPT": (log(NANOGPT, STEPS, ["device is cpu", "number of weights: 0.80M"]), ""),
    "Keras 2": (log(KERAS), "--error-column val_loss"),
    "Keras 3": (
        log(
            [
                "Epoch {k}/12",
                f"\x1b[1m 3/80\x1b[0m {BAR} 2s 20ms/step - loss: 9.0\b\b\r"
                f"\x1b[1m80/80\x1b[0m {BAR} 2s 20ms/step - loss: {{t}} - val_loss: {{v}}",
            ],
            head=["Total params: 101,770 (397.54 KB)"],
        ),
        "",
    ),
    "Keras with callbacks": (
        log([KERAS[0], "Epoch {k:05}: val_loss improved from {t} to {v}, saving", KERAS[1]]),
        "",
    ),
    "DeepXDE": (
        log(
            ["{k:<10}[{t}, 1.00e-02]    [{t}, 1.00e-02]    [{v}]"],
            STEPS,
            [
                "Training model...",
                "",
                "Step      Train loss              Test loss      Test metric",
            ],
            ["", "Best model at step 1000:", "  train loss: 5.00e-04", "", "'train' took 10.2 s"],
        ),
        "--error-column 'Test metric'",
    ),
    "epochs from 0": (log(["{before},0.9,{v}"], head=["epoch,accuracy,loss"]), ""),
    "phases": (log(["Epoch {before}/11", "-" * 9, "train Loss: {t}", "val Loss: {v}", ""]), ""),
    "batches": (
        log([*["Train Epoch: {k} [0/600 (0%)]\tLoss: {t}"] * 2, "Test set: Average loss: {v}"]),
        "",
    ),
    "brackets": (log(["2024-03-01 12:00:{k:02},123 - INFO - Epoch [{k}/12], Loss: {v}"]), ""),
}


@pytest.mark.parametrize("name", LOGS)
def test_every_log_gives_the_exponent_of_its_held_out_error(cli, name):
    text, flags = LOGS[name]
    result = cli(f"fit - {flags} --min 0.45 --json", text)
    assert (result.status, result.fit["alpha"]) == (0, pytest.approx(0.5, abs=0.005))
    assert result.fit["sizes"] in (list(STEPS[1:]), list(range(1, 13)))


def test_forecasts_are_in_steps_and_not_in_shares_of_the_total(cli):
    fit = cli("fit - --predict 2000 --reach 0.08 --json", LOGS["steps of a total"][0]).fit
    assert fit["predictions"][0]["error"] == pytest.approx(3 / 2000**0.5, rel=0.01)
    assert fit["reach"]["size"] == pytest.approx((3 / 0.08) ** 2, rel=0.02)


def test_a_shifted_or_dropped_start_is_noted(cli):
    assert "epoch 0 is after one epoch" in cli("fit -", LOGS["epochs from 0"][0]).prose
    assert "step 0 is before any training" in cli("fit -", LOGS["nanoGPT"][0]).prose


@pytest.mark.parametrize(
    "text",
    [
        log(KERAS, tail=["Epoch 13/20", "Killed"]),
        log(NANOGPT, STEPS) + "\n" + log(NANOGPT[2:], range(1100, 1500, 100)),
        log(["h = {t}", "error = {v}"], tail=["h = 0.01", "Segmentation fault"]),
    ],
    ids=["epoch", "validation", "solver"],
)
def test_a_log_that_breaks_off_passes_no_gate(cli, text):
    result = cli("fit - --min 0.1 --json", text)
    assert (result.status, "dropped-rows" in result.codes) == (3, True)


def test_titles_part_a_log_into_curves_and_seeds_into_repeats(cli):
    titled = "\n".join(log(KERAS, head=[f"Model {name}"]) for name in "AB")
    titled = titled.replace("val_loss: 1.", "val_loss: 1.0", 1)
    assert [fit["label"] for fit in cli("fit - --json", titled).json["fits"]] == [
        "Model A",
        "Model B",
    ]
    seeded = "\n".join(log(KERAS, head=[f"seed = {seed}"]) for seed in range(3))
    assert cli("fit - --json", seeded).fit["repeats"] == 3


@pytest.mark.parametrize(
    ("lines", "flags"),
    [
        (["p =  1", "cells =  {n}", "h =  {h}", "L2 error =  {e}    rate =  2.0"], ""),
        (["error = {e}", "n = {n}", ""], ""),
        (
            ["h: {h}", "L2 error: {e}", "H1 error: {h}", "dofs: {n}"],
            "--size-column dofs --error-column 'L2 error'",
        ),
        (["ndof = {n}  maxerr = {e}"], ""),
        (["n {n} error {e}"], ""),
    ],
)
def test_a_solver_may_print_its_values_on_any_lines(cli, lines, flags):
    rows = (line.format(n=n, h=1 / n, e=n**-2) for n in (4, 8, 16, 32, 64) for line in lines)
    result = cli(f"fit - {flags} --deterministic --min 1.99 --max 2.01 --strict", "\n".join(rows))
    assert result.status == 0, result.err


def scaling(name=None, rates=()):
    """Chinchilla's law, on which the best rate depends on the size of the model."""
    rng, rows = np.random.default_rng(1), []
    for k, params in enumerate(2e7 * 4 ** np.arange(4)):
        for tokens in 1e9 * 4 ** np.arange(4):
            loss = 1.7 + 400 * params**-0.34 + 410 * tokens**-0.28
            for j, other in enumerate(rates or [f"model {k}"]):
                worse = 1 + 0.02 * (j - k) ** 2 * bool(rates)
                rows.append(f"{params},{tokens},{other},{loss * worse * rng.lognormal(0, 3e-4)}")
    Path("t.csv").write_text("\n".join([f"params,tokens,{name},loss", *rows]))
    return "fit t.csv --size-column params,tokens --json"


def alphas(result):
    return [term["alpha"] for term in result.fit["terms"]]


def test_a_name_that_restates_a_size_is_no_group_and_the_floor_is_found(cli):
    line = scaling("model_name")
    assert cli(f"{line} --floor --strict").status == 0
    assert alphas(cli(line)) == pytest.approx([0.34, 0.28], abs=0.01)
    assert cli(line).fit["floor"] == pytest.approx(1.7, abs=0.03)


def test_a_tuned_column_is_advised_and_keeps_its_best_at_each_size(cli):
    line = scaling("lr", rates=[0.004, 0.002, 0.001, 0.0005])
    assert "--best-of lr" in cli(f"{line} --floor").err
    best = cli(f"{line} --floor --best-of lr --strict")
    assert (best.status, alphas(best)) == (0, pytest.approx([0.34, 0.28], abs=0.01))


def test_the_best_setting_is_that_of_all_seeds_and_a_loser_may_diverge(cli):
    errors = {"0.1": ["1", "1.1", "0.9"], "0.2": ["0.5", "2", "3"], "9": ["0.1", "nan", "0.1"]}
    rows = [
        f"{n},{lr},{seed},{float(error) / n}"
        for lr, own in errors.items()
        for seed, error in enumerate(own)
        for n in (1, 2, 4, 8)
    ]
    text = "\n".join(["n,lr,seed,error", *rows])
    result = cli("fit - --best-of lr --json", text)
    assert (result.fit["errors"][0], result.fit["trusted"]) == (
        pytest.approx(0.99 ** (1 / 3)),
        True,
    )
    assert not cli("fit - --best-of lr --json", f"{text}\n8,0.3,0,").fit["trusted"]
