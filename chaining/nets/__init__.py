"""Nets: sequences of ever finer partitions of the hypotheses."""

from chaining.nets.base import Level, Net
from chaining.nets.boxes import BallNet, BoxNet, GridNet
from chaining.nets.cells import Cells
from chaining.nets.declared import DeclaredNet
from chaining.nets.fitted import FittedNet
from chaining.nets.paper import ArcsNet, RoundingNet
from chaining.nets.spec import parse_net
from chaining.nets.sphere import SphereNet

__all__ = [
    "ArcsNet",
    "BallNet",
    "BoxNet",
    "Cells",
    "DeclaredNet",
    "FittedNet",
    "GridNet",
    "Level",
    "Net",
    "RoundingNet",
    "SphereNet",
    "parse_net",
]
