"""The code for the gradient of the squared error or the cross-entropy. `layout` has the arrays.

With r the residuals times twice their weights, A a layer's inputs after a column of ones, and S the
loss's derivative in the layer's sums, that layer's gradient is A' S. With one hidden layer, S is r
times the slope times the output weight. There r scales A, which is smaller, and the output weights
are applied once a step and not once a sample. With classes, r has a row for each: its chance, less
1 for the true one, times the weight.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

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
)
from ratecli.nets.simd.formulas import FORMULAS, exp
from ratecli.nets.simd.layout import TILE, Form, Sizes

_UNROLLED = 8  # inputs

Whole = Index | int
Matrix = Callable[[Whole, Whole], Memory]  # from a row and a column


class Scratch(NamedTuple):
    """Each is an array, or while the kernel is written, a `Memory`."""

    values: Any  # (hidden layers, samples, stride)
    slopes: Any  # likewise; a deep network's turn into S
    outputs: Any  # (samples, lanes), each row to be summed
    factors: Any  # (height of the first layer, TILE): r, and then r x; or r for each class
    transposed: Any  # (later layers, groups, width, group)


@dataclass(frozen=True)
class Gradient:
    """A tile of `data` has the rows of A for the first layer, then y, then twice the weights."""

    form: Form
    sizes: Sizes
    theta: Memory
    gradient: Memory
    data: Memory
    limits: tuple[Memory, Memory]  # between which the output is truncated
    scratch: Scratch

    def add(self) -> None:
        """To a gradient of zero."""
        form, sizes = self.form, self.sizes
        if form.deep:
            self._transpose()
        for t in loop(sizes.tiles):
            tile = self.data + t * ((form.first_height + 2) * TILE)
            self._shallow(tile) if self._is_simple else self._general(tile)
        for g in loop(sizes.groups) if self._is_simple else ():
            for k in loop(form.dim + 1):
                place = self._first(self.gradient, g) + k * form.group
                place.store(self._load(place) * self._load(self._outer(self.theta, g)))
        for c in self._outputs():
            bias = self._outer(self.gradient, sizes.groups, c)
            bias.store(totals([bias.load()] * form.lanes))

    @property
    def _is_simple(self) -> bool:
        return not (self.form.deep or self.form.classifies)

    def _outputs(self) -> Iterable[Whole]:
        return loop(self.sizes.outputs) if self.form.classifies else [0]

    def _shallow(self, tile: Memory) -> None:
        self._first_layer(tile)
        self._residuals(tile)
        for g in loop(self.sizes.groups):
            self._add_sum(self._outer(self.gradient, g), lambda i: self._weighed_value(0, i, g))
            self._add_first_gradient(self.scratch.factors, g)

    def _general(self, tile: Memory) -> None:
        sizes, (values, slopes, _, factors, _) = self.sizes, self.scratch
        self._first_layer(tile)
        for layer in loop(sizes.later) if self.form.deep else ():
            self._later_layer(layer)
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
        form = self.form
        for g in loop(self.sizes.groups):
            matrix = self._first(self.theta, g)
            for i in loop(self.sizes.samples, form.activated_rows):
                sums = self._affine(
                    matrix,
                    lambda r, k: tile + i + r + (k + 1) * TILE,
                    form.dim,
                    form.activated_rows,
                )
                self._activate(sums, 0, i, g)

    def _later_layer(self, layer: Index) -> None:
        """From the values of this layer to those of the next."""
        form, sizes = self.form, self.sizes
        for g in loop(sizes.groups):
            matrix = self._later(self.theta, layer, g)
            for i in loop(sizes.samples, form.rows):
                inputs = self._signals_from(self.scratch.values, layer, i)
                sums = self._affine(matrix, inputs, sizes.width, form.rows)
                for r in range(0, form.rows, form.activated_rows):
                    self._activate(sums[r : r + form.activated_rows], layer + 1, i + r, g)

    def _affine(self, matrix: Memory, inputs: Matrix, fan_in: Whole, rows: int) -> Sequence[Vector]:
        weights = matrix + self.form.group
        return self._product([self._load(matrix)] * rows, inputs, weights, self.form.group, fan_in)

    def _activate(self, sums: Sequence[Vector], layer: Whole, i: Index, g: Index) -> None:
        values, slopes = (v.split(len(sums)) for v in FORMULAS[self.form.activation](joined(sums)))
        for r, (value, slope) in enumerate(zip(values, slopes, strict=True)):
            self._signal(self.scratch.values, layer, i + r, g).store(value)
            self._signal(self.scratch.slopes, layer, i + r, g).store(slope)
            if self._is_simple:
                self._add_output(i + r, g, value)

    def _add_output(self, i: Index, g: Index, value: Vector, c: Whole = 0) -> None:
        place = self.scratch.outputs + i * self.form.lanes
        terms = (value * self._load(self._outer(self.theta, g, c))).split(self.form.registers)
        place.store(sum(terms, place.load()))

    def _take_output(self, i: Index, c: Whole = 0) -> Vector:
        """Of the samples from i on. Their sums are left zero for the next output."""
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
        """Over the samples, in two halves so that neither waits for the other."""
        even, odd = Variable(self._load(place)), Variable(self._zero())
        for i in loop(self.sizes.samples, 2):
            even += term(i)
            odd += term(i + 1)
        place.store(even + odd)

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
            inputs = self._signals_from(values, layer, 0)
            for k in loop(self.sizes.height, form.rows):
                panel = matrix + (k + 1) * form.group
                self._add_panel(panel, form.rows, lambda r, i: inputs(i, k + r), layer + 1, g)

    def _add_panel(self, panel: Memory, rows: int, left: Matrix, layer: Whole, g: Index) -> None:
        """Add left @ S."""
        places = [panel + r * self.form.group for r in range(rows)]
        right = self._signal(self.scratch.slopes, layer, 0, g)
        sums = self._product(map(self._load, places), left, right, self._stride, self.sizes.samples)
        for place, total in zip(places, sums, strict=True):
            place.store(total)

    def _propagate(self, layer: Index) -> None:
        """Turn a layer's slopes into its S, given the next layer's."""
        form, sizes, slopes = self.form, self.sizes, self.scratch.slopes
        for g in loop(sizes.groups):
            matrix = self._transposed(layer, g)
            for i in loop(sizes.samples, form.rows):
                later = self._signals_from(slopes, layer + 1, i)
                sums = self._product(
                    [self._zero()] * form.rows, later, matrix, form.group, sizes.width
                )
                for r, total in enumerate(sums):
                    place = self._signal(slopes, layer, i + r, g)
                    place.store(total * self._load(place))

    def _transpose(self) -> None:
        sizes, group = self.sizes, self.form.group
        for layer in loop(sizes.later):
            for k in loop(sizes.width):
                k_group, k_lane = divmod(k, group)
                for j in loop(sizes.width):
                    j_group, j_lane = divmod(j, group)
                    weight = self._later(self.theta, layer, j_group) + (k + 1) * group + j_lane
                    (self._transposed(layer, k_group) + j * group + k_lane).copy(weight)

    def _product(
        self, start: Iterable[Vector], left: Matrix, right: Memory, stride: Whole, count: Whole
    ) -> Sequence[Vector]:
        """A panel of start + left @ right, where `right` has `count` rows, `stride` apart."""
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
        return self.scratch.transposed + (layer * sizes.groups + g) * sizes.width * self.form.group

    @property
    def _stride(self) -> Whole:
        return self.sizes.stride if self.form.deep else self.form.group

    def _signal(self, signals: Memory, layer: Whole, i: Whole, g: Index) -> Memory:
        """With one hidden layer, nothing reads across groups, so each lies in one piece."""
        if self.form.deep:
            return self._signals_from(signals, layer, i)(0, g * self.form.group)
        return signals + (g * self.sizes.samples + i) * self.form.group

    def _signals_from(self, signals: Memory, layer: Whole, i: Whole) -> Matrix:
        first = signals + (self.sizes.samples * layer + i) * self.sizes.stride
        return lambda row, column: first + self.sizes.stride * row + column


def _over(count: Whole) -> Iterable[Whole]:
    return range(count) if isinstance(count, int) and count <= _UNROLLED else loop(count)
