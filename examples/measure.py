"""Measure two activations on a function of your own, print the result and draw it.

python examples/measure.py
"""

import numpy as np

import ratecli

report = ratecli.measure(
    target=lambda x: np.abs(x[:, 0] - 0.3) ** 2.5 + np.sin(4 * x[:, 0]),
    samples=[32, 64, 128, 256],
    width=16,
    repeats=5,
    vary={"activation": ["relu", "tanh"]},
    compare=True,
)
print(report)
report.plot().savefig("rates.png")
