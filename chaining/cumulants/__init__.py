"""Bounds on log moment generating functions: what stands in for a range when there is none."""

from chaining.cumulants.cumulant import Cumulant
from chaining.cumulants.families import (
    orlicz,
    orlicz_cosh,
    parse_cumulant,
    sub_exponential,
    sub_gamma,
    sub_gaussian,
)

__all__ = [
    "Cumulant",
    "orlicz",
    "orlicz_cosh",
    "parse_cumulant",
    "sub_exponential",
    "sub_gamma",
    "sub_gaussian",
]
