"""Nets by name, as `--net` takes them."""

import re

from chaining.errors import InputError
from chaining.nets.base import Net
from chaining.nets.boxes import BallNet, BoxNet, GridNet
from chaining.nets.paper import ArcsNet, RoundingNet
from chaining.nets.sphere import SphereNet

SPECS = (
    "fitted",
    "box:LO,HI",
    "ball:RADIUS",
    "sphere",
    "grid:LO,HI,POINTS",
    "rounding:LO,HI",
    "arcs",
)


def parse_net(spec: str, dimension: int) -> Net | None:
    """The net that a text names, or None for `fitted`.

    Args:
        spec: `fitted`, `box:LO,HI`, `ball:RADIUS`, `sphere`, `grid:LO,HI,POINTS`, `rounding:LO,HI`
            or `arcs`. All but `fitted` and `grid` may end in a depth, as in `box:-1,1,depth=12` and
            `sphere:depth=8`.
        dimension: The number of coordinates of a hypothesis.
    """
    kind, numbers, depth = _split(spec)
    match kind, numbers, depth:
        case "fitted", [], None:
            return None
        case "box", [low, high], _:
            return BoxNet(low, high, dimension, depth=depth)
        case "ball", [radius], _:
            return BallNet(radius, dimension, depth=depth)
        case "sphere", [], _:
            return SphereNet(dimension, depth=depth)
        case "grid", [low, high, points], None if points.is_integer():
            return GridNet(low, high, int(points), dimension)
        case "rounding", [low, high], _:
            return RoundingNet(low, high, dimension, depth=depth)
        case "arcs", [], _:
            if dimension != 2:
                raise InputError(f"the net 'arcs' needs 2-D hypotheses, not {dimension}-D")
            return ArcsNet(depth=depth)
    raise _unreadable(spec)


def _split(spec: str) -> tuple[str, list[float], int | None]:
    body, *depths = re.split(r"[:,]\s*depth=", spec, maxsplit=1)
    kind, colon, fields = body.partition(":")
    try:
        numbers = [float(field) for field in fields.split(",")] if colon else []
        return kind.strip(), numbers, int(depths[0]) if depths else None
    except ValueError:
        raise _unreadable(spec) from None


def _unreadable(spec: str) -> InputError:
    return InputError(f"cannot read the net {spec[:80]!r}; write one of: {'  '.join(SPECS)}")
