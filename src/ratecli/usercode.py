"""Load a user's Python function, named as `file.py:function`."""

import ast
import re
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from ratecli.errors import InputError, describe, suggest

_PREFIX = "ratecli_user_"  # of the modules' names


def is_reference(text: str) -> bool:
    """Whether the text names a Python file, with or without a function in it."""
    return re.fullmatch(r".+\.py(:[^:]*)?", text) is not None


def load_function(reference: str) -> Callable[..., Any]:
    file, _, name = reference.rpartition(":")
    members = vars(_run(_locate(reference)))
    functions = [key for key, value in members.items() if callable(value)]
    if name not in functions:
        remedy = suggest(name, functions) if functions else "Define it there."
        raise InputError(f"{file} has no function {name}. {remedy}")
    return members[name]


def source_files(reference: str) -> list[Path]:
    """The function's file, then the neighbours that it imports, found without running any."""
    files = [_locate(reference)]
    folder = files[0].parent
    for file in files:  # which grows
        for name in _imported(file):
            found = [folder / f"{name}.py", *sorted((folder / name).rglob("*.py"))]
            files += [path for path in found if path.is_file() and path not in files]
    return files


def _imported(file: Path) -> list[str]:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (OSError, SyntaxError, ValueError):  # loading it will say so
        return []
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module and not n.level]
    return sorted({name.partition(".")[0] for name in names} - {"ratecli"})


def _locate(reference: str) -> Path:
    if reference.endswith((".py", ":")):
        raise InputError(f"{reference} names no function. Write {reference.rstrip(':')}:NAME.")
    file = reference.rpartition(":")[0]
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"There is no file {file}. Check the path in {reference}.")
    return path


def shadowing(reference: str) -> list[Path]:
    """Files beside other functions of the user's that Python would import in place of its own."""
    main, *neighbours = source_files(reference)
    loaded = [module for name, module in list(sys.modules.items()) if name.startswith(_PREFIX)]
    folders = {Path(str(module.__file__)).parent for module in loaded}
    twins = ((own, other / own.relative_to(main.parent)) for own in neighbours for other in folders)
    return [twin for own, twin in twins if twin.is_file() and twin.read_bytes() != own.read_bytes()]


@cache
def _run(path: Path) -> ModuleType:
    """Run the file as a script would be run, so that it can import its neighbours."""
    if twins := shadowing(f"{path}:any"):
        raise InputError(
            f"{path} imports its own {twins[0].name}, but Python would give it {twins[0]}. Rename "
            "one, or measure each into its own --out and compare the runs."
        )
    module = ModuleType(f"{_PREFIX}{zlib.crc32(bytes(path)):08x}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.append(str(path.parent))
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path.name} failed to load: {describe(error)}. Mend it.") from error
    return module
