"""The PEtab test suite, and published problems against AMICI's log-likelihoods."""

import numpy as np
import pandas as pd
import pytest
import yaml

import sojourn

UNCHECKED_GRADIENT = "Lang"  # it takes half a minute


def test_the_suite(reference):
    solutions = sorted(reference.glob("petab/suite/*/*_solution.yaml"))
    assert solutions
    for path in solutions:
        wanted = yaml.safe_load(path.read_text())
        problem = sojourn.load_petab(str(path).replace("_solution", ""))
        loglik = problem.model.likelihood(problem.data)
        theta = np.array([problem.nominal[name] for name in loglik.parameters])
        table = pd.read_csv(path.with_name(wanted["simulation_files"][0]), sep="\t")
        assert loglik(theta) == pytest.approx(wanted["llh"], abs=wanted["tol_llh"]), path
        assert np.square(loglik.residuals(theta[None])).sum() == pytest.approx(wanted["chi2"], abs=wanted["tol_chi2"])
        assert abs(problem.simulate()["simulation"] - table["simulation"]).max() < wanted["tol_simulations"], path
        for name, density in wanted.get("log_prior", {}).items():
            assert problem.model.priors[name].log_density(problem.nominal[name]) == pytest.approx(density)


@pytest.mark.parametrize("part", range(3))
def test_published_problems_and_their_gradients(reference, part):
    paths = sorted(reference.glob("petab/published/*/*.yaml"))[part::3]
    assert paths
    for path in paths:
        problem = sojourn.load_petab(path)
        data = problem.data
        if path.name.startswith("Liu"):
            # AMICI lets an initial assignment beat the condition table, and so gives the control mice the virus too.
            data = data.to_frame().assign(u_2=1e9)
        loglik = problem.model.likelihood(data)
        table = pd.read_csv(path.with_name("loglik.csv"))
        vectors = table[list(loglik.parameters)].to_numpy()
        assert loglik(vectors) == pytest.approx(table["loglik"], abs=0.05), path
        if not path.name.startswith(UNCHECKED_GRADIENT):
            steps = 1e-5 * vectors[1] * np.random.default_rng(0).standard_normal((2, len(vectors[1])))
            tight = problem.model.likelihood(data, tolerance=1e-11)
            differences = (tight(vectors[1] + steps) - tight(vectors[1] - steps)) / 2
            terms = steps * loglik.gradient(vectors[1])
            assert (abs(terms.sum(axis=1) - differences) < 2e-3 * np.linalg.norm(terms, axis=1)).all(), path
