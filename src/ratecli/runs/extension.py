"""How a later command may extend a stored run."""

from collections.abc import Iterator
from pathlib import Path

from ratecli.errors import InputError, flag
from ratecli.runs.manifest import Entry, Identity, Manifest, changed_function, identity
from ratecli.subjects.arms import resolved_label
from ratecli.wording import spelled

_MOST_NAMED = 3  # of the settings that differ


def with_stored_keys(wanted: Manifest, stored: Manifest, folder: Path) -> Manifest:
    """Raise unless the request is a subset or superset of the stored run. A case may be added."""
    mine, theirs = _identities(wanted), _identities(stored)
    peers = dict(enumerate(theirs))
    if wanted.selects_cases and set(wanted.varied) == set(stored.varied):
        selected = list(map(_case, wanted.curves))
        peers = {k: theirs[k] for k in peers if _case(stored.curves[k]) in selected}
    strangers = [k for k, one in enumerate(mine) if one not in peers.values()]
    absent = [k for k, one in peers.items() if one not in mine]
    if strangers and absent:
        pairs = (
            list(_differences(wanted.curves[i], mine[i], stored.curves[j], theirs[j]))
            for i in strangers
            for j in absent
        )
        raise InputError(
            f"{folder} holds another experiment: {'; '.join(min(pairs, key=len)[:_MOST_NAMED])}. "
            f"Choose another {flag.out}, or repeat its settings. To print what it holds, run: "
            f"{stored.printing_command(folder)}"
        )
    curves = []
    for entry, one in zip(wanted.curves, mine, strict=True):
        old = stored.curves[theirs.index(one)] if one in theirs else entry
        if name := changed_function(old.values, entry.values):
            raise InputError(
                f"{folder} holds another experiment: its {flag(name)}, {entry.settings[name]}, "
                "gave other values then. Something that it reads or imports has changed. Undo "
                f"that, or choose another {flag.out}."
            )
        kept = old.model_dump(include={"key", "method", "values", "mended"})
        kept["settings"] = old.settings | entry.settings
        curves.append(entry.model_copy(update=(old.model_extra or {}) | kept))
    fit = stored.fit if wanted.fit.limit is None and stored.fit.limit is not None else wanted.fit
    return wanted.changed(**stored.model_extra or {}, curves=curves, fit=fit)  # no limit is erased


def extended(stored: Manifest, wanted: Manifest) -> Manifest:
    """Return what the folder describes after the command. Asking for a part of it loses nothing."""
    free = {name for entry in stored.curves for name in entry.subject.extent_settings}
    extents = [name for name in stored.varied if name in free]  # whose curves share a key

    def slot(entry: Entry) -> str:
        return repr([entry.key, _case(entry), *map(entry.settings.get, extents)])

    newer, slots = {slot(entry): entry for entry in wanted.curves}, set(map(slot, stored.curves))
    within = wanted.names.keys() <= stored.names.keys() and _extent(wanted) < _extent(stored)
    if within and (not wanted.selects_cases or newer.keys() <= slots):
        return stored
    renames = (
        stored.study.cases
        and not wanted.selects_cases
        and stored.names.keys() <= wanted.names.keys()
    )
    if renames or slots <= newer.keys():
        return wanted
    curves = {
        old.label: newer.pop(slot(old), old).model_copy(
            update={"label": old.label, "case": old.case}
        )
        for old in stored.curves
    }
    for entry in newer.values():
        name = resolved_label(entry.subject, entry.case, stored.varied)
        curves.setdefault(name, entry.model_copy(update={"label": name}))
    return stored.changed(curves=list(curves.values()))


def _case(entry: Entry) -> str | None:
    return entry.case.name if entry.case else None


def _extent(manifest: Manifest) -> tuple[int, int]:
    return len(manifest.names), sum(manifest.names.values())


def _identities(manifest: Manifest) -> list[Identity]:
    return [identity(e.subject, e.files, manifest.varied, e.case) for e in manifest.curves]


def _differences(new: Entry, mine: Identity, old: Entry, theirs: Identity) -> Iterator[str]:
    if new.kind != old.kind:
        yield f"its kind is {old.kind}, not {new.kind}"
        return
    for name in sorted(mine | theirs, key=lambda name: name in new.files):  # settings first
        if mine.get(name) == theirs.get(name):
            continue
        was, now = (spelled(entry.settings.get(name)) for entry in (old, new))
        if raised := [spelled(one["to"]) for one in old.mended if one["setting"] == name]:
            yield f"its {flag(name)} was {was}, and the run raised that by itself to {raised[0]}"
        elif was != now:
            yield f"its {flag(name)} is {was}, not {now}"
        elif name in new.files:
            yield f"its {flag(name)}, {now}, has been edited since"
        else:
            yield f"only one of the two varies {flag(name)}"
