"""ΔΨ from a shift in the exon's log-odds of inclusion, which is linear in a few features."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sptx_annotate.scoring.psi.features import FEATURES
from sptx_annotate.training.psi.examples import PSI, Examples

_CHANGES = {
    "larger_odds_change": 1.0,
    "acceptor_strength_change": 1.0,
    "donor_strength_change": 1.0,
    "motif_change": 0.3,
}
"""Each with its scale. All are 0 for a variant that changes nothing, and so then is ΔΨ."""
_RIDGE = 1e-4
_HUBER = 0.2
_MARGIN = 0.02
"""Ψ is drawn in from 0 and 1 by this much, since a measured 1 is not infinitely strong."""


class LogitModel(nn.Module):
    def __init__(self, with_psi: bool) -> None:
        super().__init__()
        self.with_psi, self.names = with_psi, list(_CHANGES)
        self.columns = torch.tensor([FEATURES.index(name) for name in _CHANGES])
        self.scales = torch.tensor(list(_CHANGES.values()))
        self.weights = nn.Parameter(torch.zeros(len(_CHANGES)))
        self.typical_odds = nn.Parameter(torch.ones(()))

    def forward(self, features: Tensor) -> Tensor:
        shift = (features[:, self.columns] * self.scales) @ self.weights
        odds: Tensor = self.typical_odds
        if self.with_psi:
            odds = (_MARGIN + (1 - 2 * _MARGIN) * features[:, PSI]).logit()
        return (odds + shift).sigmoid() - odds.sigmoid()

    def fit(self, features: Tensor, changes: Tensor) -> "LogitModel":
        optimizer = torch.optim.LBFGS(
            self.parameters(), max_iter=200, line_search_fn="strong_wolfe"
        )

        def loss() -> Tensor:
            optimizer.zero_grad()
            error = (
                F.huber_loss(self(features), changes, delta=_HUBER)
                + _RIDGE * self.weights.square().sum()
            )
            error.backward()  # type: ignore[no-untyped-call]
            return error

        optimizer.step(loss)  # type: ignore[no-untyped-call]
        return self


def fit_logit_model(examples: Examples, with_psi: bool) -> tuple[LogitModel, float]:
    """The model, and its cross-validated Pearson r."""
    features, changes = (
        torch.tensor(part).float() for part in (examples.features, examples.changes)
    )
    predicted = np.zeros(len(changes))
    for fitted, held_out in examples.folds():
        model = LogitModel(with_psi).fit(features[fitted], changes[fitted])
        predicted[held_out] = model(features[held_out]).detach()
    return LogitModel(with_psi).fit(features, changes), float(
        np.corrcoef(predicted, examples.changes)[0, 1]
    )
