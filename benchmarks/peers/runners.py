"""Installing and running the peers. Each gives its draws, under irtspec's names, and its times."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from cmdstanpy import write_stan_json
from scipy.linalg import helmert

from irtspec.engine.build import build
from irtspec.engine.output import Output
from irtspec.engine.processes import ALLOCATOR

HERE = Path(__file__).parent
PROTOCOL = {"warmup": 300, "draws": 1500, "limit": 120, "seed": 1}
"""One chain, which stops after `limit` CPU seconds and keeps the draws that it has by then."""
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


def _run(*command, timeout=None):
    """On one core, as threads cost CPU seconds and gain none."""
    return subprocess.run(
        ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0))), *map(str, command)],
        env=os.environ | ALLOCATOR | _ONE_THREAD,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        timeout=timeout,
    ).stdout


def _long(data):
    """A row for each response, sorted by item. Indices count from 1."""
    y = data["y"]
    person, item = np.indices(y.shape)
    person, item = person.ravel(), data.get("item", item).ravel()
    places = {"person": person, "item": item, "group": data["group"][person]}
    places["item_set"] = np.array(data["item_set"])[item]
    return (pd.DataFrame(places) + 1).assign(y=y.ravel()).sort_values(["item", "person"])


def _sampled_by_stan(source, folder):
    """The program gets irtspec's compiler and flags, and stanc's --O1."""
    executable = build(source, lambda message: None, optimise=True)
    command = [executable.path, "sample", f"num_warmup={PROTOCOL['warmup']}"]
    command += [f"num_samples={PROTOCOL['draws']}", "init=0.5", "data", "file=data.json"]
    command += ["random", f"seed={PROTOCOL['seed']}", "output", "file=draws.csv"]
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=executable.environment | ALLOCATOR,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    resource.prlimit(process.pid, resource.RLIMIT_CPU, (PROTOCOL["limit"],) * 2)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode > 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Output.read(folder / "draws.csv"), {"seconds": usage.ru_utime + usage.ru_stime}


def _from_brms(output, data):
    """brms's parameters under irtspec's names."""
    model, J, K = data["model"], data["J"], data["K"]
    draws = {name: output[f"b_{name}"] for name in "adc"}
    if model == "2pl":
        draws = {"a": np.exp(output["r_1_loga_1"]), "d": output["r_2_d_1"]}
    elif model in ("grm", "gpcm"):
        steps = -np.stack([output[f"Intercept_{j + 1}"] for j in range(J)], axis=1)
        draws["d"] = steps.cumsum(axis=2) if model == "gpcm" else steps
    elif model == "nrm":
        for name in "ad":
            free = np.stack([output[f"b_{name}{k}"] for k in range(1, K)], axis=2)
            draws[name] = -free @ helmert(K)
    elif model == "rasch_testlet":
        draws = {"mean_theta": output["b"][:, :1], "b": output["b"][:, 1:] @ helmert(J)}
        draws |= {"sd_theta": output["sd_1"], "sd_testlet": output["sd_2"]}
    elif model == "multilevel_3pl":
        draws |= {"a": np.exp(output["r_1_loga_1"]), "b": output["b_b"] + output["r_2_b_1"]}
        draws |= {"mu_b": output["b_b"], "group_effect": output["r_3_theta_1"]}
        draws |= {"sigma_a": output["sd_1"], "sigma_b": output["sd_2"], "sd_group": output["sd_3"]}
    elif model == "2pl_dims":  # brms lists them column by column
        second, first = np.tril_indices(max(data["item_set"]) + 1, -1)
        draws["correlation"] = output["cor_1"][:, np.lexsort((second, first))]
    return draws


class Peers:
    """They are installed in `folder` when first needed, apart from irtspec."""

    def __init__(self, folder):
        self.python_prefix, self.r_prefix = folder / "python", folder / "r"

    def _python(self, script, data, folder):
        python = self.python_prefix / "bin" / "python"
        if not self.python_prefix.exists():
            _run(sys.executable, "-m", "venv", self.python_prefix)
            _run(python, "-m", "pip", "install", "numpyro", "pymc", "nutpie")
        np.savez(folder / "data.npz", **data, **PROTOCOL)
        _run(python, "-Wignore", HERE / script, folder / "data.npz", folder / "draws.npz")
        draws = dict(np.load(folder / "draws.npz"))
        return draws, {name: draws.pop(name) for name in ("seconds", "compiling")}

    def _r(self, script, data, folder, timeout=None):
        if not self.r_prefix.exists():
            packages = ("r-brms", "r-mirt", "r-jsonlite")
            _run("micromamba", "create", "-y", "-p", self.r_prefix, "-c", "conda-forge", *packages)
        _long(data).to_csv(folder / "responses.csv", index=False)
        arguments = (HERE / script, data["model"], folder / "responses.csv", folder)
        return _run(self.r_prefix / "bin" / "Rscript", *arguments, timeout=timeout)

    def numpyro(self, data, folder):
        return self._python("with_numpyro.py", data, folder)

    def nutpie(self, data, folder):
        return self._python("with_pymc.py", data, folder)

    def stan(self, data, folder):
        long, y = _long(data), data["y"]
        values = {"N": len(y), "J": data["J"], "K": data["K"], "y": y.T + (data["K"] > 2)}
        values |= {"group": data["group"] + 1, "item_set": np.array(data["item_set"]) + 1}
        values |= {"n_groups": long["group"].max(), "n_sets": long["item_set"].max()}
        if data["model"] == "2pl":
            values = {"N": len(y), "J": data["J"], "n_responses": len(long)}
            values |= {"person": long["person"], "response": long["y"]}
            values["first"] = np.bincount(long["item"]).cumsum() + 1
        write_stan_json(str(folder / "data.json"), values)
        source = (HERE / "stan" / f"{data['model']}.stan").read_text()
        output, seconds = _sampled_by_stan(source, folder)
        return {name: output[name] for name in {x.split(".")[0] for x in output.header}}, seconds

    def brms(self, data, folder):
        self._r("brms.R", data, folder)
        output, seconds = _sampled_by_stan((folder / "model.stan").read_text(), folder)
        return _from_brms(output, data) if len(output.rows) else {}, seconds

    def mirt(self, data, folder):
        try:
            return {}, {
                "seconds": float(self._r("mirt.R", data, folder, PROTOCOL["limit"]).split()[-1])
            }
        except subprocess.TimeoutExpired:
            return {}, {"seconds": np.inf}
