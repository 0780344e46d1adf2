# Networks as solvers of -u'' = f: the order in the width, against the solution's smoothness.
# At depth 3 the best possible is 2s in L2, 2(s - 1) in H1 and 2(s - 2) in H2.
problem: poisson
target: sobolev
depth: 3
seed: 3001  # which had no part in choosing any default
vary:
  metric: [l2, h1, h2]
  activation: [tanh, gelu]
  smoothness: [2.5, 3, 4]
