"""Print the error of a quadrature rule on so many intervals, for ratecli sweep.

ratecli sweep 'python examples/quadrature.py simpson {size}' --sizes 8..128
"""

import math
import sys


def integrand(x: float) -> float:
    return math.exp(x) * math.cos(3 * x)


def midpoint(intervals: int) -> float:
    return math.fsum(integrand((k + 0.5) / intervals) for k in range(intervals)) / intervals


def simpson(intervals: int) -> float:
    ends = math.fsum(integrand(k / intervals) for k in range(intervals + 1))
    trapezoid = (ends - (integrand(0) + integrand(1)) / 2) / intervals
    return (trapezoid + 2 * midpoint(intervals)) / 3


EXACT = (math.e * (math.cos(3) + 3 * math.sin(3)) - 1) / 10  # over [0,1]

if __name__ == "__main__":
    rule = {"midpoint": midpoint, "simpson": simpson}[sys.argv[1]]
    print(abs(rule(int(sys.argv[2])) - EXACT))
