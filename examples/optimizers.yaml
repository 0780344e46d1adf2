# The deep rate by optimizer and start, at s = 2, where the best networks have the exponent 4.
# Each learning rate is tuned at each width, by the same rule. init: descent is the usual start.
against: width
target: sobolev
smoothness: 2
activation: tanh
depth: 3
widths: [8, 12, 16, 24, 32]
repeats: 3
check: false
seed: 3001  # which had no part in choosing any default
vary:
  case:
    Levenberg-Marquardt: {solver: lm, steps: 32}
    L-BFGS: {solver: lbfgs, steps: 2000}
    Muon: {solver: muon, steps: 2000}
    Adam: {solver: adam, steps: 2000}
    Adam for longer: {solver: adam, steps: 20000}  # which takes less time than Muon's
  init: [descent, mirrored]
