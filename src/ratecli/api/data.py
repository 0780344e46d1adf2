"""A data set in memory, as the settings `data`, `test`, `group` and `time`."""

from os import PathLike
from typing import Any

from ratecli.errors import InputError, flag
from ratecli.settings.curve import DataFile
from ratecli.tables.frames import is_table
from ratecli.usercode import Carried


def with_data_carried(keywords: dict[str, Any]) -> dict[str, Any]:
    found = keywords.copy()
    for name in DataFile.IN_MEMORY:
        if isinstance(value := keywords.get(name), str | PathLike | None):
            continue
        if name in ("group", "time"):
            found[name] = Carried(name, value) if hasattr(value, "__len__") else value
            continue
        pair = _pair(name, value)
        found[name] = Carried("the data" if name == "data" else "the test rows", pair)
        if name == "data" and pair[1] is not None:
            if keywords.get("response") is not None:
                raise InputError(f"In a pair (x, y), y is the response. Drop {flag.response}.")
            own = getattr(pair[1], "name", None)
            found["response"] = own if own and isinstance(own, str) else "y"
    return found


def _pair(name: str, data: Any) -> tuple[Any, Any]:
    if isinstance(data, tuple | list) and len(data) == 2:
        return data[0], data[1]
    if is_table(data) or getattr(getattr(data, "dtype", None), "names", None):
        return data, None
    from torch.utils.data import Dataset, default_collate

    if isinstance(data, Dataset) and len(pair := default_collate(_items(data))) == 2:
        return pair[0], pair[1]
    raise InputError(
        f"{flag(name)} takes a file, a data frame, a dict of columns, a pair (x, y) or a torch "
        f"Dataset of pairs, and not this {type(data).__name__}."
    )


def _items(dataset: Any) -> list[Any]:
    return [dataset[k] for k in range(len(dataset))] if hasattr(dataset, "__len__") else [*dataset]
