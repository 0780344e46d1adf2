"""The lines that say what was run: the target, the network and its training."""

from collections.abc import Iterable, Sequence

from ratecli.experiment.construction import Construction
from ratecli.experiment.settings import Experiment
from ratecli.experiment.study import Case
from ratecli.wording import count, dashed


def setup_lines(experiments: Sequence[Experiment]) -> list[tuple[str, str]]:
    """Each with its heading. Where arms differ, each one's phrase is given."""
    lines = []
    for kind in dict.fromkeys((type(e), e.against) for e in experiments):
        arms = [_phrases(e) for e in experiments if (type(e), e.against) == kind]
        for heading in arms[0]:
            phrases = zip(*(arm[heading] for arm in arms), strict=True)
            lines.append((heading, ", ".join(filter(None, map(_alternatives, phrases)))))
    return list(dict.fromkeys(lines))


def case_lines(cases: Iterable[Case]) -> list[tuple[str, str]]:
    """What each case sets."""
    texts = {
        case.name: ", ".join(
            dashed(name) + ("" if value is True else f" {value or 'default'}")
            for name, value in case.settings.items()
        )
        for case in cases
    }
    return [("Case", f"{name}: {text or 'no changes'}") for name, text in texts.items()]


def _alternatives(phrases: Sequence[str]) -> str:
    """As in "depth 2 / 4": a phrase that differs from the last only at its end is cut to that."""
    parts = [phrase.rpartition(" ") for phrase in dict.fromkeys(filter(None, phrases))]
    starts = [None, *(start for start, _, _ in parts)]
    pairs = zip(parts, starts, strict=False)
    return " / ".join(part[2] if part[0] == before else "".join(part) for part, before in pairs)


def _phrases(e: Experiment) -> dict[str, list[str]]:
    def growing(power: float) -> str:
        return f" x (n/128)^{power:g}" if power else ""

    sampled = e.against == "samples"
    bound = f"{e.norm} norm at most {e.bound:g}{growing(e.bound_growth)}"
    target = [
        e.target,
        count(e.dimension, "dimension"),
        f"smoothness {e.smoothness:g}" if e.smoothness else "",
        f"noise {e.noise:g}" if sampled else "",
        f"{e.inputs} inputs",
    ]
    if isinstance(e, Construction):
        target += [count(e.repeats, "draw") if e.repeats > 1 else "", f"seed {e.seed}" * e.random]
        theorem = f"Theorem {4.1 if e.depth == 6 else 4.4}, with polynomials of degree {e.degree}"
        how = "folded into K pieces by each layer" if e.folded else f"built as in {theorem}"
        return {"Target": target, "Network": [e.activation, f"depth {e.depth}", how]}
    return {
        "Target": target,
        "Network": [
            e.activation,
            f"depth {e.depth}",
            f"width {e.width}{growing(e.width_growth)}" if sampled else "",
            "no bound" if e.norm == "none" else bound,
            f"truncated at {e.truncate:g}" if e.truncate else "",
        ],
        "Training": [
            {"adam": "Adam", "lm": "Levenberg-Marquardt"}[e.solver],
            f"{e.init} start",
            count(e.steps, "step"),
            f"tuned on {e.select} points" if sampled else "",
            count(e.repeats, "repeat") if e.repeats > 1 else "",
            f"seed {e.seed}",
        ],
    }
