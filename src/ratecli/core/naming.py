"""The names that a user chooses for a result's curves and axes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ratecli.errors import InputError
from ratecli.stats.table import Table
from ratecli.wording import abridged, count


@dataclass(frozen=True)
class Naming:
    labels: tuple[str, ...] = ()  # new ones in order, or OLD=NEW for a label or a word of labels
    size_label: tuple[str, ...] = ()  # one for each size
    error_label: str | None = None
    title: str | None = None  # of a figure

    def renames(self, old: Sequence[str]) -> dict[str, str]:
        """Raise unless they suit these labels."""
        known = {*old, *(word for label in old for word in label.split())}
        pairs = [item.rpartition("=")[::2] for item in self.labels]
        if all(name in known and new for name, new in pairs):
            found = dict(pairs)
        elif len(self.labels) == len(old) and all(self.labels):
            found = dict(zip(old, self.labels, strict=True))
        else:
            raise InputError(
                f"--labels must give {count(len(old), 'name')}, or pairs such as {old[0]}=NAME. "
                f"The curves are {abridged(old)}."
            )
        if len({_renamed(label, found) for label in old}) < len(set(old)):
            raise InputError("--labels gives two curves the same name. Give each its own.")
        return found

    def applied(self, data: Table, renames: Mapping[str, str]) -> Table:
        first, second = (*self.size_label, None, None)[:2]
        if not data.second and second:  # the comma belongs to the name
            first = ", ".join(self.size_label)
        other = data.second and data.second._replace(axis=replace(data.second.axis, label=second))
        return replace(
            data,
            label=_renamed(data.label, renames),
            axis=replace(data.axis, label=first),
            second=other,
            metric_label=self.error_label,
        )


def _renamed(label: str, renames: Mapping[str, str]) -> str:
    return renames.get(label) or " ".join(renames.get(word, word) for word in label.split(" "))
