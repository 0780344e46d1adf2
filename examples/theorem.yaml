# The rate of Theorems 5.1 (linf) and C.4 (l2), n^(-2s/(2s+d)), for least squares within the bound.
# A smoother target gets less noise, so that even the least sample resolves a dozen of its waves.
target: sobolev
width: auto
samples: [1024, 4096, 16384, 65536, 262144, 1048576]
repeats: 24
seed: 3001  # which had no part in choosing any default
title: Least squares at a tuned width
vary:
  case:
    s1: {smoothness: 1, noise: 0.3}
    s2: {smoothness: 2, noise: 0.01}
    s3: {smoothness: 3, noise: 3e-4}
    s4: {smoothness: 4, noise: 1e-4, repeats: 36}
    s2-linf: {smoothness: 2, noise: 0.01, model: network, depth: 3, norm: linf, repeats: 12}
    s2-l2: {smoothness: 2, noise: 0.01, model: network, depth: 3, norm: l2, repeats: 12}
    s3-linf: {smoothness: 3, noise: 3e-4, model: network, depth: 3, norm: linf, repeats: 12}
    s3-l2: {smoothness: 3, noise: 3e-4, model: network, depth: 3, norm: l2, repeats: 12}
    s2-plane:
      {smoothness: 2, noise: 0.03, dim: 2, model: network, activation: tanh, samples: 4096..65536, repeats: 8}
    s4-plane:
      {smoothness: 4, noise: 1e-4, dim: 2, model: network, activation: tanh, samples: 4096..65536, repeats: 8}
    s2-ridge:
      {smoothness: 2, noise: 0.03, target: compositional, dim: 5, model: network, activation: tanh,
       samples: [2048, 8192, 32768, 131072], repeats: 12}
  model: [network, spline]
  activation: [relu, tanh, gelu]
