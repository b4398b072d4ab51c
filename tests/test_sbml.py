import io

import libsbml
import numpy as np
import pandas as pd
import pytest
from answers import assert_sampled, master_equation
from commands import run
from sbml_builder import Builder
from scipy.integrate import solve_ivp

import sojourn

TIMES = np.array([0, 0.5, 1, 3.0])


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
    ("law", "is_split"),
    [
        ("(1 - k) * k * A", False),
        ("k * A * (A - 1) / 2", False),
        ("k * A * (1 - B / 50)", False),
        ("k * A - 0.3 * B - 0.4 * B", True),
        ("-k * B + k * A + 0 * k", True),
        ("k * (A - B / 2) / (1 + A)", True),
    ],
)
def test_a_law_is_split_only_where_it_leads_back(tmp_path, law, is_split):
    built = Builder()
    built.model.getSpecies("A").setHasOnlySubstanceUnits(True)
    built.reaction(law, Reversible=True)
    model = built.load(tmp_path)
    assert ("<->" in model.text) == is_split
    net = solve_ivp(lambda t, b: eval(law, {"k": 0.7, "A": 10 - b, "B": b}), (0, 0.5), [0], rtol=1e-9, atol=1e-12)
    assert model.solve([0.5])["B"] == pytest.approx(net.y[0, -1], rel=1e-5)


def test_a_one_way_law_with_a_minus_sign_has_binomial_noise(tmp_path):
    built = Builder()
    built.reaction("(1 - k) * A * cell", Reversible=True)
    chance = 1 - np.exp(-0.3 * 2)
    assert_sampled(
        built.load(tmp_path).simulate([2], runs=10_000, seed=1)["B"], 10 * chance, 10 * chance * (1 - chance)
    )


@pytest.mark.parametrize(
    ("trigger", "initial", "value", "wanted"),
    [
        ("time >= k", True, 2, [0, 0, 0, 7]),
        ("time >= k", True, 0.5, [0, 7, 7, 7]),
        ("time >= k", True, 0, [0, 0, 0, 0]),
        ("time >= 2 * k", True, -1, [0, 0, 0, 0]),
        ("time >= k", False, 0, [7, 7, 7, 7]),
        ("time >= k", False, -1, [7, 7, 7, 7]),
        ("A > k", False, 1, [7, 7, 7, 7]),
        ("A > k", True, 1, [0, 0, 0, 0]),
    ],
)
def test_a_trigger_follows_the_parameters_that_are_set(tmp_path, trigger, initial, value, wanted):
    built = Builder()
    built.event(trigger, "B", "7", initial=initial)
    model = built.load(tmp_path)
    assert model.solve(TIMES, {"k": value})["B"].tolist() == wanted
    assert model.simulate(TIMES, {"k": value})["B"][0].tolist() == wanted


@pytest.mark.parametrize(("from_trigger", "time", "wanted"), [(True, 0.5, 5), (False, 0.5, 1), (True, 1, 1)])
def test_events_that_meet_use_the_values_that_they_ask_for(tmp_path, from_trigger, time, wanted):
    built = Builder()
    built.event("time >= 1", "A", "B + 1")
    built.event("time >= 2 * k", "B", "A").setUseValuesFromTriggerTime(from_trigger)
    assert built.load(tmp_path).solve([3], {"k": time})["B"] == wanted


def test_priorities_order_the_events(tmp_path):
    built = Builder()
    for value, priority in (("1", "2"), ("2", "5")):
        built.make("Priority", built.event("time >= 1", "B", value), Math=priority)
    assert built.load(tmp_path).solve([3])["B"] == 1


def test_piecewise_laws_and_logic(tmp_path):
    built = Builder()
    built.reaction("piecewise(4, xor(A > 4, time > 1) && true, ceil(k) * (B < 3))")
    assert built.load(tmp_path).solve([0.25, 1])["B"] == pytest.approx([1, 2.5])


@pytest.mark.parametrize(("count", "made"), [(0.5, 0.5), (-2.0, -2), (None, 1), (3000.0, 3000)])
def test_any_stoichiometry(tmp_path, count, made):
    built = Builder()
    built.reaction("cell * k * A", count=count or 1.0)
    if count is None:
        built.model.getReaction(0).getProduct(0).unsetStoichiometry()
    assert built.load(tmp_path).solve(TIMES)["B"] == pytest.approx(made * 10 * (1 - np.exp(-0.7 * TIMES)), rel=1e-5)


def test_a_variable_stoichiometry_and_a_conversion_factor(tmp_path):
    built = Builder()
    built.reaction("2")
    built.model.getReaction(0).getProduct(0).setId("yield")
    built.make("AssignmentRule", Variable="yield", Math="time")
    built.model.getSpecies("A").setConversionFactor("k")
    solved = built.load(tmp_path).solve([10], outputs=["A", "B", "r"])
    assert [solved[name][0] for name in ("A", "B", "r")] == pytest.approx([10 - 14, 100, 2])


def test_a_law_keeps_its_own_meaning_below_zero(tmp_path):
    built = Builder()
    built.reaction("5")
    assert built.load(tmp_path).solve([10])["A"] == pytest.approx(-40)


def test_concentrations_on_request(tmp_path):
    built = Builder()
    built.make("RateRule", Variable="cell", Math="1")
    built.make("RateRule", Variable="A", Math="rateOf(cell)")
    assert built.load(tmp_path).solve(TIMES)["A"] == pytest.approx((5 + TIMES) * (2 + TIMES))
    assert sojourn.load(tmp_path / "m.xml", concentrations=True).solve(TIMES)["A"] == pytest.approx(5 + TIMES)
    table = run("simulate", "m.xml", "--times", "1", "--concentrations", cwd=tmp_path)
    assert pd.read_csv(io.StringIO(table))["A"][0] == pytest.approx(6)


def test_a_model_without_species(tmp_path):
    built = Builder()
    built.model.getListOfSpecies().clear()
    built.make("AssignmentRule", Variable="k", Math="cell * time")
    assert built.load(tmp_path).solve(TIMES)["k"] == pytest.approx(2 * TIMES)


def test_submodels_from_another_file_are_flattened(tmp_path):
    part = Builder()
    part.model.setId("part")
    part.reaction("cell * k * A")
    (tmp_path / "part.xml").write_text(libsbml.writeSBMLToString(part.document))
    whole = libsbml.SBMLDocument(libsbml.SBMLNamespaces(3, 1, "comp", 1))
    whole.setPackageRequired("comp", True)
    model = whole.createModel("whole")
    part.make("ExternalModelDefinition", whole.getPlugin("comp"), Id="outside", Source="part.xml", ModelRef="part")
    part.make("Submodel", model.getPlugin("comp"), Id="left", ModelRef="outside")
    (tmp_path / "m.xml").write_text(libsbml.writeSBMLToString(whole))
    assert sojourn.load(tmp_path / "m.xml").solve([1])["left__A"] == pytest.approx(10 * np.exp(-0.7))
    (tmp_path / "part.xml").unlink()
    with pytest.raises(sojourn.SojournError, match=r"part\.xml"):
        sojourn.load(tmp_path / "m.xml")


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda b: b.reaction("delay(A, 1)"), "delay"),
        (lambda b: b.reaction("arcsin(A)"), "arcsin"),
        (lambda b: b.reaction("A", Fast=True), "fast"),
        (lambda b: b.reaction("q"), "'q'"),
        (lambda b: b.make("AlgebraicRule", Math="A - B"), "algebraic"),
        (lambda b: b.make("Constraint", Math="A > 0"), "constraint"),
        (lambda b: [b.make("Priority", b.event("time > 1", name, "1"), Math="B") for name in "AB"], "priority"),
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
    exact, runs = pd.read_csv(path.with_suffix(".csv")), 10_000
    simulated = sojourn.load(path).simulate(exact["time"], runs=runs, seed=1)
    for name in (column.removesuffix("-mean") for column in exact if column.endswith("-mean")):
        mean, sd, counts = exact[f"{name}-mean"], exact[f"{name}-sd"], simulated[name]
        fourth = ((counts - counts.mean(axis=0)) ** 4).mean(axis=0)
        variance_error = np.sqrt((fourth - counts.var(axis=0) ** 2) / runs)
        assert (abs(counts.mean(axis=0) - mean) <= 4.5 * sd / np.sqrt(runs)).all()
        assert (abs(counts.var(axis=0, ddof=1) - sd**2) <= 4.5 * variance_error).all()
