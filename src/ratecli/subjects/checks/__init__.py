"""The warnings that the evidence beside a curve's errors can raise, and what they advise."""

from ratecli.subjects.checks import depth, rows, training  # which declare their rules
from ratecli.subjects.checks.declaring import CHECKS, check

__all__ = ["CHECKS", "check", "depth", "rows", "training"]
