"""Every option by name, and the sets of them that the commands take."""

from ratecli.settings import curve, request
from ratecli.settings.options import HIDDEN, Option, Record

_OF_A_CURVE = (
    curve.TargetSettings,
    curve.DataFile,
    curve.Program,
    curve.Model,
    curve.Measure,
    curve.Sampling,
    curve.Widths,
    curve.Repetition,
    curve.Cells,
    curve.Training,
)
_OF_A_REQUEST = (
    request.Precision,
    request.ColumnSettings,
    request.FitSettings,
    request.Comparing,
    request.GateSettings,
    request.RunOptions,
    curve.Selection,
    request.Names,
    request.Output,
)
MAIN = {  # the flags that a long --help keeps to, each in a few words
    "against": "samples (default), width or steps.",
    "activation": "gelu (default), relu, tanh and others.",
    "depth": "2 (default) is one hidden layer.",
    "target": "A family such as sobolev, or a formula in x1..xd.",
    "smoothness": "The target's number of derivatives.",
    "data": "Learn from the rows of this file instead.",
    "response": "The column of that file to predict.",
    "min": "A gate: exit 0 only if the exponent is above A.",
    "out": "Keep the trainings in this folder, and resume.",
    "plot": "Draw a figure: .png, .pdf or .svg.",
    "json": "Print JSON.",
}
TOPICS = {  # the headings that `ratecli help` shows for each
    "networks": ("Target", "Network", "Sweep", "Training", "Machine"),
    "data": ("Your own data", "Network", "Gate"),
    "tables": ("Arguments", "Table", "Fit", "Gate"),
}
HEADINGS = (
    "Target",
    "Your own data",
    "Program",
    "Network",
    "Sweep",
    "Construction",
    "Training",
    "Table",
    "Fit",
    "Comparison",
    "Gate",
    "Machine",
    "Runs",
    "Names",
    "Output",
    HIDDEN,
)


def _options(*records: type[Record]) -> dict[str, Option]:
    return {name: option for record in records for name, option in record.options().items()}


def _under(heading: str) -> tuple[str, ...]:
    return tuple(name for name, option in OPTIONS.items() if option.heading == heading)


OPTIONS = _options(*_OF_A_CURVE, *_OF_A_REQUEST)

READING, GATE, NAMES, COMPARISON = map(_under, ("Table", "Gate", "Names", "Comparison"))
TABLE = tuple(name for name in READING if name != "drop_invalid")  # which --data takes too
FIT = *_under("Fit"), "law"
CONSTRUCTION = *_under("Construction"), "kind"
DATA, PROGRAM, PRECISION = (
    tuple(record.options()) for record in (curve.DataFile, curve.Program, request.Precision)
)
RUNNING = tuple(name for name in request.RunOptions.options() if name != "config")
VARIABLE = tuple(name for name, option in _options(*_OF_A_CURVE).items() if option.metavar)
IN_A_CASE = *VARIABLE, "construct", "kind", "average"
SAMPLES_ONLY = (
    "samples",
    "noise",
    "select",
    "width",
    "width_growth",
    "bound_growth",
    "decay_growth",
)


def all_but(*names: str) -> list[str]:
    """List all options but these, and but those of a comparison or a program."""
    return [name for name in OPTIONS if name not in (*names, *COMPARISON, *PROGRAM)]


STUDY_KEYS = [*all_but("config", "save", *TABLE), *PROGRAM, "error_column", "within"]
_OF_CURVES_ONLY = "widths", "repeats", "scheduler", "shard", "case", *PRECISION, *NAMES, *FIT, *GATE
TRAINING_KEYS = all_but(*_OF_CURVES_ONLY, *CONSTRUCTION, *TABLE)
