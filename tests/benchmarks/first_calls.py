"""Sixteen ordinary calls on small models: what they take is nearly all compilation."""

import numpy as np

import sparseising as si

plain = si.ErdosRenyi(4).draw(500, rng=1)
weighted = plain.replace(coupling=np.linspace(0.5, 1.5, len(plain.edges)))
scan, sweep_order = np.linspace(0.1, 0.3, 16), si.Glauber("sweep")

for model, beta, options in [
    (plain, 0.2, {}),
    (plain, 0.2, {"replicas": 1}),
    (plain, 0.2, {"dynamics": sweep_order}),
    (plain, scan, {"dynamics": sweep_order, "threads": 1}),
    (plain, scan, {}),
    (plain, 0.2, {"dynamics": sweep_order, "replicas": 16, "record": "spin_means"}),
    (weighted, 0.2, {}),
    (weighted, scan, {"dynamics": sweep_order}),
    (plain.replace(field=0.1), 0.2, {"dynamics": si.Metropolis()}),
    (plain, 0.2, {"dynamics": si.Wolff()}),
    (plain, scan, {"dynamics": si.Tempering()}),
    (plain.giant_component(), 0.2, {"dynamics": si.Diffusive()}),
    (si.PoissonHypergraph(4, p=3).draw(500, rng=1), 0.2, {}),
]:
    si.simulate(model, beta, sweeps=50, **options)
si.belief_propagation(plain, 0.2)
si.exact(si.ErdosRenyi(3).draw(12, rng=1), 0.2)
si.Multiregular(3).draw(100, rng=1)
