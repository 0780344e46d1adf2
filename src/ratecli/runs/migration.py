"""Turn what any release stored into today's records, as it is read. No file is rewritten for it.

Nothing else knows that stored runs have ever looked different.
"""

from typing import Any

Fields = dict[str, Any]

# What a curve means by lacking a setting, whatever today's default is. Release 0.1.0 had none of
# these, and later ones leave them out at these values.
_IMPLIED = {"extend": (), "frequency_scale": 1, "ignore": (), "drop_invalid": False}


def upgraded_manifest(fields: Fields) -> Fields:
    """Add the grids, cases and values that 0.1.0 lacked, and drop the one method that it had."""
    curves = [{"method": 1, "values": {}, "case": None} | curve for curve in fields["curves"]]
    kept = {name: value for name, value in fields.items() if name != "method"}
    return {"joint": ()} | kept | {"curves": curves}


def complete_settings(stored: Fields) -> Fields:
    return _IMPLIED | stored


def upgraded_job(fields: Fields) -> Fields:
    """Take a command's standard error out of its row, where releases up to 0.3.0 had a column."""
    row = dict(fields["row"])
    stderr = row.pop("stderr") if isinstance(row.get("stderr"), str) else ""
    if "printed_stderr" in row:  # a number under that key, which had to make way
        row["stderr"] = row.pop("printed_stderr")
    return fields | {"row": row, "stderr": stderr}


def upgraded_model(fields: Fields) -> Fields:
    """Mark the labels of release 0.3.0 as folded to lower case. It stored no medians."""
    return fields | {"data": {"medians": {}, "folds_labels": True} | fields["data"]}
