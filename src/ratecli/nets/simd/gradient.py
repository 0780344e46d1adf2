"""The code for the gradient of the squared error or the cross-entropy. `layout` has the arrays.

With r the residuals times twice their weights, A a layer's inputs after a column of ones, and S the
loss's derivative in the layer's sums, that layer's gradient is A' S. With one hidden layer, S is r
times the slope times the output weight. There r scales A, which is smaller, and the output weights
are applied once a step and not once a sample. With classes, r has a row for each: its chance, less
1 for the true one, times the weight.

A long formula gets a pass of its own over sums that are still in the cache. Behind the product,
its chain of waiting instructions would be longer than a processor looks ahead.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeGuard

from ratecli.nets.simd.code import (
    Index,
    Memory,
    Variable,
    Vector,
    at_least,
    if_greater,
    joined,
    loop,
    totals,
    transposed,
)
from ratecli.nets.simd.formulas import DEGREES, FORMULAS, exp
from ratecli.nets.simd.layout import TILE, Form, Sizes

_UNROLLED = 8  # inputs

Whole = Index | int
Matrix = Callable[[Whole, Whole], Memory]  # from a row and a column


class Scratch(NamedTuple):
    """The kernel's working arrays. While it is written, each is a `Memory`."""

    values: Any  # (hidden layers, samples, stride)
    slopes: Any  # likewise; they may start as the sums, and a deep network's turn into S
    outputs: Any  # (samples, lanes), each row to be summed
    factors: Any  # (height of the first layer, TILE): r, and then r x; or r for each class
    transposed: Any  # (later layers, groups, height, group)


@dataclass(frozen=True)
class Gradient:
    """The writer of the gradient's code.

    A tile of `data` has the rows of A for the first layer, then y, then twice the weights.
    """

    form: Form
    sizes: Sizes
    theta: Memory
    gradient: Memory
    data: Memory
    limits: tuple[Memory, Memory]  # between which the output is truncated
    scratch: Scratch

    def add(self) -> None:
        """Write the code that adds the loss's gradient to `gradient`, which must hold zeros."""
        form, sizes = self.form, self.sizes
        if form.deep:
            self._transpose()
        for t in loop(sizes.tiles):
            block, place = divmod(t, sizes.abreast)
            tile = self.data + block * ((form.first_height + 2) * TILE) + place * sizes.samples
            self._shallow(tile) if form.is_simple else self._general(tile)
        for g in loop(sizes.groups) if form.is_simple else ():
            if not form.keeps_values:
                self._derive_outer_gradient(g)
            for k in loop(form.dim + 1):
                place = self._first(self.gradient, g) + k * form.group
                place.store(self._load(place) * self._load(self._outer(self.theta, g)))
        for c in self._outputs():
            bias = self._outer(self.gradient, sizes.groups, c)
            bias.store(totals([bias.load()] * form.lanes))

    def _outputs(self) -> Iterable[Whole]:
        return loop(self.sizes.outputs) if self.form.classifies else [0]

    def _shallow(self, tile: Memory) -> None:
        self._first_layer(tile)
        self._residuals(tile)
        for g in loop(self.sizes.groups):
            if self.form.keeps_values:
                self._add_sum(self._outer(self.gradient, g), lambda i: self._weighed_value(0, i, g))
            self._add_first_gradient(self.scratch.factors, g)

    def _general(self, tile: Memory) -> None:
        sizes, (values, slopes, _, factors, _) = self.sizes, self.scratch
        self._first_layer(tile)
        for layer in loop(sizes.later) if self.form.deep else ():
            for g in loop(sizes.groups):
                matrix = self._later(self.theta, layer, g)
                self._forward(matrix, self._signals(values, layer), sizes.width, layer + 1, g)
        for c in self._outputs():
            for g in loop(sizes.groups):
                for i in loop(sizes.samples):
                    self._add_output(i, g, self._load(self._signal(values, sizes.later, i, g)), c)
            for i in loop(sizes.samples, self.form.lanes) if self.form.classifies else ():
                (factors + c * TILE + i).store(self._take_output(i, c))
        self._chances(tile) if self.form.classifies else self._residuals(tile)
        for g in loop(sizes.groups):
            for c in self._outputs():
                place = self._outer(self.gradient, g, c)
                self._add_sum(place, lambda i: self._weighed_value(sizes.later, i, g, c))
            for i in loop(sizes.samples):
                pull = Variable(self._zero())
                for c in self._outputs():
                    weights = self._load(self._outer(self.theta, g, c))
                    pull += weights * (factors + c * TILE + i).spread()
                place = self._signal(slopes, sizes.later, i, g)
                place.store(self._load(place) * pull)
        for back in loop(sizes.later) if self.form.deep else ():
            self._add_later_gradient(layer := sizes.later - 1 - back)
            self._propagate(layer)
        for g in loop(sizes.groups):
            self._add_first_gradient(tile, g)

    # Forward

    def _first_layer(self, tile: Memory) -> None:
        for g in loop(self.sizes.groups):
            matrix = self._first(self.theta, g)
            self._forward(matrix, lambda i, k: tile + i + (k + 1) * TILE, self.form.dim, 0, g)

    def _forward(
        self, matrix: Memory, inputs: Matrix, fan_in: Whole, layer: Whole, g: Index
    ) -> None:
        """Compute the values and slopes of one group in this layer."""
        form, slopes, weights = self.form, self.scratch.slopes, matrix + self.form.group
        is_short, few = form.activation in DEGREES, form.activated_rows
        rows = form.unrolled_rows if _is_unrolled(fan_in) else form.rows
        for i in loop(self.sizes.samples, rows):
            biases = [self._load(matrix)] * rows
            sums = self._product(biases, lambda r, k: inputs(i + r, k), weights, form.group, fan_in)
            if is_short:
                self._activate(sums, layer, i, g)
            else:
                _store([self._signal(slopes, layer, i + r, g) for r in range(rows)], sums)
        for i in () if is_short else loop(self.sizes.samples, few):
            sums = [self._load(self._signal(slopes, layer, i + r, g)) for r in range(few)]
            self._activate(sums, layer, i, g)

    def _activate(self, sums: Sequence[Vector], layer: Whole, i: Index, g: Index) -> None:
        values, slopes = (v.split(len(sums)) for v in FORMULAS[self.form.activation](joined(sums)))
        for r, (value, slope) in enumerate(zip(values, slopes, strict=True)):
            if self.form.keeps_values:
                self._signal(self.scratch.values, layer, i + r, g).store(value)
            self._signal(self.scratch.slopes, layer, i + r, g).store(slope)
            if self.form.is_simple:
                self._add_output(i + r, g, value)

    def _add_output(self, i: Index, g: Index, value: Vector, c: Whole = 0) -> None:
        place = self.scratch.outputs + i * self.form.lanes
        terms = (value * self._load(self._outer(self.theta, g, c))).split(self.form.registers)
        place.store(sum(terms, place.load()))

    def _take_output(self, i: Index, c: Whole = 0) -> Vector:
        """Return the outputs of the samples from i on, and zero their sums for the next output."""
        lanes = self.form.lanes
        rows = self.scratch.outputs + i * lanes
        output = totals(rows.load(lanes).split(lanes))
        for k in range(lanes):
            (rows + k * lanes).store(0.0)
        return output + self._outer(self.theta, self.sizes.groups, c).spread()

    def _residuals(self, tile: Memory) -> None:
        """Turn the outputs into r."""
        form, factors = self.form, self.scratch.factors
        bias_gradient = self._outer(self.gradient, self.sizes.groups)
        for i in loop(self.sizes.samples, form.lanes):
            output = self._take_output(i)
            y, weight = ((tile + i + (form.first_height + k) * TILE).load() for k in (0, 1))
            low, high = (limit.spread() for limit in self.limits)
            r = if_greater(output, high, 0.0, if_greater(low, output, 0.0, weight * (output - y)))
            bias_gradient.store(bias_gradient.load() + r)
            for row in _over(1 if form.deep else form.dim + 1):
                (factors + i + row * TILE).store(r * (tile + i + row * TILE).load())

    def _chances(self, tile: Memory) -> None:
        """Turn the log odds, which stand where r will, into r."""
        form = self.form
        for i in loop(self.sizes.samples, form.lanes):
            y, weight = ((tile + i + (form.first_height + k) * TILE).load() for k in (0, 1))
            first = self.scratch.factors + i
            largest, total, distance = Variable(first.load()), Variable(0.0), Variable(y)
            for c in self._outputs():
                largest.set(at_least((first + c * TILE).load(), largest))
            for c in self._outputs():
                odds, _ = exp((first + c * TILE).load() - largest, 1.0)
                (first + c * TILE).store(odds)
                total += odds
            for c in self._outputs():
                chance = (first + c * TILE).load() / total
                r = 0.5 * weight * (chance - if_greater(0.5, abs(distance), 1.0, 0.0))
                (first + c * TILE).store(r)
                bias_gradient = self._outer(self.gradient, self.sizes.groups, c)
                bias_gradient.store(bias_gradient.load() + r)
                distance += -1.0

    # Backward

    def _weighed_value(self, layer: Whole, i: Index, g: Index, c: Whole = 0) -> Vector:
        value = self._load(self._signal(self.scratch.values, layer, i, g))
        return (self.scratch.factors + c * TILE + i).spread() * value

    def _add_sum(self, place: Memory, term: Callable[[Index], Vector]) -> None:
        """Add a sum over the samples to `place`, in several parts so none waits for another."""
        parts = [Variable(self._zero()) for _ in range(self.form.rows)]
        for i in loop(self.sizes.samples, len(parts)):
            for r, part in enumerate(parts):
                part += term(i + r)
        place.store(self._load(place) + sum(parts[1:], parts[0]))

    def _derive_outer_gradient(self, g: Index) -> None:
        """Derive the output weights' gradient from the first layer's, before they scale that.

        A value is its slope times its sum, over the degree, so no values need be kept.
        """
        form, total = self.form, Variable(self._zero())
        for k in loop(form.dim + 1):
            weights, gradient = (
                self._first(a, g) + k * form.group for a in (self.theta, self.gradient)
            )
            total += self._load(weights) * self._load(gradient)
        self._outer(self.gradient, g).store(total * (1 / DEGREES[form.activation]))

    def _add_first_gradient(self, factors: Memory, g: Index) -> None:
        form = self.form
        for k in loop(form.first_height, form.first_rows):
            matrix = self._first(self.gradient, g) + k * form.group
            self._add_panel(
                matrix, form.first_rows, lambda r, i: factors + (k + r) * TILE + i, 0, g
            )

    def _add_later_gradient(self, layer: Index) -> None:
        form, (values, slopes, *_) = self.form, self.scratch
        for g in loop(self.sizes.groups):
            matrix = self._later(self.gradient, layer, g)
            self._add_sum(matrix, lambda i: self._load(self._signal(slopes, layer + 1, i, g)))
            inputs = self._signals(values, layer)
            for k in loop(self.sizes.width, form.rows):
                panel = matrix + (k + 1) * form.group
                self._add_panel(panel, form.rows, lambda r, i: inputs(i, k + r), layer + 1, g)

    def _add_panel(self, panel: Memory, rows: int, left: Matrix, layer: Whole, g: Index) -> None:
        """Add left @ S to a panel."""
        places = [panel + r * self.form.group for r in range(rows)]
        right = self._signal(self.scratch.slopes, layer, 0, g)
        sums = self._product(map(self._load, places), left, right, self._stride, self.sizes.samples)
        _store(places, sums)

    def _propagate(self, layer: Index) -> None:
        """Turn a layer's slopes into its S, given the next layer's."""
        form, sizes, slopes = self.form, self.sizes, self.scratch.slopes
        for g in loop(sizes.groups):
            matrix, later = self._transposed(layer, g), self._signals(slopes, layer + 1)
            for i in loop(sizes.samples, form.rows):
                zeros = [self._zero()] * form.rows
                sums = self._product(
                    zeros, lambda r, k: later(i + r, k), matrix, form.group, sizes.width
                )
                for r, total in enumerate(sums):
                    place = self._signal(slopes, layer, i + r, g)
                    place.store(total * self._load(place))

    def _transpose(self) -> None:
        """Transpose the later layers in squares, each with as many rows as a register has lanes."""
        sizes, group, lanes = self.sizes, self.form.group, self.form.lanes
        for layer in loop(sizes.later):
            for k in loop(sizes.width, lanes):
                k_group, k_lane = divmod(k, group)
                for j in loop(sizes.width, lanes):
                    j_group, j_lane = divmod(j, group)
                    source = self._later(self.theta, layer, j_group) + (k + 1) * group + j_lane
                    target = self._transposed(layer, k_group) + j * group + k_lane
                    rows = transposed([(source + r * group).load() for r in range(lanes)])
                    _store([target + r * group for r in range(lanes)], rows)

    def _product(
        self, start: Iterable[Vector], left: Matrix, right: Memory, stride: Whole, count: Whole
    ) -> Sequence[Vector]:
        """Return a panel of start + left @ right; `right` has `count` rows, `stride` apart."""
        sums = list(map(Variable, start))
        for k in _over(count):
            row = self._load(right + k * stride)
            for r, total in enumerate(sums):
                total += left(r, k).spread() * row
        return sums

    # Places

    def _load(self, place: Memory) -> Vector:
        return place.load(self.form.registers)

    def _zero(self) -> Vector:
        return joined([Variable(0.0)] * self.form.registers)

    def _first(self, parameters: Memory, g: Index) -> Memory:
        return parameters + g * (self.form.first_height * self.form.group)

    def _later(self, parameters: Memory, layer: Index, g: Index) -> Memory:
        sizes = self.sizes
        return (
            parameters
            + sizes.inner
            + (layer * sizes.groups + g) * (sizes.height + 1) * self.form.group
        )

    def _outer(self, parameters: Memory, g: Index, c: Whole = 0) -> Memory:
        form, sizes = self.form, self.sizes
        return (
            parameters + sizes.outer + (sizes.groups * form.group + form.lanes) * c + g * form.group
        )

    def _transposed(self, layer: Index, g: Index) -> Memory:
        sizes = self.sizes
        return self.scratch.transposed + (layer * sizes.groups + g) * sizes.height * self.form.group

    @property
    def _stride(self) -> Whole:
        return self.sizes.stride if self.form.deep else self.form.group

    def _signal(self, signals: Memory, layer: Whole, i: Whole, g: Index) -> Memory:
        """Return a signal's place. With one hidden layer, each group lies in one piece.

        That is possible because nothing then reads across groups.
        """
        if self.form.deep:
            return self._signals(signals, layer)(i, g * self.form.group)
        return signals + (g * self.sizes.samples + i) * self.form.group

    def _signals(self, signals: Memory, layer: Whole) -> Matrix:
        first = signals + self.sizes.samples * layer * self.sizes.stride
        return lambda row, column: first + self.sizes.stride * row + column


def _store(places: Sequence[Memory], vectors: Sequence[Vector]) -> None:
    for place, vector in zip(places, vectors, strict=True):
        place.store(vector)


def _is_unrolled(count: Whole) -> TypeGuard[int]:
    return isinstance(count, int) and count <= _UNROLLED


def _over(count: Whole) -> Iterable[Whole]:
    return range(count) if _is_unrolled(count) else loop(count)
