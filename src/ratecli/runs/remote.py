"""What travels to a worker that cannot see our files, and what runs there."""

import pickle
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Lock

from ratecli import __version__
from ratecli.errors import InputError
from ratecli.experiment.jobs import METHODS
from ratecli.experiment.settings import Experiment
from ratecli.runs.resources import available_memory, memory_needed
from ratecli.runs.result import Result
from ratecli.targets.catalog import is_saved
from ratecli.usercode import is_reference, load_function, shadowing, source_files

_PREPARING = Lock()  # a worker's threads must not load torch at the same time


@dataclass(frozen=True)
class Parcel:
    """The files that a setting needs, by relative name. The setting names the first."""

    setting: str
    files: tuple[tuple[str, bytes], ...]
    function: str = ""
    pickled: bytes | None = None  # for a function whose file cannot load without our data


def pack(experiment: Experiment) -> list[Parcel]:
    parcels = []
    for setting in "target", "activation":
        if is_reference(text := getattr(experiment, setting)):
            paths = source_files(text)
            files = tuple(
                (p.relative_to(paths[0].parent).as_posix(), p.read_bytes()) for p in paths
            )
            parcels.append(Parcel(setting, files, text.rpartition(":")[2], _pickled(text, paths)))
    if is_saved(experiment.target):
        path = Path(experiment.target)
        parcels.append(Parcel("target", ((path.name, path.read_bytes()),)))
    return parcels


def perform_remotely(release: tuple[str, dict[str, int]], order: bytes) -> Result:
    if release != (__version__, METHODS):
        raise InputError(f"It has ratecli {__version__}, not {release[0]}. Install one version.")
    job, narrower, parcels = pickle.loads(order)
    with _PREPARING:
        from ratecli.runs.worker import perform

        prepared = _prepare(job.experiment, tuple(parcels))
    return perform(job, prepared, narrower)


def _pickled(reference: str, paths: list[Path]) -> bytes | None:
    """By value, with whatever its file has loaded, if that can be done."""
    import cloudpickle

    function = load_function(reference)
    for name, file in _module_files():
        if file in paths:
            cloudpickle.register_pickle_by_value(sys.modules[name])
    try:
        return cloudpickle.dumps(function)
    except Exception:
        return None


@cache
def _prepare(experiment: Experiment, parcels: tuple[Parcel, ...]) -> Experiment:
    from ratecli.measure.machine import prepare

    memory_needed(experiment, available_memory(), "its machine")
    return prepare(experiment.model_copy(update={p.setting: _unpack(p) for p in parcels}))


@cache
def _unpack(parcel: Parcel) -> str:
    """Each gets a folder of its own, since a worker outlives the versions of a user's file."""
    from distributed import get_worker

    folder = Path(tempfile.mkdtemp("", "ratecli-", get_worker().local_directory)).resolve()
    for name, contents in parcel.files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)
    main = folder / parcel.files[0][0]
    if not parcel.function:
        return str(main)
    reference = f"{main}:{parcel.function}"
    for twin in shadowing(reference):
        _forget(folder.parent / twin.relative_to(folder.parent).parts[0])
    try:
        load_function(reference)
    except InputError:
        if parcel.pickled is None:
            raise
        main.write_text(
            f"import pickle\n{parcel.function} = pickle.loads({parcel.pickled!r})", "utf-8"
        )
    return reference


def _forget(folder: Path) -> None:
    """Unload an earlier version of a user's code."""
    sys.path[:] = [entry for entry in sys.path if entry != str(folder)]
    for name, file in _module_files():
        if file.is_relative_to(folder):
            del sys.modules[name]
    _unpack.cache_clear()
    _prepare.cache_clear()


def _module_files() -> list[tuple[str, Path]]:
    """Of each loaded module; for a package without a file, its folder."""
    found = []
    for name, module in list(sys.modules.items()):
        members = getattr(module, "__dict__", {})
        file = members.get("__file__")
        if file is None and members.get("__spec__"):
            file = next(iter(members.get("__path__", ())), None)
        if isinstance(file, str):
            found.append((name, Path(file)))
    return found
