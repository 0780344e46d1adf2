"""Print the error of Monte Carlo integration with so many points, for ratecli sweep.

ratecli sweep 'python examples/monte_carlo.py {size} {seed}' --sizes 16..4096
"""

import json
import math
import random
import sys

WAVES = range(1, 9)  # cos(k pi x) has the integral 0 over [0,1]

size, seed = map(int, sys.argv[1:])
generator = random.Random(seed)
points = [generator.random() for _ in range(size)]
means = [math.fsum(math.cos(k * math.pi * x) for x in points) / size for k in WAVES]
print(json.dumps({"error": math.hypot(*means)}))
