"""Proposition 17 of Clerico et al., with its own constant for the root and a proved tail."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from chaining.arguments import count, non_negative, non_negative_or_infinite, numbers, range_width
from chaining.errors import InputError
from chaining.nets import BallNet, BoxNet, DeclaredNet, Net
from chaining.pacbayes.posteriors import Gaussian, Posterior, level_kl, nested_net
from chaining.pacbayes.schedules import Schedule, schedule
from chaining.pacbayes.unchained import claim, link_bound
from chaining.reports import Guarantee
from chaining.results import Link

ALPHA_SHARES = (1, 1 / 4, 1 / 32)  # default values of α, as shares of a net's log branching


@dataclass(frozen=True)
class _Levels:
    """Levels 1 to K of a chain."""

    kl: list[float]
    lengths: list[float]  # the most that W_k can be from W_(k−1)
    stops: dict[int, float]  # the levels k where it may stop, with the most that W can be from W_k
    reach: float  # ε_0


def chained_bound(
    kl: ArrayLike,
    radii: ArrayLike,
    *,
    m: int,
    delta: float | None = None,
    xi: float,
    xi0: float,
    alpha: ArrayLike | None = None,
    level_delta: ArrayLike | None = None,
    level_lam: ArrayLike | None = None,
    loss_range: tuple[float, float] | None = None,
) -> Guarantee:
    """The bound for a chain that ends at the last level given, so that W is W_K.

    If W lies beyond that level, use `closed_bound`. Every δ, λ and α must be fixed before the data.

    Args:
        kl: KL_k for the levels k = 1 to K.
        radii: ε_0 to ε_(K−1), the most that each link can move W.
        m: The number of training examples.
        delta: The probability with which the bound may fail.
        xi: A bound on the Euclidean norm of the loss's gradient in w.
        xi0: Half the range of the loss at the root w₀.
        alpha: Sets λ_k = √(αk + log(1/δ_k)). Of several values the best is taken, and they share
            the links' δ.
        level_delta: δ_0 to δ_K; by default δ/2^(k+1).
        level_lam: λ_1 to λ_K, in place of `alpha`.
        loss_range: Serves only to tell when the bound is vacuous.
    """
    terms, lengths = _checked_terms(kl, radii, extra=0)
    levels = _Levels(terms, lengths, {len(terms): 0.0}, max(lengths, default=0.0))
    plan = schedule(len(terms), delta, alpha, level_delta, level_lam)
    bound = _best(levels, plan, m, xi, xi0, loss_range)
    return replace(bound, statement=f"{bound.statement} It takes the last level to be exact.")


def closed_bound(
    kl: ArrayLike,
    radii: ArrayLike,
    *,
    m: int,
    delta: float | None = None,
    xi: float,
    xi0: float,
    alpha: ArrayLike | None = None,
    level_delta: ArrayLike | None = None,
    level_lam: ArrayLike | None = None,
    loss_range: tuple[float, float] | None = None,
) -> Guarantee:
    """The chained bound for any W.

    Stopping at level k leaves a tail of at most 2·xi·ε_k, for every sample. So the best place to
    stop is chosen after the data at no cost.

    Args:
        kl: KL_1 to KL_K.
        radii: ε_0 to ε_K, one entry more than `kl`.
        m, delta, xi, xi0, alpha, level_delta, level_lam, loss_range: As in `chained_bound`.
    """
    terms, epsilons = _checked_terms(kl, radii, extra=1)
    levels = _Levels(terms, epsilons[:-1], dict(enumerate(epsilons)), epsilons[0])
    plan = schedule(len(terms), delta, alpha, level_delta, level_lam)
    return _best(levels, plan, m, xi, xi0, loss_range)


def net_bound(
    posterior: Posterior,
    net: Net | None,
    *,
    m: int,
    delta: float | None = None,
    xi: float,
    xi0: float,
    prior: Gaussian | None = None,
    alpha: ArrayLike | None = None,
    level_delta: ArrayLike | None = None,
    level_lam: ArrayLike | None = None,
    loss_range: tuple[float, float] | None = None,
) -> Guarantee:
    """`closed_bound` for a hypothesis, (n, d) samples or a `Gaussian`, on a declared net.

    `alpha` has a default that suits the net. The chain uses no more levels than `level_delta` or
    `level_lam` has.

    Args:
        posterior, net, prior: As in `level_kl`.
        m, delta, xi, xi0, alpha, level_delta, level_lam, loss_range: As in `chained_bound`.

    Example:
        >>> from chaining import nets, pacbayes
        >>> net = nets.BoxNet(-4, 4, dimension=3)
        >>> bound = pacbayes.net_bound([-4, -2, -4], net, m=2000, delta=0.05, xi=1, xi0=0)
        >>> round(bound.value, 3)
        0.654
    """
    net = nested_net(net)
    depth = net.depth
    if level_lam is not None:
        depth = min(depth, np.size(level_lam))
    elif level_delta is not None:
        depth = min(depth, max(np.size(level_delta) - 1, 0))
    if alpha is None and level_lam is None:
        # One hypothesis under the uniform prior has the same KL terms whatever the data.
        single = not isinstance(posterior, Gaussian) and np.size(posterior) == net.dimension
        shares = (1,) if single and prior is None else ALPHA_SHARES
        alpha = [net.log_branching * share for share in shares]
    plan = schedule(depth, delta, alpha, level_delta, level_lam)
    lengths = [_link_length(net, level) for level in range(1, depth + 1)]
    radii = {level: net.radius(level) for level in range(depth + 1)}
    levels = _Levels(level_kl(posterior, net, prior)[:depth], lengths, radii, radii[0])
    return _best(levels, plan, m, xi, xi0, loss_range)


def _link_length(net: DeclaredNet, level: int) -> float:
    """ε_(k−1), or less: the centre of a box is ε_k from the centres of its parts."""
    if isinstance(net, BallNet) and net.radius(level - 1) == net.radius(0):
        return 0.0 if net.radius(level) == net.radius(0) else net.radius(0)
    return net.radius(level if type(net) in (BoxNet, BallNet) else level - 1)


def _checked_terms(kl: ArrayLike, radii: ArrayLike, extra: int) -> tuple[list[float], list[float]]:
    terms = numbers("kl", kl, non_negative_or_infinite)
    epsilons = numbers("radii", radii, non_negative)
    if len(epsilons) != len(terms) + extra:
        raise InputError(
            f"radii must have {len(terms) + extra} entries for the {len(terms)} of kl, "
            f"got {len(epsilons)}"
        )
    return terms, epsilons


def _best(
    levels: _Levels,
    plan: Schedule,
    m: int,
    xi: float,
    xi0: float,
    loss_range: tuple[float, float] | None,
) -> Guarantee:
    m, xi, xi0 = count("m", m), non_negative("xi", xi), non_negative("xi0", xi0)
    root = xi0 * math.sqrt(2 * plan.root_nats / m) if xi0 else 0.0
    chains = {alpha: _chain(levels, m, xi, plan.nats, lams) for alpha, lams in plan.lams.items()}
    best = min(chains, key=lambda each: _cost(*chains[each]))
    links, tail = chains[best]
    value = root + _cost(links, tail)
    tuning = {} if best is None else {"alpha": best, "values of alpha": len(chains)}
    return Guarantee(
        "Proposition 17",
        "error",
        value,
        claim("gap", plan.delta),
        vacuous=value >= min(range_width(loss_range), 2 * xi0 + 2 * xi * levels.reach) > 0,
        terms={"root": root, "tail": tail, **tuning},
        levels=links,
        inputs={"m": m, "delta": plan.delta, "xi": xi, "xi0": xi0},
        chained=True,
    )


def _chain(
    levels: _Levels, m: int, xi: float, nats: list[float], lams: list[float]
) -> tuple[list[Link], float]:
    """The links up to the best place to stop, and the tail from there."""
    steps = enumerate(zip(levels.kl, levels.lengths, nats, lams, strict=True), start=1)
    links = [
        Link(level, None, length, kl, link_bound(xi * length, m, lam, kl + level_nats))
        for level, (kl, length, level_nats, lam) in steps
    ]
    sums = list(accumulate((link.value for link in links), initial=0.0))
    tails = {level: 2 * radius * xi for level, radius in levels.stops.items()}
    stop = min(tails, key=lambda level: sums[level] + tails[level])
    return links[:stop], tails[stop]


def _cost(links: list[Link], tail: float) -> float:
    return sum(link.value for link in links) + tail
