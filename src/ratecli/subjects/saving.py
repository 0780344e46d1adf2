"""A model that has learned from a data set, in the user's own units and columns, and as a file.

The file is for `torch.load(weights_only=True)`. Only the user's own objects are pickled inside it.
"""

import io
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ratecli import console, usercode
from ratecli.activations import ACTIVATIONS
from ratecli.arrays import Array
from ratecli.data import new_rows
from ratecli.data.encoding import Encoding, Input
from ratecli.data.frames import with_rows
from ratecli.errors import InputError, describe, refuse_newer
from ratecli.nets.dense import FORMAT, Architecture, Network, as_module, join
from ratecli.nets.losses import Units
from ratecli.problems.row_sample import RowSample, Scaling, as_array
from ratecli.runs.migration import upgraded_model
from ratecli.subjects.learner import Fitted, Learner
from ratecli.subjects.module_job import standard_output
from ratecli.tables.frames import is_table
from ratecli.wording import abridged

_MOST_OFFSET = 1e3  # times an input's range, beyond which float32 would lose its digits
_ROWS_AT_ONCE = 8192


@dataclass(frozen=True, repr=False)
class Predictor:
    _fields: dict[str, Any]
    _own: Any = None  # the fitted model; or for our network, any activation of the user's
    _reference: str = ""  # to the user's code, which is saved with it
    _encoders: dict[str, Any] = field(default_factory=dict)  # skrub's, by their columns

    @classmethod
    def of(
        cls, subject: Learner, split: RowSample, fitted: Fitted, errors: dict[str, float]
    ) -> Self:
        data, model = split.data, subject.model
        encoding, scaling = split.encoder if split.form == "encoded" else (data.encoding, None)
        encoders = {k: v for k, v in encoding.learned.items() if not isinstance(v, float)}
        described = {
            "response": data.response,
            "columns": list(data.columns),
            "inputs": [[one.name, list(one.categories), *one[2:]] for one in encoding.inputs],
            "medians": {k: v for k, v in encoding.learned.items() if k not in encoders},
            "folds_labels": False,
            "is_frame": is_table(data.x),
            "classes": list(data.classes),
            "errors": errors,
        }
        fields = {"format": FORMAT, "data": described}
        if not subject.reads_unseen and fitted.saved and scaling:
            state = _on_raw_inputs((saved := fitted.saved())["state_dict"], scaling)
            is_ours = model.activation in ACTIVATIONS
            own = None if is_ours else usercode.load_function(model.activation)
            return cls(saved | fields | {"state_dict": state}, own, model.activation, encoders)
        parts = scaling and {name: torch.tensor(part) for name, part in scaling._asdict().items()}
        rest = {"scaling": parts, "units": vars(fitted.units), "truncate": model.truncate}
        return cls(fields | rest, fitted.model, model.model or "", encoders)

    @property
    def errors(self) -> dict[str, float]:
        """Return the errors on the held-out rows, by metric."""
        return self._fields["data"]["errors"]

    @property
    def inputs(self) -> list[str]:
        return [one.name for one in self._encoding.inputs]

    @property
    def classes(self) -> list[Any]:
        """List the classes, of which there are none if it predicts numbers."""
        return self._fields["data"]["classes"]

    @cached_property
    def model(self) -> Any:
        """Return a model of the inputs as it got them, or as encoded in the user's units."""
        fields = self._fields
        if "scaling" not in fields:
            own = self._own and usercode.Carried("<activation>", self._own)
            return _network(fields["state_dict"], own or fields["activation"], fields["truncate"])
        parts = fields["scaling"]
        scaling = parts and Scaling(**{name: part.numpy() for name, part in parts.items()})
        if hasattr(self._own, "fit") or not isinstance(self._own, torch.nn.Module):
            return ScaledEstimator(self._own, scaling)
        output = len(self.classes), fields["truncate"], Units(**fields["units"])
        return ScaledModule(self._own, scaling, output)

    def predict(self, x: Any) -> NDArray[Any]:
        """Return the response for each row of a frame, a dict of columns or an array."""
        if not isinstance(self.model, torch.nn.Module):
            return np.ravel(self.model.predict(self._read(x)))
        outputs = self._outputs(x)
        return np.array(self.classes)[outputs.argmax(1)] if self.classes else outputs[:, 0].numpy()

    def predict_proba(self, x: Any) -> Array:
        """Return the chances, with a column for each of the `classes`."""
        if self.classes and isinstance(self.model, torch.nn.Module):
            return self._outputs(x).softmax(1).numpy()
        if not (self.classes and hasattr(self._own, "predict_proba")):
            raise InputError("This model gives no chances of classes. Use predict.")
        found = self.model.predict_proba(self._read(x))
        chances = np.zeros((len(found), len(self.classes)))
        seen = getattr(self._own, "classes_", sorted(self.classes))
        chances[:, [self.classes.index(label) for label in seen]] = found
        return chances

    def save(self, path: str | PathLike[str]) -> None:
        console.write_file(Path(path).expanduser(), as_bytes(self), quiet=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_bytes, (as_bytes(self), "The pickle", True)

    def __repr__(self) -> str:
        return f"<ratecli model of {self._fields['data']['response']} from {abridged(self.inputs)}>"

    @cached_property
    def _encoding(self) -> Encoding:
        data = self._fields["data"]
        inputs = tuple(Input(name, tuple(labels), *rest) for name, labels, *rest in data["inputs"])
        return Encoding(inputs, data["medians"] | self._encoders)

    def _read(self, x: Any) -> Any:
        data, is_encoded = self._fields["data"], self._fields.get("scaling", True)
        if not (is_encoded or data["is_frame"]):
            return with_rows(x)
        frame = new_rows.inputs_of(x, data["columns"], self.inputs)
        if is_encoded:
            return self._encoding(new_rows.checked(frame, self._encoding, data["folds_labels"]))
        return x[self.inputs] if hasattr(x, "columns") and {*self.inputs} <= {*x.columns} else frame

    def _outputs(self, x: Any) -> Tensor:
        rows = torch.tensor(as_array(self._read(x)))
        rows = rows if "scaling" in self._fields else rows.to(self.model[0].weight.dtype)
        with torch.no_grad():
            return torch.cat(list(map(self.model.eval(), rows.split(_ROWS_AT_ONCE)))).double()


def as_bytes(model: Predictor | Fitted) -> bytes:
    """Serialise a model. One that has learned a target is saved as it is."""
    if isinstance(model, Fitted):
        if not model.saved:
            raise InputError("Only a torch module is saved from a target. Pickle its model.")
        fields = model.saved()
    else:
        fields = model._fields.copy()
        for name, value in ("pickle", model._own), ("encoders", model._encoders or None):
            if value is not None:
                pickled = bytearray(usercode.pickled(value, model._reference))
                fields[name] = torch.frombuffer(pickled, dtype=torch.uint8)
    torch.save(fields, file := io.BytesIO())
    return file.getvalue()


def from_bytes(contents: bytes, place: str, allow_pickle: bool) -> Predictor:
    try:
        fields = torch.load(io.BytesIO(contents), weights_only=True)
        refuse_newer(fields["format"], FORMAT, place)
        fields = upgraded_model(fields)
    except InputError:
        raise
    except Exception as error:  # a damaged file fails in many ways
        raise InputError(
            f"{place} is damaged, or no model that train has saved from a data set. One of a "
            "target is for torch.load."
        ) from error
    pickled = {name: fields.pop(name) for name in ("pickle", "encoders") if name in fields}
    if pickled and not allow_pickle:
        raise InputError(
            f"{place} holds pickled objects, and loading those can run any code. If you trust the "
            "file, add allow_pickle=True."
        )
    try:
        own = {name: usercode.unpickled(part.numpy().tobytes()) for name, part in pickled.items()}
        return Predictor(fields, own.get("pickle"), "", own.get("encoders", {}))
    except Exception as error:  # its libraries fail in their own ways
        raise InputError(
            f"{place} failed to load ({describe(error)}). Install the libraries that it was "
            "trained with."
        ) from error


def _on_raw_inputs(state: dict[str, Tensor], scaling: Scaling) -> dict[str, Tensor]:
    """The first layer takes over the scaling."""
    _, low, factor = map(torch.tensor, scaling)
    weights = state["0.weight"].double() * factor
    dtype = torch.float64 if (low * factor).abs().max() > _MOST_OFFSET else state["0.weight"].dtype
    folded = state | {"0.weight": weights, "0.bias": state["0.bias"] - weights @ low}
    return {name: part.to(dtype) for name, part in folded.items()}


def _network(state: dict[str, Tensor], activation: str, truncate: float | None) -> torch.nn.Module:
    parts = list(state.values())
    layers = [torch.vstack([w.T, bias]) for w, bias in zip(parts[::2], parts[1::2], strict=True)]
    shape = Architecture(len(layers[0]) - 1, layers[0].shape[1], len(layers), activation, truncate)
    return as_module(Network(replace(shape, classes=layers[-1].shape[1]), join(layers)))


@dataclass(frozen=True)
class ScaledEstimator:
    """A wrapper puts the fitted `estimator` behind any scaling of its inputs."""

    estimator: Any
    scaling: Scaling | None

    def _scaled(self, x: Any) -> Any:
        return self.scaling(np.asarray(x, float)) if self.scaling else x

    def predict(self, x: Any) -> Any:
        scaled = self._scaled(x)
        if hasattr(self.estimator, "predict"):
            return self.estimator.predict(scaled)
        return self.estimator(scaled[:, 0].clip(0, 1))  # a spline

    def predict_proba(self, x: Any) -> Any:
        return self.estimator.predict_proba(self._scaled(x))


class ScaledModule(torch.nn.Module):
    """A wrapper takes the user's units to the `module`'s and back. It gives (n, 1), or log odds."""

    def __init__(
        self, module: torch.nn.Module, scaling: Scaling | None, output: tuple[int, Any, Units]
    ) -> None:
        super().__init__()
        self.module, self.output = module, output
        for name, part in scaling._asdict().items() if scaling else ():
            self.register_buffer(name, torch.tensor(part))

    def forward(self, x: Tensor) -> Tensor:
        dtype, units = next(self.module.parameters()).real.dtype, self.output[2]
        if scaling := list(self.buffers(recurse=False)):
            columns, low, factor = scaling
            x = (x[:, columns] - low) * factor
        embeds = any(
            isinstance(k, torch.nn.Embedding | torch.nn.EmbeddingBag) for k in self.modules()
        )
        y = self.module(x.long() if embeds and not x.is_floating_point() else x.to(dtype))
        y = standard_output(y, *self.output).to(torch.promote_types(x.dtype, dtype))
        return y.reshape(len(x), -1) * units.scale + units.shift
