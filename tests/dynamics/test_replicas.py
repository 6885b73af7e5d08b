"""Replicas are independent samples at all times, so their scatter is the error of a curve."""

import dataclasses

import numpy as np
import pytest
from scipy import stats

import sparseising as si

MODEL = si.ErdosRenyi(6).draw(300, rng=1)
CALLS, REPLICAS = 300, 16
NOISE = 4 * np.sqrt(0.95 * 0.05 / CALLS)  # four standard errors of a measured coverage
RULES = [(si.Glauber(), 0.1), (si.Metropolis(), 0.15), (si.StarRule(3), 0.04)]


def coverage(rule, beta):
    """How often the 95% interval of one call holds the mean of all, in each of the first sweeps."""
    options = {"sweeps": 3, "burn_in": 0, "start": "up", "dynamics": rule, "replicas": REPLICAS}
    calls = np.random.default_rng(2).spawn(CALLS)
    m = np.array([si.simulate(MODEL, beta, rng=rng, **options).magnetization for rng in calls])
    reach = stats.t.ppf(0.975, REPLICAS - 1) * m.std(axis=-2, ddof=1) / np.sqrt(REPLICAS)
    return (abs(m.mean(axis=-2) - m.mean(axis=(0, -2))) < reach).mean(axis=0)


@pytest.mark.parametrize("scan", [1, [0.9, 1, 1.1]], ids=["one temperature", "scan"])
@pytest.mark.parametrize(("rule", "beta"), RULES, ids=str)
def test_errors_of_a_relaxation_curve_cover_as_often_as_they_claim(rule, beta, scan):
    found = coverage(rule, beta * np.array(scan))
    assert abs(found - 0.95).max() < NOISE


@pytest.mark.parametrize(("rule", "beta"), RULES, ids=str)
def test_shared_sites_would_not(rule, beta):
    assert coverage(dataclasses.replace(rule, share_sites=True), beta)[0] < 0.95 - NOISE


@pytest.mark.parametrize("shared", [False, True])
def test_who_visits_the_same_sites(shared):
    # So strong a field turns each spin down at its first visit.
    model, rule = si.Model(200, [], field=-1000), si.Glauber(share_sites=shared)
    options = {"sweeps": 1, "start": "up", "replicas": 5, "dynamics": rule, "rng": 3}
    spins = si.simulate(model, np.linspace(1, 2, 70), **options).spins
    assert (spins == spins[0]).all()
    assert len(np.unique(spins[0], axis=0)) == (1 if shared else 5)


def test_the_option_is_checked_and_shown():
    assert repr(si.Glauber()) == "Glauber(order='random')"
    assert repr(si.StarRule(3, share_sites=True)) == "StarRule(p=3, share_sites=True)"
    with pytest.raises(TypeError, match="share_sites must be True or False, got 'no'"):
        si.Metropolis(share_sites="no")
