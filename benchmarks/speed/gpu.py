"""A whole step of Adam on one GPU: both of ratecli's engines, beside JAX."""

from functools import partial

from peers import race
from trainers import Cell, fused_on_cuda, jax_scan, torch_engine

from ratecli.nets.devices import pinned_arithmetic

# Networks, n, W and the steps
SHAPES = (6, 2048, 64, 1000), (256, 2048, 64, 500), (6, 16384, 1024, 500), (48, 16384, 1024, 60)
MAKERS = {"fused": fused_on_cuda, "torch": torch_engine, "JAX": partial(jax_scan, vectorised=True)}


@pinned_arithmetic()
def main() -> None:
    print("Picoseconds for each sample, neuron and step, with relu, tanh and gelu.\n")
    print(f"| Networks, n, W | {' | '.join(MAKERS)} |\n|---|---|---|---|")
    for networks, n, width, steps in SHAPES:
        cells = (Cell(n, 5, width, 2, a, steps, "cuda", networks) for a in ("relu", "tanh", "gelu"))
        times, units = [race(cell, MAKERS, 1)[0] for cell in cells], networks * n * width * steps
        columns = (", ".join(f"{1e12 * t[name] / units:.3g}" for t in times) for name in MAKERS)
        print(f"| {networks}, {n}, {width} | {' | '.join(columns)} |", flush=True)


if __name__ == "__main__":
    main()
