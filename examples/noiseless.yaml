# Learning without noise, where no method's mean squared error falls faster than n^-2s.
# The width is n/8, so that approximation keeps pace with the samples.
target: sobolev
noise: 0
samples: 64..512
width: 16
width-growth: 1
norm: none
solver: lm
repeats: 10
seed: 3001  # which had no part in choosing any default
vary:
  activation: [relu, tanh, gelu]
  smoothness: [1, 2, 3]
