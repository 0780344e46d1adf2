"""A file, or any object with rows, as a pandas frame."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ratecli.errors import InputError, describe
from ratecli.tables.files import read_table
from ratecli.tables.names import Role, folded
from ratecli.tables.sheet import MAX_COLUMNS, Sheet, read_numbers
from ratecli.tables.values import refuse_totals
from ratecli.wording import abridged

_GAPS = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"]
_NUMBERS_EACH = 20  # different ones for each stray text, in a column that still holds numbers
_FOLDED = 512  # columns, into which those of a vast sparse matrix are summed


def read_frame(path: str, roles: dict[str, Role], notes: list[str]) -> pd.DataFrame:
    """Read a file as a frame. The `roles` of some columns' names help to find the header."""
    sheet = read_table(path, lambda cell: roles.get(folded(cell)), as_data=True)
    if not isinstance(sheet, Sheet):
        return sheet.to_pandas()
    refuse_totals(sheet)
    notes += (caution.message for caution in sheet.cautions)
    filled = [k for k, cells in enumerate(sheet.columns) if (cells != "").any()]
    responses = [k for k in filled if roles.get(folded(sheet.names[k])) == "error"]
    if len(responses) == 1:
        sheet = _with_responses(sheet, responses[0], filled, notes)
    frame = pd.DataFrame({k: _typed(sheet, k, filled, notes) for k in filled}, copy=False)
    frame.columns = [str(sheet.names[k]) for k in filled]
    return frame


def _with_responses(sheet: Sheet, column: int, peers: list[int], notes: list[str]) -> Sheet:
    """Drop the rows without a response, so that a row of units cannot turn numbers into text."""
    told = list[str]()
    kept = np.asarray(pd.notna(_typed(sheet, column, peers, told)))
    if kept.all() or not kept.any():
        return sheet
    notes += *told, left_out(kept)
    return replace(sheet, columns=[cells[kept] for cells in sheet.columns], lines=sheet.lines[kept])


def left_out(kept: Any, cause: str = "having no response") -> str:
    return f"Left out for {cause}: {(~kept).sum():,} of {len(kept):,} rows."


def _typed(sheet: Sheet, column: int, peers: list[int], notes: list[str]) -> Any:
    """Return numbers or truths where the cells are such, and otherwise the text as it stands."""
    cells = sheet.columns[column]
    if sign := re.search("[$€£¥]", "".join(cells[:100].tolist())):
        sheet = sheet.with_column(column, np.strings.strip(np.strings.replace(cells, sign[0], "")))
    values = read_numbers(sheet, column, peers, splits=False)
    known, is_gap = np.isfinite(values), np.zeros(len(cells), bool)
    is_gap[~known] = np.isin(np.strings.lower(cells[~known]), _GAPS)
    strays, is_whole = np.unique(cells[~known & ~is_gap]), not np.any(values[known] % 1)
    is_code = is_whole and (  # such as 007, or one too long for a float
        np.any(np.strings.startswith(cells[values > 0], "0")) or np.any(abs(values) > 2**53)
    )
    if not is_code and (not len(strays) or _NUMBERS_EACH * len(strays) < len(set(values[known]))):
        if len(strays):
            notes.append(
                f"In {sheet.names[column]}, {abridged(map(repr, strays))} counts as a gap."
            )
        return values.astype(int) if is_whole and known.all() else np.where(known, values, np.nan)
    if not (known | is_gap).any() and set(np.strings.lower(strays)) == {"true", "false"}:
        return np.strings.lower(cells) == "true"
    return pd.Series(cells.tolist()).mask(is_gap)


def with_rows(x: Any) -> Any:
    """Return the user's own object, unless its rows could not be taken from it."""
    if isinstance(x, Mapping) or getattr(getattr(x, "dtype", None), "names", None):
        return pd.DataFrame(x)
    if sparse.issparse(x) or hasattr(x, "column_names"):
        return x.tocsr() if sparse.issparse(x) else x.to_pandas()
    if isinstance(x, list | tuple) and len(x) and not isinstance(x[0], str | Mapping):
        x = np.array(
            x, object if any(isinstance(v, str) for v in np.array(x[0], object).flat) else None
        )
    is_lone = len(getattr(x, "shape", ())) == 1 and as_frame(x).dtypes.iloc[0].kind in "biuf"
    return (x.to_frame() if hasattr(x, "to_frame") else x[:, None]) if is_lone else x


def as_frame(x: Any) -> pd.DataFrame:
    """Return any object with rows as a frame. An array's columns are named x1, x2 and so on."""
    try:
        if sparse.issparse(x):
            x = (x if (count := x.shape[1]) <= MAX_COLUMNS else x @ _folding(count)).toarray()
        if isinstance(x, pd.DataFrame | pd.Series):
            frame = pd.DataFrame(x).reset_index(drop=True)
        elif hasattr(x, "columns"):
            frame = pd.DataFrame({name: x[name].to_numpy() for name in x.columns})
        else:
            x = x.detach().cpu() if hasattr(x, "detach") else x
            x = np.ma.filled(x.astype(float), np.nan) if np.ma.isMaskedArray(x) else x
            array = np.asarray(x, object if isinstance(x, list | tuple) else None)
            frame = pd.DataFrame(array.reshape(len(array), -1), copy=False)
            frame.columns = [f"x{k + 1}" for k in frame.columns]
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The data cannot be read as rows ({describe(error)}). Give a data frame, an array or "
            "a list, with a row for each observation."
        ) from error
    names = pd.Series(list(map(str, frame.columns)))
    frame = frame.infer_objects().set_axis(
        names + names.groupby(names).cumcount().map("+".__mul__), axis=1
    )
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        frame[name] = frame[name].map(str, na_action="ignore")
    return frame


def _folding(count: int) -> Any:
    return sparse.csr_array((np.ones(count), (np.arange(count), np.arange(count) % _FOLDED)))
