# Smoothness adaptivity at depth 3: the exponent of the L2 error in the width, against smoothness.
# Smooth activations follow 2s, and ReLU stops at 4.
against: width
target: sobolev
depth: 3
seed: 2027  # which had no part in choosing any default
vary:
  activation: [relu, tanh, gelu]
  smoothness: [1, 2, 3, 4]
