import pytest

from ratecli.experiment.resolve import resolve
from ratecli.theory import NoPrediction, predict

THEOREM = "depth=7 truncate=3 width_growth=0.1 bound_growth=1 smoothness=2"


def prediction(text):
    return predict(resolve({"target": "sobolev"} | dict(item.split("=") for item in text.split())))


@pytest.mark.parametrize(
    ("settings", "alpha", "kind", "applies"),
    [
        ("smoothness=2", 4 / 5, "minimax", False),
        ("smoothness=2 dim=3 metric=l2", 2 / 7, "minimax", False),
        ("smoothness=2 metric=h1", 1 / 5, "minimax", False),
        ("target=fourier", 1, "minimax", False),
        (THEOREM, 4 / 5, "minimax", True),
        (f"{THEOREM} activation=relu", 4 / 5, "minimax", False),
        (f"{THEOREM} noise=0", 4 / 5, "minimax", False),
        ("against=width", 4, "guarantee", False),
        ("against=width norm=none dim=2", 2, "guarantee", True),
        ("against=width metric=mse", 8, "guarantee", False),
        ("against=width metric=h1", 3, "guarantee", False),
        ("against=width norm=none depth=6", 8, "guarantee", True),
        ("against=width norm=none depth=6 metric=linf", 8, "guarantee", False),
        ("against=width norm=none depth=7 metric=linf", 8, "guarantee", True),
        ("against=width activation=relu", 2, "ceiling", True),
        ("against=width activation=relu smoothness=1", 1, "ceiling", True),
        ("against=width activation=relu metric=h1", 1, "ceiling", False),
        ("against=width activation=relu depth=3 target=quadratic", 4, "ceiling", True),
        ("against=width activation=relu depth=6 smoothness=1.5", 3, "ceiling", True),
        ("against=width activation=relu dim=2", 1.25, "ceiling", False),
        ("against=width activation=relu2", 3, "ceiling", False),
    ],
)
def test_predictions(settings, alpha, kind, applies):
    found = prediction(settings)
    assert (found.alpha, found.kind, found.applies) == (pytest.approx(alpha), kind, applies)


@pytest.mark.parametrize(
    "settings",
    [
        "target=abs(x1-0.5)",
        "against=width target=quadratic",
        "against=width activation=elu",
        "smoothness=1 metric=h1",
    ],
)
def test_where_no_power_is_predicted(settings):
    assert isinstance(prediction(settings), NoPrediction)
