# Rates in the H1 norm, which counts the gradient's error too, and so costs one order.
target: sobolev
metric: h1
solver: lm
seed: 3001  # which had no part in choosing any default
vary:
  case:
    approximation:
      against: width
      widths: 8..64
    learning:
      against: samples
      width: 16
      weight-decay: [1e-6, 1e-5, 1e-4, 1e-3]
      decay-growth: -1
  activation: [relu, tanh, gelu]
  smoothness: [2, 3, 4]
