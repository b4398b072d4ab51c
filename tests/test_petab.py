"""Problems with closed forms. In each, A decays to B at the rate k, from a concentration of 5 in a compartment of 2."""

import io
import json
import shutil

import libsbml
import numpy as np
import pandas as pd
import pytest
import yaml
from commands import run, start
from sbml_builder import Builder
from scipy import stats

import sojourn

PARAMETERS = "parameterId parameterScale lowerBound upperBound nominalValue estimate\n"
PLAIN = {
    1: {
        "parameters": PARAMETERS + "k log10 0.01 10 0.5 1",
        "conditions": "conditionId\nc",
        "observables": "observableId observableFormula noiseFormula\ny A 1",
        "measurements": "observableId simulationConditionId time measurement\ny c 1 3",
    },
    2: {
        "parameters": "parameterId lowerBound upperBound nominalValue estimate\nk 0 10 0.5 true",
        "conditions": "conditionId targetId targetValue",
        "experiments": "experimentId time conditionId",
        "observables": "observableId observableFormula noiseFormula\ny A 1",
        "measurements": "observableId experimentId time measurement\ny . 1 3",
    },
}


def decay(law="cell * k * A"):
    built = Builder()
    built.reaction(law)
    return built


def written(folder, version, built=None, listing=None, **tables):
    """Cells are separated by spaces, and a point is an empty one."""
    (folder / "m.xml").write_text(libsbml.writeSBMLToString((built or decay()).document))
    files = {}
    for name, text in (PLAIN[version] | tables).items():
        lines = ["\t".join("" if cell == "." else cell for cell in line.split()) for line in text.splitlines()]
        (folder / f"{name}.tsv").write_text("\n".join(lines) + "\n")
        files[f"{name.removesuffix('s')}_files"] = [f"{name}.tsv"]
    if version == 1:
        head = {"format_version": 1, "parameter_file": files.pop("parameter_files")[0]}
        head["problems"] = [files | {"sbml_files": ["m.xml"]}]
    else:
        head = {"format_version": "2.0.0", "model_files": {"m": {"location": "m.xml", "language": "sbml"}}} | files
    (folder / "p.yaml").write_text(yaml.safe_dump(head | (listing or {})))
    return folder / "p.yaml"


def simulated(path):
    return sojourn.load_petab(path).simulate(tolerance=1e-9)["simulation"].to_numpy()


def readings(columns, rows):
    return f"observableId {columns} time measurement\n" + "\n".join(f"{row} 1" for row in rows)


def test_conditions_set_numbers_names_species_and_compartments(tmp_path):
    path = written(
        tmp_path,
        1,
        parameters=PARAMETERS + "fast lin 0 9 2 1\nA0 lin 0 9 7 1",
        conditions="conditionId k A cell\na 0.1 . 4\nb fast A0 NaN\nc NaN 3 1\nd 0.2 1 8",
        observables="observableId observableFormula noiseFormula\ny A 1\nmade B 1",
        measurements=readings("simulationConditionId", [f"{y} {c} 1" for y in ("y", "made") for c in "abcd"]),
    )
    left = np.exp(-np.array([0.1, 2, 0.7, 0.2]))
    first = np.array([5, 7, 3, 1])
    assert simulated(path) == pytest.approx([*first * left, *first * [4, 2, 1, 8] * (1 - left)])


def test_a_condition_overrides_an_initial_assignment(tmp_path):
    built = decay()
    built.make("Parameter", Id="dose", Constant=True)
    built.make("InitialAssignment", Symbol="dose", Math="1 * 9")
    built.make("InitialAssignment", Symbol="A", Math="dose")
    rows = readings("simulationConditionId", ["y a 0", "y b 0"])
    path = written(tmp_path, 1, built, conditions="conditionId dose\na 0\nb NaN", measurements=rows)
    assert simulated(path) == pytest.approx([0, 9])


@pytest.mark.parametrize("law", ["normal", "laplace"])
@pytest.mark.parametrize("scale", ["lin", "log", "log10"])
def test_each_reading_has_its_own_gain_and_noise_at_one_solve(tmp_path, law, scale):
    path = written(
        tmp_path,
        1,
        parameters=PLAIN[1]["parameters"] + "\ng lin 0 9 2 1\ns lin 0 9 0.4 1",
        observables="observableId observableFormula noiseFormula observableTransformation noiseDistribution\n"
        f"y observableParameter1_y*A noiseParameter1_y+noiseParameter2_y*y {scale} {law}",
        measurements="observableId simulationConditionId time measurement observableParameters noiseParameters\n"
        "y c 1 5 g s;0\ny c 1 4 1.5 0.3;0.1\ny c 2 6 3 0.2;s",
    )
    problem = sojourn.load_petab(path)
    loglik = problem.model.likelihood(problem.data)
    values = np.array([5, 4, 6])

    def exact(k, g, s):
        curve = np.array([g, 1.5, 3]) * 5 * np.exp(-k * np.array([1, 1, 2]))
        spread = np.array([s, 0.3, 0.2]) + np.array([0, 0.1, s]) * curve
        density = getattr(stats, law.removesuffix("al")).logpdf
        if scale == "lin":
            return density(values, curve, spread).sum()
        unit = np.log(10) if scale == "log10" else 1
        return (density(np.log(values) / unit, np.log(curve) / unit, spread) - np.log(values * unit)).sum()

    theta = np.array([problem.nominal[name] for name in loglik.parameters])
    assert loglik(theta) == pytest.approx(exact(*theta), abs=1e-4)
    differences = [(exact(*theta + step) - exact(*theta - step)) / 2e-6 for step in 1e-6 * np.eye(3)]
    assert loglik.gradient(theta) == pytest.approx(differences, rel=1e-4)
    assert len(loglik.observations.conditions) == 1


def test_only_some_experiments_are_preequilibrated(tmp_path):
    built = decay("cell * (k * A - supply)")
    built.make("Parameter", Id="supply", Constant=True)
    built.make("Parameter", Id="feed", Value=1.0, Constant=True)
    built.make("InitialAssignment", Symbol="supply", Math="2 * feed")
    built.model.getReaction(0).removeProduct(0)
    path = written(
        tmp_path,
        1,
        built,
        conditions="conditionId feed A\nrest 3 .\nplain NaN NaN\nreset 0 1",
        measurements=readings(
            "preequilibrationConditionId simulationConditionId",
            ["y rest plain 0", "y rest plain 1", "y rest reset 1", "y . plain 1", "y . rest inf"],
        ),
    )
    left = np.exp(-0.5)
    assert simulated(path) == pytest.approx([12, 4 + 8 * left, left, 4 + left, 12])


def test_experiments_have_their_own_starts_and_periods(tmp_path):
    built = decay()
    built.make("Parameter", Id="twice", Constant=True)
    built.make("InitialAssignment", Symbol="twice", Math="2 * k")
    built.event("time >= 3 && A > 9", "B", "100")
    path = written(
        tmp_path,
        2,
        built,
        parameters="parameterId lowerBound upperBound nominalValue estimate\ndose 0 20 10 true",
        conditions="conditionId targetId targetValue\nstop k 0\ngrow cell 2*cell\nadd A A+dose\nslow k 0.1",
        experiments="experimentId time conditionId\na -1 .\na 1 stop\na 2 grow\nb 2 slow\nb 3 add",
        observables="observableId observableFormula noiseFormula\ny A 1\nall A*cell+B 1\nkept twice 1\nmade B 1",
        measurements=readings(
            "experimentId", ["y a 1.5", "y a 2", "all a 5", "kept a 5", "y b 3", "made b 3", "y . 1"]
        ),
    )
    left = 5 * np.exp(-1.4)
    assert simulated(path) == pytest.approx(
        [left, left, 10 + 2 * left, 1.4, 10 + 5 * np.exp(-0.1), 100, 5 * np.exp(-0.7)]
    )


def test_a_trigger_that_holds_at_first_fires_before_the_steady_state(tmp_path):
    built = decay()
    built.event("A > 1", "A", "A + 1")
    rows = readings("experimentId", ["made e 0"])
    observables = "observableId observableFormula noiseFormula\nmade B 1"
    experiments = "experimentId time conditionId\ne -inf ."
    path = written(tmp_path, 2, built, experiments=experiments, observables=observables, measurements=rows)
    assert simulated(path) == pytest.approx([12])


def test_formulas(tmp_path):
    formulas = {
        "-2^k^2/(1+k)/3-k": -(2**0.25) / 4.5 - 0.5,
        "log(k,3)+log10(k)+log2(k)+ln(k)": np.log(0.5) / np.log(3) + np.log10(0.5) - 1 + np.log(0.5),
        "piecewise(1,k>1||time<0,2,!(k==3)&&k<=time,3)": 2,
        "true+sign(-k)*abs(-k)+min(k,0.1)+max(k,0.1)": 1.1,
        "tanh(k)+arcsinh(k)+sec(k)+k^-0.5+exp(1)": np.tanh(0.5) + np.arcsinh(0.5) + 1 / np.cos(0.5) + 2**0.5 + np.e,
    }
    table = "observableId observableFormula noiseFormula\n" + "\n".join(f"y{i} {f} 1" for i, f in enumerate(formulas))
    rows = readings("experimentId", [f"y{i} . 1" for i in range(len(formulas))])
    assert simulated(written(tmp_path, 2, observables=table, measurements=rows)) == pytest.approx([*formulas.values()])


PRIORS = [
    (1, "lin . .", stats.uniform(0, 99)),
    (1, "log . .", stats.loguniform(1e-9, 99)),
    (1, "log10 parameterScaleUniform 0;1", stats.loguniform(1, 10)),
    (1, "log10 parameterScaleNormal 0.5;0.2", stats.lognorm(0.2 * np.log(10), scale=10**0.5)),
    (1, "log parameterScaleLaplace 1;0.5", stats.loglaplace(2, scale=np.e)),
    (1, "log10 normal 3;2", stats.norm(3, 2)),
    (1, "log10 uniform 2;50", stats.uniform(2, 48)),
    (1, "lin logNormal 1;2", stats.lognorm(2, scale=np.e)),
    (2, "cauchy 3;5", stats.cauchy(3, 5)),
    (2, "chisquare 4", stats.chi2(4)),
    (2, "exponential 3", stats.expon(scale=3)),
    (2, "gamma 3;5", stats.gamma(3, scale=5)),
    (2, "laplace 3;5", stats.laplace(3, 5)),
    (2, "log-uniform 3;5", stats.loguniform(3, 5)),
    (2, "rayleigh 3", stats.rayleigh(scale=3)),
]


@pytest.mark.parametrize(("version", "cells", "law"), PRIORS, ids=[cells for _, cells, _ in PRIORS])
def test_priors_are_cut_at_the_bounds(tmp_path, version, cells, law):
    columns = ["parameterScale objectivePriorType objectivePriorParameters", "priorDistribution priorParameters"]
    estimate = "1" if version == 1 else "true"
    table = f"parameterId lowerBound upperBound estimate {columns[version - 1]}\nk 0.5 8 {estimate} {cells}"
    prior = sojourn.load_petab(written(tmp_path, version, parameters=table)).model.priors["k"]
    values = np.array([3.1, 4.9])
    assert prior.log_density(values) == pytest.approx(law.logpdf(values) - np.log(law.cdf(8) - law.cdf(0.5)))


MEASURED = "observableId simulationConditionId time measurement"
OBSERVED = "observableId observableFormula noiseFormula"
MISTAKES = [
    (
        1,
        {"measurements": f"{MEASURED}\ny c 1 3\n\nyy c 1 3"},
        "row 4, column 'observableId': 'yy' is not known. Did you",
    ),
    (1, {"measurements": f"{MEASURED}\ny d 1 3"}, "row 2, column 'simulationConditionId': 'd' is not known"),
    (1, {"measurements": f"{MEASURED}\ny c 1 3,5"}, "row 2, column 'measurement': '3,5' is not a number"),
    (1, {"measurements": f"{MEASURED}\ny c -1 3"}, "row 2, column 'time': -1 is before the start"),
    (1, {"measurements": f"{MEASURED} noiseParameters\ny c 1 3 2"}, "it has 1 values, where y has 0 placeholders"),
    (1, {"measurements": MEASURED}, "it has no measurements"),
    (1, {"observables": f"{OBSERVED}\ny A+Q 1"}, "row 2, column 'observableFormula': 'Q' is not in the model"),
    (1, {"observables": f"{OBSERVED}\ny A+ 1"}, "row 2, column 'observableFormula': Error parsing"),
    (1, {"observables": f"{OBSERVED}\ny arctan(A) 1"}, "uses 'atan', which Sojourn does not support"),
    (1, {"observables": f"{OBSERVED}\ny A 1\ny B 1"}, "row 3, column 'observableId': 'y' is already given"),
    (1, {"conditions": "conditionId kk\nc 1"}, "row 2, column 'kk': the model has no 'kk' to set. Did you mean 'k'"),
    (1, {"conditions": "conditionId k\nc 1"}, "'k' is in the parameter table, so no condition can set it"),
    (1, {"parameters": PARAMETERS + "k log10 0 10 1 1"}, "row 2: The prior's lower must be positive"),
    (1, {"parameters": PARAMETERS + "A lin 0 10 1 1"}, "row 2: 'A' is not a parameter of the model"),
    (1, {"listing": {"parameter_file": "absent.tsv"}}, "absent.tsv: cannot read the file"),
    (1, {"listing": {"format_version": 7}}, "unknown PEtab version"),
    (2, {"listing": {"parameter_files": ["scheme://elsewhere/p.tsv"]}}, "only local files are read"),
    (2, {"listing": {"extensions": {"sciml": {"version": "1.0.0", "required": True}}}}, "needs the extension 'sciml'"),
    (2, {"listing": {"model_files": {"m": {"location": "m.py", "language": "pysb"}}}}, "its model is in 'pysb'"),
    (2, {"mappings": "petabEntityId modelEntityId\nq r.k"}, "row 2: it maps one name to another"),
    (2, {"observables": f"{OBSERVED} noiseDistribution\ny A 1 odd"}, "row 2, column 'noiseDistribution'"),
]


@pytest.mark.parametrize(("version", "changes", "message"), MISTAKES, ids=[message[-30:] for *_, message in MISTAKES])
def test_a_mistake_names_its_place(tmp_path, version, changes, message):
    with pytest.raises(sojourn.SojournError) as raised:
        sojourn.load_petab(written(tmp_path, version, **changes))
    assert message in str(raised.value)


def test_tables_as_a_spreadsheet_saves_them(tmp_path, examples):
    folder = shutil.copytree(examples / "receptor", tmp_path / "saved")
    for path in folder.glob("*.tsv"):
        text = path.read_text().replace("\n", " \t\r\n") + "\t\t\r\n"
        path.write_bytes(text.encode("utf-8-sig"))
    clean, saved = (sojourn.load_petab(place / "receptor.yaml") for place in (examples / "receptor", folder))
    assert (saved.model.digest, saved.data.digest) == (clean.model.digest, clean.data.digest)


def test_written_files_are_the_same_problem_and_overwrite_nothing(tmp_path, examples):
    problem = sojourn.load_petab(examples / "receptor/receptor.yaml")
    model, data = run("convert", examples / "receptor/receptor.yaml", cwd=tmp_path).split()
    assert sojourn.load(tmp_path / model).digest == problem.model.digest
    assert sojourn.read_data(tmp_path / data).digest == problem.data.digest
    (tmp_path / model).write_text("edited")
    with pytest.raises(sojourn.SojournError, match="exists, and is left as it is"):
        problem.write(tmp_path)
    assert (tmp_path / model).read_text() == "edited"


def test_a_problem_is_fitted_stored_predicted_and_reported(tmp_path, examples):
    path = examples / "receptor/receptor.yaml"
    fitted = json.loads(run("fit", path, "--json", "--seed", 1, "--out", tmp_path / "r.db"))
    best = fitted["best_fit"]
    bands = pd.read_csv(io.StringIO(run("predict", tmp_path / "r.db", "--times", "inf"))).query("band == 'curve'")
    bands = bands[bands["variable"] == "signal"]
    gains = np.where(bands["observableParameter1_signal_case"] == 1, best["gel_1"], best["gel_2"])
    assert len(bands) == 4
    assert bands["median"].to_numpy() == pytest.approx(
        gains / (1 + best["k_off"] / best["k_on"] / bands["dose"]), rel=0.05
    )
    page = sojourn.report(tmp_path / "r.db", tmp_path / "r.html").read_text()
    assert "receptor.yaml --seed 1" in page


def test_other_data_are_refused(examples):
    process = start("fit", examples / "receptor/receptor.yaml", "--data", examples / "yeast.csv")
    assert "has its own data" in process.communicate()[1]
