"""The linear layer from an encoder's features to classes, and how labels change it."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.fitting import fit_linear

# The penalties are for features that are centred and have a mean square length of 1.
PENALTY, BIAS_PENALTY = 0.1, 0.05
PENALTIES, FOLDS, MOST_IN_FOLDS = (0.02, 0.2, 2.0, 20.0), 3, 3000
# Even good names count only half beside labels, which know what the user means by them.
TRUSTS = (0.0, 0.125, 0.25, 0.5)
# The mean loss of outputs against their labels.
Loss = Callable[[Tensor, Tensor], Tensor]


class Readout(NamedTuple):
    weight: Tensor
    bias: Tensor

    @classmethod
    def of(cls, weight: Tensor) -> "Readout":
        return cls(weight, torch.zeros(len(weight)))

    def __call__(self, features: Tensor) -> Tensor:
        return F.linear(features.float(), self.weight, self.bias)

    def scaled(self, factor: float) -> "Readout":
        return Readout(factor * self.weight, factor * self.bias)

    def centred(self, features: Tensor, share: float = 1) -> "Readout":
        """Less a share of each output's mean on these features."""
        return Readout(self.weight, self.bias - share * self(features).mean(0))


def centre_and_spread(features: Tensor) -> tuple[Tensor, Tensor]:
    return features.mean(0), features.var(0, correction=0).sum().sqrt().clamp(min=1e-2)


def fitted(prior: Readout, features: Tensor, labels: Tensor, loss: Loss, penalty: float = PENALTY) -> Readout:
    (centre, spread), each = centre_and_spread(features), torch.ones(len(prior.bias))
    standard, penalties = (features - centre) / spread, (penalty * each, BIAS_PENALTY * each)
    change, shift = fit_linear(standard, prior(features), lambda own: len(own) * loss(own, labels), *penalties)
    return Readout(prior.weight + change / spread, prior.bias + shift - change @ centre / spread)


def trust_in(names: Readout, features: Tensor, labels: Tensor, loss: Loss) -> float:
    """The share of the names' logits that predicts the labels best. Names such as `type 1` get none."""
    logits = names.centred(features)(features)
    return min(TRUSTS, key=lambda trust: float(loss(trust * logits, labels)))


def best_penalty(prior: Readout, features: Tensor, labels: Tensor, loss: Loss) -> float:
    """By cross-validation. Where pictures tell little about their labels, a weak one would learn them by heart."""
    rows = torch.randperm(len(features), generator=torch.Generator().manual_seed(0))[:MOST_IN_FOLDS]
    folds = [(rows[torch.arange(len(rows)) % FOLDS != fold], rows[fold::FOLDS]) for fold in range(FOLDS)]

    def held_out_loss(penalty: float) -> float:
        fits = ((fitted(prior, features[seen], labels[seen], loss, penalty), held) for seen, held in folds)
        return sum(float(loss(fit(features[held]), labels[held])) for fit, held in fits)

    return min(PENALTIES, key=held_out_loss) if len(rows) >= FOLDS else PENALTY
