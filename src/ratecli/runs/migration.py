"""Turn what any release stored into today's records, as it is read. No file is rewritten for it.

Nothing else knows that stored runs have ever looked different.
"""

from typing import Any

Fields = dict[str, Any]

# What a curve means by lacking a setting, whatever today's default is. Release 0.1.0 had none of
# these, and later ones leave them out at these values.
_IMPLIED = {"extend": (), "frequency_scale": 1, "ignore": (), "drop_invalid": False}


def upgraded_manifest(fields: Fields) -> Fields:
    """Release 0.1.0 had no grids, and one method for all, and stored no values of functions."""
    curves = [{"method": 1, "values": {}, "case": None} | curve for curve in fields["curves"]]
    return {"joint": ()} | fields | {"curves": curves}


def complete_settings(stored: Fields) -> Fields:
    return _IMPLIED | stored


def upgraded_job(fields: Fields) -> Fields:
    """Release 0.2.0 kept a command's standard error in its row, from which it reached outputs."""
    if stderr := fields["row"].get("stderr"):
        return fields | {"row": fields["row"] | {"stderr": ""}, "stderr": stderr}
    return fields | {"stderr": ""}
