"""BD-GEO and its rivals in the paper, each searching for a mask with the same number of tries."""

from importlib.util import find_spec
from typing import Literal

import numpy as np

from pipeline.errors import InputError
from pipeline.recogniser import Progress
from pipeline.recording import BoolArray, FloatArray
from pipeline.wearable.wgf_ln import bd_geo

Name = Literal["bd-geo", "geo", "gwo", "ga", "pso"]
IN_NIAPY = {"gwo": "GreyWolfOptimizer", "ga": "GeneticAlgorithm", "pso": "ParticleSwarmAlgorithm"}


def check_installed() -> None:
    if not find_spec("niapy"):
        raise InputError("GWO, GA and PSO need NiaPy: pip install '.[papers]' in the clone.")


def search(
    name: Name,
    cost: bd_geo.Cost,
    size: int,
    rng: np.random.Generator,
    progress: Progress,
    flights: int = bd_geo.FLIGHTS,
) -> BoolArray:
    """Return the cheapest mask found. A place keeps the features where it is over 0.5."""
    if name not in IN_NIAPY:
        return bd_geo.search(cost, size, rng, progress, flights=flights, binomial=name == "bd-geo")
    check_installed()
    from niapy.algorithms import basic
    from niapy.problems import Problem
    from niapy.task import Task

    tries, tried = bd_geo.EAGLES * (flights + 1), list[tuple[float, BoolArray]]()

    class Masks(Problem):  # type: ignore[misc]
        def _evaluate(self, place: FloatArray) -> float:
            progress("Choosing features", len(tried) / tries)
            tried.append((cost(place > 0.5), place > 0.5))
            return tried[-1][0]

    optimiser = getattr(basic, IN_NIAPY[name])(
        population_size=bd_geo.EAGLES, seed=rng.integers(2**31)
    )
    optimiser.run(Task(Masks(size, 0, 1), max_evals=tries))
    return min(tried, key=lambda own: own[0])[1]
