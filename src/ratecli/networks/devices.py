"""Choose a torch device, and make its arithmetic repeatable."""

import torch

from ratecli.errors import InputError, describe

DTYPES = {"float32": torch.float32, "float64": torch.float64}


def choose_device(name: str, dtype: str, factorises: bool) -> str:
    """Resolve `auto`, and refuse a device that cannot do the work here."""
    if name == "auto":
        mps = torch.backends.mps.is_available() and dtype == "float32" and not factorises
        name = "cuda" if torch.cuda.is_available() else "mps" if mps else "cpu"
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise InputError(
            f"--device {name} is not a torch device. Use auto, cpu, cuda, cuda:N or mps."
        ) from error
    if device.type == "mps" and dtype == "float64":
        raise InputError("--device mps has no float64. Use --device cpu or --dtype float32.")
    try:
        trial = torch.ones(1, 1, dtype=DTYPES[dtype], device=device)
        # This also loads CUDA's linear algebra, which fails if two threads do it at once.
        (torch.linalg.qr(trial).R if factorises else trial).item()
    except Exception as error:  # each backend has its own way to be missing
        cause = describe(error).partition(". ")[0]
        raise InputError(
            f"--device {name} is not available here ({cause}). Use --device cpu."
        ) from error
    return name


def pin_arithmetic() -> None:
    """Make the calling thread's numbers independent of the number of cores.

    A sum depends on how threads share it, so each job gets one. TF32 would cost three digits,
    and weight decay makes subnormal numbers, which are slow.
    """
    torch.set_num_threads(1)
    torch.set_float32_matmul_precision("highest")
    torch.set_flush_denormal(True)
