"""Initial states."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _checks
from ..model import Model

_MIXED = ("up", "random", "down", "fields")


def initial_spins(
    model: Model, start: Any, shape: tuple[int, ...], rng: np.random.Generator
) -> NDArray[np.int8]:
    """Return a new array of shape ``shape + (n,)``, where `shape` ends in the replicas."""
    spins = np.empty((*shape, model.n), dtype=np.int8)
    if not isinstance(start, str):
        given = model._read_spins("start", start)
        try:
            spins[...] = given
        except ValueError:
            raise ValueError(
                f"start must broadcast to np.shape(beta) + (replicas, n) = {spins.shape}, "
                f"got shape {given.shape}"
            ) from None
        return spins

    kinds = _MIXED if _checks.choice("start", start, ("mixed", *_MIXED)) == "mixed" else [start]
    if start == "mixed" and shape[-1] < 3 and _favours_down(model):
        kinds = ("down", *_MIXED[1:])
    for k, kind in enumerate(kinds):
        chosen = spins[..., k :: len(kinds), :]
        if kind == "random":
            coins = np.frombuffer(rng.bytes(chosen.size // 8 + 1), dtype=np.uint8)
            chosen[...] = np.unpackbits(coins, count=chosen.size).reshape(chosen.shape)
            chosen += chosen
            chosen -= 1
        elif kind == "fields":
            chosen[...] = np.where(model.fields < 0, np.int8(-1), np.int8(1))
        else:
            chosen[...] = 1 if kind == "up" else -1
    return spins


def _favours_down(model: Model) -> bool:
    """Whether fields make all down lower in energy than all up, by more than rounding."""
    if model.fields.min() >= 0:
        return False
    up, down = model.energy(np.broadcast_to([[1], [-1]], (2, model.n)))
    return bool(up - down > 1e-9 * abs(model.fields).sum())
