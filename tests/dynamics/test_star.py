import itertools
import math

import networkx as nx
import numpy as np
import pytest

import sparseising as si

GRAPH = nx.complete_graph(6)
GRAPH.remove_edges_from([(0, 1), (2, 3)])
MODEL = si.Model.from_networkx(GRAPH)


@pytest.mark.parametrize("p", [3, 4])
def test_the_steady_state_is_that_of_the_exact_chain(p, law_fit):
    beta, rule = 0.1, si.StarRule(p)
    matrix = si.transition_matrix(MODEL, beta, rule)
    law = np.linalg.matrix_power(matrix, 10**5)[0]
    run = si.simulate(MODEL, beta, sweeps=60_000, snapshots=2000, dynamics=rule, replicas=8, rng=1)
    assert law_fit(run.snapshots, law) > 1e-4
    assert law_fit(run.snapshots, si.boltzmann(rule.hamiltonian(MODEL), beta)) < 1e-4
    flow = law[:, None] * matrix
    assert not np.allclose(flow, flow.T)
    for response in (run.susceptibility, run.specific_heat):
        with pytest.raises(ValueError, match="Boltzmann"):
            response()


@pytest.mark.parametrize("p", [2, 3, 4])
def test_the_hamiltonian_is_the_sum_over_stars(p):
    graph = nx.gnp_random_graph(8, 0.45, seed=1)
    states = si.all_states(8)
    stars = [(i, *rest) for i in graph for rest in itertools.combinations(graph[i], p - 1)]
    found = si.StarRule(p).hamiltonian(si.Model.from_networkx(graph)).energy(states)
    assert np.array_equal(found, -states[:, stars].prod(axis=-1).sum(axis=-1))


def test_spins_with_too_few_neighbours_are_never_updated():
    model = si.Model(5, [(0, 1), (0, 2), (0, 3), (3, 4)])
    run = si.simulate(model, 0, sweeps=99, dynamics=si.StarRule(3), start="up", snapshots=99, rng=2)
    assert (run.snapshots < 0).any(axis=(0, 1)).tolist() == [True, False, False, False, False]


def test_a_cost_beyond_single_precision_still_meets_its_temperature():
    star = si.Model.from_networkx(nx.star_graph(3500))
    run = si.simulate(star, [0, 1e-45], sweeps=200, start="up", dynamics=si.StarRule(12), rng=1)
    assert np.allclose((run.magnetization < 1).mean(axis=(1, 2)), 0.5, atol=0.1)


@pytest.mark.parametrize("p", [3, 4, 8], ids=["int16", "int32", "float64"])
def test_costs_of_every_size_give_a_chain_the_same_path_alone_and_in_lanes(p, monkeypatch):
    model = si.ErdosRenyi(50).draw(300, rng=1)
    beta = np.linspace(0.5, 2, 16) * math.factorial(p - 1) / 50 ** (p - 1)
    options = {"sweeps": 300, "replicas": 1, "start": "up", "dynamics": si.StarRule(p), "rng": 2}
    together = si.simulate(model, beta, **options)
    monkeypatch.setattr(si.StarRule, "lanes", 1)
    assert np.array_equal(si.simulate(model, beta, **options).energy, together.energy)


def test_refusals():
    for model in (MODEL.replace(field=1), MODEL.replace(coupling=2), si.Model(3, [(0, 1, 2)])):
        with pytest.raises(ValueError, match="coupling 1 and no field"):
            si.simulate(model, 1, sweeps=1, dynamics=si.StarRule(3))
    with pytest.raises(ValueError, match="over the limit"):
        si.StarRule(4).hamiltonian(si.Model.from_networkx(nx.star_graph(5000)))
    with pytest.raises(TypeError, match="p must be an integer"):
        si.StarRule(2.15)
