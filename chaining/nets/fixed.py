"""The check that a net can carry a bound for a single training run."""

from chaining.errors import InputError
from chaining.nets.base import Net
from chaining.nets.declared import DeclaredNet


def require_fixed(net: Net | None) -> DeclaredNet:
    """The net, if it is declared on a known domain. None stands for the fitted net."""
    if net is None or not getattr(net, "fixed", True):
        raise InputError(
            "net is fitted to the data, and this bound holds only for a net that is fixed before "
            "them: declare a box, ball, sphere or grid"
        )
    if not isinstance(net, DeclaredNet):
        raise InputError(f"net must be declared on a box, ball, sphere or grid, got {net!r}")
    return net
