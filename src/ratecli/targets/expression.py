"""Targets typed as formulas in x1..xd. Only whitelisted syntax is accepted, and none is run."""

import ast
import math
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ratecli.arrays import Array
from ratecli.errors import InputError, flag, suggest
from ratecli.targets.base import Target

MAX_LENGTH = 2000
MAX_NESTING = 200


@dataclass(frozen=True)
class _Operation:
    value: Callable[..., Any]
    partials: tuple[Callable[..., Any], ...]  # the derivative in each argument
    analytic: bool = False  # on the whole real line


_FUNCTIONS = {
    "sin": _Operation(np.sin, (np.cos,), analytic=True),
    "cos": _Operation(np.cos, (lambda a: -np.sin(a),), analytic=True),
    "exp": _Operation(np.exp, (np.exp,), analytic=True),
    "sinh": _Operation(np.sinh, (np.cosh,), analytic=True),
    "cosh": _Operation(np.cosh, (np.sinh,), analytic=True),
    "tanh": _Operation(np.tanh, (lambda a: 1 - np.tanh(a) ** 2,), analytic=True),
    "atan": _Operation(np.arctan, (lambda a: 1 / (1 + a * a),), analytic=True),
    "tan": _Operation(np.tan, (lambda a: 1 + np.tan(a) ** 2,)),
    "log": _Operation(np.log, (np.reciprocal,)),
    "sqrt": _Operation(np.sqrt, (lambda a: 0.5 / np.sqrt(a),)),
    "abs": _Operation(lambda a: a * np.sign(a.real), (lambda a: np.sign(a.real),)),
    "sign": _Operation(lambda a: np.sign(a.real), (np.zeros_like,)),
    "max": _Operation(np.maximum, (np.greater_equal, np.less)),
    "min": _Operation(np.minimum, (np.less_equal, np.greater)),
}
_OPERATORS: dict[type, _Operation] = {
    ast.UAdd: _Operation(np.positive, (lambda a: 1,), analytic=True),
    ast.USub: _Operation(np.negative, (lambda a: -1,), analytic=True),
    ast.Add: _Operation(np.add, (lambda a, b: 1, lambda a, b: 1), analytic=True),
    ast.Sub: _Operation(np.subtract, (lambda a, b: 1, lambda a, b: -1), analytic=True),
    ast.Mult: _Operation(np.multiply, (lambda a, b: b, lambda a, b: a), analytic=True),
    ast.Div: _Operation(np.divide, (lambda a, b: 1 / b, lambda a, b: -a / b / b)),
    ast.Pow: _Operation(np.power, (lambda a, b: b * a ** (b - 1), lambda a, b: a**b * np.log(a))),
}
_CONSTANTS = {"pi": math.pi, "e": math.e}


@dataclass(frozen=True)
class _Call:
    operation: _Operation
    arguments: tuple["_Node", ...]


@dataclass(frozen=True)
class _Variable:
    axis: int


_Node = _Call | _Variable | np.float64


class Expression(Target):
    """A formula. `dim` defaults to its highest variable, and `smoothness` to inf if evident."""

    is_stated = True

    def __init__(self, text: str, dim: int | None = None, smoothness: float | None = None) -> None:
        self.description = text
        self._root = _parse(text)
        nodes = list(_walk(self._root))
        needed = max((node.axis + 1 for node in nodes if isinstance(node, _Variable)), default=1)
        self.dim = dim or needed
        if needed > self.dim:
            raise InputError(
                f"The target uses x{needed}, but {flag.dim} is {dim}. Use {flag.dim} {needed}, or "
                "a sampler of so many inputs."
            )
        analytic = all(_is_analytic(node) for node in nodes if isinstance(node, _Call))
        self.smoothness = smoothness or (math.inf if analytic else None)

    def _values(self, x: Array) -> Array:
        return np.zeros(len(x)) + _evaluate(self._root, x, None)[0]

    def _gradient(self, x: Array) -> Array:
        slopes = [_evaluate(self._root, x, axis)[1] for axis in range(self.dim)]
        return np.stack([np.zeros(len(x)) + slope for slope in slopes], axis=1)


def _evaluate(node: _Node, x: Array, axis: int | None) -> tuple[Array, Array]:
    """Return the value and its derivative along `axis`, by the chain rule."""
    slope: Any = 0.0
    if isinstance(node, _Variable):
        return x[:, node.axis], np.asarray(float(node.axis == axis))
    if not isinstance(node, _Call):
        return np.asarray(node), slope
    values, slopes = zip(*[_evaluate(child, x, axis) for child in node.arguments], strict=True)
    for partial, inner in zip(node.operation.partials, slopes, strict=True):
        if np.any(inner):
            slope = slope + np.where(inner == 0, 0.0, partial(*values) * inner)
    return node.operation.value(*values), slope


def _walk(node: _Node) -> Iterator[_Node]:
    yield node
    if isinstance(node, _Call):
        for child in node.arguments:
            yield from _walk(child)


def _is_analytic(call: _Call) -> bool:
    last = call.arguments[-1]
    if call.operation is _OPERATORS[ast.Div]:
        return isinstance(last, float)
    if call.operation is _OPERATORS[ast.Pow]:
        return isinstance(last, float) and bool(last >= 0) and last.is_integer()
    return call.operation.analytic


@cache  # also keeps the workers out of catch_warnings, which is not thread-safe
def _parse(text: str) -> _Node:
    if len(text) > MAX_LENGTH:
        raise InputError(f"The target is over {MAX_LENGTH} characters. Use file.py:function.")
    try:
        with warnings.catch_warnings(action="ignore"):
            source = " ".join(text.replace("^", "**").replace("#", "?").split())
            return _convert(ast.parse(source, mode="eval").body, 0)
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError) as error:
        raise InputError(
            f"Cannot read the target {text!r} as a formula. Write it like 'sin(2*pi*x1)*x2'."
        ) from error


def _convert(node: ast.expr, nesting: int) -> _Node:
    if nesting > MAX_NESTING:
        raise InputError(f"The target nests over {MAX_NESTING} deep. Use file.py:function.")
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            return np.float64(float(number))
        case ast.Name(id=name):
            return _name(name)
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            operation, children = _OPERATORS[type(op)], [operand]
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            operation, children = _OPERATORS[type(op)], [left, right]
        case ast.Call(func=ast.Name(id=name), args=children, keywords=[]):
            if name not in _FUNCTIONS:
                raise InputError(f"The target calls {name}, unknown. {suggest(name, _FUNCTIONS)}")
            operation = _FUNCTIONS[name]
            if len(children) != len(operation.partials):
                usage = "a" if len(operation.partials) == 1 else "a, b"
                raise InputError(f"The target has {ast.unparse(node)}. Write {name}({usage}).")
        case _:
            raise InputError(
                f"A formula cannot hold {ast.unparse(node)}. Use numbers, x1..xd, pi, e, "
                f"+ - * / ^ and {', '.join(_FUNCTIONS)}, or else file.py:function."
            )
    arguments = tuple(_convert(child, nesting + 1) for child in children)
    if all(isinstance(argument, float) for argument in arguments):
        return np.float64(operation.value(*arguments))
    return _Call(operation, arguments)


def _name(name: str) -> _Node:
    if name in _CONSTANTS:
        return np.float64(_CONSTANTS[name])
    if re.fullmatch(r"x[1-9][0-9]{0,3}", name):
        return _Variable(int(name[1:]) - 1)
    raise InputError(f"The target uses {name}, unknown. Its variables are x1, x2, and so on.")
