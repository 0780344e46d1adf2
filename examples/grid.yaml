# The joint law in width and sample size, and the least width that suffices at each n.
against: width,samples
target: sobolev
smoothness: 2
activation: tanh
widths: [2, 3, 4, 6, 8, 12]
samples: 128..4096
solver: lm
repeats: 12
seed: 3001  # which had no part in choosing any default
