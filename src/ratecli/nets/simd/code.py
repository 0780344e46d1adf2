"""A small language of SIMD vectors. Running Python that uses it writes a function in LLVM.

So Python's own loops and conditions are spent before the code runs, and only `loop` and
`when_any_greater` remain in it. Arithmetic may fuse a multiply with an add, but is never reordered,
and keeps NaN and infinity. No bounds are checked.
"""

import ctypes
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Self

from llvmlite import binding, ir

_WORD, _LANE = ir.IntType(64), ir.IntType(32)


class _Writing(threading.local):
    builder: Any
    vector: Any  # the type of one register
    bits: int  # of one number
    lanes: int


here = _Writing()


def function(bits: int, lanes: int, arrays: int, sizes: int, body: Callable[..., None]) -> Any:
    """Write an LLVM function by calling `body` with a list of `Memory` and one of `Index`."""
    number = ir.FloatType() if bits == 32 else ir.DoubleType()
    signature = ir.FunctionType(ir.VoidType(), [number.as_pointer()] * arrays + [_WORD] * sizes)
    written = ir.Function(ir.Module(), signature, "kernel")
    entry, start = written.append_basic_block(), written.append_basic_block()
    ir.IRBuilder(entry).branch(start)
    here.builder, here.vector = ir.IRBuilder(start), ir.VectorType(number, lanes)
    here.bits, here.lanes = bits, lanes
    body(list(map(Memory, written.args[:arrays])), list(map(Index, written.args[arrays:])))
    here.builder.ret_void()
    return written


@dataclass(frozen=True)
class Index:
    """A whole number that is known only when the code runs."""

    value: Any

    def __add__(self, other: "Index | int") -> "Index":
        return Index(here.builder.add(self.value, _word(other)))

    def __sub__(self, other: "Index | int") -> "Index":
        return Index(here.builder.sub(self.value, _word(other)))

    def __mul__(self, other: "Index | int") -> "Index":
        return Index(here.builder.mul(self.value, _word(other)))

    def __divmod__(self, other: "Index | int") -> tuple["Index", "Index"]:
        operands = self.value, _word(other)
        return Index(here.builder.udiv(*operands)), Index(here.builder.urem(*operands))

    __radd__, __rmul__ = __add__, __mul__


def loop(stop: Index | int, step: int = 1) -> Iterator[Index]:
    """Write a loop around the body of a `for` statement. It goes round at least once."""
    builder = here.builder
    before, body = builder.block, builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    count = builder.phi(_WORD)
    count.add_incoming(_word(0), before)
    yield Index(count)
    count.add_incoming(following := builder.add(count, _word(step)), builder.block)
    after = builder.append_basic_block()
    builder.cbranch(builder.icmp_signed("<", following, _word(stop)), body, after)
    builder.position_at_end(after)


class Vector:
    """Several registers, operated on in turn, which hides the latency of a long formula.

    Beside a longer vector, a shorter one or a number is repeated.
    """

    def __init__(self, registers: Sequence[Any]) -> None:
        self._registers = registers

    @property
    def registers(self) -> Sequence[Any]:
        return self._registers

    def split(self, parts: int) -> list["Vector"]:
        size = len(registers := self.registers) // parts
        return [Vector(registers[k * size : (k + 1) * size]) for k in range(parts)]

    def __add__(self, other: "Operand") -> "Vector":
        return _arithmetic("fadd", self, other)

    def __sub__(self, other: "Operand") -> "Vector":
        return _arithmetic("fsub", self, other)

    def __rsub__(self, other: float) -> "Vector":
        return _arithmetic("fsub", other, self)

    def __mul__(self, other: "Operand") -> "Vector":
        return _arithmetic("fmul", self, other)

    def __truediv__(self, other: "Operand") -> "Vector":
        return _arithmetic("fdiv", self, other)

    def __rtruediv__(self, other: float) -> "Vector":
        return _arithmetic("fdiv", other, self)

    def __abs__(self) -> "Vector":
        return intrinsic("fabs", self)

    __radd__, __rmul__ = __add__, __mul__


Operand = Vector | float


class Variable(Vector):
    """A vector that `+=` and `set` change, so that it can be carried round a loop."""

    def __init__(self, start: Operand) -> None:
        count = len(start.registers) if isinstance(start, Vector) else 1
        with here.builder.goto_entry_block():
            self._places = [here.builder.alloca(here.vector) for _ in range(count)]
        self.set(start)

    @property
    def registers(self) -> Sequence[Any]:
        return list(map(here.builder.load, self._places))

    def set(self, value: Operand) -> None:
        each(here.builder.store, value, Vector(self._places))

    def __iadd__(self, other: Operand) -> Self:
        self.set(self + other)
        return self


@dataclass(frozen=True)
class Memory:
    """The place of a number, and so of the vectors that start there."""

    pointer: Any

    def __add__(self, numbers: Index | int) -> "Memory":
        return Memory(here.builder.gep(self.pointer, [_word(numbers)]))

    def load(self, registers: int = 1) -> Vector:
        return Vector([here.builder.load(self._of(k), align=4) for k in range(registers)])

    def store(self, vector: Operand) -> None:
        for k, register in enumerate(_registers(vector)):
            here.builder.store(register, self._of(k), align=4)

    def spread(self) -> Vector:
        """Load the one number at this place into every lane."""
        first = here.builder.insert_element(
            here.vector(None), here.builder.load(self.pointer), _LANE(0)
        )
        return _shuffled(Vector([first]), Vector([first]), [0] * here.lanes)

    def _of(self, register: int) -> Any:
        place = self + register * here.lanes if register else self
        return here.builder.bitcast(place.pointer, here.vector.as_pointer())


def joined(vectors: Sequence[Vector]) -> Vector:
    return Vector([register for vector in vectors for register in vector.registers])


def each(write: Callable[..., Any], *operands: Operand) -> Vector:
    """Write an instruction for each register."""
    lists = list(map(_registers, operands))
    count = max(map(len, lists))
    return Vector([write(*(own[k % len(own)] for own in lists)) for k in range(count)])


def intrinsic(name: str, *operands: Operand) -> Vector:
    """Apply one of LLVM's intrinsic functions, lane by lane."""
    symbol, module = f"llvm.{name}.v{here.lanes}f{here.bits}", here.builder.module
    signature = ir.FunctionType(here.vector, [here.vector] * len(operands))
    declared = module.globals.get(symbol) or ir.Function(module, signature, symbol)
    return each(lambda *registers: here.builder.call(declared, registers), *operands)


def if_greater(a: Operand, b: Operand, then: Operand, otherwise: Operand) -> Vector:
    """Select `then if a > b else otherwise`, lane by lane."""
    return each(here.builder.select, _greater(a, b), then, otherwise)


def if_positive(a: Vector, then: Operand, otherwise: Operand) -> Vector:
    """Select by a > 0 on integer bits, which leaves the multipliers free. NaN goes either way."""
    return each(here.builder.select, _beside_zero(a, ">"), then, otherwise)


def if_negative(a: Vector, then: Operand, otherwise: Operand) -> Vector:
    """Select by the sign bit, which some processors need no comparison for. So -0 is negative."""
    return each(here.builder.select, _beside_zero(a, "<"), then, otherwise)


def at_least(limit: Operand, vector: Vector) -> Vector:
    """Raise each lane to the limit. Like `at_most`, this leaves NaN alone."""
    return if_greater(limit, vector, limit, vector)


def at_most(limit: Operand, vector: Vector) -> Vector:
    return if_greater(vector, limit, limit, vector)


def when_any_greater(a: Vector, b: Operand) -> AbstractContextManager[object]:
    (mask,), whole = _greater(a, b).registers, ir.IntType(here.lanes)
    return here.builder.if_then(
        here.builder.icmp_unsigned("!=", here.builder.bitcast(mask, whole), whole(0))
    )


def totals(vectors: Sequence[Vector]) -> Vector:
    """Sum each of as many registers as there are lanes, into the lanes of one register."""
    rows = joined(vectors)
    while run := len(rows.registers) // 2:
        upper, lower = rows.split(2)
        even, odd = _exchanged(upper, lower, run)
        rows = even + odd
    return rows


def transposed(vectors: Sequence[Vector]) -> list[Vector]:
    """Transpose a square that has a register for each row."""
    rows = list(vectors)
    for run in (2**k for k in range(here.lanes.bit_length() - 1)):
        for r in (r for r in range(here.lanes) if not r & run):
            rows[r], rows[r + run] = _exchanged(rows[r], rows[r + run], run)
    return rows


def shifted_left(vector: Vector, places: int) -> Vector:
    """Shift the bits of each number to the left."""
    builder = here.builder
    return each(
        lambda r: builder.bitcast(builder.shl(r, r.type([places] * here.lanes)), here.vector),
        _bits(vector),
    )


def _exchanged(a: Vector, b: Vector, run: int) -> tuple[Vector, Vector]:
    """Swap the odd runs of a's lanes with the even runs of b's, for runs of this length."""
    even = [k + (here.lanes - run if k & run else 0) for k in range(here.lanes)]
    return _shuffled(a, b, even), _shuffled(a, b, [k + run for k in even])


def _bits(vector: Vector) -> Vector:
    whole = ir.VectorType(ir.IntType(here.bits), here.lanes)
    return each(lambda register: here.builder.bitcast(register, whole), vector)


def _beside_zero(a: Vector, relation: str) -> Vector:
    return each(lambda r: here.builder.icmp_signed(relation, r, r.type(None)), _bits(a))


def _arithmetic(instruction: str, a: Operand, b: Operand) -> Vector:
    return each(lambda x, y: getattr(here.builder, instruction)(x, y, flags=["contract"]), a, b)


def _greater(a: Operand, b: Operand) -> Vector:
    return each(lambda x, y: here.builder.fcmp_ordered(">", x, y), a, b)


def _shuffled(a: Vector, b: Vector, lanes: Sequence[int]) -> Vector:
    """Pick lanes from two vectors, where those of b are numbered after those of a."""
    order = ir.VectorType(_LANE, len(lanes))(list(lanes))
    return each(lambda x, y: here.builder.shuffle_vector(x, y, order), a, b)


def _registers(operand: Operand) -> Sequence[Any]:
    if isinstance(operand, Vector):
        return operand.registers
    return [here.vector([float(operand)] * here.lanes)]


def _word(number: Index | int) -> Any:
    return number.value if isinstance(number, Index) else _WORD(number)


# The vector registers of this machine, and LLVM as the compiler for it.


class Processor(NamedTuple):
    name: str
    features: str  # as LLVM spells them

    @property
    def vector_bytes(self) -> int:
        return 64 if self._has("avx512f") else 32 if self._has("avx") else 16

    @property
    def registers(self) -> int:
        return 32 if self._has("avx512f") or self._has("neon") else 16

    def _has(self, feature: str) -> bool:
        return f"+{feature}," in f"{self.features},"


@cache
def this_processor() -> Processor:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return Processor(binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten())


def compiled(function: ir.Function, processor: Processor) -> Callable[..., None]:
    """Compile to a function that takes addresses and integers, and frees the interpreter's lock.

    The code comes unrolled and vectorised, so it needs only its variables put in registers.
    """
    target = binding.Target.from_triple(binding.get_process_triple())
    machine = target.create_target_machine(processor.name, processor.features, opt=2, jit=True)
    module = binding.parse_assembly(str(function.module))
    passes = binding.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.run(module, binding.create_pass_builder(machine, binding.PipelineTuningOptions()))
    engine = binding.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    kinds = (ctypes.c_void_p if a.type.is_pointer else ctypes.c_int64 for a in function.args)
    call = ctypes.CFUNCTYPE(None, *kinds)(engine.get_function_address(function.name))
    call.engine = engine  # type: ignore[attr-defined]  # which owns the code
    return call
