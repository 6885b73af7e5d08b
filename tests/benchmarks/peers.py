"""Other people's samplers, each as (nanoseconds per update, a final state).

Their set-up is left out of the timings, and none of them records anything along the run. All count
energy with the opposite sign to ours.
"""

import time

import mcising
import numpy as np
import openjij
from dwave.samplers.sa.simulated_annealing import simulated_annealing
from openjij import cxxjij
from scipy import sparse
from timing import REPEATS, whole

UPDATES = 2_000_000  # for one timed read


def _openjij(algorithm, model, beta, start):
    n, (i, j) = model.n, model.edges.T
    # The fields are couplings to one more spin, which is held up.
    rows, columns = np.r_[i, np.arange(n)], np.r_[j, np.full(n, n)]
    upper = sparse.csr_matrix(
        (-np.r_[model.couplings, model.fields], (rows, columns)), (n + 1,) * 2
    )
    upper.eliminate_zeros()
    matrix = upper + sparse.csr_matrix(([1.0], ([n], [n])))
    system = cxxjij.system.make_classical_ising(start.tolist(), cxxjij.graph.CSRSparse(matrix))
    seeds = iter(range(1, 10**6))
    cost = whole(lambda sweeps: algorithm(system, next(seeds), [(beta, sweeps)])) / n
    return cost, np.array(cxxjij.result.get_solution(system))


def openjij_metropolis(model, beta, start):
    """The C++ kernel of OpenJij: Metropolis in sweep order."""
    return _openjij(cxxjij.algorithm.Algorithm_SingleSpinFlip_run, model, beta, start)


def openjij_swendsen_wang(model, beta, start):
    return _openjij(cxxjij.algorithm.Algorithm_SwendsenWang_run, model, beta, start)


def openjij_hubo(model, beta):
    """OpenJij's heat bath for edges of any size, in sweep order, from a random start."""
    terms = dict(zip(map(tuple, model.edges.tolist()), -model.couplings, strict=True))
    options = {"beta_min": beta, "beta_max": beta, "updater": "HEAT_BATH", "seed": 1}
    timings = {}
    for sweeps in [10, 50] * REPEATS:
        result = openjij.SASampler().sample_hubo(terms, "SPIN", num_sweeps=sweeps, **options)
        timings.setdefault(sweeps, []).append(result.info["time"]["sample"])
    sample = result.first.sample
    cost = 1e9 * (min(timings[50]) - min(timings[10])) / (40 * model.n)
    return cost, np.array([sample.get(i, 1) for i in range(model.n)])


def dwave(model, beta, start, *, random_order, rule="Gibbs"):
    """The C++ kernel of dwave-samplers, timed between the callbacks that follow each read."""
    sweeps, stamps = max(UPDATES // model.n, 4), []
    i, j = model.edges.T.astype(int)
    states, _ = simulated_annealing(
        REPEATS + 1, -model.fields, i, j, -model.couplings, sweeps, [beta], 1,
        np.tile(start, (REPEATS + 1, 1)), random_order, rule,
        lambda: stamps.append(time.process_time()),
    )  # fmt: skip
    return 1e9 * np.diff(stamps).min() / (sweeps * model.n), states[-1]


def mcising_metropolis(side, beta, start):
    """The Rust kernel of mcising, which takes lattices only: Metropolis in sweep order."""
    system = mcising.IsingSimulation(side, 1.0, 0.0, 0.0, 0.0, 1)
    system.set_spins(start.reshape(side, side))
    cost = whole(lambda sweeps: system.sweep(sweeps, temperature=1 / beta)) / side**2
    return cost, system.get_spins().ravel()
