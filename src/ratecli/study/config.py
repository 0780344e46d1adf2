"""A study file or Python's keywords, as the flags that they stand for.

Each value becomes the text that would be typed, to be read as its flag would be. So `1e-3` is a
number, `010` is ten and `32:512` is a range. YAML is parsed but never constructed, so no tag can
run code.
"""

from collections import ChainMap
from collections.abc import Collection, Iterable, Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import yaml
from yaml import MappingNode, Node, ScalarNode

from ratecli.errors import InputError, suggest
from ratecli.settings import IN_A_CASE, OPTIONS, VARIABLE
from ratecli.settings.curve import DataFile
from ratecli.settings.options import Option, split_list
from ratecli.subjects import registry
from ratecli.usercode import Carried, given, is_model, is_reference
from ratecli.wording import dashed

Flags = ChainMap[str, Any]  # those that the user typed, then those of a config file

_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_RIVALS = {"format": "json", "json": "format", "jobs": "scheduler"}  # a flag also wins over these
_RIVALS |= {"floor": "no_floor", "no_floor": "floor"}
_FUNCTIONS = "target", "activation", "model", "metric", "solver", "inputs"

_OF_A_MODEL = Option(None, str, "VALUE")  # stands for an argument that a user's model declares
_OWN_AXES = {"approx": "width", "construct": "width", "generalize": "samples"}

_CASE_EXAMPLE = "Write it like case: {deep: {depth: 4, width: 16}, wide: {width: 256}}."

_EXAMPLE = "Write one setting on each line, as in activation: tanh."
_MOST_BYTES = 2**20  # of the file, and of its values once every alias is expanded

_PLAIN_TAGS = "map seq str int float bool null timestamp merge value".split()  # noqa: SIM905


@dataclass(frozen=True, eq=False)
class Key:
    """A key in a tree of text, None, lists and further trees. Keys spelled alike stay distinct."""

    text: str
    line: int = 0

    @property
    def name(self) -> str:
        name = self.text.lstrip("-").replace("-", "_")
        return "check" if name == "no_check" else name


@dataclass
class Config:
    path: Path | None  # None for Python's keywords
    command: str
    accepted: Collection[str]  # the command's flags
    values: dict[str, Any] = field(default_factory=dict)  # with `vary`, if there is one
    lines: dict[str, list[int]] = field(default_factory=dict)  # cases may repeat a key

    @classmethod
    def of(cls, source: str | dict[str, Any], command: str, accepted: Collection[str]) -> Self:
        """Read a config from the name of a file, or from Python's keywords."""
        path = Path(source).expanduser() if isinstance(source, str) else None
        config = cls(path, command, accepted)
        config._read(_file_tree(path) if path else _python_tree(source, {}))
        return config

    @contextmanager
    def under(self, typed: dict[str, Any]) -> Iterator[Flags]:
        """Yield the typed flags over the config's. An error in the config is given its line."""
        for name in typed:
            _forget(self.values, name)
            self.values.pop(_RIVALS.get(name, name), None)
        try:
            yield ChainMap(typed, self.values)
        except InputError as error:
            if names := [n for n in error.settings if n in self.lines and n not in typed]:
                error.add_place(_place(self.path, *self.lines[names[0]]))
            raise

    def _read(self, tree: Any) -> None:
        for key, value in self._entries(Key("", 1), tree):
            if key.name == "vary" and "repeats" in self.accepted:
                self.values["vary"] = dict(self._varied(key, value))
            elif key.name == "vary":
                raise self._refusal(
                    key, f"{self.command} makes no curves, so it cannot vary. Drop vary."
                )
            elif (key.name, value) != ("against", _OWN_AXES.get(self.command, "")):
                self._check(key)
                if (typed := self._typed(key, value)) is not None:
                    self.values[key.name] = typed
                elif key.name == "floor" and value is not None:  # false, which is not the default
                    self.values["no_floor"] = True
        vary = self.values.get("vary", {})
        cases = vary.get("case", {}).values()  # each of which may select one of the varied values
        strays = {k for case in cases for k in case.keys() & vary.keys() if case[k] not in vary[k]}
        if both := self.values.keys() & vary.keys() | strays:
            place = _place(self.path, *self.lines[name := min(both)])
            raise InputError(f"{place}{name} is both set and varied. Keep one.")

    def _entries(self, parent: Key, tree: Any) -> Iterator[tuple[Key, Any]]:
        """Yield a mapping's keys and values, recording their lines and refusing a repeated key."""
        if not isinstance(tree, dict):
            raise self._refusal(parent, f"Expected names with values. {_EXAMPLE}")
        seen: dict[str, int] = {}
        for key, value in tree.items():
            if key.name in seen:
                raise self._refusal(
                    key, f"{key.text} is already on line {seen[key.name]}. Keep one."
                )
            seen[key.name] = key.line
            self.lines.setdefault(key.name, []).append(key.line)
            yield key, value

    def _check(self, key: Key) -> None:
        if key.name == "config":
            raise self._refusal(key, "One config file cannot name another. Copy its settings here.")
        if key.name not in (*OPTIONS, *self._without_flags):
            choices = map(dashed, [*self.accepted, "vary"])
            remedy = suggest(key.text, choices, otherwise=f"See ratecli {self.command} --help.")
            raise self._refusal(key, f"Unknown key {key.text}. {remedy}")
        if key.name not in (*self.accepted, *self._without_flags):
            raise self._refusal(key, f"{key.text} does not apply to {self.command}. Drop it.")

    def _check_known(self, key: Key) -> bool:
        """Say whether a key is ours, and if so check it. Any other may be a model's argument."""
        if is_known := key.name in registry.options():
            self._check(key)
        return is_known

    @cached_property
    def _without_flags(self) -> set[str]:
        """Return the options that a subject or a problem declares for itself."""
        return registry.options().keys() - OPTIONS.keys() if "kind" in self.accepted else set()

    def _varied(self, parent: Key, tree: Any) -> Iterator[tuple[str, Any]]:
        if not isinstance(tree, dict | None):
            raise self._refusal(parent, "vary maps settings to lists, as in depth: [2, 4].")
        for key, value in self._entries(parent, tree or {}):
            is_known = self._check_known(key)
            if key.name == "case":
                yield "case", dict(self._cases(key, value))
                continue
            if is_known and key.name not in (*VARIABLE, *self._without_flags):
                if key.name in IN_A_CASE:
                    raise self._refusal(key, f"{key.text} varies only by case. {_CASE_EXAMPLE}")
                raise self._refusal(key, f"{key.text} changes no measurement. Set it outside vary.")
            if value in (None, []):
                raise self._refusal(key, f"{key.text} has no values. List some, as in [2, 4].")
            items = value if isinstance(value, list) else [value]
            texts = [item for item in items if type(item) is str]
            is_cut = any(text.count("(") != text.count(")") for text in texts)
            if key.name != "command" and (type(value) is str or is_cut):
                # As on the command line, which unlike YAML does not split beta(2,3) at its comma.
                items = split_list(",".join(texts))
            yield key.name, [self._typed(key, item) for item in items]

    def _cases(self, parent: Key, tree: Any) -> Iterator[tuple[str, dict[str, Any]]]:
        if not (isinstance(tree, dict) and tree):
            raise self._refusal(parent, f"case maps names to settings. {_CASE_EXAMPLE}")
        seen = set()
        for title, body in tree.items():
            if not (case := title.text.strip()) or "=" in case or case in seen:
                raise self._refusal(
                    title, "Give each case a name of its own, without an equals sign."
                )
            seen.add(case)
            settings = {}
            for key, value in self._entries(title, {} if body is None else body):
                if self._check_known(key) and key.name not in (*IN_A_CASE, *self._without_flags):
                    raise self._refusal(
                        key, f"{key.text} cannot differ by case. Set it outside vary."
                    )
                settings[key.name] = self._typed(key, value)
            yield case, settings

    def _typed(self, key: Key, value: Any) -> str | bool | None:
        """Return a value as the command line would give it, or None for a flag left out."""
        name, option = key.name, registry.options().get(key.name, _OF_A_MODEL)
        if isinstance(value, Carried) and name not in (*_FUNCTIONS, *DataFile.IN_MEMORY):
            raise self._refusal(key, f"{key.text} takes no function. Give it a plain value.")
        if isinstance(value, Carried | None):
            return value
        parts = value if isinstance(value, list) else [value]
        if not parts or not all(isinstance(part, str | None) for part in parts):
            raise self._refusal(key, f"{key.text} takes a plain value, or a list of them. Mend it.")
        texts = [(part or "").strip() for part in parts]
        if name == "range":
            return ":".join(texts)
        if len(texts) > 1 and not (option.metavar or "").endswith("..."):
            remedy = "For a curve each, list them under vary." if name in VARIABLE else "Keep one."
            raise self._refusal(key, f"{key.text} takes one value. {remedy}")
        text = ",".join(texts)
        if option.metavar:
            return self._beside(name, text)
        if (switch := _SWITCH.get(text.lower())) is None:
            raise self._refusal(key, f"{key.text} is a switch. Write true or false, not {text}.")
        if name == "check" and key.text != "check":  # results spell it so, and its flag with no-
            switch = not switch
        return None if switch == option.default else switch

    def _beside(self, name: str, text: str) -> str:
        """Resolve a file that the config names, looking beside the config first."""
        file = text.rpartition(":")[0] if is_reference(text) else text
        is_code = name in _FUNCTIONS and file.lower().endswith((".py", ".json"))
        is_file = is_code or name in ("data", "test")
        if self.path and is_file and (self.path.parent / file).is_file():
            return str(self.path.parent / text)
        return text

    def _refusal(self, key: Key, message: str) -> InputError:
        return InputError(_place(self.path, key.line) + message)


def override(flags: Flags, name: str) -> None:
    """Forget all that the config file says of a setting, as the command line has decided it."""
    _forget(flags.maps[1], name)
    flags.maps[1].get("vary", {}).pop(name, None)


def _forget(configured: MutableMapping[str, Any], name: str) -> None:
    """Take a setting out of a config file's values, and out of its cases."""
    for settings in configured, *configured.get("vary", {}).get("case", {}).values():
        settings.pop(name, None)


def _place(path: Path | None, *lines: int) -> str:
    return f"{path}, line {' or '.join(map(str, sorted(set(lines))))}: " if path else ""


def _python_tree(value: Any, functions: dict[str, dict[int, Carried]]) -> Any:
    """Turn keywords into a tree. A function becomes `<name>`; `functions` holds those seen."""
    if isinstance(value, Carried):
        return value
    value = value.tolist() if hasattr(value, "tolist") else value  # NumPy's, or torch's
    if isinstance(value, Mapping):
        return {Key(str(key)): _python_tree(item, functions) for key, item in value.items()}
    if callable(value) or is_model(value):
        name = getattr(value, "__name__", type(value).__name__).strip("<>")
        namesakes = functions.setdefault(name, {})
        text = f"<{name} {len(namesakes) + 1}>" if namesakes else f"<{name}>"
        return namesakes.setdefault(id(value), given(text, value))
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_python_tree(item, functions) for item in value]
    return None if value is None else str(value)


def _file_tree(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            contents = file.read(_MOST_BYTES + 1)
        if len(contents) > _MOST_BYTES:
            raise InputError(f"{path} is over 1 MB, so it is no config file. {_EXAMPLE}")
        root = yaml.compose(contents, yaml.SafeLoader)
        if root is None:
            raise InputError(f"{path} holds no settings. {_EXAMPLE}")
        _expanded_size(path, root, {})
        return _plain(path, root)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = " ".join(filter(None, [error.context, error.problem]))
        remedy = "Indent with spaces, and put quotes around a value with a colon or a leading *."
        raise InputError(f"{path}, line {line}: not YAML ({cause}). {remedy}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply. {_EXAMPLE}") from error


def _plain(path: Path, node: Node) -> Any:
    if isinstance(node, ScalarNode):
        return None if node.tag.endswith(":null") else node.value
    if not isinstance(node, MappingNode):
        return [_plain(path, item) for item in node.value]
    for key, _ in node.value:
        if not isinstance(key, ScalarNode):
            raise _refusal(path, key, f"A key must be a flag's name. {_EXAMPLE}")
    return {Key(key.value, key.start_mark.line + 1): _plain(path, item) for key, item in node.value}


def _refusal(path: Path, node: Node, message: str) -> InputError:
    return InputError(_place(path, node.start_mark.line + 1) + message)


def _expanded_size(path: Path, node: Node, sizes: dict[int, int]) -> int:
    """Refuse tags, and aliases that multiply or lead back to themselves."""
    if id(node) not in sizes:
        if node.tag.removeprefix("tag:yaml.org,2002:") not in _PLAIN_TAGS:
            raise _refusal(path, node, f"Tags such as {node.tag} are not read. Remove it.")
        sizes[id(node)] = _MOST_BYTES + 1  # while it is being measured
        if isinstance(node, ScalarNode):
            sizes[id(node)] = 1 + len(node.value)
        else:
            parts = sum(node.value, ()) if isinstance(node, MappingNode) else node.value
            sizes[id(node)] = 1 + sum(_expanded_size(path, part, sizes) for part in parts)
    if sizes[id(node)] > _MOST_BYTES:
        raise _refusal(
            path, node, "Its aliases expand without end, or nearly. Write the values out."
        )
    return sizes[id(node)]
