"""The user's function that makes a model, and what it may ask to be told."""

import ast
import copy
import inspect
import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ratecli.errors import InputError, describe, is_out_of_memory
from ratecli.nets.setup import Setup
from ratecli.settings.options import Given
from ratecli.usercode import is_function, is_model, load_function

ALWAYS_TOLD = "dim", "width", "seed", "classes"
OF_NETWORKS = "activation", "depth"  # told if the user gives them, or if it has no default
_SEEDS = 2**32  # the most that NumPy's older generator and scikit-learn take


@dataclass(frozen=True)
class Form:
    title: str = ""  # the class of what it made
    is_module: bool = False
    takes_width: bool = False
    parameters: int = 0  # of a module, at the largest size
    rows: str = "given"  # the form in which it takes a data set's, as in `RowSample`
    configuration: str = "{}"  # of scikit-learn in the user's thread, as JSON


@dataclass(frozen=True)
class Maker:
    """A model that was given ready-made is copied for each job, without what it has learned."""

    reference: str
    arguments: Mapping[str, Any] = field(default_factory=dict)  # beside those always told

    def told(self, given: Given) -> dict[str, Any]:
        """Return those of these settings that it declares, as the values that they spell."""
        return {
            name: _value(str(given[name]), asked.default)
            for name, asked in self._asked.items()
            if name in given and name not in ALWAYS_TOLD and asked.kind != asked.VAR_KEYWORD
        }

    def requires(self, name: str) -> bool:
        return name in self._asked and not _is_optional(self._asked[name])

    @property
    def takes_width(self) -> bool:
        return "width" in self._asked

    @property
    def default_width(self) -> int | None:
        default = self._asked["width"].default if self.takes_width else None
        return default if isinstance(default, int) else None

    @property
    def is_for_models(self) -> bool:
        """Say whether it makes models. An activation has an argument that is no setting."""
        return not any(map(self.requires, self._asked.keys() - {*ALWAYS_TOLD, *OF_NETWORKS}))

    def make(self, setup: Setup) -> Any:
        source = load_function(self.reference)
        told = setup.points.dim, setup.model.width, setup.seed % _SEEDS, setup.points.classes
        always = {k: v for k, v in zip(ALWAYS_TOLD, told, strict=True) if k in self._asked}
        arguments = {**always, **self.arguments}
        if "activation" in arguments and is_function(setup.model.activation):
            arguments["activation"] = load_function(setup.model.activation)
        names = ", ".join([*ALWAYS_TOLD, *OF_NETWORKS])
        with self.blamed("to make a model", f"It may ask for {names}, and what you vary, by name"):
            if is_model(source):
                made = _unfitted(source)
                return self._reset(made) if setup.points.has_arbitrary_units else made
            made = source(**arguments)
            return _unfitted(made) if _is_fitted(made) else made

    def _reset(self, model: Any) -> Any:
        """A ready-made module may have learned the very rows that are held out."""
        if hasattr(model, "fit") or not hasattr(model, "modules"):
            return model
        trained = [
            p for p in model.parameters() if p.requires_grad and type(p).__name__ == "Parameter"
        ]
        for parameter in trained:
            parameter.data.fill_(math.nan)
        for part in reversed(list(model.modules())):
            is_frozen = any(not p.requires_grad for p in part.parameters(recurse=False))
            reset = getattr(part, "reset_parameters", getattr(part, "_reset_parameters", None))
            if reset and not is_frozen and not getattr(part, "has_uninitialized_params", bool)():
                reset()
        if any(parameter.isnan().any() for parameter in trained):
            raise InputError(
                f"The module {self.reference} may have been trained on these rows, and has "
                "parameters that cannot be reset. Pass a function that makes a new one instead.",
                setting="model",
            )
        return model

    @contextmanager
    def blamed(self, doing: str, remedy: str = "Mend it") -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            if is_out_of_memory(error):
                raise MemoryError from error
            raise InputError(
                f"The model {self.reference} failed {doing} ({describe(error)}). {remedy}.",
                setting="model",
            ) from error

    @cached_property
    def _asked(self) -> Mapping[str, inspect.Parameter]:
        source = load_function(self.reference)
        with self.blamed("to show its arguments", "Wrap it in a function"):
            return {} if is_model(source) else inspect.signature(source).parameters


def _value(text: str, default: Any) -> Any:
    """Read a number, a switch or a list, unless the argument's default shows that it takes text."""
    with suppress(ValueError, SyntaxError):
        found = ast.literal_eval(text.capitalize() if text.isalpha() else text)
        if isinstance(found, int | float | list | tuple) and not isinstance(default, str):
            return found
    return text


def _is_scikit(model: Any) -> bool:
    """Say whether it keeps scikit-learn's conventions, as those of XGBoost and skorch do too."""
    return "sklearn" in sys.modules and hasattr(type(model), "__sklearn_tags__")


def _is_fitted(model: Any) -> bool:
    if not _is_scikit(model):
        return False
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    with suppress(NotFittedError, TypeError):
        check_is_fitted(model)
        return True
    return False


def _unfitted(model: Any) -> Any:
    if not hasattr(model, "get_params"):
        return copy.deepcopy(model)
    from sklearn.base import clone

    return clone(model)


def own_task(model: Any) -> str | None:
    with suppress(AttributeError):
        kind = model.__sklearn_tags__().estimator_type
        return {"regressor": "regress", "classifier": "classify"}.get(kind)
    return None


def _is_optional(parameter: inspect.Parameter) -> bool:
    return parameter.default is not parameter.empty or parameter.kind == parameter.VAR_KEYWORD
