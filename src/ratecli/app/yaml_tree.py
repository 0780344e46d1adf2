"""A YAML file as a tree of text. It is parsed but never constructed, so no tag can run code."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from yaml import MappingNode, Mark, Node, ScalarNode, SequenceNode

from ratecli.errors import InputError
from ratecli.usercode import Carried, given, is_model

EXAMPLE = "Write one setting on each line, as in activation: tanh."

_MOST_BYTES = 2**20  # of the file, and of its values once every alias is expanded
_PLAIN_TAGS = "map seq str int float bool null timestamp merge value".split()  # noqa: SIM905


def refusal(path: Path, node: Node, message: str) -> InputError:
    return InputError(f"{path}, line {node.start_mark.line + 1}: {message}")


def is_null(node: Node) -> bool:
    return node.tag.endswith(":null")


def read_tree(path: Path) -> Node:
    try:
        with path.open("rb") as file:
            contents = file.read(_MOST_BYTES + 1)
        if len(contents) > _MOST_BYTES:
            raise InputError(f"{path} is over 1 MB, so it is no config file. {EXAMPLE}")
        root = yaml.compose(contents, yaml.SafeLoader)
        if root is None:
            raise InputError(f"{path} holds no settings. {EXAMPLE}")
        _expanded_size(path, root, {})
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
        raise InputError(f"{path} is nested too deeply. {EXAMPLE}") from error
    return root


def as_tree(keywords: Any) -> Node:
    """Python's values as the tree of a file that spells them out. A function is called `<name>`."""
    start = Mark("", 0, 0, 0, None, 0)
    functions: dict[str, dict[int, Carried]] = {}

    def node(value: Any) -> Node:
        value = value.tolist() if hasattr(value, "tolist") else value  # NumPy's, or torch's
        if isinstance(value, Mapping):
            return MappingNode("", [(node(k), node(item)) for k, item in value.items()], start)
        if callable(value) or is_model(value):
            name = getattr(value, "__name__", type(value).__name__).strip("<>")
            namesakes = functions.setdefault(name, {})
            text = f"<{name} {len(namesakes) + 1}>" if namesakes else f"<{name}>"
            return ScalarNode("", namesakes.setdefault(id(value), given(text, value)), start)
        if isinstance(value, Iterable) and not isinstance(value, str | bytes):
            return SequenceNode("", list(map(node, value)), start)
        return ScalarNode(":null" if value is None else "", str(value), start)

    return node(keywords)


def _expanded_size(path: Path, node: Node, sizes: dict[int, int]) -> int:
    """Refuse tags, and aliases that multiply or lead back to themselves."""
    if id(node) not in sizes:
        if node.tag.removeprefix("tag:yaml.org,2002:") not in _PLAIN_TAGS:
            raise refusal(path, node, f"Tags such as {node.tag} are not read. Remove it.")
        sizes[id(node)] = _MOST_BYTES + 1  # while it is being measured
        if isinstance(node, ScalarNode):
            sizes[id(node)] = 1 + len(node.value)
        else:
            parts = sum(node.value, ()) if isinstance(node, MappingNode) else node.value
            sizes[id(node)] = 1 + sum(_expanded_size(path, part, sizes) for part in parts)
    if sizes[id(node)] > _MOST_BYTES:
        raise refusal(
            path, node, "Its aliases expand without end, or nearly. Write the values out."
        )
    return sizes[id(node)]
