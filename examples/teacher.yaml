# Sharma and Kaplan's law (arXiv 2004.10802): on data of dimension k, the mean squared error of
# trained ReLU networks falls as N^(-4/k) in their parameters N. The L2 error is its root.
against: width
target: teacher
activation: relu
depth: 3
seed: 3001  # which had no part in choosing any default
vary:
  case:  # each of which raises its own steps, if they are too few
    k3: {intrinsic-dim: 3}
    k5: {intrinsic-dim: 5}
    k8: {intrinsic-dim: 8}
