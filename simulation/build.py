"""A model's kernel for one method: its hash, sizes, source and equations."""

import functools
import hashlib
from typing import TYPE_CHECKING

from ..base.display import Card, Shown
from ..base.errors import SojournError, check_choice
from ..compiler.assembly import assemble
from ..compiler.equations.deterministic import rate_equations
from ..compiler.equations.kinds import Equations
from ..compiler.equations.moments import all_statistics, moment_equations
from ..compiler.graph import Node
from ..compiler.kernels import kernel_of
from ..compiler.language.advice import split_fates
from ..compiler.language.diagnostics import ModelError
from ..compiler.wiring import wiring
from ..runtime import parts
from ..runtime.solver import parts_of
from .parameters import as_inputs
from .runs import ensemble_of
from .solving import approximation_note
from .specification import Specification

if TYPE_CHECKING:
    from ..compiler.codegen.listing import Line

METHODS = ("moments", "ode", "ssa")


def default_method(model: Specification) -> str:
    return "ode" if model.definition.noises or model.definition.derivatives else "moments"


class Build(Shown):
    def __init__(self, model: Specification, method: str, closure: str) -> None:
        check_choice(method, METHODS, "method")
        self.model = model
        self.method = method
        self._closure = closure
        # Parameters stay symbols, so that the equations show their names.
        free = [name for name in model.fixed if name not in model.definition.structural]
        self._inputs = (*model.declared, *free)
        self._layer = model.layer(as_inputs(self._inputs))
        self._statistics = all_statistics(model.observables) if method == "moments" else []

    @functools.cached_property
    def _equations(self) -> Equations:
        if self.method == "ode":
            return rate_equations(self._layer)
        return moment_equations(self._layer, self._statistics, self._closure)

    @functools.cached_property
    def _kernel(self) -> parts.Kernel | None:
        return ensemble_of(self._layer).engine.kernel if self.method == "ssa" else kernel_of(self._equations.loops)

    def load(self) -> None:
        """Compile whatever the cache lacks."""
        if self._kernel:
            self._kernel.code()
        if self.method == "ssa":
            parts.jump_driver()
            ensemble_of(self._layer).engine.code()
        else:
            parts.driver(dual=False)
            parts_of(assemble(self._layer.network, self._equations, [], len(self._inputs)), dual=False, stiff=False)

    @property
    def hash(self) -> str:
        """Of the structure. Values, names and priors do not count, nor do step counts in the moment equations."""
        structure = wiring(self.model.definition), self._kernel and self._kernel.structure
        return hashlib.sha256(repr(structure).encode()).hexdigest()[:16]

    @property
    def source(self) -> str:
        if self._kernel is None:
            raise SojournError("This network is large or reads the time, so it runs from tables, without source.")
        return self._kernel.source()

    def _lines(self) -> "list[Line]":
        from ..compiler.codegen import listing

        for channel in self._layer.network.channels:
            if channel.clock and any(isinstance(share, Node) for share in channel.clock.dwell.values()):
                problem = "The rates of this wait's stages have no short formula while its CV is estimated."
                raise ModelError(channel.span, problem, "Give the CV a value with --set.")
        if self.method == "ssa":
            return listing.propensity_lines(ensemble_of(self._layer).system, self._inputs)
        names = [f"{'mean' if len(s) == 1 else 'cov'}({', '.join(s)})" for s in self._statistics]
        # A stationary start is the result of an iteration, which has no short formula.
        starts = self.model.definition.placement != "stationary"
        return listing.equation_lines(self._equations, self._inputs, names, starts=starts)

    @property
    def equations(self) -> str:
        from ..compiler.codegen.listing import as_text

        return as_text(self._lines())

    @property
    def latex(self) -> str:
        from ..compiler.codegen.listing import as_latex

        return as_latex(self._lines())

    def card(self) -> Card:
        from .waits import Waits

        facts = {
            "hash": self.hash,
            "method": self.method,
            "species": f"{len(self.model.species):,}",
            "channels": f"{len(self._layer.network.channels):,}",
            "hidden states": f"{len(self._layer.owner):,}",
            "estimated": ", ".join(self.model.parameters),
        }
        notes = split_fates(self.model.definition)
        if self.method == "ssa":
            facts["jumps"] = f"{len(ensemble_of(self._layer).system.flows):,}"
        else:
            facts["equations"] = f"{self._equations.size:,} {self._equations.form}"
            if self._equations.approximation:
                notes.append(approximation_note(self._equations.approximation))
        return Card(f"Compiled {self.model.name}", facts, Waits(self.model.layer({})).tables(), notes)
