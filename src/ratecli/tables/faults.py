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
    messages: list[str] = field(default_factory=list)
    mends: dict[str, list[str]] = field(default_factory=dict)  # each setting's values
    by_hand: bool = False  # whether some fault has no flag

    def add(self, message: str, setting: str = "", value: int | str | None = None) -> None:
        """`value` is the setting's: a column, some text, or nothing for a switch."""
        self.messages.append(message)
        self.by_hand |= not setting
        values = self.mends.setdefault(setting, []) if setting else []
        if value is not None:
            values.append(self.spelled(value) if isinstance(value, int) else value)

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
        if not (messages := self.messages):
            return
        if "ignore" in self.mends:
            self.mends["ignore"][:0] = map(self.spelled, self.ignored)
        line = " ".join(
            f"{flag(setting)} {shlex.quote(','.join(values))}" if values else flag(setting)
            for setting, values in sorted(self.mends.items())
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
        what = "the rest" if self.by_hand else "them all" if len(messages) > 1 else "this"
        raise InputError("\n".join([*told, f"To mend {what}, add {line}"] if line else told))
