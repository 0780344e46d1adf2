# Sharma and Kaplan's law (arXiv 2004.10802): on data of dimension k, the mean squared error of
# trained ReLU networks falls as N^(-4/k) in their parameters N.
against: width
target: teacher
activation: relu
depth: 3
metric: mse
seed: 3001  # which had no part in choosing any default
vary:
  intrinsic-dim: [3, 5, 8]
