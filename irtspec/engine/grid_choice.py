"""Choosing the coarsest grid that leaves the posterior as it is, and checking it afterwards.

A grid is judged by Stan's own log density on it, against that on a finer and wider grid. A
constant difference is harmless, so the error is the sd of the difference over draws. No
posterior mean moves by more than about that many posterior sds.
"""

from dataclasses import dataclass, replace

import numpy as np

from irtspec.codegen.grid import MOST_NODES, Centre, Grid
from irtspec.codegen.plan import PRINCIPAL_CHANGES
from irtspec.codegen.stan_data import StanData
from irtspec.engine.output import Output
from irtspec.engine.stan import Stan
from irtspec.errors import SamplingError
from irtspec.model.parameters import Parameters, parameters
from irtspec.model.responses import Floats

MAX_ERROR = 0.02
_AIM = 0.008
_CHECKED = (48, 16)
"""Ordinary draws, and extreme ones."""
_COARSER = (2.0, 1.6, 1.3, 1.0)
_SPARING = (4.0, 2.8, 2.0, 1.4)
_FEW_ROWS = 200
_FEWEST_DRAWS = 10
_FEWEST_LISTED = 1000
_N_TERMS = (3, 4, 5)
_AIM_OF_TERMS = 0.006
"""A dozen early draws show only about half of the error that held terms make."""


class GridError(SamplingError):
    def __init__(self) -> None:
        super().__init__("No grid of a usable size is exact for these data. Use the joint plan.")


@dataclass(frozen=True)
class GridData:
    grid: Grid
    file: str


def as_parameters(data: StanData, draws: Output) -> list[Parameters]:
    return [parameters(data.model, row) for row in draws.of(data.model.reported)]


def _is_usable(data: StanData, grid: Grid) -> bool:
    return grid.size <= MOST_NODES[len(data.model.design.traits)]


def written(stan: Stan, data: StanData, grid: Grid) -> GridData:
    if not _is_usable(data, grid):
        raise GridError
    return GridData(grid, stan.write(data.values(grid)))


def telling_draws(data: StanData, draws: Output) -> tuple[Output, Floats]:
    """Draws to check the grid at, and their weights.

    A grid fails first where slopes or sds are largest, which may be a small share of the
    posterior, so those draws are sampled more densely.
    """
    scales = [label.parameter.startswith(("a", "sd", "corr")) for label in data.model.labels]
    size = np.abs(draws.of(data.model.reported)[:, scales])
    order = np.argsort((size / (np.median(size, axis=0) + 0.1)).max(axis=1), kind="stable")
    strata = np.split(order, [len(order) - max(len(order) // 30, 1)])
    picked = [
        each[np.linspace(0, len(each) - 1, n).astype(int)]
        for each, n in zip(strata, _CHECKED, strict=True)
    ]
    weights = np.repeat([len(each) / n for each, n in zip(strata, _CHECKED, strict=True)], _CHECKED)
    return Output(draws.header, draws.rows[np.concatenate(picked)[::-1]]), weights[::-1]


def errors(
    stan: Stan, data: StanData, used: list[GridData], draws: Output, weights: Floats | None = None
) -> list[float]:
    finest = min((each.grid for each in used), key=lambda grid: grid.spacing)
    reference = stan.write(data.values(finest.widened().scaled(0.5)))
    exact, *others = stan.log_densities([reference, *(each.file for each in used)], draws)
    variances = (np.cov(each - exact, aweights=weights, ddof=0) for each in others)
    return [float(np.nan_to_num(np.sqrt(each), nan=np.inf)) for each in variances]


def coarsest(stan: Stan, data: StanData, exact: Grid, draws: Output) -> GridData:
    """`exact` comes from a rule that is safe but spends nodes freely."""
    # With few distinct patterns, slopes have long tails and nodes cost next to nothing.
    if len(draws.rows) < _FEWEST_DRAWS or data.n_rows <= _FEW_ROWS:
        return written(stan, data, exact.widened().scaled(0.7))
    # A small sample's posterior has longer tails than the draws about its mode show.
    is_small = len(data.responses) < 1000
    factors = _COARSER[2:] if is_small else _COARSER
    candidates = [written(stan, data, exact.scaled(factor)) for factor in factors]
    found = errors(stan, data, candidates, draws)
    best = next((at for at, error in enumerate(found) if error <= _AIM), None)
    if best is None:
        return written(stan, data, exact.widened().scaled(0.75))
    if best == 0 or is_small or not (0 < found[best] < _AIM / 2 and found[best - 1] < np.inf):
        return candidates[best]
    # The log of the error is close to linear in one over the squared spacing.
    pair = [best, best - 1]
    density = np.interp(
        np.log(_AIM / 2), np.log(np.array(found)[pair]), np.array(factors)[pair] ** -2
    )
    return written(stan, data, exact.scaled(float(density) ** -0.5))


def with_fewest_terms(
    stan: Stan, data: StanData, chosen: GridData, draws: Output, weights: Floats | None = None
) -> GridData:
    """The rule `principal-changes`, about the draws' mean, if it proves exact with a few terms."""
    applies = PRINCIPAL_CHANGES in data.plan.rules and data.n_listed >= _FEWEST_LISTED
    if not applies or len(draws.rows) < _FEWEST_DRAWS:
        return chosen
    values = draws.of(data.model.reported)
    points = [parameters(data.model, x) for x in (np.average(values, 0, weights), *values[[0, -1]])]
    grids = (replace(chosen.grid, centre=Centre(points, n_terms)) for n_terms in _N_TERMS)
    candidates = [written(stan, data, grid) for grid in grids]
    found = zip(candidates, errors(stan, data, candidates, draws, weights), strict=True)
    return next((each for each, error in found if error <= _AIM_OF_TERMS), chosen)


def refined(
    stan: Stan, data: StanData, failed: Grid, draws: Output, weights: Floats, again: bool
) -> GridData:
    """After a grid has failed at these draws. If that has happened `again`, no node is spared."""
    safe = data.grid_for(as_parameters(data, draws))
    safe = replace(safe, spacing=0.75 * min(safe.spacing, failed.spacing)).widened()
    if again:
        return written(stan, data, safe.widened())
    grids = [safe.scaled(x) for x in _SPARING if safe.spacing * x <= 0.75 * failed.spacing]
    candidates = [written(stan, data, grid) for grid in grids if _is_usable(data, grid)]
    found = errors(stan, data, candidates, draws, weights) if candidates else []
    # Draws made on a coarse grid may understate the tails, so the aim is lower.
    exact = (each for each, error in zip(candidates, found, strict=True) if error <= _AIM / 4)
    chosen = next(exact, None) or written(stan, data, safe)
    return with_fewest_terms(stan, data, chosen, draws, weights) if failed.centre else chosen
