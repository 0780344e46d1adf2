"""Forecast the error at four times the largest sample size, and then measure it there.

python examples/predict.py
"""

import ratecli

SETTINGS = {"activation": "tanh", "target": "sobolev", "smoothness": 2, "width": 32, "seed": 602}

(known,) = ratecli.measure(samples="128..2048", **SETTINGS).fits
_, error, (low, high) = known.predict(8192)
print(f"Forecast at n = 8192: {error:.2e} (95% interval {low:.2e} to {high:.2e})")

(later,) = ratecli.measure(samples=[4096, 8192], no_check=True, **SETTINGS).fits
print(f"Measured at n = 8192: {later.errors[-1]:.2e}")
