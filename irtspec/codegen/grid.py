"""The grid on which Stan sums out the standardised trait, chosen from parameter values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from irtspec.model.design import Design
from irtspec.model.grid_posterior import GridPosterior, longest_tests, trait_spacing
from irtspec.model.likelihood import spaced_nodes
from irtspec.model.parameters import Parameters
from irtspec.model.resolve import Model
from irtspec.model.responses import Floats, Responses

MOST_NODES = {1: 1200, 2: 160}
"""By the number of traits. Beyond this, sampling the traits is quicker."""
_TESTLET_REACH = 4.5
_CHUNK = 4096


@dataclass(frozen=True)
class Centre:
    """What the rule `principal-changes` works from."""

    points: Sequence[Parameters]
    """The centre of the posterior, and then draws that show how densities change about it."""
    n_terms: int


@dataclass(frozen=True)
class Grid:
    """All in units of the reference level's sd, from its mean."""

    spacing: float
    low: float
    high: float
    reach: float
    """How far testlet effects extend."""
    windows: Floats | None = None
    """For each row of the data, the interval that holds its posterior."""
    centre: Centre | None = None

    @property
    def size(self) -> float:
        """About the number of nodes with their margins, which may be too many to list."""
        return (self.high - self.low + 2 * self.reach) / self.spacing

    @property
    def nodes(self) -> Floats:
        return spaced_nodes(self.low, self.high, self.spacing)

    def data(self) -> dict[str, float]:
        nodes = self.nodes
        return {
            "n_nodes": len(nodes),
            "grid_start": nodes[0],
            "grid_spacing": self.spacing,
            "grid_margin": ceil(self.reach / self.spacing) + 1,
        }

    def scaled(self, factor: float) -> "Grid":
        return replace(self, spacing=self.spacing * factor)

    def widened(self) -> "Grid":
        windows = self.windows
        if windows is not None:
            windows = windows + np.diff(windows) * [-0.25, 0.25]
        return Grid(self.spacing, self.low - 1, self.high + 1, self.reach * 1.3, windows)


def covering_grid(model: Model, persons: Responses, draws: Sequence[Parameters]) -> Grid:
    """A grid that is exact at nearly all of these draws."""
    answered, extent = longest_tests(persons), []
    for each in (within for draw in draws for within in draw.within):
        mean = (each.person_mean(persons) - each.mean[0]) / each.sd[0]
        reach = 5 * each.person_sd(persons) / each.sd[0]
        spacing = (trait_spacing(each, answered) / each.sd[0]).min()
        testlets = _TESTLET_REACH * each.sd_nuisance.max(initial=0) / each.sd[0, 0]
        extent.append((1 / spacing, (reach - mean).max(), (mean + reach).max(), testlets))
    density, below, above, reach = np.quantile(extent, 0.9, axis=0)
    return Grid(1 / density, -below, above, reach)


def posterior_masses(
    design: Design, persons: Responses, draws: Sequence[Parameters], z: Floats
) -> Floats:
    """Draws by persons by the standardised nodes `z`."""
    posterior = GridPosterior(design, persons)
    return np.array([posterior.mass(x, x.mean[0, 0] + x.sd[0, 0] * z)[:, 0] for x in draws])


def with_windows(
    grid: Grid, model: Model, rows: Responses, counts: Floats, draws: Sequence[Parameters]
) -> Grid:
    """The grid cut down to where each row's posterior lies.

    Lost mass moves the posterior only as far as it varies between draws, and that variation
    shrinks with the square root of the sample.
    """
    lost = 3e-3 / np.sqrt(counts.sum()) / np.maximum(counts, 1)[:, None]
    z = spaced_nodes(grid.low - 4, grid.high + 4, grid.spacing)
    windows = np.empty((len(rows), 2))
    for start in range(0, len(rows), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        mass = posterior_masses(model.design, rows[chunk], draws, z).mean(axis=0)
        windows[chunk, 0] = z[(mass.cumsum(axis=1) < lost[chunk]).sum(axis=1)]
        windows[chunk, 1] = z[-1 - (mass[:, ::-1].cumsum(axis=1) < lost[chunk]).sum(axis=1)]
    windows += [-grid.spacing / 2, grid.spacing / 2]
    return replace(grid, low=windows.min(), high=windows.max(), windows=windows)
