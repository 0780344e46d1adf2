"""What travels to a worker that cannot see our files, and what runs there."""

import pickle
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Lock

from ratecli import __version__
from ratecli.errors import InputError, describe
from ratecli.experiment.settings import Experiment
from ratecli.runs.resources import available_memory, memory_needed
from ratecli.runs.result import METHOD, Result
from ratecli.targets.catalog import is_saved
from ratecli.usercode import is_reference, load_function, source_files

_PREPARING = Lock()  # a worker's threads must not load torch at the same time


@dataclass(frozen=True)
class Parcel:
    """A file for a setting to name instead of ours."""

    setting: str
    name: str
    contents: bytes
    suffix: str = ""  # as in :function


def pack(experiment: Experiment) -> list[Parcel]:
    parcels = [
        _pack_function(setting, text)
        for setting in ("target", "activation")
        if is_reference(text := getattr(experiment, setting))
    ]
    if is_saved(experiment.target):
        path = Path(experiment.target)
        parcels.append(Parcel("target", path.name, path.read_bytes()))
    return parcels


def perform_remotely(release: tuple[str, int], order: bytes) -> Result:
    if release != (__version__, METHOD):
        raise InputError(
            f"A worker has ratecli {__version__}, and this is {release[0]}. Install one version."
        )
    job, narrower, parcels = pickle.loads(order)
    with _PREPARING:
        from ratecli.runs.worker import perform

        prepared = _prepare(job.experiment, tuple(parcels))
    return perform(job, prepared, narrower)


def _pack_function(setting: str, reference: str) -> Parcel:
    """It goes by value, with what it uses of its file, its neighbours and the data they loaded."""
    import cloudpickle

    function, files = load_function(reference), source_files(reference)
    for module in list(sys.modules.values()):
        if str(getattr(module, "__dict__", {}).get("__file__")) in map(str, files):
            cloudpickle.register_pickle_by_value(module)
    try:
        pickled = cloudpickle.dumps(function)
    except Exception as error:
        raise InputError(
            f"{reference} cannot be sent to the workers ({describe(error)}). Create that object "
            "inside the function, or use --shard."
        ) from error
    name = reference.rpartition(":")[2]
    source = f"import pickle\nglobals()[{name!r}] = pickle.loads({pickled!r})\n"
    return Parcel(setting, files[0].name, source.encode(), f":{name}")


@cache
def _prepare(experiment: Experiment, parcels: tuple[Parcel, ...]) -> Experiment:
    from ratecli.measure.machine import prepare

    memory_needed(experiment, available_memory(), "a worker's machine")
    return prepare(experiment.model_copy(update={p.setting: _unpack(p) for p in parcels}))


@cache
def _unpack(parcel: Parcel) -> str:
    """Each gets a folder of its own, since a worker outlives the versions of a user's file."""
    from distributed import get_worker

    path = Path(tempfile.mkdtemp("", "ratecli-", get_worker().local_directory)) / parcel.name
    path.write_bytes(parcel.contents)
    return f"{path}{parcel.suffix}"
