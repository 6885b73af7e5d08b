"""What a benchmark reports, and how it is timed."""

import time
from dataclasses import dataclass

REPEATS = 3
SECONDS = 0.15  # how long one timed call should take


@dataclass(frozen=True)
class Comparison:
    """Our cost and a peer's for the same work."""

    work: str
    unit: str
    ours: float
    peer: str
    theirs: float
    order: str = ""  # these two are set for the cells of the sampler grid
    column: str = ""


@dataclass(frozen=True)
class Cost:
    """A figure that has no peer."""

    work: str
    unit: str
    ours: float


def seconds(call, clock=time.process_time):
    """The best of `REPEATS` timings."""
    timings = []
    for _ in range(REPEATS):
        began = clock()
        call()
        timings.append(clock() - began)
    return min(timings)


def enough(run, least=2):
    """A count for which ``run(count)`` takes about `SECONDS`. This also compiles it."""
    run(1)
    count = least
    while True:
        began = time.process_time()
        run(count)
        taken = time.process_time() - began
        if taken > SECONDS / 3:
            return max(count, int(count * SECONDS / taken))
        count *= 4


def whole(run, least=2):
    """Nanoseconds per unit of ``run(count)``, with the overhead of the call included."""
    count = enough(run, least)
    return 1e9 * seconds(lambda: run(count)) / count
