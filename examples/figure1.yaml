# The paper's Figure 1: two-layer networks learn random Fourier features from noisy samples.
# The protocol is the paper's, but every number is our own choice.
target: fourier
seed: 3001  # which had no part in choosing any default
vary:
  case:
    default:
    paper:
      select: test
      average: mean
      weight-decay: &grid [1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2]
    torch:  # the same from PyTorch's own start, which needs more steps
      select: test
      average: mean
      weight-decay: *grid
      init: torch
      steps: 4000
  activation: [relu, gelu, tanh]
