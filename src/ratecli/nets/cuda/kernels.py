"""One step of projected Adam for many two-layer networks, in four kernels that store no signals.

`forward` gives each thread some samples and walks the neurons, and `backward` does the opposite,
so neither sums across threads. The order of every sum depends only on a training's own sizes, so
its numbers are the same whatever shares its launch.

A network is cut into blocks of COLS neurons, each a (HEIGHT, COLS) matrix. Its rows are the DIM
weights, the bias, the output weight, and a row whose first entry in the first block is the output's
bias. The samples are cut into tiles, each a (DIM + 2, ROWS) matrix of x, y and twice the weights.
Both are padded with zeros. The grid's axes are the tile or slab, the block, and the training.
"""

import triton
import triton.language as tl
from triton.language import constexpr, tensor

from ratecli import activations
from ratecli.nets import adam

LEAK, BETA1, BETA2 = map(constexpr, (activations.LEAK, adam.BETA1, adam.BETA2))
ROWS, COLS = constexpr(128), constexpr(64)
# The columns of `Arrays.plans`. A slab is the tiles that one program of `backward` sums over.
STEPS, TILES, SLAB, BATCHES, WIDTH, SAMPLES, SCHEDULE, PLAN = map(constexpr, range(8))
# The columns of `Arrays.constants`, which are the rate and then the `Constants` of adam.py.
LR, DECAY, LOW, HIGH, LINF, L2_INVERSE, X_SCALE, X_SHIFT, Y_SCALE, Y_SHIFT, CONSTANTS = map(
    constexpr, range(11)
)
# All four have one signature, since Triton runs a C compiler for each that it meets.
kernel = triton.jit(do_not_specialize=["offset"])


@triton.jit
def _exp(z: tensor, factor: constexpr) -> tensor:
    return tl.exp2(z * (factor * 1.4426950408889634))


@triton.jit
def _inverse(positive: tensor) -> tensor:
    """Return 1 / positive in two instructions, where a division takes eight."""
    return tl.rsqrt(positive * positive)


@triton.jit
def _gelu(z: tensor) -> tl.tuple:
    """Return GELU and its slope; in float32 by Abramowitz and Stegun's 26.2.17, within 7.5e-8."""
    bell = _exp(z * z, -0.5)
    if z.dtype == tl.float64:
        tail = 0.5 - 0.5 * tl.erf(tl.abs(z) * 0.7071067811865476)
    else:
        t = _inverse(1 + 0.2316419 * tl.abs(z))
        inner = 0.7107068705 + t * (-0.7265760135 + t * 0.5307027145)
        tail = bell * t * (0.127414796 + t * (-0.142248368 + t * inner))
    cdf = tl.where(z < 0, tail, 1 - tail)
    return tl.maximum(z, 0) - tl.abs(z) * tail, cdf + z * bell * 0.3989422804014327


@triton.jit
def activated(z: tensor, NAME: constexpr) -> tl.tuple:
    """Return the activation's value and slope. The compiler drops whatever goes unused."""
    positive, rising = tl.maximum(z, 0), _inverse(1 + _exp(z, -1.0))
    if NAME == "relu":
        value, slope = positive, (z > 0).to(z.dtype)
    elif NAME == "leaky_relu":
        value, slope = tl.maximum(z, LEAK * z), LEAK + (1 - LEAK) * (z > 0).to(z.dtype)
    elif NAME == "relu2":
        value, slope = positive * positive, 2 * positive
    elif NAME == "elu":
        slope = _exp(z - positive, 1.0)
        value = positive + (slope - 1)
    elif NAME == "gelu":
        value, slope = _gelu(z)
    elif NAME == "silu":
        value, slope = z * rising, rising + z * rising * (1 - rising)
    elif NAME == "softplus":
        value, slope = positive + tl.log(1 + _exp(tl.abs(z), -1.0)), rising
    elif NAME == "tanh":
        value = 1 - 2 * _inverse(1 + _exp(z, 2.0))
        slope = 1 - value * value
    elif NAME == "sigmoid":
        value, slope = rising, rising * (1 - rising)
    elif NAME == "mish":
        square = (1 - rising) * (1 - rising)
        share = _inverse(1 + square)
        value, slope = z * (2 * share - 1), 2 * share - 1 + 4 * z * rising * square * share * share
    elif NAME == "sin":
        value, slope = tl.sin(z), tl.cos(z)
    else:
        tl.static_assert(NAME == "gaussian")
        value = _exp(z * z, -1.0)
        slope = -2 * z * value
    return value, slope


@triton.jit
def _training(a: tl.tuple, offset: tensor) -> tl.tuple:
    """Return the step, and the addresses of this training's plan and constants."""
    net = tl.program_id(2)
    return tl.load(a.clock) + offset, a.plans + net * PLAN, a.constants + net * CONSTANTS


@triton.jit
def _at(layer: tensor, block: tensor) -> tensor:
    """Return the index of this training's block, in an array of (layers, trainings, blocks)."""
    net = tl.program_id(2).to(tl.int64)
    return (net + layer * tl.num_programs(2)) * tl.num_programs(1) + block


@triton.jit
def _samples(a: tl.tuple, plan: tensor, step: tensor, tile: tensor, DIM: constexpr) -> tensor:
    """Return the address of a tile of the batch whose turn it is."""
    batch = step % tl.load(plan + BATCHES).to(tl.int32)
    first = tl.load(plan + SAMPLES).to(a.theta.dtype)
    return first + (batch * tl.load(plan + TILES) + tile) * ((DIM + 2) * ROWS)


@kernel
def forward(
    a: tl.tuple, offset: tensor, DIM: constexpr, HEIGHT: constexpr, NAME: constexpr
) -> None:
    """Store one block's part of the output, at one tile's samples."""
    step, plan, _ = _training(a, offset)
    tile, block, rows = tl.program_id(0), tl.program_id(1), tl.arange(0, ROWS)
    if step < tl.load(plan + STEPS) and tile < tl.load(plan + TILES):
        samples, x = _samples(a, plan, step, tile, DIM), ()
        for k in tl.static_range(DIM):
            x = x + (tl.load(samples + k * ROWS + rows),)
        neuron = a.theta + _at(0, block) * (HEIGHT * COLS)
        output = tl.zeros_like(x[0]) + tl.load(neuron + (DIM + 2) * COLS)
        for _j in tl.range(COLS, loop_unroll_factor=8):
            z = tl.load(neuron + DIM * COLS)
            for k in tl.static_range(DIM):
                z = z + x[k] * tl.load(neuron + k * COLS)
            output += activated(z, NAME)[0] * tl.load(neuron + (DIM + 1) * COLS)
            neuron += 1
        tl.store(a.outputs + _at(tile, block) * ROWS + rows, output)


@triton.jit
def _pulls(a: tl.tuple, c: tensor, tile: tensor, y: tensor) -> tensor:
    """Return the loss's slope in the output, at each of a tile's samples."""
    rows = tl.arange(0, ROWS)
    output = tl.zeros([ROWS], y.dtype.element_ty)
    for block in tl.range(tl.num_programs(1), loop_unroll_factor=4):
        output += tl.load(a.outputs + _at(tile, block) * ROWS + rows)
    is_cut = (output < tl.load(c + LOW)) | (output > tl.load(c + HIGH))
    return tl.where(is_cut, 0, (output - tl.load(y + rows)) * tl.load(y + ROWS + rows))


@kernel
def backward(
    a: tl.tuple, offset: tensor, DIM: constexpr, HEIGHT: constexpr, NAME: constexpr
) -> None:
    """Store one slab's part of the gradient, for one block."""
    step, plan, c = _training(a, offset)
    slab, block, columns = tl.program_id(0), tl.program_id(1), tl.arange(0, COLS)
    first = slab * tl.load(plan + SLAB)
    end = tl.minimum(first + tl.load(plan + SLAB), tl.load(plan + TILES))
    if step < tl.load(plan + STEPS) and first < end:
        theta, weights, sums = a.theta + _at(0, block) * (HEIGHT * COLS) + columns, (), ()
        for k in tl.static_range(DIM + 2):
            weights = weights + (tl.load(theta + k * COLS),)
            sums = sums + (tl.zeros_like(weights[0]),)
        total = tl.zeros([ROWS], weights[0].dtype)
        for tile in range(first, end):
            sample, pull = _samples(a, plan, step, tile, DIM), a.pulls + _at(tile, block) * ROWS
            pulls = _pulls(a, c, tile, sample + DIM * ROWS)
            total += pulls
            tl.store(pull + tl.arange(0, ROWS), pulls)
            tl.debug_barrier()  # so that every thread can read them all
            for _i in tl.range(ROWS, loop_unroll_factor=8):
                x, z, added = (), weights[DIM], ()
                for k in tl.static_range(DIM):
                    x = x + (tl.load(sample + k * ROWS),)
                    z += x[k] * weights[k]
                value, slope = activated(z, NAME)
                r = tl.load(pull)
                for k in tl.static_range(DIM):
                    added = added + (sums[k] + r * slope * x[k],)
                sums = added + (sums[DIM] + r * slope, sums[DIM + 1] + r * value)
                sample, pull = sample + 1, pull + 1
        part = a.parts + _at(slab, block) * (HEIGHT * COLS) + columns
        for k in tl.static_range(DIM + 1):
            tl.store(part + k * COLS, sums[k] * weights[DIM + 1])
        tl.store(part + (DIM + 1) * COLS, sums[DIM + 1])
        tl.store(part + (DIM + 2) * COLS, tl.sum(total))


@triton.jit
def _block(plan: tensor, DIM: constexpr, HEIGHT: constexpr) -> tl.tuple:
    """Return the row and the offset of each entry of a block, and whether it is a parameter."""
    row, column = tl.arange(0, HEIGHT)[:, None], tl.arange(0, COLS)[None, :]
    neuron = tl.program_id(1) * COLS + column
    live = ((row < DIM + 2) & (neuron < tl.load(plan + WIDTH))) | ((row == DIM + 2) & (neuron == 0))
    return row, row * COLS + column, live


@triton.jit
def _bounded(theta: tl.tuple, c: tensor, row: tensor, live: tensor, DIM: constexpr) -> tl.tuple:
    """Return the network of x in the target's units, which is bounded, and each row's factor."""
    scale = tl.where(row > DIM, tl.load(c + Y_SCALE), 1)
    scale = tl.where(row < DIM, tl.load(c + X_SCALE), scale)
    slopes = tl.sum(tl.where(row < DIM, theta, 0), 0, keep_dims=True)
    shift = tl.where(live & (row == DIM + 2), tl.load(c + Y_SHIFT), 0)
    return scale * theta + tl.where(row == DIM, tl.load(c + X_SHIFT) * slopes, shift), scale


@kernel
def move(a: tl.tuple, offset: tensor, DIM: constexpr, HEIGHT: constexpr, NAME: constexpr) -> None:
    """Take Adam's step in one block, and store the block's share of the squared L2 bound."""
    step, plan, c = _training(a, offset)
    if step < tl.load(plan + STEPS):
        block = tl.program_id(1)
        row, entries, live = _block(plan, DIM, HEIGHT)
        own = _at(0, block) * (HEIGHT * COLS) + entries
        theta, mean, square = tl.load(a.theta + own), tl.load(a.mean + own), tl.load(a.square + own)
        gradient, slabs = tl.zeros_like(theta), tl.cdiv(tl.load(plan + TILES), tl.load(plan + SLAB))
        for slab in tl.range(slabs, loop_unroll_factor=8):
            gradient += tl.load(a.parts + _at(slab, block) * (HEIGHT * COLS) + entries)
        gradient = tl.where(live, gradient + tl.load(c + DECAY) * theta, 0)
        mean += (1 - BETA1) * (gradient - mean)
        square += (1 - BETA2) * (gradient * gradient - square)
        schedule = tl.load(plan + SCHEDULE).to(a.theta.dtype) + 2 * step
        size = tl.load(c + LR) * tl.load(schedule)
        theta -= tl.where(live, size * mean / (tl.sqrt(square) + tl.load(schedule + 1)), 0)
        tl.store(a.theta + own, theta)
        tl.store(a.mean + own, mean)
        tl.store(a.square + own, square)
        share = _bounded(theta, c, row, live, DIM)[0] * tl.load(c + L2_INVERSE)
        tl.store(a.shares + _at(0, block), tl.sum(share * share))


@kernel
def project(
    a: tl.tuple, offset: tensor, DIM: constexpr, HEIGHT: constexpr, NAME: constexpr
) -> None:
    """Project one block onto the ball, as `Adam.pull_inside` does. Inside it, nothing moves."""
    step, plan, c = _training(a, offset)
    if step < tl.load(plan + STEPS):
        row, entries, live = _block(plan, DIM, HEIGHT)
        own = a.theta + _at(0, tl.program_id(1)) * (HEIGHT * COLS) + entries
        theta, squares = tl.load(own), tl.load(a.shares + _at(0, 0))
        for block in tl.range(1, tl.num_programs(1), loop_unroll_factor=4):
            squares += tl.load(a.shares + _at(0, block))
        real, scale = _bounded(theta, c, row, live, DIM)
        inside = tl.where(squares > 1, real * tl.rsqrt(squares), real)
        bound = tl.load(c + LINF)
        change = (tl.minimum(tl.maximum(inside, -bound), bound) - real) / scale
        slopes = tl.sum(tl.where(row < DIM, change, 0), 0, keep_dims=True)
        tl.store(own, theta + change - tl.where(row == DIM, tl.load(c + X_SHIFT) * slopes, 0))
