import libsbml
import numpy as np
import pandas as pd
import pytest
from answers import assert_sampled, master_equation

import sojourn

TIMES = np.array([0, 0.5, 1, 3.0])


class Builder:
    """A model with the species A (a concentration of 5) and B (an amount of 0) in a compartment of size 2."""

    def __init__(self, level=3, version=1):
        self.document = libsbml.SBMLDocument(level, version)
        self.model = self.document.createModel()
        self.make("Compartment", Id="cell", Size=2.0, Constant=True)
        self.species("A", InitialConcentration=5.0)
        self.species("B", InitialAmount=0.0, HasOnlySubstanceUnits=True)
        self.make("Parameter", Id="k", Value=0.7, Constant=False)

    def make(self, kind, parent=None, **attributes):
        element = getattr(parent or self.model, f"create{kind}")()
        for name, value in attributes.items():
            getattr(element, f"set{name}")(libsbml.parseL3Formula(value) if name == "Math" else value)
        return element

    def species(self, name, **attributes):
        plain = {"HasOnlySubstanceUnits": False, "BoundaryCondition": False, "Constant": False}
        return self.make("Species", Id=name, Compartment="cell", **plain | attributes)

    def reaction(self, law, reactant="A", count=1.0, **attributes):
        reaction = self.make("Reaction", **{"Id": "r", "Reversible": False, "Fast": False} | attributes)
        self.make("Reactant", reaction, Species=reactant, Stoichiometry=1.0, Constant=True)
        self.make("Product", reaction, Species="B", Stoichiometry=count, Constant=True)
        return self.make("KineticLaw", reaction, Math=law)

    def event(self, trigger, variable, value, initial=False):
        event = self.make("Event", UseValuesFromTriggerTime=True)
        self.make("Trigger", event, Math=trigger, InitialValue=initial, Persistent=True)
        self.make("EventAssignment", event, Variable=variable, Math=value)
        return event

    def load(self, folder):
        (folder / "m.xml").write_text(libsbml.writeSBMLToString(self.document))
        return sojourn.load(folder / "m.xml")


@pytest.mark.parametrize("level", [(2, 4), (3, 1), (3, 2)])
def test_concentrations_become_amounts(tmp_path, level):
    built = Builder(*level)
    built.reaction("cell * k * A")
    model = built.load(tmp_path)
    assert "r: A -> B @ k\n" in model.text
    assert model.solve(TIMES)["B"] == pytest.approx(10 * (1 - np.exp(-0.7 * TIMES)), rel=1e-5)


def test_functions_local_parameters_and_initial_assignments(tmp_path):
    built = Builder()
    built.make("FunctionDefinition", Id="f", Math="lambda(k, x, k * x^2)")
    built.make("LocalParameter", built.reaction("f(k, A)"), Id="k", Value=0.1)
    built.make("InitialAssignment", Symbol="B", Math="k * A + time")
    solved = built.load(tmp_path).solve(TIMES)
    assert solved["A"] == pytest.approx(1 / (0.1 + 0.025 * TIMES), rel=1e-5)
    assert solved["A"] + solved["B"] == pytest.approx(13.5)


def test_rules_boundary_species_and_reserved_names(tmp_path):
    built = Builder()
    built.species("t", InitialConcentration=3.0, BoundaryCondition=True)
    built.species("C")
    built.make("AssignmentRule", Variable="C", Math="-(B - 1)^2 / (2 * A) - log(2, 8)")
    built.make("RateRule", Variable="k", Math="1")
    built.reaction("k * t", reactant="t")
    solved = built.load(tmp_path).solve(TIMES)
    made = 3 * (0.7 * TIMES + TIMES**2 / 2)
    assert solved["B"] == pytest.approx(made, rel=1e-5)
    assert solved["C"] == pytest.approx(2 * (-((made - 1) ** 2) / 10 - 3), rel=1e-5)
    assert solved["t_"] == pytest.approx(6)


def test_a_growing_compartment_dilutes(tmp_path):
    built = Builder()
    built.make("RateRule", Variable="cell", Math="1")
    built.reaction("A")
    assert built.load(tmp_path).solve(TIMES)["A"] == pytest.approx(20 / (2 + TIMES), rel=1e-5)


def test_a_reversible_reaction_is_noisy_in_both_directions(tmp_path):
    built = Builder()
    built.reaction("cell * (k * A - k * B / cell)", Reversible=True)
    moments = built.load(tmp_path).moments([50]).query("variable == 'B'")
    assert moments["value"].tolist() == pytest.approx([5, 2.5], rel=1e-5)


def test_runs_of_an_imported_model_agree_with_the_master_equation(tmp_path):
    built = Builder()
    built.reaction("k * A^2 / (1 + A)")
    runs = built.load(tmp_path).simulate([3], runs=10_000, seed=1)["A"]
    assert_sampled(runs, *master_equation(10, 10, [(-1, lambda n: 0.7 * (n / 2) ** 2 / (1 + n / 2))], 3))


def test_timed_events(tmp_path):
    built = Builder()
    built.event("time >= 1", "A", "B + 1")
    built.event("1 <= time", "B", "A")
    built.event("time >= 0", "B", "99", initial=True)
    solved = built.load(tmp_path).solve(TIMES)
    assert (solved["A"].tolist(), solved["B"].tolist()) == ([10, 10, 2, 2], [0, 0, 5, 5])


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda b: b.reaction("piecewise(1, A > 2, 0)"), "piecewise"),
        (lambda b: b.reaction("delay(A, 1)"), "delay"),
        (lambda b: b.reaction("floor(A)"), "floor"),
        (lambda b: b.reaction("A", Fast=True), "fast"),
        (lambda b: b.reaction("A", count=0.5), "stoichiometry 0.5"),
        (lambda b: b.reaction("q"), "'q'"),
        (lambda b: b.make("AlgebraicRule", Math="A - B"), "algebraic"),
        (lambda b: b.make("Constraint", Math="A > 0"), "constraint"),
        (lambda b: b.model.setConversionFactor("k"), "conversion factor"),
        (lambda b: b.event("A > 3", "B", "1"), "trigger"),
        (lambda b: b.event("time > A", "B", "1"), "trigger"),
        (lambda b: b.make("Delay", b.event("time > 1", "B", "1"), Math="2"), "delay"),
        (lambda b: b.make("InitialAssignment", Symbol="A", Math="2 * A"), "themselves"),
        (lambda b: b.species("C"), "'C' has no value"),
    ],
)
def test_anything_else_is_refused_by_name(tmp_path, spoil, named):
    built = Builder()
    spoil(built)
    with pytest.raises(sojourn.SojournError, match=named):
        built.load(tmp_path)


@pytest.mark.parametrize("text", ["", "<sbml", "<html></html>", "<a>" * 100_000])
def test_other_xml_is_refused(tmp_path, text):
    (tmp_path / "m.xml").write_text(text)
    with pytest.raises(sojourn.SojournError, match=r"m\.xml:\d"):
        sojourn.load(tmp_path / "m.xml")


@pytest.mark.parametrize("case", [*range(1, 40, 2), 28])
def test_discrete_stochastic_model_test_suite(reference, case):
    path = reference / "dsmts" / f"{case:05}.xml"
    if case == 33:
        with pytest.raises(sojourn.SojournError, match="trigger"):
            sojourn.load(path)
        return
    exact, runs = pd.read_csv(path.with_suffix(".csv")), 10_000
    simulated = sojourn.load(path).simulate(exact["time"], runs=runs, seed=1)
    for name in (column.removesuffix("-mean") for column in exact if column.endswith("-mean")):
        mean, sd, counts = exact[f"{name}-mean"], exact[f"{name}-sd"], simulated[name]
        fourth = ((counts - counts.mean(axis=0)) ** 4).mean(axis=0)
        variance_error = np.sqrt((fourth - counts.var(axis=0) ** 2) / runs)
        assert (abs(counts.mean(axis=0) - mean) <= 4.5 * sd / np.sqrt(runs)).all()
        assert (abs(counts.var(axis=0, ddof=1) - sd**2) <= 4.5 * variance_error).all()
