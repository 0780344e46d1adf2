# The depth bottleneck: ReLU's exponent of the L2 error in the width, against its depth.
# The theory line is Proposition 6.1, which caps the exponent as the width grows.
against: width
activation: relu
target: quadratic
widths: [4, 6, 8, 12, 16]
vary:
  case:
    constructed: {construct: true, cells: [3, 5, 7, 11, 15]}  # beyond depth 2, W is K + 1
    trained:
    trained on sobolev: {target: sobolev, smoothness: 4}
  depth: [2, 3, 4, 5]
