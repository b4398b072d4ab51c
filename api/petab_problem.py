"""A PEtab problem, as an ordinary model and ordinary data."""

import dataclasses
import io
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..base.display import Card, Shown
from ..base.errors import SojournError, require_extra
from ..base.export import write_csv
from ..base.options import DEFAULT_TOLERANCE
from ..compiler.files import CONVERTED, PathLike
from ..compiler.language.diagnostics import Source
from ..inference.data import Data, read_data
from ..simulation.parameters import Params
from .loading import from_source
from .model import Model

if TYPE_CHECKING:
    import pandas as pd

    from ..compiler.petab.conversion import Conversion


@dataclass(frozen=True, eq=False, repr=False)
class PetabProblem(Shown):
    """Make it with `load_petab`. Parameters have PEtab's ids, and are on the linear scale."""

    model: Model
    data: Data
    nominal: dict[str, float]
    _conversion: "Conversion"

    @property
    def span(self) -> np.ndarray:
        """Even times over those that are measured, and the steady state if it is."""
        times = self._conversion.table["time"].to_numpy()
        finite = times[np.isfinite(times)]
        course = np.linspace(self._conversion.latest_start, finite.max(), 101) if finite.size else finite
        return np.unique(np.concatenate([course, times[np.isinf(times)]]))

    def simulate(
        self, times: ArrayLike | None = None, params: Params = None, *, tolerance: float = DEFAULT_TOLERANCE
    ) -> "pd.DataFrame":
        """At the nominal values, with `params` on top.

        Without times, PEtab's table of simulations: that of the measurements, with the model's values in their place.
        With times, the observables of each experiment.
        """
        import pandas as pd

        conversion = self._conversion
        model = self.model.with_params(params)
        table = conversion.table if times is None else conversion.table.groupby(conversion.experiment).first()
        table = table.reset_index(drop=times is None)
        solved = []
        for _, rows in table.groupby([conversion.experiment, *conversion.settings], dropna=False, sort=False):
            settings = rows[conversion.settings].iloc[0].dropna().drop(list(params or ()), errors="ignore").to_dict()
            frame = model.solve(rows["time"] if times is None else times, settings, tolerance=tolerance).to_frame()
            frame.insert(0, conversion.experiment, rows[conversion.experiment].iloc[0])
            solved.append(frame.set_index(rows.index) if times is None else frame)
        if times is not None:
            return pd.concat(solved, ignore_index=True)
        values = pd.concat(solved).to_dict()
        simulations = conversion.measurements.rename(columns={"measurement": "simulation"})
        return simulations.assign(
            time=np.array(simulations["time"], float), simulation=[values[name][row] for row, name in conversion.places]
        )

    def write(self, folder: PathLike = ".") -> tuple[Path, Path]:
        """Write the model and the data as `NAME.sj` and `NAME.csv`. No file is written over."""
        table = io.StringIO()
        write_csv(self._conversion.table, table)
        paths = (Path(folder, f"{self.model.name}.sj"), Path(folder, f"{self.model.name}.csv"))
        contents = dict(zip(paths, (self.model.text.encode(), table.getvalue().encode()), strict=True))
        for path, content in contents.items():
            if path.exists() and path.read_bytes() != content:
                raise SojournError(f"{path} exists, and is left as it is. Move it, or choose another folder.")
        Path(folder).mkdir(parents=True, exist_ok=True)
        for path, content in contents.items():
            path.write_bytes(content)
        return paths

    def card(self) -> Card:
        conversion = self._conversion
        facts = {
            "species": f"{len(self.model.species):,}",
            "estimated": f"{len(self.model.parameters):,}",
            "observables": f"{len(self.model.observables):,}",
            "experiments": f"{conversion.table[conversion.experiment].nunique():,}",
            "measurements": f"{len(conversion.places):,}",
        }
        return Card(f"PEtab problem {self.model.name}", facts)


def load_petab(path: PathLike) -> PetabProblem:
    """The problem that a PEtab `.yaml` file lists, in format 1 or 2."""
    require_extra("petab", "petab", "Reading PEtab")
    from ..compiler.petab.conversion import convert_problem

    conversion = convert_problem(str(path))
    name = f"{path}{CONVERTED}"
    (sheet,) = read_data(conversion.table.rename(index=lambda row: row + 2)).sheets  # as rows of the written file
    data = Data((dataclasses.replace(sheet, source=name),))
    model = from_source(Path(path).stem, Source(name, conversion.text))
    return PetabProblem(model, data, conversion.nominal, conversion)
