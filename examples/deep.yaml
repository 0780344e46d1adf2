# Smoothness adaptivity at depth 3: the exponent of the L2 error in the width, against smoothness.
# Smooth activations follow 2s, and ReLU stops at 4.
against: width
target: sobolev
depth: 3
seed: 3001  # which had no part in choosing any default
vary:
  case:  # each has its own default widths, which for s = 4 stop short of rounding
    s1: {smoothness: 1}
    s2: {smoothness: 2}
    s3: {smoothness: 3}
    s4: {smoothness: 4}
  activation: [relu, tanh, gelu]
