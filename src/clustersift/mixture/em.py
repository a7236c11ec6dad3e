"""Expectation and maximisation, on a sample or on all rows."""

from collections.abc import Callable
from typing import NamedTuple

from clustersift.mixture.model import Mixture, Prior, Totals


class Fit(NamedTuple):
    """A mixture, the mean log-likelihood of a row under its forerunner, and the steps taken."""

    mixture: Mixture
    log_likelihood: float
    n_iter: int


def improve(
    fit: Fit, expect: Callable[[Mixture], Totals], prior: Prior, tol: float, max_iter: int
) -> Fit:
    """Take steps until one gains less than `tol` nats a row."""
    for _ in range(max_iter):
        totals = expect(fit.mixture)
        mean = totals.log_likelihood / totals.moments[:, -1, -1].sum()
        gain, fit = mean - fit.log_likelihood, Fit(prior.update(totals), mean, fit.n_iter + 1)
        if abs(gain) < tol:
            break
    return fit
