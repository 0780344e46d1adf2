"""What a job records beside its error, for the checks and for the user."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Evidence:
    parameters: int | None = None
    norm_linf: float | None = None
    norm_l2: float | None = None
    lr: float | None = None
    weight_decay: float | None = None
    selection: str | None = None  # the data that chose among the candidates
    edges: str = ""  # the ends of the grid that held the winner back, as in "lr:high lr:low"
    retrained_error: float | None = None  # after more optimization
    unbounded_error: float | None = None  # without the norm bound, if the network felt it
    fitting_error: float | None = None  # on the points that it was fitted to, against width
    resolution: float | None = None  # the least error that the arithmetic resolves
    series_resolved: bool = False  # whether this size could resolve the end of the target's series
    target_clipped: bool = False  # whether the target exceeds the network's truncation
    depth: int | None = None
    pieces: int | None = None  # of a piecewise linear network on a line
    cells: int | None = None  # the K of a construction
    lower_bound: float | None = None  # on the error of any network of this shape, if one is known
    shallow_error: float | None = None  # of depth 2, at the same width or number of parameters
    depth_unused: bool = False  # whether a shallower network, with a lower rate, is as good
    wider_error: float | None = None  # the least that doubling the width again and again gave
    better_width: int | None = None  # the --width that gave it
    should_grow: bool = False  # whether the width must keep up with n, as there is no noise
    width: int | None = None
    width_capped: bool = False  # whether it was tuned, and the widest that is tried won
    start: str | None = None  # from which the winner came
    unbounded_norm: float | None = None  # that of the network without the bound
    descended: bool | None = None  # whether descent moved the winner's hidden layers from its start
    reference_error: float | None = None  # of a structured start whose rate it could have too
    shortfall: str | None = None  # "no start" if it has no structured one, or "no descent"


FROM_CHECKS = "retrained_error", "wider_error", "better_width", "should_grow"
