# Smoothness adaptivity: the exponent of the L2 error in the width, against the target's smoothness.
against: width
target: sobolev
vary:
  activation: [relu, tanh, gelu]
  smoothness: [1, 2, 3, 4]
