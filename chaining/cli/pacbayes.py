"""`chaining pac-bayes`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from chaining.cli.calculators import answer, floats, read_array
from chaining.cli.options import Json, Pair, listed
from chaining.errors import InputError


def pac_bayes(
    m: Annotated[int, Option(help="The number of training examples.")],
    delta: Annotated[float, Option(help="The probability with which each bound may fail.")] = 0.05,
    xi: Annotated[float | None, Option(help="A bound on the norm of the loss's gradient.")] = None,
    xi0: Annotated[float | None, Option(help="Half the loss's range at the net's root.")] = None,
    loss_range: Annotated[Pair, Option(metavar="LO HI", help="For the unchained bounds.")] = None,
    empirical_risk: Annotated[float | None, Option(help="For the kl-inverse bound.")] = None,
    kl: Annotated[float | None, Option(help="The KL of the posterior from the prior.")] = None,
    level_kl: Annotated[str | None, listed("The KL at levels 1 to K.")] = None,
    radii: Annotated[str | None, listed("The radii of levels 0 to K; the last closes it.")] = None,
    net: Annotated[str | None, Option(metavar="SPEC", help="Such as box:-1,1 or ball:2.")] = None,
    hypothesis: Annotated[
        str | None, listed("The weights, or a Gaussian posterior's mean.")
    ] = None,
    std: Annotated[str | None, listed("Makes the posterior Gaussian.")] = None,
    samples: Annotated[Path | None, Option(help="An .npy of (n, d) posterior samples.")] = None,
    prior_mean: Annotated[str | None, listed("A Gaussian prior's mean; 0 by default.")] = None,
    prior_std: Annotated[str | None, listed("Makes the prior Gaussian, and not uniform.")] = None,
    alpha: Annotated[
        str | None, listed("The growth of KL per level, fixed before the data.")
    ] = None,
    lam: Annotated[str | None, listed("The unchained bound's λ, fixed before the data.")] = None,
    as_json: Json = False,
) -> None:
    """PAC-Bayes bounds for one training run.

    Give the KL terms (--kl, or --level-kl with --radii), or a posterior (--hypothesis or
    --samples) with a --net. The net and the prior must be fixed before the data.
    """
    given = {name for name, value in locals().items() if value is not None}
    from chaining import pacbayes
    from chaining.nets import parse_net

    _check_together(given)
    bounds = []
    chain: dict[str, Any] = {"m": m, "delta": delta, "xi": xi, "xi0": xi0}
    chain["alpha"] = None if alpha is None else floats("--alpha", alpha)
    if level_kl is not None and radii is not None:
        levels = floats("--level-kl", level_kl), floats("--radii", radii)
        bounds.append(pacbayes.closed_bound(*levels, **chain))
    if net is not None:
        posterior, dimension = _posterior(hypothesis, std, samples)
        domain, prior = parse_net(net, dimension), _prior(prior_mean, prior_std)
        kl = pacbayes.unchained_kl(posterior, domain, prior)
        if xi is not None:
            bounds.append(pacbayes.net_bound(posterior, domain, prior=prior, **chain))
    if kl is not None and loss_range is not None:
        bounds += _unchained(kl, m, delta, loss_range, empirical_risk, lam)
    answer(bounds, as_json)


# Each option, and the groups of options from which it needs at least one.
NEEDS: dict[str, list[tuple[str, ...]]] = {
    "m": [("kl", "level_kl", "net")],
    "kl": [("loss_range",)],
    "level_kl": [("radii",), ("xi",), ("alpha",)],
    "radii": [("level_kl",)],
    "net": [("hypothesis", "samples"), ("xi", "loss_range")],
    "hypothesis": [("net",)],
    "samples": [("net",)],
    "std": [("hypothesis",)],
    "prior_std": [("net",)],
    "prior_mean": [("prior_std",)],
    "xi": [("xi0",), ("level_kl", "net")],
    "xi0": [("xi",)],
    "alpha": [("xi",)],
    "loss_range": [("kl", "net")],
    "empirical_risk": [("loss_range",)],
    "lam": [("loss_range",)],
}
CONFLICTS = [("net", "kl"), ("net", "level_kl"), ("hypothesis", "samples")]


def _check_together(given: set[str]) -> None:
    """No option is silently ignored."""

    def flags(names: tuple[str, ...]) -> str:
        return " or ".join(f"--{name.replace('_', '-')}" for name in names)

    for pair in CONFLICTS:
        if given.issuperset(pair):
            raise InputError(f"give {flags(pair)}, not both")
    for name, groups in NEEDS.items():
        for group in groups:
            if name in given and given.isdisjoint(group):
                raise InputError(f"{flags((name,))} needs {flags(group)}")


def _posterior(hypothesis: str | None, std: str | None, samples: Path | None) -> tuple[Any, int]:
    """The posterior and its dimension."""
    from chaining.pacbayes import Gaussian

    if samples is not None:
        points = read_array(samples)
        return points, points.shape[1] if points.ndim > 1 else 1
    mean = floats("--hypothesis", hypothesis or "")
    return (mean if std is None else Gaussian(mean, floats("--std", std))), len(mean)


def _prior(mean: str | None, std: str | None) -> Any:
    from chaining.pacbayes import Gaussian

    if std is None:
        return None
    return Gaussian(floats("--prior-mean", mean or "0"), floats("--prior-std", std))


def _unchained(
    kl: float,
    m: int,
    delta: float,
    loss_range: tuple[float, float],
    empirical_risk: float | None,
    lam: str | None,
) -> list[Any]:
    from chaining.pacbayes.unchained import checked_range, kl_bound, unchained_bound

    low, high = checked_range(loss_range)
    grid = None if lam is None else floats("--lam", lam)
    bounds = [unchained_bound(kl, m=m, delta=delta, xi=(high - low) / 2, lam=grid)]
    if empirical_risk is not None:
        bounds.append(kl_bound(empirical_risk, kl, m=m, delta=delta, loss_range=loss_range))
    return bounds
