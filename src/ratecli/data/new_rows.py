"""The rows for which a saved model is to predict."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ratecli.data.encoding import Encoding, labels
from ratecli.data.frames import as_frame, with_rows
from ratecli.errors import InputError
from ratecli.tables.names import folded
from ratecli.wording import abridged

_TRUTHS = {"no": 0, "yes": 1, "false": 0, "true": 1}


def inputs_of(x: Any, columns: Sequence[str], inputs: Sequence[str]) -> pd.DataFrame:
    """Pick the inputs from x: a frame's by name. An array has all columns, or only the inputs."""
    frame = as_frame(x := with_rows(x))
    if not hasattr(x, "columns"):
        if frame.shape[1] not in (len(columns), len(inputs)):
            raise InputError(
                f"predict takes the shape (n, {len(inputs)}), with the columns {abridged(inputs)}, "
                f"and not {frame.shape[1]} columns. Give each case a row, as in [[1, 2]]."
            )
        frame.columns = columns if frame.shape[1] == len(columns) else inputs
    known = {folded(name): name for name in frame} | {name: name for name in frame}
    found = [known.get(name, known.get(folded(name))) for name in inputs]
    if None in found:
        raise InputError(f"x lacks the column {inputs[found.index(None)]}. Add it.")
    return frame[found].set_axis(inputs, axis=1)


def checked(frame: pd.DataFrame, encoding: Encoding, is_folded: bool) -> pd.DataFrame:
    """Refuse cells that the model cannot take. `is_folded` says that its labels are lower case."""
    for name, categories, has_gaps, _ in (one for one in encoding.inputs if not one.features):
        cells = frame[name]
        if is_folded:
            keys = labels(cells).str.normalize("NFKC").str.casefold().str.split().str.join(" ")
            keys = keys.str.rstrip(".") if categories else keys.map(_TRUTHS).fillna(cells)
            cells = cells.where(labels(cells).isin(categories), keys) if categories else keys
        found = labels(cells) if categories else pd.to_numeric(cells, errors="coerce")
        wrong = ~found.isin(categories) if categories else found.isna() & ~(cells.isna() & has_gaps)
        if wrong.any():
            expected = f"one of {abridged(categories)}" if categories else "a number"
            cell = f"{name} is {labels(frame[name])[row := wrong.argmax()]!r}"
            raise InputError(f"x, row {row + 1}: {cell}, and not {expected}. Mend it.")
        frame = frame.assign(**{name: found})
    return frame
