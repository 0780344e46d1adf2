"""An experiment's random observations. A smaller sample is always the start of a larger one."""

from scipy.special import betaincinv

from ratecli.arrays import Array
from ratecli.experiment.settings import Experiment, stream
from ratecli.experiment.values import beta_parameters


def distribute(unit: Array, inputs: str) -> Array:
    """Turn points that are uniform in the cube into points with the inputs' distribution."""
    return unit if inputs == "uniform" else betaincinv(*beta_parameters(inputs), unit)


def draw_inputs(experiment: Experiment, seed: int, n: int) -> Array:
    return distribute(stream(seed, "inputs").random((n, experiment.dimension)), experiment.inputs)


def noisy_sample(experiment: Experiment, seed: int, n: int) -> tuple[Array, Array]:
    x = draw_inputs(experiment, seed, n)
    noise = experiment.noise * stream(seed, "noise").standard_normal(n)
    return x, experiment.draw_target(seed)(x) + noise
