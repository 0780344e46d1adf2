# Theorems 5.1 (linf) and C.4 (l2) as stated: depth 7, truncation, and a growing width and bound.
# The width's power is d/(4s+2d). The bound's power and all the constants are our own choice.
target: sobolev
smoothness: 2
depth: 7
truncate: 4
width: 12
width-growth: 0.1
weight-decay: [1e-4, 3e-4, 1e-3, 3e-3, 1e-2]
decay-growth: -1
repeats: 10
seed: 2027  # which had no part in choosing any default
vary:
  case:
    linf: {norm: linf, bound: 4, bound-growth: 0.25}
    l2: {norm: l2, bound: 12, bound-growth: 0.35}  # and the parameters' square root grows as n^0.1
  activation: [relu, tanh, gelu]
