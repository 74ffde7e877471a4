"""Refusing, before any work, a fit that cannot stay within the machine's memory."""

import psutil

from irtspec.codegen.plan import SUFFICIENT_SCORES, Plan
from irtspec.engine.processes import usable_cores
from irtspec.errors import OptionError

_GB = 2**30


def estimated_bytes(plan: Plan, chains: int, draws: int | None) -> float:
    design = plan.model.design
    n_outcomes = sum(max(len(item.counts), 1) for item in design.items)
    n_responses = sum(sum(item.counts) for item in design.items)
    n_draws = chains * draws if draws else 4000
    n_columns = 3 * len(plan.model.labels)
    if plan.method == "joint":
        n_columns += design.n_persons * (2 * len(design.latents) + len(design.testlets))
        in_stan: float = 150 * n_responses
    else:
        n_steps = n_responses * (n_outcomes / len(design.items) - 1)
        collapses = SUFFICIENT_SCORES in plan.rules and not design.covariates
        n_steps *= len(plan.model.classes.names) if plan.model.classes else 1
        in_stan = 0 if collapses else 25 * n_steps
    return min(chains, usable_cores()) * in_stan + 12 * n_draws * n_columns + 0.3 * _GB


def check_memory(plan: Plan, chains: int, draws: int | None) -> None:
    needed, total = estimated_bytes(plan, chains, draws), psutil.virtual_memory().total
    if needed > total:
        remedies = ["fit a sample of the persons"]
        remedies += ["ask for fewer draws"] * bool(draws)
        remedies += ["use the marginal plan"] * (plan.method == "joint" and plan.model.fits_a_grid)
        raise OptionError(
            f"This fit needs about {needed / _GB:,.0f} GB of memory, and the machine has "
            f"{total / _GB:,.0f} GB. To make it smaller, {', or '.join(remedies)}."
        )
