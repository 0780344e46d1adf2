"""What the problems on a known target share: the function, and points that stand for its domain."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import betaln, expit, xlog1py, xlogy

from ratecli import usercode
from ratecli.arrays import Array, stream
from ratecli.errors import InputError, flag
from ratecli.problems.base import Description, Problem
from ratecli.problems.metrics import Probe
from ratecli.problems.theory import NoPrediction, Regime
from ratecli.settings.curve import DataFile, TargetSettings, beta_parameters
from ratecli.settings.options import Given, derived
from ratecli.targets.base import Recipe, Target, UserFunction
from ratecli.targets.catalog import FAMILIES, Data, is_saved, refuse_poles, sampler_dim, try_out
from ratecli.targets.expression import Expression
from ratecli.targets.saved import load
from ratecli.usercode import cached
from ratecli.wording import count

_NARROWEST = 1e-4  # spread of the inputs
_CROWDED_DIMS = 3  # in more, the weights of crowded points would vary too much


@dataclass(frozen=True)
class OnTarget(Problem):
    function: TargetSettings = TargetSettings()
    target_smoothness: float | None = derived(None)

    @property
    def dim(self) -> int:
        return self.function.dim or 1

    @property
    def has_own_inputs(self) -> bool:
        return usercode.is_function(self.function.inputs)

    @property
    def flat_dim(self) -> int:
        return (not self.has_own_inputs and self.function.intrinsic_dim) or self.dim

    @property
    def draws(self) -> Data:
        stated = self.function
        recipe = Recipe(stated.dim, stated.smoothness, stated.frequency_scale, stated.intrinsic_dim)
        return Data(stated.target, recipe, stated.inputs)

    def examined(self, given: Given, seed: int, most_samples: int) -> Self:
        """Try the target out, at the cube's corners too, and note its dimension and smoothness."""
        found = super().examined(given, seed, most_samples)._with_dim(given)
        stated = found.function
        try:
            try_out(target := found.draws.draw_target(seed))
            if isinstance(target, Expression | UserFunction):
                refuse_poles(target)
        except InputError as error:
            error.setting = "target"
            raise
        if found.draws.draw_inputs(0, 64).std(axis=0).max() < _NARROWEST:
            raise InputError(
                f"{flag.inputs} {stated.inputs} puts all the inputs at nearly one point, where "
                "there is nothing to learn. Spread them out, as 'beta(2,5)' does."
            )
        finite = target.smoothness != math.inf and stated.target in FAMILIES
        return found.changed(
            dim=target.dim,
            smoothness=target.smoothness if finite else stated.smoothness,
            target_smoothness=target.smoothness,
            intrinsic_dim=(stated.intrinsic_dim if self.has_own_inputs else None)
            or target.intrinsic_dim,
        )

    def _with_dim(self, given: Given) -> Self:
        """Take the dimension from a user's sampler, or from a teacher's own inputs."""
        stated = self.function
        if not self.has_own_inputs:
            is_open = stated.target == "teacher" and not stated.dim
            return self.changed(dim=stated.intrinsic_dim or 3) if is_open else self
        dim = sampler_dim(stated.inputs)
        fault = f"{stated.inputs} gives points of {dim} inputs."
        if "dim" in given and dim != stated.dim:
            raise InputError(f"{fault} Drop {flag.dim}.")
        if (stated.intrinsic_dim or 0) > dim:
            raise InputError(f"{fault} Lower {flag.intrinsic_dim}.")
        return self.changed(dim=dim)

    def inapplicable(self) -> dict[str, str]:
        reasons, target = (
            dict.fromkeys(DataFile.options(), f"without {flag.data}"),
            self.function.target,
        )
        if target != "fourier":
            reasons["frequency_scale"] = "to a target other than fourier"
        if not (target in ("compositional", "teacher") or is_saved(target) or self.has_own_inputs):
            reasons["intrinsic_dim"] = f"without compositional, teacher or your own {flag.inputs}"
        return reasons

    def regime(self) -> Regime | NoPrediction:
        stated = self.function
        if (s := stated.smoothness or self.target_smoothness) is None:
            return NoPrediction("the target's smoothness is unknown; declare it with --smoothness")
        if self.metric == "h1" and s <= 1:
            return NoPrediction("the h1 error needs a smoothness above 1")
        if self.has_own_inputs and not stated.intrinsic_dim:
            return NoPrediction("the inputs may lie on a manifold; declare it with --intrinsic-dim")
        own_dim = stated.intrinsic_dim or self.dim
        return Regime(s, self.dim, own_dim, self.metric, stated.inputs == "uniform")

    def probe(self, seed: int, count: int, purpose: str, metric: str | None = None) -> Probe:
        """Return `count` fitting points, or validation or test points that resolve such a fit."""
        if purpose != "fitting":
            count = max(2048, 1 << (count - 1).bit_length())  # Sobol points come in powers of two
        if purpose == "test":
            count *= 2 if self.dim == 1 else 4
        return _probe(self.draws, seed, count, purpose, (metric or self.metric) == "linf")

    def fingerprints(self) -> dict[str, str]:
        found, inputs = {}, self.function.inputs
        if isinstance(target := self.function.target, usercode.Carried):
            found["target"] = usercode.hash_values(self._values_at_fixed_points(1024))
        elif usercode.is_reference(target):
            found["target"] = usercode.hash_reference(target)
        elif is_saved(target):
            found["target"] = usercode.hash_files([Path(target)])
        return found | ({"inputs": usercode.hash_function(inputs)} if self.has_own_inputs else {})

    def function_values(self) -> dict[str, list[float]]:
        found = {}
        if usercode.is_reference(self.function.target):
            found["target"] = self._values_at_fixed_points(256)
        if self.has_own_inputs:
            found["inputs"] = self.draws.draw_inputs(0, 256).mean(axis=1).tolist()
        return found

    def _values_at_fixed_points(self, count: int) -> list[float]:
        return self.draws.draw_target(0)(
            stream(0, "fingerprint").random((count, self.dim))
        ).tolist()

    def portable(self) -> Self:
        inputs = usercode.portable(self.function.inputs)
        if is_saved(target := self.function.target):
            return self.changed(target=usercode.Carried(target, load(Path(target))), inputs=inputs)
        return self.changed(target=usercode.portable(target), inputs=inputs)

    def describe(self) -> Description:
        stated = self.function
        is_scaled = stated.frequency_scale != 1 and stated.target == "fourier"
        phrases = [
            stated.target,
            count(self.dim, "dimension"),
            f"smoothness {stated.smoothness:g}" if stated.smoothness else "",
            f"intrinsic dimension {stated.intrinsic_dim}" if stated.intrinsic_dim else "",
            f"frequency scale {stated.frequency_scale:g}" if is_scaled else "",
            f"{stated.inputs} inputs",
        ]
        return Description({"Target": phrases}, place=f"on the target {stated.target}")


@cached(128)  # a long series costs more to evaluate than a small network to train
def _probe(data: Data, seed: int, count: int, purpose: str, sup: bool) -> Probe:
    import torch  # for its Sobol points

    dim, rng = data.recipe.dim or 1, stream(seed, purpose)
    if usercode.is_function(data.inputs):
        return Probe(_target(data, seed), data.points(rng, count), np.full(count, 1 / count))
    if dim == 1 and purpose == "fitting":
        x = ((np.arange(count) + rng.uniform(0.4, 0.6)) / count)[:, None]
    else:
        sobol = torch.quasirandom.SobolEngine(dim, scramble=True, seed=int(rng.integers(2**62)))
        x = sobol.draw(count, dtype=torch.float64).numpy()
    weights = np.ones(count)
    if sup:
        x = _with_boundary(x)
    else:
        if dim <= _CROWDED_DIMS:
            x, weights = crowded(x)
        if data.inputs != "uniform":
            x, weights = _reweight(x, weights, data)
    return Probe(_target(data, seed), x, weights / weights.sum())


@cached(16)  # a long series keeps a table of its values
def _target(data: Data, seed: int) -> Target:
    return data.draw_target(seed)


def crowded(x: Array) -> tuple[Array, Array]:
    """Return a smooth map of the cube, five times as dense at the faces, and its Jacobian.

    Near a face, a fit of high order is freest to swing, and its error peaks.
    """
    angles = 2 * np.pi * x
    return x - 0.8 * np.sin(angles) / (2 * np.pi), (1 - 0.8 * np.cos(angles)).prod(axis=1)


def _with_boundary(x: Array) -> Array:
    """Move points onto the faces, where the sup norm often peaks, whatever the inputs."""
    count, dim = x.shape
    reach = max(1 / count, 0.25 * count ** (-1 / dim) / dim)
    return np.clip((1 + 2 * reach) * crowded(x)[0] - reach, 0, 1)


def _reweight(x: Array, weights: Array, data: Data) -> tuple[Array, Array]:
    """Sample the density p by importance from p + 1, since errors are largest where p is thin."""
    a, b = beta_parameters(data.inputs)
    x = np.vstack([x, data.distribute(x)])
    inner = x.clip(1e-300, 1 - 1e-16)
    log_density = (xlogy(a - 1, inner) + xlog1py(b - 1, -inner) - betaln(a, b)).sum(axis=1)
    return x, np.tile(weights, 2) * expit(log_density)
