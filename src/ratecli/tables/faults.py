"""All that is wrong with a data set, told at once, with the flags that mend it."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from ratecli.errors import InputError, flag
from ratecli.tables.sheet import Sheet

_MOST_TOLD = 8


@dataclass
class Faults:
    sheet: Sheet
    ignored: Sequence[int]  # already, which a new --ignore must repeat
    found: list[tuple[str, str, int | str | None]] = field(default_factory=list)

    def add(self, message: str, setting: str = "", value: int | str | None = None) -> None:
        """`value` is the setting's: a column, some text, or nothing for a switch."""
        self.found.append((message, setting, value))

    def withdraw(self, setting: str, value: int) -> None:
        self.found = [fault for fault in self.found if fault[1:] != (setting, value)]

    def spelled(self, column: int) -> str:
        """Its number, where its name would not do in a list."""
        name = self.sheet.names[column]
        is_plain = self.sheet.names.count(name) == 1 and not set(name) & set(",()")
        return name if is_plain and not name.startswith("-") else str(column + 1)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add(error.template)

    def refuse(self) -> None:
        """If there are any."""
        if not (messages := [message for message, _, _ in self.found]):
            return
        mends: dict[str, list[str]] = {setting: [] for _, setting, _ in self.found}
        mends.get("ignore", []).extend(map(self.spelled, self.ignored))
        for _, setting, value in self.found:
            if value is not None:
                mends[setting].append(self.spelled(value) if isinstance(value, int) else value)
        line = " ".join(
            f"{flag(setting)} {shlex.quote(','.join(values))}" if values else flag(setting)
            for setting, values in sorted(mends.items())
            if setting
        )
        told = messages[:_MOST_TOLD]
        if len(messages) > 1:
            source = self.sheet.source
            numbered = (
                f"({k}) {text.removeprefix(f'{source}, ')}" for k, text in enumerate(told, 1)
            )
            told = [f"{source} has {len(messages)} faults.", *numbered]
        if more := len(messages[_MOST_TOLD:]):
            told.append(f"There are {more} more.")
        what = "the rest" if "" in mends else "them all" if len(messages) > 1 else "this"
        raise InputError("\n".join([*told, f"To mend {what}, add {line}"] if line else told))
