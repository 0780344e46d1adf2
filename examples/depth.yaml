# Depth against activation: the exponent of the L2 error in the width, on a random target with s = 3.
# From depth 3 on, smooth activations may reach 2s. ReLU's ceiling is 2(L - 1), by Proposition 6.1.
against: width
target: sobolev
smoothness: 3
widths: [8, 12, 16, 24, 32]
repeats: 4
seed: 3001  # which had no part in choosing any default
vary:
  activation: [relu, tanh]
  depth: [2, 3, 4, 6]
