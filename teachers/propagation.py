"""Improves a classifier of features with pictures that have no labels: those that lie together share a class."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .readout import Readout, centre_and_spread, fitted

LEAST_PICTURES, FEW_PICTURES = 20, 25
# A name's mean logit is partly the word's own bias, and partly a fact about the pictures.
NAME_BIAS_SHARE, FOUND_SHARE = 0.6, 0.1
ROUNDS, NEIGHBOURS, EXAMPLE_WEIGHT = 8, 5, 3.0
# The weights of the three votes on a picture's class: the starting classifier's, its neighbours' and the clusters'.
START_WEIGHT, NEIGHBOUR_WEIGHT, CLUSTER_WEIGHT = 0.7, 1.5, 1 / 15
# The clusters share one covariance, which is this much a sphere.
SHRINKAGE = 0.8


def unbiased(names: Readout, pool: Tensor) -> Readout:
    """Some words score high on every picture. Each class counts alike in that mean, so a common one is not punished."""
    logits = names(pool)
    counts = logits.argmax(1).bincount(minlength=len(names.bias))
    found = counts >= FOUND_SHARE * len(pool) / len(counts)
    weights = 1 / counts[logits.argmax(1)].clamp(min=FEW_PICTURES)
    means = weights @ logits / weights.sum()
    excess = means - means[found].mean()
    # A class that the pictures lack must not be lifted until it is found.
    excess = excess.where(found, excess.clamp(min=0))
    return Readout(names.weight, names.bias - NAME_BIAS_SHARE * _evidence(pool, names) * excess)


def at_the_gap(names: Readout, pool: Tensor) -> Readout:
    """Raises each yes-or-no threshold to where the pictures fall best into two groups (Otsu, 1979)."""
    logits = names(pool).sort(0).values
    below, sums = torch.arange(1, len(pool))[:, None], logits.cumsum(0)
    gaps = (sums[-1] - sums[:-1]) / (len(pool) - below) - sums[:-1] / below
    best = (below * (len(pool) - below) * gaps.square()).argmax(0, keepdim=True)
    middles = (logits.gather(0, best) + logits.gather(0, best + 1))[0] / 2
    return Readout(names.weight, names.bias - middles.clamp(min=0))


def propagated(start: Readout, pool: Tensor, examples: Tensor, labels: Tensor) -> Readout:
    """After TransCLIP (Zanella et al., 2024). `labels` are the examples' shares of each class."""
    features = torch.cat([examples, pool])
    (centre, spread), evidence = centre_and_spread(features), _evidence(features, start)
    standard, weights = (features - centre) / spread, torch.ones(len(features), 1)
    weights[: len(labels)] = EXAMPLE_WEIGHT
    neighbours, logits = _neighbours(standard), start(features)
    shares = torch.cat([labels, logits[len(labels) :].softmax(1)])
    for _ in range(ROUNDS):
        votes = START_WEIGHT * logits + NEIGHBOUR_WEIGHT * shares[neighbours].mean(1)
        votes += CLUSTER_WEIGHT * _clusters(standard, shares * weights)(standard)
        shares = torch.cat([labels, votes[len(labels) :].softmax(1)])
    fit = fitted(start.scaled(0.5), features, shares * weights, F.cross_entropy)
    return Readout(*(before.lerp(after, evidence) for before, after in zip(start, fit, strict=True)))


def _evidence(features: Tensor, readout: Readout) -> float:
    """From 0 to 1. A few pictures of each of many classes form no clusters that could be trusted."""
    return 1 / (1 + (FEW_PICTURES * len(readout.bias) / len(features)) ** 2)


def _neighbours(features: Tensor) -> Tensor:
    """(pictures, NEIGHBOURS). The nearest of all is the picture itself."""
    units = F.normalize(features)
    return torch.cat([(block @ units.T).topk(NEIGHBOURS + 1).indices[:, 1:] for block in units.split(1000)])


def _clusters(features: Tensor, shares: Tensor) -> Readout:
    """Linear discriminant analysis of centred features."""
    sizes = shares.sum(0) + 1e-3
    means = shares.T @ features / sizes[:, None]
    within = ((features.T * shares.sum(1)) @ features - (means.T * sizes) @ means) / sizes.sum()
    sphere = torch.eye(len(within)) * within.diagonal().mean().clamp(min=1e-6)
    weight = torch.linalg.solve(within.lerp(sphere, SHRINKAGE), means.T).T
    return Readout(weight, -(weight * means).sum(1) / 2)
