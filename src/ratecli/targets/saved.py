"""The file format of a saved target: JSON that holds data and never code."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError, model_validator

from ratecli.errors import InputError, flag, refuse_newer
from ratecli.files import anchored
from ratecli.settings.curve import MAX_DIM
from ratecli.settings.options import from_json, in_json
from ratecli.targets.base import Target
from ratecli.targets.expression import Expression
from ratecli.targets.families import Cusp, Quadratic, Series, Teacher

FORMAT = 1

_Smoothness = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_Numbers = Annotated[list[FiniteFloat], Field(min_length=1)]


class _Record(BaseModel):
    dim: int = Field(ge=1, le=MAX_DIM)


class _SeriesRecord(_Record):
    kind: Literal["series"]
    description: str
    smoothness: _Smoothness | Literal["infinite"]
    frequencies: list[_Numbers]
    amplitudes: _Numbers
    phases: _Numbers
    intrinsic_dim: Annotated[int, Field(ge=1, le=MAX_DIM)] | None = None

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if not len(self.frequencies) == len(self.amplitudes) == len(self.phases):
            raise ValueError("frequencies, amplitudes and phases differ in length")
        if any(len(frequency) != self.dim for frequency in self.frequencies):
            raise ValueError("a frequency does not have dim entries")
        return self

    def build(self) -> Target:
        frequencies, amplitudes, phases = map(
            np.array, (self.frequencies, self.amplitudes, self.phases)
        )
        smoothness = from_json(self.smoothness)
        return Series(
            self.description, smoothness, frequencies, amplitudes, phases, self.intrinsic_dim
        )


class _CuspRecord(_Record):
    kind: Literal["cusp"]
    smoothness: _Smoothness
    centre: _Numbers

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if len(self.centre) != self.dim:
            raise ValueError("the centre does not have dim entries")
        return self

    def build(self) -> Target:
        return Cusp(self.smoothness, np.array(self.centre))


class _QuadraticRecord(_Record):
    kind: Literal["quadratic"]
    smoothness: Literal["infinite"]

    def build(self) -> Target:
        return Quadratic(self.dim)


class _ExpressionRecord(_Record):
    kind: Literal["expression"]
    smoothness: _Smoothness | Literal["infinite"] | None
    text: str

    def build(self) -> Target:
        smoothness = from_json(self.smoothness)
        return Expression(self.text, self.dim, smoothness)


class _TeacherRecord(_Record):
    kind: Literal["teacher"]
    smoothness: _Smoothness | None
    layers: tuple[list[_Numbers], list[_Numbers], list[_Numbers]]
    shift: FiniteFloat

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        self.build()(np.zeros((1, self.dim)))  # which raises ValueError if the layers do not fit
        return self

    def build(self) -> Target:
        return Teacher(self.dim, self.smoothness, list(map(np.array, self.layers)), self.shift)


_AnyRecord = _SeriesRecord | _CuspRecord | _QuadraticRecord | _ExpressionRecord | _TeacherRecord
_READER: TypeAdapter[_AnyRecord] = TypeAdapter(Annotated[_AnyRecord, Field(discriminator="kind")])


def serialise(target: Target) -> bytes:
    fields: dict[str, Any]
    match target:
        case Series():
            fields = {"kind": "series", "description": target.description}
            for name in ("frequencies", "amplitudes", "phases"):
                fields[name] = getattr(target, name).tolist()
            fields |= {"intrinsic_dim": target.intrinsic_dim} if target.intrinsic_dim else {}
        case Cusp():
            fields = {"kind": "cusp", "centre": target.centre.tolist()}
        case Quadratic():
            fields = {"kind": "quadratic"}
        case Teacher():
            layers = [layer.tolist() for layer in target.layers]
            fields = {"kind": "teacher", "layers": layers, "shift": target.shift}
        case Expression():
            fields = {"kind": "expression", "text": target.description}
        case _:
            raise InputError(
                "A Python function cannot be saved, because opening a saved target never runs "
                f"code. Keep the file, and pass {flag.target} {target.description}."
            )
    head = {
        "format": FORMAT,
        "dim": target.dim,
        "smoothness": in_json(target.smoothness),
    }
    return json.dumps(head | fields, allow_nan=False).encode() + b"\n"


def load(path: Path) -> Target:
    remedy = "Write one with ratecli target --save."
    try:
        contents = json.loads(anchored(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the target {path}: {error.strerror}. {remedy}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a saved target: bad JSON ({error}). {remedy}") from error
    version = contents.get("format") if isinstance(contents, dict) else None
    if not isinstance(version, int | float) or not version >= 1:
        raise InputError(f"{path} is not a saved target: it has no format number. {remedy}")
    refuse_newer(version, FORMAT, path)
    try:
        return _READER.validate_python(contents).build()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except ValidationError as error:
        fault = error.errors()[0]
        where = "".join(f"{part}: " for part in fault["loc"][1:2])
        raise InputError(f"{path} is not a saved target: {where}{fault['msg']}. {remedy}") from None
