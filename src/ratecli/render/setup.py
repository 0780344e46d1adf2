"""The lines that say what was run: the target, the network and its training."""

from collections.abc import Iterable, Sequence

from ratecli.core.analysis import Analysis
from ratecli.core.study import Case
from ratecli.core.subject import Subject
from ratecli.wording import dashed


def setup_lines(subjects: Sequence[Subject]) -> list[tuple[str, str]]:
    """Each with its heading. Where arms differ, each one's phrase is given."""
    groups: dict[object, list[dict[str, list[str]]]] = {}
    for subject in subjects:
        described = subject.describe()
        layout = [(heading, len(phrases)) for heading, phrases in described.items()]
        groups.setdefault((type(subject), subject.against, *layout), []).append(described)
    lines = []
    for arms in groups.values():
        for heading in arms[0]:
            phrases = zip(*(arm[heading] for arm in arms), strict=True)
            lines.append((heading, ", ".join(filter(None, map(_alternatives, phrases)))))
    return list(dict.fromkeys(lines))


def notes(analysis: Analysis) -> list[str]:
    found = [subject.notes for subject in analysis.subjects]
    found += (fit.data.notes for fit in analysis.judged)
    return list(dict.fromkeys(note for notes in found for note in notes))


def case_lines(cases: Iterable[Case]) -> list[tuple[str, str]]:
    """What each case sets."""
    texts = {
        case.name: ", ".join(
            dashed(name) + ("" if value is True else f" {value or 'default'}")
            for name, value in case.settings.items()
        )
        for case in cases
    }
    return [("Case", f"{name}: {text or 'no changes'}") for name, text in texts.items()]


def _alternatives(phrases: Sequence[str]) -> str:
    """As in "depth 2 / 4": a phrase that differs from the last only at its end is cut to that."""
    parts = [phrase.rpartition(" ") for phrase in dict.fromkeys(filter(None, phrases))]
    starts = [None, *(start for start, _, _ in parts)]
    pairs = zip(parts, starts, strict=False)
    return " / ".join(part[2] if part[0] == before else "".join(part) for part, before in pairs)
