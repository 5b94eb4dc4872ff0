"""From the samples around each mode to one posterior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import jax
import numpy as np
import xarray as xr
from scipy.special import logsumexp, ndtr, softmax

from cardiuq.core.arrays import Floats, Integers
from cardiuq.core.errors import InputError
from cardiuq.reconstruction.problem import SCORES, Posterior
from cardiuq.reconstruction.sampling.target import Peak, Target, cells

_WATCHED = 200


@dataclass(frozen=True, eq=False)
class Mixture:
    """Draws from a Gaussian at each mode, and their log importance ratios, as modes x draws."""

    vectors: Floats
    ratios: Floats

    @classmethod
    def of(
        cls, target: Target, gaussians: Sequence[Peak], count: int, rng: np.random.Generator
    ) -> Self:
        potential, vectors, ratios = jax.jit(target.potential), [], []
        for mode, gaussian in enumerate(gaussians):
            half = rng.standard_normal(((count + 1) // 2, len(gaussian.centre)))
            normal = np.vstack([half, -half])[
                :count
            ]  # Pairs make the mean of a linear model exact.
            vectors.append(gaussian.at(normal))
            ratio = np.vecdot(normal, normal) / 2 + gaussian.log_volume
            ratio -= np.array([potential(vector) for vector in vectors[-1]])
            own = (cells(target.peaks, vectors[-1]) == mode) & np.isfinite(ratio)
            ratios.append(np.where(own, ratio, -1e300))
        return cls(np.array(vectors), np.array(ratios))

    @property
    def probabilities(self) -> Floats:
        return softmax(logsumexp(self.ratios, axis=1))


def watched(shape: Sequence[int]) -> tuple[Integers, ...]:
    """Some nodes and instants, whose chains are kept and checked."""
    count = shape[0] * shape[1]
    chosen = np.random.default_rng(0).choice(count, min(count, _WATCHED), replace=False)
    return np.unravel_index(np.sort(chosen), shape)


def sites_of(target: Target, vectors: Floats) -> dict[str, Floats]:
    """The prior's variables, for vectors by chain and draw."""
    if not jax.eval_shape(target.sites, vectors[0, 0]):
        return {}
    return jax.tree.map(np.asarray, jax.jit(jax.vmap(jax.vmap(target.sites)))(vectors))


def pooled(
    target: Target,
    vectors: Floats,
    probabilities: Floats,
    rng: np.random.Generator,
    stats: Mapping[str, Floats] | None = None,
) -> Posterior:
    """`vectors` are by mode, chain and draw. Each mode gets its share of every chain."""
    picks = _picks(target.peaks, vectors, probabilities, rng)
    chosen, image = vectors[picks] if len(vectors) > 1 else vectors[0], jax.jit(target.image)
    shape = jax.eval_shape(image, chosen[0, 0]).shape
    images = np.empty((picks[0].size, *shape), np.float32)
    centre = target.finish(
        np.asarray(image(chosen[0, 0])), None
    )  # Single precision suffices about it.
    for row, vector in enumerate(chosen.reshape(len(images), -1)):
        images[row] = target.finish(np.asarray(image(vector)), rng) - centre

    nodes, instants = watched(shape)
    values = (images[:, nodes, instants] + centre[nodes, instants]).reshape(*picks[0].shape, -1)
    points = {"node": ("point", nodes), "sample": ("point", instants)}
    variables = {**sites_of(target, chosen), "image": values}
    groups = {"posterior": _chains(variables).rename(image_dim_0="point").assign_coords(points)}
    if stats:
        groups["sample_stats"] = _chains({name: each[picks] for name, each in stats.items()})
    present = [mode for mode in np.argsort(-probabilities) if (picks[0] == mode).any()]
    notes = []
    if len(present) > 1:
        means = [images[picks[0].ravel() == mode].mean(axis=0) + centre for mode in present]
        by_mode = {"probability": ("mode", probabilities[present])}
        groups["modes"] = xr.Dataset({**by_mode, "mean": (("mode", "node", "time"), means)})
        shares = ", ".join(f"{share:.1%}" for share in probabilities[present])
        notes.append(
            f"The posterior has {len(present)} modes, with probabilities {shares}. The intervals "
            "span them all; see `modes` for the image of each."
        )

    def draw(count: int, rng: np.random.Generator) -> Floats:
        if count > len(images):
            raise InputError(f"draws is {count}, of only {len(images)} samples. Take more samples.")
        return images[rng.choice(len(images), count, replace=False)] + centre

    return Posterior(
        images.mean(axis=0, dtype=float) + centre,
        images.std(axis=0, ddof=1).astype(float),
        draw,
        {**target.settings, "modes": len(present)},
        target.problems,
        notes=tuple(notes),
        quantiles=np.quantile(images, ndtr(SCORES), axis=0) + centre,
        groups=groups,
    )


def _picks(
    peaks: Sequence[Peak], vectors: Floats, probabilities: Floats, rng: np.random.Generator
) -> tuple[Integers, Integers, Integers]:
    """The mode, chain and draw behind each draw of the pooled chains."""
    chains, draws = map(np.array, np.indices(vectors.shape[1:3]))
    evenly = (np.arange(chains.size) + 0.5) / chains.size
    modes = rng.permutation(np.searchsorted(np.cumsum(probabilities), evenly)).reshape(chains.shape)
    for mode, chain in np.ndindex(vectors.shape[:2]):
        # Draws that strayed to another mode would count twice.
        own, wanted = cells(peaks, vectors[mode, chain]) == mode, modes[chain] == mode
        if own.any() and len(peaks) > 1:
            evenly = np.arange(wanted.sum()) * own.sum() // max(wanted.sum(), 1)
            draws[chain, wanted] = np.flatnonzero(own)[evenly]
    return modes, chains, draws


def _chains(variables: Mapping[str, Floats]) -> xr.Dataset:
    """With the names that ArviZ gives to dimensions."""
    return xr.Dataset(
        {
            name: (("chain", "draw", *(f"{name}_dim_{k}" for k in range(each.ndim - 2))), each)
            for name, each in variables.items()
        }
    )
