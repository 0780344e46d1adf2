"""A data set in memory, as the setting `data`."""

from dataclasses import replace
from os import PathLike
from typing import Any

from ratecli.errors import InputError, flag
from ratecli.tables.frames import is_table, sheet_of
from ratecli.usercode import Carried

_NAME = "the data"


def with_data_carried(keywords: dict[str, Any]) -> dict[str, Any]:
    """Beside a pair (x, y), `group` and `time` may be arrays too."""
    if isinstance(data := keywords.get("data"), str | PathLike | None):
        return keywords
    is_pair = isinstance(data, tuple | list) and len(data) == 2
    if not (is_pair or is_table(data) or getattr(getattr(data, "dtype", None), "names", None)):
        raise InputError(
            f"{flag.data} takes a file, a data frame, a dict of columns or a pair (x, y), and not "
            f"{type(data).__name__}."
        )
    extra = {
        k: v
        for k in ("group", "time")
        if hasattr(v := keywords.get(k), "__len__") and not isinstance(v, str)
    }
    if is_pair and keywords.get("response") is not None:
        raise InputError(f"In a pair (x, y), y is the response. Drop {flag.response}.")
    if is_pair:
        extra["response"] = _one_column(data[1])
    sheet = sheet_of(_NAME, data[0] if is_pair else data, extra)
    names = sheet.names[: len(sheet.names) - len(extra)]
    for setting, column in extra.items():
        name = getattr(column, "name", None)
        name = name if isinstance(name, str) and name else setting.replace("response", "y")
        if setting == "response" and name in names:
            raise InputError(f"x has a column {name}, as y is named. Take the response out of x.")
        while name in names:
            name += " again"
        names.append(name)
        keywords = keywords | {setting: name}
    return keywords | {"data": Carried(_NAME, replace(sheet, names=names))}


def _one_column(y: Any) -> Any:
    shape = getattr(y, "shape", ())
    if len(shape) > 1 and tuple(shape[1:]) != (1,):
        raise InputError(f"y has the shape {tuple(shape)}. Give one value for each row.")
    return y[next(iter(y.columns))] if hasattr(y, "columns") else y
