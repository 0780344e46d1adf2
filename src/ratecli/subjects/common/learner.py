"""The settings of anything that learns: from samples of a target, or from the rows of a file."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field

from ratecli.core.values import Count, Given, Name, NonNegative, Power, Sizes, Texts, validate
from ratecli.errors import InputError
from ratecli.stats.fit import Fit
from ratecli.stats.table import Row
from ratecli.subjects.common.rows import Contents, Shares, default_held_out
from ratecli.subjects.common.target import TargetSettings
from ratecli.tables.dataset import Dataset, read_dataset
from ratecli.usercode import Carried
from ratecli.wording import abridged, count

REFERENCE_SAMPLES = 128  # the n at which a growing setting has its stated value
USUAL_DIM = 5  # of the targets below
_IN_MANY_DIMENSIONS = "fourier", "compositional"
_FEWEST_PARAMETERS = 128  # a smaller network gets as many points as this one
_OF_A_TARGET = "target", "dim", "smoothness", "frequency_scale", "intrinsic_dim", "inputs", "noise"
_OF_A_FILE = "response", "held_out", "ignore", "drop_invalid"


class Learner(TargetSettings, frozen=True):
    """The defaults here are those for a target against samples. `defaults` has the others."""

    most_default_samples: ClassVar[int] = 65_536

    noise: NonNegative = 0.1

    data: Name | None = None
    response: str | None = None
    held_out: Annotated[float, Field(gt=0, le=0.8)] | None = None
    ignore: Texts = ()
    drop_invalid: bool = False
    contents: Contents | None = Field(None, exclude=True)  # no setting, but a finding

    width: Count = 64
    width_growth: Power = 0.0
    samples: Sizes = (128, 256, 512, 1024, 2048)
    widths: Sizes = (8, 16, 32, 64, 128)
    points: Annotated[int, Field(ge=1, le=10**6)] = 3  # per parameter
    select: Literal["validation", "holdout", "test"] = "validation"

    # Defaults

    @classmethod
    def with_defaults(cls, given: Given) -> Self:
        """With those that depend on other settings, and with its target or file tried out."""
        stated = validate(cls, given)
        stated._refuse_contradictions()
        learner = validate(cls, {**stated.defaults(given), **given})
        learner = learner._with_file() if learner.data else learner.with_target()
        if learner.select == "holdout" and learner.samples[0] < 2:
            raise InputError(
                "--select holdout has nothing to hold out of 1 sample. Raise --samples."
            )
        late = learner.late_defaults().items()
        return learner.model_copy(
            update={k: v for k, v in late if k not in learner.model_fields_set}
        )

    def defaults(self, given: Given) -> dict[str, Any]:
        """Those that follow from what the user has stated, which is all that `self` has."""
        if self.against == "width":
            return {"target": "sobolev", "metric": "l2", "repeats": 6, "noise": 0}
        return {"dim": USUAL_DIM} if self.target in _IN_MANY_DIMENSIONS else {}

    def late_defaults(self) -> dict[str, Any]:
        """Those that depend on the dimension."""
        # Scattered points integrate worse than a grid, and a peak falls between those of either.
        return {"points": 12 if self.metric == "linf" else 3 if self.dimension == 1 else 8}

    def _refuse_contradictions(self) -> None:
        if self.data is None:
            return
        if not self.data.strip():
            raise InputError("--data is empty. Name a file, or drop it.")
        if self.against == "width":
            raise InputError(
                "--data has no exact function to approximate, so it cannot go against width. Use "
                "--against width,samples, or compare --vary width=8,32,128."
            )
        if self.metric == "h1":
            raise InputError("--metric h1 needs gradients, which --data lacks. Use mse or l2.")
        if self.select == "test":
            raise InputError("--select test would let tuning see the held-out rows. Drop it.")

    def _with_file(self) -> Self:
        try:
            found = self.dataset
        except InputError as error:
            error.setting = "data"
            raise
        rows = len(found.y)
        held_out = self.held_out or default_held_out(rows)
        shares, samples = Shares.of(rows, held_out), self.samples
        if "samples" not in self.model_fields_set:
            samples = shares.default_sizes(self.most_default_samples)
            if len(samples) < 2:
                raise InputError(
                    f"{self.data} has {count(rows, 'row')}, too few for a learning curve. Give it "
                    "some hundreds."
                )
        elif samples[-1] > shares.pool:
            raise InputError(
                f"--samples goes up to {samples[-1]:,}, but of the {rows:,} rows of {self.data} "
                f"only {max(0, shares.pool):,} are left for training. Lower it, or --held-out."
            )
        return self.model_copy(
            update={
                "response": found.response,
                "ignore": found.ignored,
                "held_out": held_out,
                "samples": samples,
                "contents": Contents(rows, found.x.shape[1], found.inputs, found.notes),
            }
        )

    def inapplicable(self) -> dict[str, str]:
        reasons = super().inapplicable()
        if self.data:
            reasons |= dict.fromkeys(_OF_A_TARGET, "with --data, which takes the target's place")
        else:
            reasons |= dict.fromkeys(_OF_A_FILE, "without --data")
        if self.against == "width":
            for name in "noise", "samples", "select", "width_growth":
                reasons[name] = "against width, where the target is known exactly"
            reasons["width"] = "against width, which takes --widths"
        else:
            reasons["widths"] = reasons["points"] = "against samples, but with --against width"
        return reasons

    # The file

    @property
    def dataset(self) -> Dataset:
        if isinstance(self.data, Carried):
            return self.data.value
        assert self.data is not None
        path = self.data if self.data == "-" else str(Path(self.data).expanduser())
        return read_dataset(path, self.response, self.ignore, self.drop_invalid)

    @property
    def shares(self) -> Shares:
        assert self.contents is not None
        return Shares.of(self.contents.rows, self.held_out or 0)

    @property
    def dimension(self) -> int:
        return self.contents.dim if self.contents else super().dimension

    @property
    def takes_limit(self) -> bool:
        return bool(self.data)

    def fingerprints(self) -> dict[str, str]:
        return super().fingerprints() | ({"data": self.dataset.fingerprint} if self.data else {})

    def findings(self) -> dict[str, Any]:
        return super().findings() | ({"contents": asdict(self.contents)} if self.contents else {})

    @classmethod
    def restore(cls, settings: Given, findings: Given) -> Self:
        return super().restore({**settings, "contents": findings.get("contents")}, findings)

    def portable(self) -> Self:
        carried = {"data": Carried(self.data, self.dataset)} if self.data else {}
        return super().portable().model_copy(update=carried)

    # Sizes

    @property
    def extent_settings(self) -> Collection[str]:
        return "samples", "widths", "repeats", "check"

    @property
    def size_setting(self) -> str:
        return "samples" if self.against == "samples" else "widths"

    @property
    def is_noisy(self) -> bool:
        return self.against == "samples" and bool(self.noise or self.data)

    def width_at(self, size: int) -> int:
        if self.against == "width":
            return size
        return max(1, round(self.width * self._growth(size, self.width_growth)))

    def parameters_at(self, size: int) -> int:
        """Of one hidden layer, so that any model gets the fitting points of such a network."""
        return (self.dimension + 2) * self.width_at(size) + 1

    def points_at(self, size: int) -> int:
        """The samples, or against width the points that stand in for the whole domain."""
        if self.against == "samples":
            return size
        return self.points * max(_FEWEST_PARAMETERS, self.parameters_at(size))

    def _growth(self, size: int, power: float) -> float:
        return float((size / REFERENCE_SAMPLES) ** power) if self.against == "samples" else 1.0

    # What the output says of it

    def describe(self) -> dict[str, list[str]]:
        if not self.contents:
            return {
                "Target": self._target_phrases(self.noise if self.against == "samples" else None)
            }
        shares = self.shares
        return {
            "Data": [str(self.data), f"{self.response} from {abridged(self.contents.inputs)}"],
            "Rows": [
                f"{self.contents.rows:,} in all",
                f"{shares.test:,} held out for the error",
                f"{shares.validation:,} for tuning" * (self.select == "validation"),
                "drawn anew for each repeat",
            ],
        }

    def _repeat_phrases(self, tuned: bool = True) -> list[str]:
        chosen = f"tuned on {self.select} {'rows' if self.data else 'points'}"
        return [
            chosen * (tuned and self.against == "samples"),
            count(self.repeats, "repeat") * (self.repeats > 1),
            f"seed {self.seed}",
        ]

    def _growing(self, power: float) -> str:
        return f" x (n/{REFERENCE_SAMPLES})^{power:g}" if power else ""

    @property
    def setting_phrase(self) -> str:
        return f"on the rows of {self.data}" if self.data else super().setting_phrase

    @property
    def notes(self) -> Sequence[str]:
        if not self.contents:
            return ()
        scope = (
            f"Intervals are over draws from the rows of {self.data} alone. They do not allow for "
            "how another such file would differ."
        )
        return *self.contents.notes, scope

    def json_fields(self, fit: Fit, rows: Sequence[Row]) -> dict[str, Any]:
        if not self.contents:
            return {}
        shares = {"held_out_rows": self.shares.test, "validation_rows": self.shares.validation}
        return {"data": asdict(self.contents) | shares | {"notes": self.notes}}
