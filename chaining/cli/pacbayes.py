"""`chaining pac-bayes`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from chaining.cli.calculators import print_answer, read_array
from chaining.cli.options import Json, Numbers, Pair, listed
from chaining.errors import InputError

DELTA = 0.05


def pac_bayes(
    m: Annotated[int, Option(help="The number of training examples.")],
    delta: Annotated[
        float | None,
        Option(help="How often each bound may fail: 0.05, or the sum of --level-delta."),
    ] = None,
    xi: Annotated[float | None, Option(help="A bound on the norm of the loss's gradient.")] = None,
    xi0: Annotated[float | None, Option(help="Half the loss's range at the net's root.")] = None,
    loss_range: Annotated[Pair, Option(metavar="LO HI", help="The loss's range.")] = None,
    empirical_risk: Annotated[float | None, Option(help="For the kl-inverse bound.")] = None,
    kl: Annotated[float | None, Option(help="The KL of the posterior from the prior.")] = None,
    level_kl: Annotated[Numbers, listed("The KL at levels 1 to K.")] = None,
    radii: Annotated[Numbers, listed("The radii of levels 0 to K; the last closes it.")] = None,
    net: Annotated[str | None, Option(metavar="SPEC", help="Such as box:-1,1 or ball:2.")] = None,
    hypothesis: Annotated[Numbers, listed("The weights, or a Gaussian posterior's mean.")] = None,
    std: Annotated[Numbers, listed("Makes the posterior Gaussian.")] = None,
    samples: Annotated[Path | None, Option(help="An .npy of (n, d) posterior samples.")] = None,
    prior_mean: Annotated[Numbers, listed("A Gaussian prior's mean; 0 by default.")] = None,
    prior_std: Annotated[Numbers, listed("Makes the prior Gaussian, and not uniform.")] = None,
    alpha: Annotated[Numbers, listed("The growth of KL per level, fixed before the data.")] = None,
    level_delta: Annotated[Numbers, listed("The chain's δ at levels 0 to K.")] = None,
    level_lam: Annotated[Numbers, listed("Its λ at levels 1 to K, in place of --alpha.")] = None,
    lam: Annotated[Numbers, listed("The unchained bound's λ, fixed before the data.")] = None,
    as_json: Json = False,
) -> None:
    """PAC-Bayes bounds for one training run.

    Give the KL terms (--kl, or --level-kl with --radii), or a posterior (--hypothesis or
    --samples) with a --net. The net and the prior must be fixed before the data.
    """
    given = {name for name, value in locals().items() if value is not None}
    from chaining import nets, pacbayes
    from chaining.arguments import range_width

    _check_together(given)
    bounds = []
    if delta is None and level_delta is None:
        delta = DELTA
    chain: dict[str, Any] = {"m": m, "delta": delta, "xi": xi, "xi0": xi0, "loss_range": loss_range}
    chain |= {"alpha": alpha, "level_delta": level_delta, "level_lam": level_lam}
    if level_kl:
        bounds.append(pacbayes.closed_bound(level_kl, radii, **chain))
    if net is not None:
        if samples:
            posterior = read_array(samples)
            dimension = posterior.shape[1] if posterior.ndim > 1 else 1
        else:
            posterior = pacbayes.Gaussian(hypothesis, std) if std else hypothesis
            dimension = len(hypothesis)
        domain = nets.parse_net(net, dimension)
        prior = pacbayes.Gaussian(prior_mean or 0, prior_std) if prior_std else None
        kl = pacbayes.unchained_kl(posterior, domain, prior)
        if xi is not None:
            bounds.append(pacbayes.net_bound(posterior, domain, prior=prior, **chain))
    if kl is not None and loss_range is not None:
        delta = bounds[0].inputs["delta"] if delta is None else delta
        half_range = range_width(loss_range) / 2
        bounds.append(pacbayes.unchained_bound(kl, m=m, delta=delta, xi=half_range, lam=lam))
        if (risk := empirical_risk) is not None:
            bounds.append(pacbayes.kl_bound(risk, kl, m=m, delta=delta, loss_range=loss_range))
            # The risk cannot pass the top of the range, so neither can the gap pass this.
            room = loss_range[1] - risk
            bounds = [replace(each, vacuous=each.vacuous or each.gap >= room) for each in bounds]
    print_answer(bounds, as_json)


# Each option, and the groups of options from which it needs at least one.
NEEDS: dict[str, list[tuple[str, ...]]] = {
    "m": [("kl", "level_kl", "net")],
    "kl": [("loss_range",)],
    "level_kl": [("radii",), ("xi",), ("alpha", "level_lam")],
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
    "level_delta": [("xi",)],
    "level_lam": [("xi",)],
    "empirical_risk": [("loss_range",), ("kl", "net")],
    "lam": [("loss_range",), ("kl", "net")],
}
CONFLICTS = [("net", "kl"), ("net", "level_kl"), ("hypothesis", "samples"), ("alpha", "level_lam")]


def _flags(names: tuple[str, ...]) -> str:
    return " or ".join(f"--{name.replace('_', '-')}" for name in names)


def _check_together(given: set[str]) -> None:
    """No option is silently ignored."""
    for pair in CONFLICTS:
        if given.issuperset(pair):
            raise InputError(f"give {_flags(pair)}, not both")
    for name, groups in NEEDS.items():
        for group in groups:
            if name in given and given.isdisjoint(group):
                raise InputError(f"{_flags((name,))} needs {_flags(group)}")
