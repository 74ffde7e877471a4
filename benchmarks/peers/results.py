"""The table and chart of the runs in a folder."""

import numpy as np
from matplotlib.figure import Figure

SAMPLERS = {
    "irtspec": "irtspec",
    "numpyro": "NumPyro",
    "nutpie": "PyMC + nutpie",
    "stan": "Hand-vectorised Stan",
    "brms": "brms",
}
_COLOURS = ("#000000", "#0072B2", "#E69F00", "#009E73", "#CC79A7")
_ENOUGH_ESS = 100
"""Below this, a chain's Monte Carlo errors are themselves too rough to judge by."""


def least_ess(run, names):
    return min((np.nanmin(run[name][2]) for name in names if name in run), default=np.nan)


def largest_gap(ours, theirs, names):
    """Between posterior means, in Monte Carlo errors."""
    gaps = []
    for name in names & theirs.keys():
        (mean, sd, ess), (their_mean, _, their_ess) = ours[name], theirs[name]
        if name == "a" and mean @ their_mean < 0:  # the peers leave the sign of nrm's trait open
            their_mean = -their_mean
        # A difficulty of a flat item has tails too long for a mean.
        if name != "b" or "a" not in ours or "mu_b" in ours:
            gaps += [*(abs(mean - their_mean) / sd / np.sqrt(1 / ess + 1 / their_ess))]
    return max(gaps, default=np.nan)


def _figure(value):
    return "limit" if not np.isfinite(value) else f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


class Row:
    def __init__(self, folder, name, case):
        self.name, self.case = name, case
        self.runs = {x.suffixes[0][1:]: dict(np.load(x)) for x in folder.glob(f"{name}.*.npz")}
        ours = self.runs["irtspec"]
        names = {name for name, summary in ours.items() if summary.ndim == 2}
        ran = {program: self.runs[program] for program in SAMPLERS if program in self.runs}
        self.rates = {x: least_ess(run, names) / run["seconds"] for x, run in ran.items()}
        peers = [x for x in ran if x != "irtspec" and np.isfinite(self.rates[x])]
        fastest = max(peers, key=self.rates.get, default=None)
        judges = [x for x in peers if x == fastest or least_ess(ran[x], names) >= _ENOUGH_ESS]
        self.gap = max((largest_gap(ours, ran[x], names) for x in judges), default=np.nan)
        self.speed_up = self.rates["irtspec"] / self.rates.get(fastest, np.nan)

    def cells(self):
        case, ours = self.case, self.runs["irtspec"]
        name = self.name.removesuffix("-small").removesuffix("-usual").replace("-", " ")
        speed_up = f"{_figure(self.speed_up)}x" if np.isfinite(self.speed_up) else ""
        yield f"{name}, {case.persons:,} x {case.items:,}" + " (joint)" * (
            str(ours["plan"]) == "joint"
        )
        yield from (_figure(self.rates[x]) if x in self.rates else "" for x in SAMPLERS)
        yield f"**{speed_up}**" if self.speed_up >= case.goal else speed_up
        yield f"{case.goal}x"
        yield f"{self.gap:.1f}"
        yield _figure(ours["seconds"])
        yield _figure(self.runs["mirt"]["seconds"]) if "mirt" in self.runs else ""


def table(rows):
    header = [
        *SAMPLERS.values(),
        "Speed-up",
        "Goal",
        "Largest gap",
        "irtspec, CPU s",
        "mirt, CPU s",
    ]
    lines = [["Case", *header], ["---", *["--:"] * len(header)], *(row.cells() for row in rows)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def chart(rows):
    figure = Figure((7.5, 1.2 + 0.28 * len(rows)), layout="constrained")
    axes, labels = figure.subplots(), [next(row.cells()) for row in rows]
    for (program, label), colour, marker in zip(SAMPLERS.items(), _COLOURS, "osD^v", strict=True):
        rates = [row.rates.get(program, np.nan) for row in rows]
        axes.plot(rates, labels, marker, color=colour, label=label, markersize=5)
    axes.set(xscale="log", xlabel="Effective draws per CPU second", ylim=(len(rows) - 0.5, -0.5))
    axes.grid(color="0.9")
    figure.legend(loc="outside upper center", ncols=len(SAMPLERS), frameon=False, fontsize=9)
    return figure
