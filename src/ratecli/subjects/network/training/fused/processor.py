"""The vector registers of this machine, and LLVM as the compiler for it."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from llvmlite import binding, ir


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
        return f"+{feature}" in self.features.split(",")


@cache
def this_processor() -> Processor:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return Processor(binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten())


def compiled(function: ir.Function, processor: Processor) -> Callable[..., None]:
    """It takes addresses and whole numbers, and runs without the interpreter's lock.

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
