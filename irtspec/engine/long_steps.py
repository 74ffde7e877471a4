"""The rule `long-steps`: a leapfrog that follows a normal posterior without error.

A step of size sin(angle), on a gradient multiplied by 1 / cos(angle / 2)^2, turns a standard
normal variable and its momentum through exactly that angle. Only a posterior's departure from
normal then limits the step, where otherwise it must shrink as the parameters grow in number. With
any multiple the leapfrog is reversible and keeps volume, and NUTS weighs points by the true
density, so the draws are exact.
"""

from dataclasses import replace
from math import ceil, cos, log2, pi, sin, sqrt

import numpy as np

from irtspec.engine.stan import Chain, Stan

_WIDEST = pi / 3
"""Three such steps make the half turn at which NUTS stops."""
_NEARLY_HALF_TURN = 2.2
_TRIAL_DRAWS = (30, 100)
"""For each chain, and over all."""
_REJECTED = 0.18
_MOST_ROUGHNESS = 0.03
"""The share of moves rejected, over the squared angle and the root of the dimension. Rougher
posteriors have tails that need NUTS's longer trajectories, and gain nothing."""


def half_turn_depth(angle: float) -> int:
    """The least that carries a standard normal variable well over to its other side."""
    return ceil(log2(1 + _NEARLY_HALF_TURN / angle))


def _turning(chain: Chain, angle: float) -> Chain:
    """A nearly normal posterior's coordinates turn together. NUTS may just miss their half turn,
    and would then pay double to come back to where it began, so its depth is limited."""
    kick = 1 / cos(angle / 2) ** 2
    return replace(chain, step_size=sin(angle), kick=kick, max_depth=half_turn_depth(angle))


def lengthened(stan: Stan, data: str, chains: list[Chain]) -> list[Chain] | None:
    """The chains with long steps, if a trial shows the posterior near enough to normal."""
    assert chains[0].metric is not None
    root = sqrt(len(chains[0].metric))
    angle = min(_WIDEST, sqrt(2 * _REJECTED / _MOST_ROUGHNESS / root))
    n_draws = max(_TRIAL_DRAWS[0], _TRIAL_DRAWS[1] // len(chains))
    runs = stan.sample(data, [_turning(chain, angle) for chain in chains], n_draws, "Warming up")
    rejected = 1 - float(np.mean([run.output["accept_stat__"] for run in runs]))
    diverged = any(run.output["divergent__"].any() for run in runs)
    if diverged or rejected > _MOST_ROUGHNESS * angle**2 * root:
        return None
    angle *= sqrt(_REJECTED / max(rejected, _REJECTED / 2))
    return [_turning(run.end, min(angle, _WIDEST)) for run in runs]
