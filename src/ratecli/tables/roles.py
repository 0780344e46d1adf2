"""Which of a data set's columns name its rows, their groups and their time, and so are no inputs.

Such a column is used where that is plain. Where it is not, the file is refused, since a random
split would flatter every model. `--group none` declares that the rows are independent.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ratecli.errors import flag
from ratecli.tables import dependence
from ratecli.tables.faults import Faults
from ratecli.tables.names import words_of
from ratecli.tables.variables import Variable
from ratecli.wording import listing

INDEPENDENT, FILE_ORDER = "none", "order"  # values of --group and --time that name no column
FEWEST_GROUPS = 10

_IDS = {"id", "ids", "uuid", "guid", "uid", "pid", "eid", "idx", "index", "key", "serial", "mrn"}
_NUMBERS = {"no", "nr", "num", "number", "code", "name", "ref"}
_ROWS = {"row", "record", "rec", "obs", "observation", "line", "entry", "case", "sample", "rowname"}
_SUBJECTS = {
    *("subject", "subj", "patient", "participant", "person", "individual", "user", "customer"),
    *("client", "student", "speaker", "author", "animal", "mouse", "donor", "player", "respondent"),
    *("household", "batch", "plate", "session", "recording", "specimen", "employee", "worker"),
    *("volunteer", "member", "child", "pupil", "athlete", "driver", "writer", "rater", "rat"),
}
# These name groups only if they are many. A few are more likely a treatment or a category.
_PLACES = {
    *("group", "grp", "cluster", "site", "school", "hospital", "clinic", "centre", "center"),
    *("family", "lot", "run", "device", "machine", "sensor", "unit", "firm", "company", "store"),
    *("station", "well", "farm", "team", "experiment"),
}
_KINDS = {"category", "type", "class", "kind", "status", "level", "method", "treatment", "mm", "cm"}
_MOMENTS = {"timestamp", "datetime", "date", "unixtime", "datum"}
_NO_MOMENTS = {"birth", "dob", "born", "to", "since", "per", "from", "until", "days", "years"}
# These name the time only if the rows stand in their order, since each may be a measurement.
_PERIODS = {"time", "t", "day", "week", "month", "quarter", "year", "hour", "minute", "second"}
_PERIODS |= {"period", "step", "timestep", "tick", "frame", "epoch", "ts", "elapsed"}
_UNIX_TIME = 1e8  # seconds, from which a period is taken for a moment
_UNITS = {"s", "ms", "sec", "seconds", "min", "h", "utc", "unix", "stamp"}
_UNNAMED = re.compile(r"1|Unnamed: \d+|__index_level_\d+__|\.\.\.1|#")
_TO_KEEP = f"If it is a measurement, add --group {INDEPENDENT}."
OR_INDEPENDENT = f"If the rows are independent, add {flag.group} {INDEPENDENT}."


def _words(name: str) -> set[str]:
    """With an id that is glued on, as in userid, set apart."""
    glued = rf"({'|'.join(_SUBJECTS | _PLACES | _ROWS)})(id|no|s)?"
    words = words_of(re.sub(r"(?<=[a-z])ID$|[Ii]dentifier", " id", name))
    matches = (re.fullmatch(glued, word) or word for word in words)
    parts = (match.groups() if isinstance(match, re.Match) else [match] for match in matches)
    return {word for part in parts for word in part if word}


def names_subjects(name: str) -> bool:
    words = _words(name)
    rest = words - _IDS - _NUMBERS
    is_id = words & {"id", "uuid", "guid", "uid", "mrn"} and not words & _KINDS
    return bool(is_id) or _is_one_of(rest, _SUBJECTS)


def may_name_groups(name: str) -> bool:
    return names_subjects(name) or _is_one_of(_words(name) - _IDS - _NUMBERS, _PLACES)


def _is_one_of(words: set[str], known: set[str]) -> bool:
    return len(words) == 1 and words <= known


def _names_rows(name: str) -> bool:
    words = _words(name)
    is_id = words and words <= _IDS | _NUMBERS | _ROWS and words != {"name"}
    return bool(is_id or _UNNAMED.fullmatch(name) or may_name_groups(name))


def _names_moments(name: str) -> bool:
    words = _words(name)
    is_stamp = words & _MOMENTS or words >= {"time", "stamp"} or name.lower().endswith("ed_at")
    return bool(is_stamp and not words & _NO_MOMENTS)


def _names_periods(name: str) -> bool:
    return _is_one_of(_words(name) - _UNITS - _IDS - _NUMBERS, _PERIODS)


def may_name_time(name: str) -> bool:
    return _names_moments(name) or _names_periods(name)


@dataclass
class Roles:
    response: Variable
    inputs: list[Variable]  # from which the others are taken as they are found
    faults: Faults
    group: Variable | None = None
    time: Variable | None = None
    notes: list[str] = field(default_factory=list)
    unused: list[Variable] = field(default_factory=list)  # at first those that are ignored

    def find(self, independent: bool) -> None:
        """By the columns' names. One that is ignored as an input may still split the rows."""
        ignored = [k for k in self.unused if may_name_groups(k.name) or may_name_time(k.name)]
        is_stated = bool(independent or self.group or self.time)
        times = [] if is_stated else self._times(ignored)
        for one in [one for one in self.inputs if one not in times]:
            if self._is_id(one, by_values=not independent):
                keep = "" if _names_rows(one.name) else f" {_TO_KEEP}"
                self._take(one, f"{_title(one)} only names the rows, so it is left out.{keep}")
                self.unused.append(one)
        groups = [] if independent else list(filter(_is_grouping, [*self.inputs, *ignored]))
        if not is_stated:
            self._choose_group(groups)
            self._choose_time(times)
        for one in groups if self.time or self.group else ():
            keep = "" if is_stated else f" {_TO_KEEP}"
            self._take(one, f"{one.name} names groups, so it is left out.{keep}")
        for one in () if independent or self.time else self.inputs:
            if one.kind == "numbers" and may_name_time(one.name):
                self.notes.append(
                    f"{one.name} is taken for an input. To measure on later rows, add --time "
                    f"{one.name}."
                )

    def _take(self, one: Variable, note: str = "") -> None:
        if one in self.inputs:
            self.inputs.remove(one)
            self.notes += [note] if note else []

    def _is_id(self, one: Variable, by_values: bool) -> bool:
        if one.distinct == len(one.known) and (one.kind == "text" or one.is_whole):
            return _names_rows(one.name) or (
                by_values and len(self.inputs) > 1 and dependence.is_index(one)
            )
        # As where tables were joined, each with an index of its own.
        is_index = _UNNAMED.fullmatch(one.name) or one.name.lower() in ("index", "idx")
        return bool(
            is_index
            and one.is_whole
            and one.is_discrete
            and one.known.min() in (0, 1)
            and 10 * one.distinct > len(one.known)
            and one.has_many_values
        )

    def _choose_group(self, groups: Sequence[Variable]) -> None:
        """The coarsest, if the others lie within its groups."""
        if not groups:
            return
        many = [one for one in groups if one.distinct >= FEWEST_GROUPS] or groups
        coarsest = min(many, key=lambda one: one.distinct)
        source, self.group = self.faults.sheet.source, coarsest
        if not all(_lies_within(one, coarsest) for one in many):
            names = listing([one.name for one in many])
            message = f"In {source}, {names} each name groups of rows. Choose one. {OR_INDEPENDENT}"
            self.faults.add(message, "group", coarsest.column)
        elif coarsest.distinct < FEWEST_GROUPS:
            self.faults.add(
                f"{source}, column {coarsest.name}: it names {coarsest.distinct} groups of rows, "
                f"which are few to split by. {OR_INDEPENDENT}",
                "group",
                coarsest.column,
            )

    def _times(self, ignored: Sequence[Variable]) -> list[Variable]:
        """Dates are asked about, unless the response drifts with them. Ignored ones must, too."""

        def is_time(one: Variable) -> bool:
            if one.kind == "text" or not one.has_many_values:
                return False
            if one.kind == "dates" or one in ignored:
                return (one.kind == "dates" or may_name_time(one.name)) and self._drifts(one)
            is_regular = one.is_sorted or dependence.is_index(one) or one.known.min() > _UNIX_TIME
            is_period = _names_periods(one.name) and is_regular and len(self.inputs) > 1
            return _names_moments(one.name) or is_period

        return list(filter(is_time, [*self.inputs, *ignored]))

    def _drifts(self, along: Variable) -> bool:
        known = ~np.isnan(along.values + self.response.values)
        if known.sum() < 2 or self.response.is_sorted:
            return False
        return dependence.drifts(self.response.at(known), along.values[known])

    def _choose_time(self, times: Sequence[Variable]) -> None:
        if not times:
            return
        time = max(times, key=lambda one: (one.is_sorted, one.distinct))
        if self.group:
            note = f"{time.name} names the time, and is left out. To split by it, add --time."
        else:
            self.time, note = time, f"{time.name} names the time, so it is left out."
            note += f" {_TO_KEEP}" if time.kind == "numbers" else ""
        for one in times:
            self._take(one, note if one is time else f"{one.name} names the time, and is left out.")


def _title(one: Variable) -> str:
    return f"Column {one.column + 1}" if _UNNAMED.fullmatch(one.name) else one.name


def _is_grouping(one: Variable) -> bool:
    """Two values are a yes and a no, and fractions a measurement."""
    if not (2 < one.distinct < len(one.known) and (one.kind == "text" or one.is_whole)):
        return False
    return names_subjects(one.name) or (may_name_groups(one.name) and one.distinct >= FEWEST_GROUPS)


def _lies_within(fine: Variable, coarse: Variable) -> bool:
    pairs = fine.values + 1j * coarse.values
    return len(np.unique(pairs[~np.isnan(pairs)])) <= fine.distinct
