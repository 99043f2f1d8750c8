"""`chaining uniform`: Birrell's results as calculators."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Option, Typer

import chaining
from chaining.cli.calculators import print_answer, read_array
from chaining.cli.options import Json, Numbers, Pair, Seed, Strings, floats, listed
from chaining.errors import InputError

app = Typer(
    help="Concentration and uniform laws for unbounded objectives.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

QUESTIONS = """What is given decides what is found.

\b
--n                  the bound on the mean error
--n --delta          the error
--n --error          its probability
--error [--delta]    the least n
--n --error --delta  the least m
"""
CUMULANTS = "such as sub-gaussian:1 or orlicz-cosh:NORM,Q"

# Counts are floats, so that 1e6 is read.
N = Annotated[float | None, Option("--n", metavar="N", help="The number of data points.")]
M = Annotated[float | None, Option("--m", metavar="M", help="Noise draws per point; 1 by default.")]
Error = Annotated[float | None, Option(help="The error to reach.")]
Delta = Annotated[float | None, Option(help="The probability of failure.")]
Dimension = Annotated[int, Option(help="The number of parameters.")]
Domain = Annotated[
    str | None,
    Option("--net", metavar="SPEC", help="Cover the parameters by a net, such as box:-1,1."),
]
Radius = Annotated[float | None, Option(help="Of the parameters' ball, in any norm; 1 by default.")]
Lipschitz = Annotated[float, Option(help="√(E L²), for L the Lipschitz constant in θ.")]
X = Annotated[str | None, Option("--x", metavar="SPEC", help=f"ξ_X, {CUMULANTS}.")]
Y = Annotated[str | None, Option("--y", metavar="SPEC", help=f"ξ_Y, {CUMULANTS}.")]
Slack = Annotated[float, Option(help="How far training may stop from the sample's optimum.")]
TightOrPaper = Annotated[Any, Option(metavar="tight|paper", help="Which constants.", parser=str)]
Moments = Annotated[tuple[float, float], Option(metavar="MEAN RMS", help="E L and √(E L²).")]


@app.command()
def tail(
    t: Annotated[float | None, Option("--t", help="The deviation from the mean.")] = None,
    delta: Delta = None,
    norms: Annotated[Numbers, listed("The Orlicz norm of each h_i.")] = None,
    q: Annotated[float, Option("--q", help="The norms' order: 1 or 2.")] = 2,
    cumulant: Annotated[
        Strings, Option(metavar="SPEC", help=f"One for each h_i, {CUMULANTS}.")
    ] = None,
    as_json: Json = False,
) -> None:
    """McDiarmid's inequality, unbounded (Theorem 2.1, Corollary 2.5).

    --t gives the probability, and --delta the deviation. Both give the n that a mean needs, from
    the one norm or cumulant of h, where h_i = h/n.
    """
    from chaining import cumulants, uniform

    _require_one(norms=norms, cumulant=cumulant)
    parts = norms or [cumulants.parse_cumulant(spec) for spec in cumulant or []]
    solvers: Any = uniform.mcdiarmid_tail, uniform.mcdiarmid_error, uniform.mcdiarmid_samples
    if norms:
        solvers = uniform.orlicz_tail, uniform.orlicz_error, uniform.orlicz_samples
        solvers = [partial(solver, q=q) for solver in solvers]
    probability, error, samples = solvers
    if t is None and delta is None:
        raise InputError("give --t, --delta or both")
    if t is None or delta is None:
        print_answer(error(delta, parts) if t is None else probability(t, parts), as_json)
    elif len(parts) == 1:
        print_answer(samples(t, parts[0], delta=delta), as_json)
    else:
        raise InputError("--t with --delta finds n, and takes one norm or one cumulant")


@app.command()
def orlicz(
    q: Annotated[float, Option("--q", help="The order: 1 is sub-exponential, 2 sub-Gaussian.")],
    distribution: Annotated[
        str | None, Option(metavar="NAME:X,...", help="From scipy.stats, such as laplace:0,2.")
    ] = None,
    samples: Annotated[Path | None, Option(help="An .npy file to estimate it from.")] = None,
    as_json: Json = False,
) -> None:
    """The Orlicz norm of a distribution, or its estimate from samples."""
    _require_one(distribution=distribution, samples=samples)
    if samples:
        print_answer(chaining.uniform.sample_orlicz_norm(read_array(samples), q=q), as_json)
    else:
        print_answer(chaining.uniform.orlicz_norm(_distribution(distribution or ""), q=q), as_json)


@app.command()
def rademacher(
    dimension: Dimension,
    lipschitz: Lipschitz,
    radius: Radius = None,
    net: Domain = None,
    n: N = None,
    target: Annotated[float | None, Option(help="Find the least n that reaches this.")] = None,
    as_json: Json = False,
) -> None:
    """The entropy integral at its best η (Theorem 3.5)."""
    _require_one(n=n, target=target)
    family: Any = {"covering": _covering(dimension, radius, net), "lipschitz": lipschitz}
    if target is None:
        print_answer(chaining.uniform.rademacher_bound(**family, n=cast(int, n)), as_json)
    else:
        print_answer(chaining.uniform.rademacher_samples(target, **family), as_json)


@app.command()
def dudley(
    dimension: Dimension,
    sigma: Annotated[float, Option(help="An increment's sub-Gaussian constant per distance.")] = 1,
    lipschitz: Annotated[float | None, Option(help="A path's mean Lipschitz constant.")] = None,
    radius: Radius = None,
    net: Domain = None,
    as_json: Json = False,
) -> None:
    """The mean supremum of a sub-Gaussian process (Theorem C.3)."""
    covering = _covering(dimension, radius, net)
    print_answer(chaining.uniform.dudley_bound(covering, sigma=sigma, lipschitz=lipschitz), as_json)


@app.command()
def symmetrization(
    complexity: Annotated[float | None, Option(help="A Rademacher complexity.")] = None,
    values: Annotated[
        Path | None, Option(help="An .npy of (functions, n) values to estimate it from.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """The mean largest deviation, from a Rademacher complexity (Theorem D.1)."""
    _require_one(complexity=complexity, values=values)
    found: Any = complexity
    if values:
        found = chaining.uniform.sample_rademacher(read_array(values), rng=seed)
    print_answer(chaining.uniform.symmetrization_bound(found), as_json)


@app.command(epilog=QUESTIONS)
def law(
    dimension: Dimension,
    lipschitz: Lipschitz,
    averaged_lipschitz: Annotated[float | None, Option(help="√(E_x (E_y L)²).")] = None,
    x: X = None,
    y: Y = None,
    radius: Radius = None,
    net: Domain = None,
    optimization_error: Annotated[
        float | None, Option(help="Bound the excess risk of training to within this.")
    ] = None,
    form: TightOrPaper = "tight",
    loss_range: Annotated[Pair, Option(metavar="LO HI", help="The objective's range.")] = None,
    n: N = None,
    m: M = None,
    error: Error = None,
    delta: Delta = None,
    as_json: Json = False,
) -> None:
    """The uniform law (Theorem 3.11) and the excess risk (Theorem 4.5)."""
    found = chaining.uniform.uniform_law(
        _covering(dimension, radius, net),
        lipschitz=lipschitz,
        averaged_lipschitz=averaged_lipschitz,
        loss_range=loss_range,
        **_cumulants(x, y),
    )
    if optimization_error is not None:
        found = chaining.uniform.optimization(
            found, optimization_error=optimization_error, form=form
        )
    elif form != "tight":
        raise InputError("--form needs --optimization-error")
    print_answer(_solve(found, n, m, error, delta), as_json)


@app.command(epilog=QUESTIONS)
def dsm(
    dimension: Dimension,
    data_dimension: Annotated[int, Option(help="The dimension of the data.")],
    data_radius: Annotated[float, Option(help="A bound on the norm of the data.")],
    times: Annotated[Numbers, listed("The times at which the score is matched.")],
    weights: Annotated[Numbers, listed("Their weights. This and the next five take one or all.")],
    alpha: Annotated[Numbers, listed("The model is (alpha + beta·‖z‖^q)-Lipschitz in θ.")],
    beta: Annotated[Numbers, listed("See --alpha.")],
    a: Annotated[Numbers, listed("The model's norm is at most a + b‖z‖.", "--a")],
    b: Annotated[Numbers, listed("See --a.", "--b")],
    lipschitz: Annotated[Numbers, listed("The model's Lipschitz constant in z.")],
    q: Annotated[float, Option("--q", help="See --alpha.")] = 1,
    drift: Annotated[float, Option(help="The c of the noising dynamics.")] = 1,
    sigma: Annotated[float, Option(help="The strength of its noise.")] = 2**0.5,
    radius: Radius = None,
    net: Domain = None,
    approximation_error: Annotated[float, Option(help="R*, the best model's error.")] = 0,
    optimization_error: Slack = 0,
    form: TightOrPaper = "tight",
    n: N = None,
    m: M = None,
    error: Error = None,
    delta: Delta = None,
    as_json: Json = False,
) -> None:
    """Denoising score matching (Theorem 5.1)."""
    found = chaining.uniform.score_matching(
        _covering(dimension, radius, net),
        chaining.uniform.Diffusion(data_dimension, times, weights, drift, sigma),
        chaining.uniform.ScoreModel(alpha, beta, a, b, lipschitz, q),
        data_radius=data_radius,
        approximation_error=approximation_error,
        optimization_error=optimization_error,
        form=form,
    )
    print_answer(_solve(found, n, m, error, delta), as_json)


@app.command(epilog=QUESTIONS)
def gan(
    dimension: Annotated[int, Option(help="The parameters of discriminator and generator.")],
    data_lipschitz: Moments,
    noise_lipschitz: Moments,
    metric_ratio: Annotated[float, Option(help="The most that d_Φ can be over d_Φ×Θ.")] = 1,
    x: X = None,
    y: Y = None,
    radius: Radius = None,
    net: Domain = None,
    optimization_error: Slack = 0,
    n: N = None,
    m: M = None,
    error: Error = None,
    delta: Delta = None,
    as_json: Json = False,
) -> None:
    """GANs (Theorems 5.4 and 5.6)."""
    found = chaining.uniform.gan(
        _covering(dimension, radius, net),
        data_lipschitz=data_lipschitz,
        noise_lipschitz=noise_lipschitz,
        metric_ratio=metric_ratio,
        optimization_error=optimization_error,
        **_cumulants(x, y),
    )
    print_answer(_solve(found, n, m, error, delta), as_json)


def _require_one(**options: object) -> None:
    if sum(value is not None for value in options.values()) != 1:
        raise InputError(f"give exactly one of --{' and --'.join(options)}")


def _solve(
    law: Any, n: float | None, m: float | None, error: float | None, delta: float | None
) -> Any:
    """The answer to the row of QUESTIONS that the options pick."""
    reuse = 1 if m is None else m
    if n is None:
        if error is None:
            raise InputError("give --n, --error or both")
        return law.samples(error, delta=delta, m=reuse)
    if error is None:
        return law.mean(n=n, m=reuse) if delta is None else law.error(delta, n=n, m=reuse)
    if delta is None:
        return law.probability(error, n=n, m=reuse)
    if m is not None:
        raise InputError("leave out the one of --n, --m, --error and --delta that is to be found")
    return law.reuse(error, delta=delta, n=n)


def _covering(dimension: int, radius: float | None, net: str | None) -> Any:
    if net is None:
        return chaining.uniform.ball(dimension, 1 if radius is None else radius)
    if radius is not None:
        raise InputError("give --radius or --net, not both")
    return chaining.uniform.net_covering(chaining.nets.parse_net(net, dimension))


def _cumulants(x: str | None, y: str | None) -> dict[str, Any]:
    given = {name: spec for name, spec in (("x", x), ("y", y)) if spec is not None}
    return {name: chaining.cumulants.parse_cumulant(spec) for name, spec in given.items()}


def _distribution(spec: str) -> Any:
    from scipy import stats

    name, _, parameters = spec.partition(":")
    family = getattr(stats, name, None)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise InputError(f"--distribution must name one in scipy.stats, got {name!r}")
    try:
        return family(*(floats("--distribution", parameters) if parameters else []))
    except TypeError:
        shapes = f"{family.shapes}, then " if family.shapes else ""
        raise InputError(f"--distribution {name} takes {shapes}its location and scale") from None
