"""`ratecli theory`, for people and as JSON."""

from dataclasses import asdict

from ratecli.problems.theory import NoPrediction, Prediction, Summary, most_pieces, piece_limit
from ratecli.render import as_json, lines
from ratecli.render.layout import headed, paragraphs, wrap
from ratecli.subjects.learner import activation_fields
from ratecli.wording import count

_ASSUMPTIONS = {
    "3.1": "infinitely differentiable and no polynomial",
    "3.2": "Lipschitz",
    "3.3": "far from 0, close to a step or to ReLU",
}


def text(summary: Summary) -> str:
    model, known, regime = summary.model, summary.model.traits, summary.regime
    setting = f"smoothness {regime.s:g}, {count(regime.inputs, 'dimension')}, {model.activation}"
    intrinsic = (
        f"The rates have the intrinsic dimension {regime.d} in place of {regime.inputs}. The "
        "paper proves them only for the full dimension."
    )
    verdicts = {True: "met", False: "not met", None: "unknown"}
    assumptions = [
        (number, f"{_ASSUMPTIONS[number]}: {verdicts[holds]}")
        for number, holds in known.assumptions.items()
    ]
    return paragraphs(
        headed([("Setting", f"{setting}, depth {model.depth}")]),
        f"L2 error against width W and parameter count N\n{headed(_approximation(summary))}",
        f"Mean squared error against sample size n\n{headed(_learning(summary))}",
        f"The networks of width {model.width}\n{headed(_capacity(summary))}",
        f"The paper's assumptions on the activation\n{headed(assumptions)}",
        wrap(intrinsic) if regime.d < regime.inputs else "",
        wrap(
            "Constants are unknown in every rate above, and logarithms are left out. The numbers "
            "are those of the paper by Liu, Wang, Wu and Zhang, arXiv 2602.19691."
        ),
    )


def _approximation(summary: Summary) -> lines.Lines:
    def rate(prediction: Prediction | NoPrediction) -> str:
        if isinstance(prediction, NoPrediction):
            return lines.standing(prediction)
        alpha = prediction.alpha
        return (
            f"W^-{alpha:.3g}, N^-{summary.in_parameters(alpha):.3g}, {lines.standing(prediction)}"
        )

    here, optimal = summary.approximation, summary.optimal
    yield "Yours", rate(here)
    yield (
        "Best",
        f"W^-{2 * optimal:.3g}, N^-{optimal:.3g}, which is optimal in N. A smooth activation "
        "reaches it at depth 6 (Theorem 4.1), and in the largest error at depth 7 (Theorem 4.4), "
        "if its weights may grow with W",
    )
    lifted = f"To reach the best rate, ReLU needs at least depth {summary.lifting_depth}"
    if summary.lifting_depth is None:
        lifted = rate(summary.relu_ceiling)
    elif summary.relu_ceiling != here:
        lifted = f"at this depth {rate(summary.relu_ceiling)}. {lifted}"
    yield "ReLU", lifted


def _learning(summary: Summary) -> lines.Lines:
    growth = summary.regime.width_schedule
    yield "Best", f"n^-{summary.minimax:.3g}, which no method beats on all targets this smooth"
    yield (
        "Networks",
        "a smooth activation reaches that at depth 7, if the output is truncated, the width grows "
        f"as n^{growth:.3g} (--width-growth {growth:.3g}), and the bound grows too (Theorems 5.1 "
        "and C.4). The width to start from is unknown, and so is how fast the bound must grow",
    )


def _capacity(summary: Summary) -> lines.Lines:
    model, covering = summary.model, summary.log_covering_number
    yield "Size", count(summary.parameters, "parameter")
    if covering is None:
        yield "Covering", "no bound, which needs a Lipschitz activation and a bound on the norm"
    else:
        yield (
            "Covering",
            f"with {model.norm} norm at most {model.bound:g}, each is everywhere within "
            f"1/{summary.n} of one of at most e^{covering:.4g} functions (Lemma C.3)",
        )
    if model.traits.piecewise_degree == 1:
        yield "Pieces", f"on a line, at most {piece_limit(model.width, model.depth)}"


def json(summary: Summary) -> str:
    def rate(prediction: Prediction | NoPrediction) -> as_json.Object | None:
        if isinstance(prediction, NoPrediction):
            return None
        more = {"alpha_parameters": summary.in_parameters(prediction.alpha)}
        return asdict(prediction) | {"applies": prediction.applies} | more

    model, regime = summary.model, summary.regime
    bound = None if model.norm == "none" else model.bound
    linear = model.traits.piecewise_degree == 1
    pieces = most_pieces(model.width, model.depth)
    return as_json.document(
        {
            "smoothness": regime.s,
            "dim": regime.inputs,
            **({"intrinsic_dim": regime.d} if regime.d < regime.inputs else {}),
            "activation": model.activation,
            "depth": model.depth,
            "width": model.width,
        }
        | {"norm": model.norm, "bound": bound, "samples": [summary.n]},
        activation=activation_fields(model),
        approximation=rate(summary.approximation),
        smooth={"alpha": 2 * summary.optimal, "alpha_parameters": summary.optimal},
        relu_ceiling=rate(summary.relu_ceiling),
        relu_lifting_depth=summary.lifting_depth,
        minimax={"mse": summary.minimax, "l2": summary.minimax / 2},
        schedule={
            "width_growth": summary.regime.width_schedule,
            "width_constant": None,
            "bound_growth": None,
        },
        parameters=summary.parameters,
        log_covering_number=summary.log_covering_number,
        covering_radius=1 / summary.n,
        most_pieces=pieces if linear and pieces < 2**53 else None,
    )
