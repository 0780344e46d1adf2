# The deep rate by descent: eight steps of Levenberg-Marquardt on all the weights, from a start that
# ignores the target. The exponent of the L2 error in the width should be 2s.
against: width
target: sobolev
depth: 3
init: mirrored
widths: [8, 12, 16, 24, 32, 48]
repeats: 3
seed: 4001  # which had no part in choosing any default
vary:
  smoothness: [1, 2, 3]
  activation: [tanh, gelu]
