"""Load a user's Python function, named as `file.py:function`."""

import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from ratecli.errors import InputError, describe, suggest


def is_reference(text: str) -> bool:
    """Whether the text names a Python file, with or without a function in it."""
    return re.fullmatch(r".+\.py(:[^:]*)?", text) is not None


def load_function(reference: str) -> Callable[..., Any]:
    if reference.endswith((".py", ":")):
        raise InputError(f"{reference} names no function. Write {reference.rstrip(':')}:NAME.")
    file, _, name = reference.rpartition(":")
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"There is no file {file}. Check the path in {reference}.")
    members = vars(_run(path))
    functions = [key for key, value in members.items() if callable(value)]
    if name not in functions:
        remedy = suggest(name, functions) if functions else "Define it there."
        raise InputError(f"{file} has no function {name}. {remedy}")
    return members[name]


@cache
def _run(path: Path) -> ModuleType:
    """Run the file as a script would be run, so that it can import its neighbours."""
    module = ModuleType(f"ratecli_user_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.append(str(path.parent))
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path.name} failed to load: {describe(error)}. Mend it.") from error
    return module
