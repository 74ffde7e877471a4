"""The table of draws that a Stan process writes."""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from irtspec.model.expr import Variable
from irtspec.model.responses import Floats


@dataclass(frozen=True)
class Output:
    header: tuple[str, ...]
    rows: Floats

    @classmethod
    def read(cls, path: Path) -> "Output":
        with path.open(encoding="utf-8", errors="replace") as file:
            # A line cut short, by a full disk, is left out rather than misread.
            lines = [line for line in file if line[0] not in "#\n" and line[-1] == "\n"]
        header = tuple(lines[0].strip().split(",")) if lines else ()
        if len(lines) < 2:
            return cls(header, np.empty((0, len(header))))
        # As one column, thousands of them are read three times as fast.
        column = io.BytesIO("".join(lines[1:]).encode().replace(b",", b"\n"))
        numbers = pd.read_csv(column, header=None, dtype=float).to_numpy()
        return cls(header, numbers.reshape(-1, len(header)))

    @cached_property
    def _columns(self) -> dict[str, list[int]]:
        columns: dict[str, list[int]] = {}
        for position, name in enumerate(self.header):
            columns.setdefault(name.partition(".")[0], []).append(position)
        return columns

    def __getitem__(self, name: str) -> Floats:
        """Draws by elements, with a matrix's columns one after another. Empty if it has size 0."""
        return self.rows[:, self._columns.get(name, [])]

    def of(self, variables: tuple[Variable, ...]) -> Floats:
        return np.hstack([self[variable.name] for variable in variables])

    def point(self, row: int, like: dict[str, Any]) -> dict[str, Any]:
        """One draw as starting values, with the names and shapes of `like`."""
        return {
            name: self.rows[row, self._columns.get(name, [])].reshape(np.shape(value), order="F")
            for name, value in like.items()
        }

    def write(self, path: Path) -> None:
        np.savetxt(path, self.rows, "%.17g", ",", header=",".join(self.header), comments="")
