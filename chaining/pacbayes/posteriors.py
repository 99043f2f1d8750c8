"""The KL terms of a posterior: one hypothesis, equally weighted samples, or a Gaussian."""

import math
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from chaining.arguments import finite_array
from chaining.errors import InputError
from chaining.nets import BoxNet, DeclaredNet, Level, Net
from chaining.nets.declared import require_fixed

MAX_INTERVALS = 2**19  # a Gaussian's cell masses are summed while all axes together have no more


@dataclass(frozen=True)
class Gaussian:
    """Independent normal coordinates, clipped to the net's box.

    Attributes:
        mean, std: Their means and standard deviations, each a number or (d,).
    """

    mean: ArrayLike
    std: ArrayLike

    def columns(self, name: str, dimension: int) -> tuple[np.ndarray, np.ndarray]:
        """The (d, 1) means and standard deviations."""
        mean, std = finite_array(f"{name} mean", self.mean), finite_array(f"{name} std", self.std)
        if {mean.shape, std.shape} - {(), (1,), (dimension,)}:
            raise InputError(f"{name} mean and std must each have 1 or {dimension} entries")
        if std.min() <= 0:
            raise InputError(f"{name} std must be positive, got {std.min()}")
        shape = (dimension, 1)
        return np.broadcast_to(mean[..., None], shape), np.broadcast_to(std[..., None], shape)


Posterior = Gaussian | ArrayLike


def nested_net(net: Net | None) -> DeclaredNet:
    net = require_fixed(net)
    if not net.nested:
        raise InputError("net must have nested cells: declare a box, ball, sphere or grid")
    return net


def level_kl(posterior: Posterior, net: Net | None, prior: Gaussian | None = None) -> list[float]:
    """KL_k between the posterior's and the prior's masses on the cells, for k = 1 to the depth.

    Args:
        posterior: A (d,) hypothesis, (n, d) samples of which one is picked at random, or a
            `Gaussian`.
        net: A nested net, declared before the data. A `Gaussian` needs a box.
        prior: A `Gaussian` fixed before the data; by default uniform over each level's cells.
    """
    net = nested_net(net)
    if isinstance(posterior, Gaussian):
        return _gaussian_levels(posterior, _box(net), prior)
    levels = enumerate(net.levels(_samples(posterior, net)))
    return [_sample_kl(cells, level, net, prior) for level, cells in islice(levels, 1, None)]


def unchained_kl(posterior: Posterior, net: Net | None, prior: Gaussian | None = None) -> float:
    """A bound on the KL of the posterior itself. Atoms make it infinite, except on a grid.

    Args:
        posterior, prior: As in `level_kl`.
        net: As there, or None for a `Gaussian` posterior and prior. They are then not clipped, and
            the longest of their fields gives the dimension.
    """
    if net is None and isinstance(posterior, Gaussian) and isinstance(prior, Gaussian):
        fields = (posterior.mean, posterior.std, prior.mean, prior.std)
        return _gaussian_kl(posterior, prior, max(finite_array("Gaussian", f).size for f in fields))
    net = nested_net(net)
    if isinstance(posterior, Gaussian):
        return _gaussian_kl(posterior, _checked(prior), _box(net).dimension) if prior else math.inf
    return level_kl(posterior, net, prior)[-1] if net.radius(net.depth) == 0 else math.inf


def _checked(prior: Gaussian) -> Gaussian:
    if not isinstance(prior, Gaussian):
        raise InputError(f"prior must be a Gaussian, or None for the uniform prior; got {prior!r}")
    return prior


def _box(net: DeclaredNet) -> BoxNet:
    if type(net) is not BoxNet:
        raise InputError("net must be a box for a Gaussian: on others, use samples and no prior")
    return net


def _samples(posterior: ArrayLike, net: DeclaredNet) -> np.ndarray:
    points = finite_array("posterior", posterior)
    points = (
        points.reshape(-1, 1) if net.dimension == 1 and points.ndim < 2 else np.atleast_2d(points)
    )
    if points.shape[1:] != (net.dimension,):
        raise InputError(
            f"posterior must have shape ({net.dimension},) or (n, {net.dimension}) for this net, "
            f"got {np.shape(posterior)}"
        )
    return points


def _sample_kl(cells: Level, level: int, net: DeclaredNet, prior: Gaussian | None) -> float:
    masses = np.bincount(cells.cells) / len(cells.cells)
    log_prior = np.full(len(masses), -net.log_size(level))
    if prior is not None:
        box = _box(net)
        index = np.floor((cells.points.T - box.low) / box.width * 2**level)
        columns = _checked(prior).columns("prior", net.dimension)
        log_prior = _log_masses(*columns, box, level, index).sum(axis=0)
    return max(0.0, float(masses @ (np.log(masses) - log_prior)))


def _gaussian_levels(posterior: Gaussian, box: BoxNet, prior: Gaussian | None) -> list[float]:
    """KL_k, exact at the coarse levels.

    A finer level is bounded by the unchained KL or, under the uniform prior, by the level before
    plus the log of the branching.
    """
    columns = posterior.columns("posterior", box.dimension)
    ceiling, found = unchained_kl(posterior, box, prior), [0.0]
    for level in range(1, box.depth + 1):
        if box.dimension * 2**level > MAX_INTERVALS:
            found.append(ceiling if prior else found[-1] + box.log_branching)
            continue
        index = np.arange(2**level)
        log_masses = _log_masses(*columns, box, level, index)
        log_prior = np.full_like(log_masses, -level * math.log(2))
        if prior:
            log_prior = _log_masses(*prior.columns("prior", box.dimension), box, level, index)
        held = np.exp(log_masses) > 0
        kl = np.exp(log_masses[held]) @ (log_masses[held] - log_prior[held])
        found.append(min(ceiling, max(0.0, float(kl))))
    return found[1:]


@np.errstate(over="ignore")
def _gaussian_kl(posterior: Gaussian, prior: Gaussian, dimension: int) -> float:
    """The KL divergence of the unclipped Gaussians. Clipping can only lower it."""
    mean, std = posterior.columns("posterior", dimension)
    centre, scale = prior.columns("prior", dimension)
    squares = (std / scale) ** 2 + ((mean - centre) / scale) ** 2
    return max(0.0, float(np.sum((squares - 1) / 2 + np.log(scale) - np.log(std))))


@np.errstate(divide="ignore", over="ignore", invalid="ignore")
def _log_masses(
    mean: np.ndarray, std: np.ndarray, box: BoxNet, level: int, index: np.ndarray
) -> np.ndarray:
    """The log mass of the numbered intervals of each axis. The outer two take what is clipped."""
    from scipy import special

    edge = box.low + box.width * np.stack([index, index + 1]) / 2**level
    low = (np.where(index == 0, -np.inf, edge[0]) - mean) / std
    high = (np.where(index == 2**level - 1, np.inf, edge[1]) - mean) / std
    # Mirrored into the left tail, where the normal cdf keeps its digits.
    near, far = special.log_ndtr(np.minimum(high, -low)), special.log_ndtr(np.minimum(low, -high))
    return np.where(far < near, near + np.log(-np.expm1(far - near)), -np.inf)
