# Smoothness adaptivity: the exponent of the L2 error in the width, against the target's smoothness.
against: width
target: sobolev
seed: 3001  # which had no part in choosing any default
vary:
  activation: [relu, tanh, gelu]
  smoothness: [1, 2, 3, 4]
