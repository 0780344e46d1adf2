"""Config files and studies: YAML whose keys are the flags' names.

The YAML is parsed but never constructed. Each value stays the text that was typed, to be read as
its flag would be, so `1e-3` is a number, `010` is ten and `32:512` is a range.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from ratecli.cli.flags import ALL, VARIABLE
from ratecli.errors import InputError, suggest
from ratecli.experiment.values import split_list
from ratecli.usercode import is_reference

_MOST_BYTES = 2**20  # of the file, and of its values once every alias is expanded
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_PLAIN_TAGS = "map seq str int float bool null timestamp merge value".split()  # noqa: SIM905
_EXAMPLE = "Write one setting on each line, as in activation: tanh."


@dataclass
class Config:
    path: Path
    values: dict[str, Any] = field(default_factory=dict)  # with `vary`, if there is one
    lines: dict[str, int] = field(default_factory=dict)

    def locate(self, message: str, overridden: Collection[str]) -> str:
        """Put the file and line before a complaint about one of its settings."""
        named = re.findall(r"(?:--|^Unknown |^The )([a-z][a-z-]*)", message.partition(". ")[0])
        for name in (name.replace("-", "_") for name in named):
            if name in self.lines and name not in overridden:
                return f"{self.path}, line {self.lines[name]}: {message}"
        return message

    def refusal(self, node: Node, message: str) -> InputError:
        return InputError(f"{self.path}, line {node.start_mark.line + 1}: {message}")


def read_config(file: str, command: str, accepted: Collection[str]) -> Config:
    """`accepted` are the command's flags."""
    config = Config(Path(file).expanduser())
    for name, key, node in _entries(config, _parse(config)):
        if name == "vary" and "repeats" in accepted:
            config.values["vary"] = dict(_varied(config, node, command, accepted))
        elif name == "vary":
            raise config.refusal(key, f"{command} makes no curves, so it cannot vary. Drop vary.")
        elif name == "against" and name not in accepted and _is_own_axis(command, node):
            continue
        else:
            _check_key(config, key, name, command, accepted)
            if (value := _value(config, name, node)) not in (None, False):
                config.values[name] = value
    if both := config.values.keys() & config.values.get("vary", {}).keys():
        name = min(both)
        raise InputError(
            f"{config.path}, line {config.lines[name]}: {name} is both set and varied. Keep one."
        )
    return config


def _parse(config: Config) -> Node:
    path = config.path
    try:
        with path.open("rb") as file:
            contents = file.read(_MOST_BYTES + 1)
        if len(contents) > _MOST_BYTES:
            raise InputError(f"{path} is over 1 MB, so it is no config file. {_EXAMPLE}")
        root = yaml.compose(contents, yaml.SafeLoader)
        if root is None:
            raise InputError(f"{path} holds no settings. {_EXAMPLE}")
        _expanded_size(config, root, {})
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
    return root


def _expanded_size(config: Config, node: Node, sizes: dict[int, int]) -> int:
    """Refuse tags, and aliases that multiply or lead back to themselves."""
    if id(node) not in sizes:
        if node.tag.removeprefix("tag:yaml.org,2002:") not in _PLAIN_TAGS:
            raise config.refusal(node, f"Tags such as {node.tag} are not read. Remove it.")
        sizes[id(node)] = _MOST_BYTES + 1  # while it is being measured
        if isinstance(node, ScalarNode):
            sizes[id(node)] = 1 + len(node.value)
        else:
            parts = sum(node.value, ()) if isinstance(node, MappingNode) else node.value
            sizes[id(node)] = 1 + sum(_expanded_size(config, part, sizes) for part in parts)
    if sizes[id(node)] > _MOST_BYTES:
        raise config.refusal(
            node, "Its aliases expand without end, or nearly. Write the values out."
        )
    return sizes[id(node)]


def _entries(config: Config, mapping: Node) -> Iterator[tuple[str, Node, Node]]:
    """The name, key and value of each entry, whose line is recorded."""
    if not isinstance(mapping, MappingNode):
        raise config.refusal(mapping, f"Expected names with values. {_EXAMPLE}")
    seen: dict[str, int] = {}
    for key, node in mapping.value:
        if not isinstance(key, ScalarNode):
            raise config.refusal(key, f"A key must be a flag's name. {_EXAMPLE}")
        name = key.value.lstrip("-").replace("-", "_")
        if name == "check":  # as results spell it
            name, node = "no_check", _negated(node)
        if name in seen:
            raise config.refusal(key, f"{key.value} is already on line {seen[name]}. Keep one.")
        seen[name] = config.lines[name] = key.start_mark.line + 1
        yield name, key, node


def _negated(node: Node) -> Node:
    if isinstance(node, ScalarNode) and node.value.lower() in _SWITCH:
        return ScalarNode(node.tag, str(not _SWITCH[node.value.lower()]), node.start_mark)
    return node


def _check_key(
    config: Config, key: Node, name: str, command: str, accepted: Collection[str]
) -> None:
    if name == "config":
        raise config.refusal(key, "One config file cannot name another. Copy its settings here.")
    if name not in ALL:
        choices = [choice.replace("_", "-") for choice in (*accepted, "vary")]
        remedy = suggest(key.value, choices, otherwise=f"See ratecli {command} --help.")
        raise config.refusal(key, f"Unknown key {key.value}. {remedy}")
    if name not in accepted:
        raise config.refusal(key, f"{key.value} does not apply to {command}. Drop it.")


def _is_own_axis(command: str, node: Node) -> bool:
    return (command, node.value) in [("approx", "width"), ("generalize", "samples")]


def _varied(
    config: Config, mapping: Node, command: str, accepted: Collection[str]
) -> Iterator[tuple[str, list[Any]]]:
    if _is_null(mapping):
        return
    if not isinstance(mapping, MappingNode):
        raise config.refusal(mapping, "vary maps settings to lists, as in depth: [2, 4].")
    for name, key, node in _entries(config, mapping):
        _check_key(config, key, name, command, accepted)
        if name not in VARIABLE:
            raise config.refusal(key, f"{key.value} changes no measurement. Set it outside vary.")
        items = node.value if isinstance(node, SequenceNode) else [node]
        texts = [item.value for item in items if isinstance(item, ScalarNode)]
        if isinstance(node, ScalarNode) or any(t.count("(") != t.count(")") for t in texts):
            # As on the command line, which unlike YAML does not split beta(2,3) at its comma.
            items = [ScalarNode("", text, node.start_mark) for text in split_list(",".join(texts))]
        if _is_null(node) or not items:
            raise config.refusal(key, f"{key.value} has no values. List some, as in [2, 4].")
        yield name, [_value(config, name, item) for item in items]


def _value(config: Config, name: str, node: Node) -> str | bool | None:
    """As the command line would give it."""
    metavar, spelled = ALL[name][1].metavar, name.replace("_", "-")
    if _is_null(node):
        return None
    parts = node.value if isinstance(node, SequenceNode) else [node]
    if not parts or not all(isinstance(part, ScalarNode) for part in parts):
        raise config.refusal(node, f"{spelled} takes a plain value, or a list of them. Mend it.")
    texts = ["" if _is_null(part) else part.value.strip() for part in parts]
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
    return _beside(config.path, text) if name in ("target", "activation") else text


def _is_null(node: Node) -> bool:
    return node.tag.endswith(":null")


def _beside(config: Path, text: str) -> str:
    """A file that a config names is looked for beside it first."""
    file = text.rpartition(":")[0] if is_reference(text) else text
    near = file.lower().endswith((".py", ".json")) and (config.parent / file).is_file()
    return str(config.parent / text) if near else text
