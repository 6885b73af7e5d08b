"""Population dynamics: the law of the cavity fields, held as a sample of them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import _checks
from ..._checks import Floats
from ..._kernel import inline, kernel
from ..messages import log_cosh, relay
from .state import MAX_P

MAX_SIZE = 10**7
MAX_DRAWS = 10**9  # in one sweep, which cannot be interrupted for long

_PIECE = 8192


@dataclass(frozen=True, eq=False)
class Population:
    """The result of `population_dynamics`.

    Attributes
    ----------
    magnetization, overlap, energy, pressure
        One value for each sweep. They are correlated in time, so pass them to `estimate`.
    fields
        The last population of local fields x, defined by ⟨σ⟩ = tanh βx.
    """

    magnetization: Floats
    overlap: Floats
    energy: Floats
    pressure: Floats
    fields: Floats


def population_dynamics(
    mean_degree: float,
    beta: float,
    *,
    p: int = 2,
    field: float = 0.0,
    size: int = 100_000,
    sweeps: int = 200,
    burn_in: int | None = None,
    branch: str = "ordered",
    rng: _checks.Seed = None,
) -> Population:
    r"""Solve the cavity equation of a Poisson hypergraph by Monte Carlo.

    .. math:: y \overset{d}{=} \beta h + \sum_{e=1}^{k} \operatorname{artanh}
        \Big(\tanh\beta \prod_{j=1}^{p-1} \tanh y_{ej}\Big), \qquad k \sim \text{Poisson}(c)

    A sweep replaces every member y of the population by a draw from the right-hand side. Means have
    a bias of order 1/`size`, which grows near a transition.

    Parameters
    ----------
    mean_degree, p, field
        The mean number c of edges at a spin, their size, and the field h.
    size
        The number of members, at most 10⁷.
    sweeps, burn_in
        The sweeps recorded, and those made before; `None` means ``sweeps // 4``.
    branch
        Start from saturated fields (``"ordered"``) or from none (``"disordered"``).

    Examples
    --------
    >>> population = population_dynamics(4, 0.5, size=20_000, sweeps=80, rng=1)
    >>> round(float(population.magnetization.mean()), 2)
    0.83
    """
    c = _checks.real("mean_degree", mean_degree, least=0)
    beta, field = _checks.real("beta", beta, least=0), _checks.real("field", field)
    p = _checks.integer("p", p, least=2, most=MAX_P)
    size = _checks.integer("size", size, least=1, most=MAX_SIZE)
    sweeps = _checks.integer("sweeps", sweeps, least=1, most=10**7)
    burn_in = sweeps // 4 if burn_in is None else _checks.integer("burn_in", burn_in)
    ordered = _checks.choice("branch", branch, ("ordered", "disordered")) == "ordered"
    if c * size > MAX_DRAWS:
        raise ValueError(f"size × mean_degree is limited to {MAX_DRAWS:,}, got {c * size:,.0f}")
    generator = _checks.generator(rng)

    up = -1 if field < 0 and p % 2 == 0 else 1
    y = np.full(size, up * (beta + 20.0) * ordered)
    series = np.empty((4, sweeps))
    degrees, chances = _poisson(c)
    for sweep in range(-burn_in, sweeps):
        others = y
        for _ in range(p - 2):
            others = _relay(others, generator.choice(y, size))
        u = _relay(beta, others)
        # Members are listed by degree, which spares a draw and a mispredicted loop for each.
        y = np.full(size, beta * field)
        _add_messages(u, np.repeat(degrees, generator.multinomial(size, chances)), generator, y)
        if sweep >= 0:
            partners = generator.integers(size, size=size)
            m, q, bond, site, edge, joined = _sums(beta, y, others[partners], u[partners]) / size
            edge = log_cosh(beta) - edge
            pressure = math.log(2) + site + c * edge - c * (1 - 1 / p) * (edge + joined - site)
            series[:, sweep] = m, q, -c / p * bond - field * m, pressure
    magnetization, overlap, energy, pressure = series
    fields = generator.permutation(y) / beta if beta else np.full(size, field)
    return Population(magnetization, overlap, energy, pressure, fields)


def _poisson(mean: float) -> tuple[np.ndarray, Floats]:
    """The values and probabilities of a Poisson law, but for tails of under 10⁻²⁰."""
    reach = 10 * math.sqrt(mean) + 30
    values = np.arange(max(int(mean - reach), 0), int(mean + reach))
    logs = np.r_[0, np.cumsum(np.log(max(mean, 1e-300) / values[1:]))]
    weights = np.exp(logs - logs.max())
    return values, weights / weights.sum()


def _relay(a: Any, b: Floats) -> Floats:
    """`relay`, in pieces so small that its temporary arrays stay in the cache."""
    parts = (slice(first, first + _PIECE) for first in range(0, len(b), _PIECE))
    return np.concatenate([relay(a[part] if np.ndim(a) else a, b[part]) for part in parts])


@kernel
def _add_messages(
    u: Floats, degrees: np.ndarray, generator: np.random.Generator, y: Floats
) -> None:
    for i in range(len(y)):
        for _ in range(degrees[i]):
            y[i] += u[int(generator.random() * len(u))]


@inline
def _tanh(x: float) -> float:
    """Right to 10⁻¹⁶ in absolute terms, which is all that a mean needs, and fast."""
    return math.copysign(2 / (1 + math.exp(-2 * abs(x))) - 1, x)


@kernel
def _sums(beta: float, y: Floats, others: Floats, u: Floats) -> Floats:
    """Give each site of field y one more edge, whose other spins feel `others` and which sends u.

    Return the sums of ⟨σ⟩, ⟨σ⟩², the edge's correlation, and ln cosh of y, of u and of y + u.
    """
    sums, products = np.zeros(6), np.ones(3)
    for i in range(len(y)):
        spin, joined = _tanh(y[i]), _tanh(y[i] + u[i])
        sums[0] += spin
        sums[1] += spin * spin
        sums[2] += (1 + joined) / 2 * _tanh(beta + others[i])
        sums[2] += (1 - joined) / 2 * _tanh(beta - others[i])
        # ln cosh x = |x| − ln(1 + |tanh x|), and one logarithm serves for many factors.
        for k, (x, tanh) in enumerate(((y[i], spin), (u[i], _tanh(u[i])), (y[i] + u[i], joined))):
            sums[3 + k] += abs(x)
            products[k] *= 1 + abs(tanh)
            if i % 512 == 0 or i == len(y) - 1:
                sums[3 + k] -= math.log(products[k])
                products[k] = 1
    return sums
