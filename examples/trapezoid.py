"""Print the trapezoid rule's error on the integral of exp, whose order is 2, as a table.

python examples/trapezoid.py | ratecli fit - --deterministic --min 1.95 --max 2.05
"""

import math

print(f"{'h':>10} {'error':>12}")
for panels in 2, 4, 8, 16, 32:
    inner = sum(math.exp(i / panels) for i in range(1, panels))
    integral = (inner + (1 + math.e) / 2) / panels
    print(f"{1 / panels:10.5f} {abs(integral - (math.e - 1)):12.4e}")
