"""Finding the mode, and from it a grid, a metric and dispersed starts for the chains."""

from dataclasses import dataclass, replace

import numpy as np

from irtspec.codegen.cost import MOST_FOR_DENSE
from irtspec.codegen.grid import Grid
from irtspec.codegen.stan_data import StanData
from irtspec.engine.classes import best_mode
from irtspec.engine.grid_choice import GridData, as_parameters, coarsest, with_fewest_terms, written
from irtspec.engine.output import Output
from irtspec.engine.stan import Adaptation, Chain, Stan, Values
from irtspec.engine.tuning import improved_metric
from irtspec.model.responses import Floats

_MAX_FOR_HESSIAN = 2500
_N_DRAWS = 24
# An unconstrained parameter this uncertain means that the mode says nothing of the posterior.
_MAX_SD = 8.0


@dataclass(frozen=True)
class WarmStart:
    data: str
    grid: Grid | None
    chains: list[Chain]
    """Their metric is None if the mode was no guide."""
    notes: tuple[str, ...] = ()


def _covariance(hessian: Floats) -> Floats | None:
    if not np.isfinite(hessian).all():
        return None
    curvatures, axes = np.linalg.eigh(-hessian)
    if curvatures.min() <= 0:
        return None
    covariance: Floats = (axes / curvatures) @ axes.T
    return (covariance + covariance.T) / 2


def _size(point: Values) -> int:
    return sum(np.size(value) for value in point.values())


def _approximate(
    stan: Stan, data: StanData, file: str, mode: Output, n_draws: int
) -> tuple[Output, Floats | None]:
    point = mode.point(0, data.starts())
    n_parameters = _size(point)
    found = stan.laplace(file, point, n_draws) if n_parameters <= _MAX_FOR_HESSIAN else None
    covariance = None if found is None else _covariance(found[1])
    if (
        found is None
        or covariance is None
        or not np.isfinite(found[0].of(data.model.reported)).all()
    ):
        return mode, None
    if not data.model.is_ctt and np.diag(covariance).max() > _MAX_SD**2:
        return mode, None
    return found[0], covariance if n_parameters <= MOST_FOR_DENSE else np.diag(covariance).copy()


def _serves(grid: Grid, exact: Grid) -> bool:
    """Whether a mode found on `grid` is near enough to the true one."""
    covers = grid.low <= exact.low + 2 and grid.high >= exact.high - 2
    return covers and grid.spacing <= 2 * exact.spacing and grid.reach >= 0.7 * exact.reach


def _for_many_items(stan: Stan, data: StanData, start: Values, n_chains: int) -> WarmStart:
    """A few short transitions from the mode cost far less than the Hessian's diagonal."""
    (mode,) = stan.modes(written(stan, data, data.first_grid.scaled(1.6)).file, [start])
    near = written(stan, data, data.grid_for(as_parameters(data, mode) * 3).scaled(2))
    chain = Chain(mode.point(0, dict(start)), 0.2, metric := data.rough_variances(), 4)
    adaptation = Adaptation(_N_DRAWS, 0.8, watched=True)
    (run,) = stan.sample(near.file, [chain], 1, "Choosing the grid", adaptation)
    draws, metric = (
        Output(run.output.header, run.output.rows[_N_DRAWS // 2 :]),
        improved_metric(metric, [run]),
    )
    chosen = coarsest(stan, data, data.grid_for(as_parameters(data, draws)), draws)
    chosen = with_fewest_terms(stan, data, chosen, draws)
    rows = np.linspace(0, len(draws.rows) - 1, n_chains).astype(int)
    chains = [Chain(draws.point(row, dict(start)), 0.2, metric) for row in rows]
    return WarmStart(chosen.file, chosen.grid, chains)


def warm_start(stan: Stan, data: StanData, n_chains: int) -> WarmStart:
    stan.progress.say("Finding the mode.")
    start, model = data.starts(), data.model
    is_plain = data.plan.uses_grid and not (model.classes or model.design.groups)
    if is_plain and _size(start) > MOST_FOR_DENSE:
        return _for_many_items(stan, data, start, n_chains)
    chosen: GridData | None = None
    grid = data.first_grid.scaled(1.6) if data.plan.uses_grid else None
    notes: tuple[str, ...] = ()
    for _ in range(3):
        file = written(stan, data, grid).file if grid else stan.write(data.values())
        if data.model.classes and not notes:
            start, note = best_mode(stan, data, file)
            notes = (note,)
        (mode,) = stan.modes(file, [start])
        draws, metric = _approximate(stan, data, file, mode, max(_N_DRAWS, n_chains))
        if grid is None:
            break
        if metric is None:  # a mode at the edge of its range would give a useless grid
            chosen = written(stan, data, data.first_grid)
            if not np.isfinite(mode.rows).all():
                break
        exact = data.grid_for(as_parameters(data, draws))
        if metric is None and exact.spacing < grid.spacing / 8:
            break
        if _serves(grid, exact):
            chosen = with_fewest_terms(stan, data, coarsest(stan, data, exact, draws), draws)
            break
        grid, start = replace(exact, windows=None).widened(), mode.point(0, start)
        chosen = written(stan, data, grid)
    if metric is not None:
        points = [draws.point(chain, start) for chain in range(n_chains)]
    elif data.model.classes:  # scattered starts could fall into different modes
        points = [start] * n_chains
    else:
        points = [data.starts(stan.rng) for _ in range(n_chains)]
    chains = [Chain(point, 0.5, metric) for point in points]
    file, grid = (chosen.file, chosen.grid) if chosen else (file, None)
    return WarmStart(file, grid, chains, notes)
