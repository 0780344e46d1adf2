"""Config files and studies: YAML whose keys are the flags' names.

Each value stays the text that was typed, to be read as its flag would be, so `1e-3` is a number,
`010` is ten and `32:512` is a range.
"""

from collections import ChainMap
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from ratecli.app.flags import ALL, IN_A_CASE, VARIABLE, Flags, forget
from ratecli.app.yaml_tree import EXAMPLE, as_tree, is_null, read_tree, refusal
from ratecli.core.study import set_by_cases
from ratecli.core.values import split_list
from ratecli.errors import InputError, suggest
from ratecli.subjects.registry import setting_names
from ratecli.usercode import Carried, is_reference
from ratecli.wording import dashed

_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_RIVALS = {"format": "json", "json": "format", "jobs": "scheduler"}  # a flag also wins over these
_RIVALS |= {"floor": "no_floor", "no_floor": "floor"}
_FUNCTIONS = "target", "activation", "model"
_OWN_AXES = {"approx": "width", "construct": "width", "generalize": "samples"}
_CASE_EXAMPLE = "Write it like case: {deep: {depth: 4, width: 16}, wide: {width: 256}}."


@dataclass
class Config:
    path: Path | None  # None for Python's keywords
    command: str
    accepted: Collection[str]  # the command's flags
    values: dict[str, Any] = field(default_factory=dict)  # with `vary`, if there is one
    lines: dict[str, list[int]] = field(default_factory=dict)  # cases may repeat a key

    @contextmanager
    def under(self, typed: dict[str, Any]) -> Iterator[Flags]:
        """The flags that were typed, over these. A fault in one of these is given its line."""
        for name in typed:
            forget(self.values, name)
            self.values.pop(_RIVALS.get(name, name), None)
        try:
            yield ChainMap(typed, self.values)
        except InputError as error:
            if names := [n for n in error.settings if n in self.lines and n not in typed]:
                error.args = (f"{self.place(names[0])}{error}",)
            raise

    def place(self, name: str) -> str:
        lines = " or ".join(map(str, sorted(set(self.lines[name]))))
        return f"{self.path}, line {lines}: " if self.path else ""

    def refusal(self, node: Node, message: str) -> InputError:
        return refusal(self.path, node, message) if self.path else InputError(message)

    @cached_property
    def further(self) -> set[str]:
        """The subjects' settings that have no flag."""
        return setting_names() - {*ALL, "check"} if "kind" in self.accepted else set()


def read_config(source: str | dict[str, Any], command: str, accepted: Collection[str]) -> Config:
    """From the name of a file, or from Python's keywords."""
    path = Path(source).expanduser() if isinstance(source, str) else None
    config = Config(path, command, accepted)
    for name, key, node in _entries(config, read_tree(path) if path else as_tree(source)):
        if name == "vary" and "repeats" in accepted:
            config.values["vary"] = dict(_varied(config, node))
        elif name == "vary":
            raise config.refusal(key, f"{command} makes no curves, so it cannot vary. Drop vary.")
        elif name == "against" and name not in accepted and node.value == _OWN_AXES.get(command):
            continue
        else:
            _check_key(config, key, name)
            if (value := _value(config, name, node)) not in (None, False):
                config.values[name] = value
            elif (name, value) == ("floor", False):  # which is not the default
                config.values["no_floor"] = True
    vary = config.values.get("vary", {})
    if both := (config.values.keys() | set_by_cases(vary)) & vary.keys():
        name = min(both)
        raise InputError(f"{config.place(name)}{name} is both set and varied. Keep one.")
    return config


def _entries(config: Config, mapping: Node) -> Iterator[tuple[str, Node, Node]]:
    """The name, key and value of each entry, whose line is recorded."""
    if not isinstance(mapping, MappingNode):
        raise config.refusal(mapping, f"Expected names with values. {EXAMPLE}")
    seen: dict[str, int] = {}
    for key, node in mapping.value:
        if not isinstance(key, ScalarNode):
            raise config.refusal(key, f"A key must be a flag's name. {EXAMPLE}")
        name = key.value.lstrip("-").replace("-", "_")
        if name == "check":  # as results spell it
            name, node = "no_check", _negated(node)
        if name in seen:
            raise config.refusal(key, f"{key.value} is already on line {seen[name]}. Keep one.")
        seen[name] = key.start_mark.line + 1
        config.lines.setdefault(name, []).append(seen[name])
        yield name, key, node


def _negated(node: Node) -> Node:
    if isinstance(node, ScalarNode) and node.value.lower() in _SWITCH:
        return ScalarNode(node.tag, str(not _SWITCH[node.value.lower()]), node.start_mark)
    return node


def _check_key(config: Config, key: Node, name: str) -> None:
    if name == "config":
        raise config.refusal(key, "One config file cannot name another. Copy its settings here.")
    if name in config.further:
        return
    if name not in ALL:
        choices = map(dashed, [*config.accepted, "vary"])
        remedy = suggest(key.value, choices, otherwise=f"See ratecli {config.command} --help.")
        raise config.refusal(key, f"Unknown key {key.value}. {remedy}")
    if name not in config.accepted:
        raise config.refusal(key, f"{key.value} does not apply to {config.command}. Drop it.")


def _varied(config: Config, mapping: Node) -> Iterator[tuple[str, Any]]:
    if is_null(mapping):
        return
    if not isinstance(mapping, MappingNode):
        raise config.refusal(mapping, "vary maps settings to lists, as in depth: [2, 4].")
    for name, key, node in _entries(config, mapping):
        _check_key(config, key, name)
        if name == "case":
            yield name, dict(_cases(config, node))
            continue
        if name not in (*VARIABLE, *config.further):
            if name in IN_A_CASE:
                raise config.refusal(key, f"{key.value} varies only by case. {_CASE_EXAMPLE}")
            raise config.refusal(key, f"{key.value} changes no measurement. Set it outside vary.")
        items = node.value if isinstance(node, SequenceNode) else [node]
        texts = [item.value for item in items if isinstance(item, ScalarNode)]
        is_text = isinstance(node, ScalarNode) and not isinstance(node.value, Carried)
        if name != "command" and (is_text or any(t.count("(") != t.count(")") for t in texts)):
            # As on the command line, which unlike YAML does not split beta(2,3) at its comma.
            items = [ScalarNode("", text, node.start_mark) for text in split_list(",".join(texts))]
        if is_null(node) or not items:
            raise config.refusal(key, f"{key.value} has no values. List some, as in [2, 4].")
        yield name, [_value(config, name, item) for item in items]


def _cases(config: Config, mapping: Node) -> Iterator[tuple[str, dict[str, Any]]]:
    if not (isinstance(mapping, MappingNode) and mapping.value):
        raise config.refusal(mapping, f"case maps names to settings. {_CASE_EXAMPLE}")
    seen = set()
    for title, body in mapping.value:
        case = title.value.strip() if isinstance(title, ScalarNode) else ""
        if not case or "=" in case or case in seen:
            raise config.refusal(title, "Give each case a name of its own, without an equals sign.")
        seen.add(case)
        settings = {}
        for name, key, node in () if is_null(body) else _entries(config, body):
            _check_key(config, key, name)
            if name not in (*IN_A_CASE, *config.further):
                raise config.refusal(
                    key, f"{key.value} cannot differ by case. Set it outside vary."
                )
            value = _value(config, name, node)
            settings[name] = None if value is False else value
        yield case, settings


def _value(config: Config, name: str, node: Node) -> str | bool | None:
    """As the command line would give it."""
    metavar, spelled = ALL[name][1].metavar if name in ALL else "VALUE,...", dashed(name)
    if is_null(node):
        return None
    if isinstance(node.value, Carried):
        if name not in _FUNCTIONS:
            raise config.refusal(node, f"{spelled} takes no function. Give it a plain value.")
        return node.value
    parts = node.value if isinstance(node, SequenceNode) else [node]
    if not parts or not all(isinstance(part, ScalarNode) for part in parts):
        raise config.refusal(node, f"{spelled} takes a plain value, or a list of them. Mend it.")
    texts = ["" if is_null(part) else part.value.strip() for part in parts]
    if name == "range":
        return ":".join(texts)
    if len(texts) > 1 and not (metavar or "").endswith("..."):
        remedy = "For a curve each, list them under vary." if name in VARIABLE else "Keep one."
        raise config.refusal(node, f"{spelled} takes one value. {remedy}")
    text = ",".join(texts)
    if metavar is None:
        if text.lower() not in _SWITCH:
            raise config.refusal(node, f"{spelled} is a switch. Write true or false, not {text}.")
        return _SWITCH[text.lower()]
    if config.path and name == "data" and (config.path.parent / text).is_file():
        return str(config.path.parent / text)
    return _beside(config.path, text) if config.path and name in _FUNCTIONS else text


def _beside(config: Path, text: str) -> str:
    """A file that a config names is looked for beside it first."""
    file = text.rpartition(":")[0] if is_reference(text) else text
    near = file.lower().endswith((".py", ".json")) and (config.parent / file).is_file()
    return str(config.parent / text) if near else text
