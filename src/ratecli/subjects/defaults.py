"""Decide every setting that the user left open. Read `decide` from top to bottom.

Each option starts at the default that `settings/curve.py` declares. A later choice replaces an
earlier one, and none replaces what the user gave. `--dry-run` prints the reason for each.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ratecli.errors import InputError, flag
from ratecli.nets.setup import TWIN_WEIGHT
from ratecli.nets.solvers import DECOUPLED, solver_of
from ratecli.nets.solvers.squares import LM_STEPS, MIRRORED_STEPS
from ratecli.problems.poisson import Poisson
from ratecli.problems.rows import MANY_ROWS, FromRows
from ratecli.problems.samples import FromSamples
from ratecli.problems.theory import Prediction
from ratecli.settings import OPTIONS
from ratecli.settings.curve import AUTO, Repetition, Training
from ratecli.settings.options import Given
from ratecli.subjects.base import Subject
from ratecli.subjects.construction import ConstructedNetworks
from ratecli.subjects.learner import ALL_SETTINGS, Learner
from ratecli.subjects.models import Spline
from ratecli.subjects.network import TrainedNetworks
from ratecli.subjects.own import OwnModel
from ratecli.subjects.registry import kind_of

_USUAL_DIM = 5
_DEEP_WIDTHS, _SHORT_OF_ROUNDING = (8, 12, 16, 24, 32), (8, 10, 12, 16, 20)
_BATCH = 512  # rows of a data set
_MOST_PARAMETERS = 800  # that Levenberg-Marquardt is given against samples
_FOR_ADAM = {"lr", "steps", "init", "weight_decay", "batch_size", "engine", "dtype"}


@dataclass
class Draft:
    subject: Learner
    given: Given

    def choose(self, why: str, **values: Any) -> None:
        """Take those of these values that the user left open, and that the subject has."""
        lacking = {*(ALL_SETTINGS - self.subject.takes), *["steps"] * bool(self.subject.budgets)}
        chosen = {
            name: OPTIONS[name].read(name, value)
            for name, value in values.items()
            if name not in self.given and name not in lacking
        }
        reasons = {**self.subject.reasons, **dict.fromkeys(chosen, why)}
        if chosen.get("width") == AUTO:
            chosen |= {"width": self.subject.model.width, "tunes_width": True}
        self.subject = self.subject.changed(**chosen, reasons=reasons)

    def has(self, *names: str) -> bool:
        """Say whether the user gave any of these settings."""
        return any(name in self.given for name in names)


def decide(kind: type[Learner], arms: Sequence[Given]) -> list[Learner]:
    """Return the curves of one kind, with every setting decided."""
    drafts = [Draft(kind.read(given), given) for given in arms]
    for draft in drafts:
        _for_the_problem(draft)
        _for_the_model(draft)
        _by_examining(draft)
    if issubclass(kind, TrainedNetworks):
        _choose_one_solver(drafts)
    for draft in drafts:
        subject = draft.subject
        if subject.form.is_module if isinstance(subject, OwnModel) else "solver" in kind.takes:
            _for_the_solver(draft)
        _for_the_rows(draft)
    return [draft.subject for draft in drafts]


def _for_the_problem(draft: Draft) -> None:
    problem, choose = draft.subject.problem, draft.choose
    target, solver = draft.subject.values().get("target"), draft.given.get("solver")
    if problem.is_exact:
        choose("the theorems on approximation are about these", target="sobolev", metric="l2")
        choose("errors without noise vary little", repeats=6)
        choose("there is no noise to penalise", weight_decay=0)
        if target == "teacher" and solver != "lm" and draft.subject.metric in ("mse", "l2"):
            choose("a student's parameters grow as its width squared", widths=_DEEP_WIDTHS)
            if solver != "lbfgs":  # which needs the same loss at every step
                choose(
                    "a student learns slowly from batches", batch_size=256, steps=6000, repeats=3
                )
            if isinstance(draft.subject, TrainedNetworks) and solver in (None, "adam"):
                choose("our Adam can afford Sharma and Kaplan's", steps=240_000)
        else:
            why = "the least error that a width allows takes a precise solver"
            choose(why, dtype="float64")
            if not isinstance(draft.subject, OwnModel):
                choose(why, solver="lm")
    if isinstance(problem, Poisson):
        choose("a few neurons go to the boundary values", against="width", widths="16..128")
    if isinstance(problem, FromSamples):
        if target in ("fourier", "compositional") and not isinstance(draft.subject, Spline):
            choose("the paper's experiment has five inputs", dim=_USUAL_DIM)
        if draft.subject.budgets:
            choose("only the steps vary", samples=2048)
            if not (draft.has("noise") and problem.is_noisy):
                choose("noise would soon put a floor under the error", noise=0, weight_decay=0)
    if isinstance(problem, FromRows) and not draft.has("bound", "bound_growth"):
        choose("a bound would depend on the response's units", norm="none")


def _for_the_model(draft: Draft) -> None:
    subject, choose = draft.subject, draft.choose
    if isinstance(subject, TrainedNetworks):
        if subject.model.depth > 2 and "batch_size" not in subject.reasons:
            is_efficient = subject.training.init == "mirrored" or subject.largest.is_structured
            widths = _DEEP_WIDTHS if is_efficient else (4, 6, 8, 12, 16)
            choose("a deep network's parameters grow as its width squared", widths=widths)
        is_on_a_line = isinstance(subject.problem, Poisson) and subject.problem.dim == 1
        if is_on_a_line and subject.largest.is_structured:
            choose("wider networks would reach rounding", widths=_SHORT_OF_ROUNDING)
        if (subject.training.init, subject.training.solver) == ("mirrored", "lm"):
            choose("a step costs the sixth power of the width", width=12)
        if subject.training.solver == "linear" and not subject.model.width_growth:
            choose("only the width curbs least squares' overfitting", width=AUTO)
    if isinstance(subject, Spline):
        choose("three of a spline's coefficients go to the ends", widths="32..512")
    if isinstance(subject, OwnModel) and (width := subject.maker.default_width):
        choose("that is the model's own default", width=width)
    if isinstance(subject, ConstructedNetworks):
        choose("nothing is trained", repeats=1)
        if subject.is_folded:
            choose("ReLU's one construction is for it", target="quadratic")


def _by_examining(draft: Draft) -> None:
    """Try out the target or the file, and the user's activation or model."""
    before, subject = draft.subject.values(), draft.subject.examined(draft.given)
    found = (k for k, value in subject.values().items() if value != before.get(k, value))
    why = "the data set calls for it" if subject.uses("data") else "the target calls for it"
    reasons = {name: why for name in found if name not in draft.given}
    draft.subject = subject.changed(reasons={**subject.reasons, **reasons})
    if subject.budgets and not subject.uses("steps"):
        raise InputError(f"{subject.name} takes no steps here. Drop {flag.against} steps.")
    if subject.budgets:
        draft.choose("only the steps vary", samples=subject.problem.sizes[-1:])
    if subject.metric == "linf":
        draft.choose("a peak may fall between points", points=12)
    elif subject.problem.dim > 1:
        draft.choose("scattered points integrate worse than a grid", points=8)


def _choose_one_solver(drafts: Sequence[Draft]) -> None:
    """Leave Adam for a more exact solver on a target's samples, if that suits all the arms."""
    problems = [draft.subject.problem for draft in drafts]
    if any(d.subject.budgets or not isinstance(d.subject.problem, FromSamples) for d in drafts):
        return

    def may_take(draft: Draft, solver: str, *others: str) -> bool:
        """A setting that is meant for Adam asks for Adam, and MPS has no least squares."""
        training = draft.subject.training
        is_open = not (draft.has("solver", *_FOR_ADAM, *others) or training.device == "mps")
        return is_open or training.solver == solver

    def suits_linear(draft: Draft) -> bool:
        is_low = draft.subject.problem.flat_dim <= 2 or draft.subject.training.solver == "linear"
        return (
            draft.subject.model.tunes_width and is_low and may_take(draft, "linear", "decay_growth")
        )

    def precise(draft: Draft, grows: bool) -> Draft:
        trial = replace(draft)
        why = "without noise, only a precise solver and a width that keeps up show the rate"
        trial.choose(why, solver="lm", samples="32..512")
        if not draft.has("bound", "bound_growth"):
            trial.choose(why, norm="none")
        if grows and not draft.has("width"):
            trial.choose(why, width=16, width_growth=1)
        return trial

    if all(map(suits_linear, drafts)):
        for draft, problem in zip(drafts, problems, strict=True):
            draft.choose("a frame fills so few dimensions", solver="linear", samples="32..512")
            if problem.is_noisy:
                samples = [4**power for power in range(5, 11 if problem.dim == 1 else 9)]
                draft.choose(
                    "rates for different s lie close together", samples=samples, repeats=16
                )
    elif all(may_take(d, "lm") and not d.subject.problem.is_noisy for d in drafts):
        for grows in True, False:
            trials = [precise(draft, grows) for draft in drafts]
            if all(trial.subject.largest.parameters <= _MOST_PARAMETERS for trial in trials):
                for draft, trial in zip(drafts, trials, strict=True):
                    draft.subject = trial.subject
                return


def _for_the_solver(draft: Draft) -> None:
    choose, setup = draft.choose, draft.subject.largest
    solver, points, is_mirrored = solver_of(setup), setup.points, setup.training.init == "mirrored"
    name = setup.training.solver

    if solver.factorises:
        choose("least squares loses half its digits", dtype="float64")
    if name == "lm":
        choose("Levenberg-Marquardt needs few", steps=MIRRORED_STEPS if is_mirrored else LM_STEPS)
    if setup.is_structured:
        is_aimless = not (points.has_plain_loss or points.derivatives)
        if points.is_alone or is_aimless:
            choose("there is no curve to bend, or the start aims at another error", polish=True)
    if name == "lm" and (setup.is_structured or is_mirrored) and _nears_rounding(draft.subject):
        choose("wider networks would reach rounding", widths=_SHORT_OF_ROUNDING)

    if name == "lbfgs":
        choose("a line search tunes it at every step", lr=1)
    elif is_mirrored:  # SGD's step grows with the gradient, which they magnify too
        highest = max(Training.lr) / TWIN_WEIGHT ** (2 if name == "sgd" else 1)
        rates = [f"{highest / 4**k:.1g}" for k in range(4)]
        choose("the start's output weights magnify every step", lr=rates)

    is_penalised = max(setup.training.weight_decay) > 0
    if draft.has("weight_decay"):
        choose("your penalty is kept as you gave it", decay_growth=0)
    elif is_mirrored:
        choose("a penalty would remove the start's large weights", weight_decay=0)
    elif is_penalised and name == "lm" and not points.is_noisy:
        choose("there is no noise", weight_decay="1e-22,1e-18,1e-14,1e-10", decay_growth=0)
    elif is_penalised and name in DECOUPLED:
        choose("its decay is no part of the gradient", weight_decay="0.03,0.07,0.15")
    elif is_penalised:
        decays = [round(min(points.dim, _USUAL_DIM) * d, 12) for d in Training.weight_decay]
        choose("in few dimensions, good networks have steep neurons", weight_decay=decays)

    if untuned := solver.inapplicable.keys() & setup.training.extend:
        raise InputError(f"{flag.extend} cannot name {min(untuned)}, which {solver.title} lacks.")
    is_open = {"lr": name != "lbfgs", "weight_decay": max(draft.subject.training.weight_decay) > 0}
    grids = [k for k in is_open if is_open[k] and not draft.has(k) and k not in solver.inapplicable]
    choose("tuning may go beyond the grids that you left open", extend=grids)


def _nears_rounding(subject: Learner) -> bool:
    """Say whether deep networks should converge faster than W^-6 on a line, to 1e-11 by W = 32."""
    rate = subject.changed(metric="l2").theory(())
    is_fast = isinstance(rate, Prediction) and rate.kind == "guarantee" and rate.alpha > 6
    return is_fast and subject.problem.dim == 1


def _for_the_rows(draft: Draft) -> None:
    subject, choose = draft.subject, draft.choose
    if not isinstance(problem := subject.problem, FromRows):
        return
    if problem.contents.rows < MANY_ROWS:
        choose("a small file's errors are noisy, and cheap to repeat", repeats=12)
    pool = problem.shares.pool
    if pool > 2 * _BATCH and subject.uses("batch_size") and subject.training.solver != "lbfgs":
        steps = round(60 * math.sqrt(pool), -2)
        choose("there are too many rows for each step to take all", batch_size=_BATCH, steps=steps)
    if isinstance(subject, OwnModel) and subject.form.is_module:
        steps = draft.subject.training.steps // 3
        choose("a module is slow, and gets a third of a network's steps", steps=steps)
        choose("a module is slow", repeats=Repetition.repeats)
    elif isinstance(subject, OwnModel):
        choose("most estimators are quick", repeats=2 * draft.subject.repeats)


# The curves of a comparison or a study


def resolve(arms: Sequence[Given]) -> list[Subject]:
    """Return a subject for each arm. Where their defaults differ, all get the same points."""
    subjects, shared = _by_kind(arms), [dict[str, Any]() for _ in arms]
    for name in "dim", "samples", "widths", "repeats":
        if any(name in arm for arm in arms):
            continue
        values = [_shared_default(name, subject, subjects) for subject in subjects]
        for own, value in zip(shared, values, strict=True):
            own |= {name: value} if value else {}
        if any(values):
            subjects = _by_kind([{**arm, **own} for arm, own in zip(arms, shared, strict=True)])
    return [
        subject.changed(reasons={**subject.reasons, **dict.fromkeys(own, "all the arms share it")})
        for subject, own in zip(subjects, shared, strict=True)
    ]


def _by_kind(arms: Sequence[Given]) -> list[Subject]:
    kinds = list(map(kind_of, arms))
    decided = {
        kind: iter(
            _of_kind(kind, [arm for arm, own in zip(arms, kinds, strict=True) if own is kind])
        )
        for kind in dict.fromkeys(kinds)
    }
    return [next(decided[kind]) for kind in kinds]


def _of_kind(kind: type[Subject], arms: Sequence[Given]) -> Sequence[Subject]:
    if not issubclass(kind, Learner):
        return [kind.read(given).examined(given) for given in arms]
    subjects = decide(kind, arms)
    if len({subject.values().get("target") for subject in subjects} - {None}) <= 1:
        return subjects
    dim = max(subject.problem.dim for subject in subjects)  # as targets' own may differ
    return decide(kind, [{"dim": dim, **arm} for arm in arms])


def _shared_default(name: str, subject: Subject, subjects: Sequence[Subject]) -> Any:
    """Return the least dimension or repeats, or the sizes that end soonest; None if it has them."""
    peers = [peer for peer in subjects if peer.against == subject.against and peer.uses(name)]
    if name == "repeats" and not subject.uses("data"):
        return None
    if not subject.uses(name) or (name == "dim" and len({peer.kind for peer in peers}) == 1):
        return None
    values = (peer.values()[name] for peer in peers)
    least = min(values, key=None if name in ("dim", "repeats") else lambda v: (v[-1], -v[0]))
    return None if least == subject.values()[name] else least
