"""A user's Python function: named as `file.py:function`, or given as an object."""

import ast
import hashlib
import inspect
import os
import pickle
import re
import sys
import uuid
import zlib
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import cached_property, lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any, Self, TypeVar

from ratecli.errors import InputError, describe, flag, suggest
from ratecli.files import anchored, anchoring
from ratecli.supervisor import MARK

Function = TypeVar("Function", bound=Callable[..., Any])

_PREFIX = "ratecli_user_"  # of the modules' names
_caches: list[Any] = []
_neighbours: dict[Path, bytes] = {}  # those of the files that have been run, as they were then
_OURS = "RATECLI_OWN_VARIABLES"  # their names, in the environment so that workers know them too


class Carried(str):
    """A setting's text carries what it stands for, which is pickled by value.

    This is the one way in which a user's function or saved target reaches another machine.
    """

    value: Any
    _modules: dict[str, ModuleType]
    _token: str

    def __new__(cls, text: str, value: Any, modules: dict[str, ModuleType] | None = None) -> Self:
        self = super().__new__(cls, text)
        self.value, self._modules, self._token = value, modules or {}, uuid.uuid4().hex
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Carried) and self._token == other._token

    def __hash__(self) -> int:
        return hash(self._token)

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (str(self), self._token, self._pickled)

    @cached_property
    def _pickled(self) -> bytes:
        import cloudpickle

        for module in self._modules.values():
            cloudpickle.register_pickle_by_value(module)
        try:
            others = {k: module for k, module in self._modules.items() if not k.startswith(_PREFIX)}
            return cloudpickle.dumps((self.value, others))
        except Exception as error:
            raise InputError(
                f"{self} cannot be sent to the workers or saved ({describe(error)}). Make that "
                f"object inside the function, or for workers use {flag.shard}."
            ) from error
        finally:
            for module in self._modules.values():
                cloudpickle.unregister_pickle_by_value(module)


def _arrive(text: str, token: str, pickled: bytes) -> Carried:
    arrived = Carried(text, unpickled(pickled))
    arrived._token = token
    return arrived


def pickled(value: Any, reference: str) -> bytes:
    """Pickle it together with the user's code that made it."""
    code = portable(reference)
    return Carried(reference, value, code._modules if isinstance(code, Carried) else {})._pickled


def unpickled(contents: bytes) -> Any:
    value, modules = pickle.loads(contents)
    sys.modules.update(modules)  # for a function that imports its neighbours only when called
    return value


def portable(reference: str) -> str:
    """A file's function goes with its neighbours that are loaded. Other text needs nothing."""
    if not is_reference(reference):
        return reference
    function, files = load_function(reference), source_files(reference)
    names = {name for name, file in _module_files() if file in files}
    names |= {name.rsplit(".", up)[0] for name in names for up in range(1, name.count(".") + 1)}
    return Carried(reference, function, {name: sys.modules[name] for name in sorted(names)})


def given(text: str, function: Callable[..., Any]) -> Carried:
    """Wrap a function that was given as an object. Unless it is a library's, it goes by value."""
    module = inspect.getmodule(getattr(function, "func", function))
    file = str(getattr(module, "__file__", None) or sys.prefix)
    installed = file.startswith((sys.prefix, sys.base_prefix)) or "site-packages" in file
    return Carried(text, function, {} if installed or not module else {_PREFIX: module})


def cached(size: int | None) -> Callable[[Function], Function]:
    """Cache what depends on a user's files, until the next command begins `afresh`."""

    def decorate(function: Any) -> Any:
        _caches.append(lru_cache(size)(function))
        return _caches[-1]

    return decorate


def afresh() -> AbstractContextManager[None]:
    """Surround a command. In a notebook, the files may have been edited since the last one."""
    for cache in _caches:
        cache.cache_clear()
    if any(not file.is_file() or file.read_bytes() != was for file, was in _neighbours.items()):
        for name, file in _module_files():
            if file in _neighbours:
                del sys.modules[name]
        _neighbours.clear()
    return anchoring()


def is_function(text: str) -> bool:
    """Say whether it names a user's function. One that was given as an object is `<name>`."""
    return is_reference(text) or re.fullmatch("<.+>", text) is not None


def is_model(value: Any) -> bool:
    """Say whether it is a ready-made torch module or estimator, and not a maker of one."""
    return not isinstance(value, type) and (hasattr(value, "fit") or hasattr(value, "state_dict"))


def is_reference(text: str) -> bool:
    """Say whether the text names a Python file, with or without a function in it."""
    return re.fullmatch(r".+\.py(:[^:]*)?", text) is not None


@cached(256)
def load_function(reference: str) -> Callable[..., Any]:
    if isinstance(reference, Carried):
        return reference.value
    if not is_reference(reference):
        raise InputError(f"{reference} was given in Python. Pass it again, or write file.py:NAME.")
    file, _, name = reference.rpartition(":")
    members = vars(_run(_locate(reference)))
    functions = [key for key, value in members.items() if callable(value) or is_model(value)]
    if name not in functions:
        remedy = suggest(name, functions) if functions else "Define it there."
        raise InputError(f"{file} has no function {name}. {remedy}")
    return members[name]


def source_files(reference: str) -> list[Path]:
    """List the function's file and the neighbours that it imports, without running any."""
    files = [_locate(reference)]
    folder = files[0].parent
    for file in files:  # which grows
        for name in _imported(file):
            found = [folder / f"{name}.py", *sorted((folder / name).rglob("*.py"))]
            files += [path for path in found if path.is_file() and path not in files]
    return files


def hash_reference(reference: str) -> str:
    return f"{hash_files(source_files(reference))}:{reference.rpartition(':')[2]}"


def hash_files(paths: Iterable[Path]) -> str:
    try:
        contents = b"\0".join(anchored(path).read_bytes() for path in paths)
        return short_hash(contents.replace(b"\r\n", b"\n"))
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}. Check it.") from error


def hash_function(text: str) -> str:
    """Hash a function by its file, or if it has none by its own code, as far as that shows."""
    if not isinstance(text, Carried):
        return hash_reference(text)
    function = text.value
    code = getattr(function, "__code__", None)
    text = repr((code.co_code, code.co_consts, code.co_names) if code else function)
    return short_hash(re.sub('0x[0-9a-f]+|file ".*?", line \\d+', "", text).encode())


def hash_values(values: Iterable[float]) -> str:
    """Hash them to eight digits, so that another machine's rounding seldom changes it."""
    return short_hash(" ".join(f"{value:z.7e}" for value in values).encode())


def short_hash(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:16]


def _module_files() -> list[tuple[str, Path]]:
    files = ((k, getattr(m, "__dict__", {}).get("__file__")) for k, m in list(sys.modules.items()))
    return [(name, Path(file)) for name, file in files if isinstance(file, str)]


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
    path = anchored(Path(file).expanduser()).resolve()
    if not path.is_file():
        raise InputError(f"There is no file {file}. Check the path in {reference}.")
    return path


def _shadowing(reference: str) -> list[Path]:
    """List files beside the user's other functions that would be imported in place of its own."""
    main, *neighbours = source_files(reference)
    loaded = [module for name, module in list(sys.modules.items()) if name.startswith(_PREFIX)]
    folders = {Path(str(module.__file__)).parent for module in loaded}
    twins = ((own, other / own.relative_to(main.parent)) for own in neighbours for other in folders)
    return [twin for own, twin in twins if twin.is_file() and twin.read_bytes() != own.read_bytes()]


@cached(None)
def _run(path: Path) -> ModuleType:
    """Run the file as a script would be run, so that it can import its neighbours."""
    if twins := _shadowing(f"{path}:any"):
        raise InputError(
            f"{path} imports its own {twins[0].name}, but Python would give it {twins[0]}. Rename "
            f"one, or measure each into its own {flag.out} and compare the runs."
        )
    _neighbours.update({file: file.read_bytes() for file in source_files(f"{path}:any")})
    module = ModuleType(f"{_PREFIX}{zlib.crc32(bytes(path)):08x}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.append(str(path.parent))
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path.name} failed to load: {describe(error)}. Mend it.") from error
    return module


# The environment variables that ratecli sets for itself, and keeps from users' commands.


def set_default(name: str, value: str) -> None:
    if name not in os.environ:
        os.environ[name] = value
        os.environ[_OURS] = f"{os.environ.get(_OURS, '')} {name}"


def users_own() -> dict[str, str]:
    ours = _OURS, MARK, *os.environ.get(_OURS, "").split()
    return {name: value for name, value in os.environ.items() if name not in ours}
