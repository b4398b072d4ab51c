"""Choices of products, random initial counts and repeated statements: each against its expansion by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sojourn

TIMES = [0, 0.7, 2]
# The last of three steps is an exponential wait, which splits by its rates.
CHOICE = "species P = 2, D = 0\nr = 0.2\nP -> {r: 2 P, 1 - 2*r: P + D, r: 2 D} @ erlang(1, 3)\nD -> 0 @ 0.5"
PAIRS = {
    "a choice after a wait": (
        CHOICE,
        "species A = 2, B = 0, D = 0\nA -> B @ erlang(1.5, 2)\nB -> 2 A @ 0.6\nB -> A + D @ 1.8\nB -> 2 D @ 0.6\n"
        "D -> 0 @ 0.5\nobserve P = A + B, D",
    ),
    "a choice in an interaction": (
        "species X = 400, Y = 0\n2 X -> {0.3: Y, 0.7: X} @ 0.002",
        "species X = 400, Y = 0\n2 X -> Y @ 0.0006\n2 X -> X @ 0.0014",
    ),
    "a choice that changes with time": (
        "species X = 9, Y = 0\np = exp(-t)\nX -> {\n  p: Y,\n  1 - p: 0,\n} @ 2",
        "species X = 9, Y = 0\nX -> Y @ 2 * exp(-t)\nX -> 0 @ 2 - 2 * exp(-t)",
    ),
    "a choice in a race, where one outcome keeps the other clock": (
        "species X = 3, Y = 0\nrace X\nX -> {0.4: X + Y, 0.6: Y} @ 1\nX -> 0 @ erlang(1, 3)",
        "species X = 3, Y = 0\nrace X\nX -> X + Y @ 0.4\nX -> Y @ 0.6\nX -> 0 @ erlang(1, 3)",
    ),
    "a choice in an influx": (
        "species X = 0, Y = 0\n0 -> {0.25: 2 X, 0.75: Y} @ 4",
        "species X = 0, Y = 0\n0 -> 2 X @ 1\n0 -> Y @ 3",
    ),
    "a random founder": (
        "species P = 0, S = 0\nf = 0.3\nstart uniform with {1 - f: P, f: S}\nS -> S + P @ erlang(1, 3)",
        "species P = 0.7, S = 0.3\nvar(P) = 0.21, var(S) = 0.21, cov(P, S) = -0.21\nstart uniform\n"
        "S -> S + P @ erlang(1, 3)",
    ),
    "random counts": (
        "species X ~ poisson(5), Y ~ binomial(8, 0.25), Z ~ negbinomial(4, 2)\nX -> 2 Y @ erlang(1, 2)",
        "species X = 5, Y = 2, Z = 4\nvar(X) = 5, var(Y) = 1.5, var(Z) = 12\nX -> 2 Y @ erlang(1, 2)",
    ),
    "a lognormal wait with a choice": (
        "species X = 4, Y = 0\nX -> {0.5: Y, 0.5: 0} @ lognormal(mean = 1, cv = 0.6)",
        "species X = 4, Z = 0, Y = 0\nX -> Z @ lognormal(mean = 1, cv = 0.6)\nZ -> Y @ 1e7\nZ -> 0 @ 1e7\nobserve X, Y",
    ),
}


@pytest.mark.filterwarnings("ignore:The moments are approximate")
@pytest.mark.parametrize(("short", "by_hand"), PAIRS.values(), ids=PAIRS)
def test_a_statement_agrees_with_its_expansion_and_with_gillespie_runs(short, by_hand):
    model = sojourn.parse(short)
    moments = model.moments(TIMES)
    assert moments["value"].tolist() == pytest.approx(
        sojourn.parse(by_hand).moments(TIMES)["value"].tolist(), 2e-5, 1e-5
    )
    runs = sojourn.summarize(model.simulate(TIMES, runs=8_000, seed=1), min_error=1e-9)
    assert (abs(runs["value"] - moments["value"]) < 4.5 * runs["error"]).all()
    for name in model.observables:
        assert model.solve(TIMES)[name] == pytest.approx(sojourn.parse(by_hand).solve(TIMES)[name], 2e-5, 1e-5)


def test_there_is_exactly_one_founder_and_counts_have_their_law():
    runs = sojourn.parse("species P = 0, S = 0, X ~ poisson(2)\nstart with {0.3: 2 P, 0.7: S}").simulate(
        [0], runs=4000, seed=1
    )
    assert (runs["P"] / 2 + runs["S"] == 1).all()
    assert (runs["X"] == 0).mean() == pytest.approx(stats.poisson(2).pmf(0), abs=0.02)


def test_waits_that_compete_for_a_share_of_one_rate_get_a_remark():
    split = "species P = 1, D = 0\nl = 1\nr = 0.1\nP -> 2 P @ erlang(r * l, 4)\nP -> D @ erlang((1 - r) * l, 4)"
    assert "one wait" in str(sojourn.parse(split).compile())
    assert "one wait" not in str(sojourn.parse(split.replace("(1 - r) * l", "0.3")).compile())
    assert "one wait" not in str(sojourn.parse(CHOICE).compile())


def test_repeated_statements_are_the_plain_ones():
    repeated = """
        last = 2
        species G0 = 5
        species G[i] = 0 for i in 1..last
        k[i] ~ uniform(0, i + 1) for i in 0..1
        divide[i]: G[i] -> 2 G[i + 1] @ erlang(k[i], 2)  for i in 0..last - 1
        G[i] -> G[j] @ 0.1 * j  for i in 1..2 for j in 0..i - 1
        observe all = sum(G[i] / 2^i for i in 0..last), G[2]
    """
    plain = """
        species G0 = 5, G1 = 0, G2 = 0
        k0 ~ uniform(0, 0 + 1)
        k1 ~ uniform(0, 1 + 1)
        G0 -> 2 G1 @ erlang(k0, 2)
        G1 -> 2 G2 @ erlang(k1, 2)
        G1 -> G0 @ 0.1 * 0
        G2 -> G0 @ 0.1 * 0
        G2 -> G1 @ 0.1 * 1
        observe all = G0 / 2^0 + G1 / 2^1 + G2 / 2^2, G2
    """
    model = sojourn.parse(repeated)
    assert model.digest == sojourn.parse(plain).digest
    assert "divide1" in model.waits({"k0": 1, "k1": 1})
    with pytest.raises(sojourn.ModelError, match="cannot be set"):
        model.with_params({"last": 3})


def test_ranges_and_switches_may_vary():
    space = sojourn.parse_space(
        """
        vary n in 1..3
        vary dies[i] in no, yes for i in 0..1
        species G[i] = 1 for i in 0..n
        G[i] -> G[i + 1] @ 1 for i in 0..n - 1
        G[i] -> 0 @ 1 if dies[i] == yes for i in 0..1
        observe end = G[n], all = sum(G[i] for i in 0..n)
        """
    )
    assert len(space) == 12
    (member,) = space.where(n=2, dies0="no", dies1="no")
    solved = member.solve([1])
    assert (solved["all"][0], solved["end"][0]) == pytest.approx((3, 3 - 3 / np.e), rel=1e-5)


def test_words_of_the_new_statements_are_still_names():
    text = "species with = 1, by = 0\nreport = 2\nsum = 1\nfor = 3\nwith -> by @ report * sum * for"
    assert sojourn.parse(text).solve([1])["with"] == pytest.approx(np.exp(-6), rel=1e-4)


DECAYS = """
vary path in one, two
species X = 10
k ~ uniform(0.1, 2)
m ~ uniform(0, 1)
X -> 0 @ k
X -> 0 @ m if path == two
observe X ~ normal(X, 0.5)
"""
READINGS = pd.DataFrame({"time": [1, 2, 3], "X": [6.2, 3.5, 2.4]})


def test_reports_are_summarised_and_averaged_without_a_new_fit(tmp_path):
    path = tmp_path / "decays.sj"
    path.write_text(DECAYS)
    before = sojourn.select(path, READINGS, seed=1, out=tmp_path / "s.db")
    path.write_text(DECAYS + "report life = 1 / k, half = log(2) * life\nreport share = m / k")
    selection = sojourn.select(path, READINGS, seed=2, out=tmp_path / "s.db")
    assert [fit.log_evidence for fit in selection] == [fit.log_evidence for fit in before]
    fit = selection["decays[path=one]"]
    assert list(fit.summary().index) == ["k", "life", "half"]
    assert fit.reports["half"]["mean"] == pytest.approx(np.log(2) * fit.weights @ (1 / fit.samples[:, 0]))
    assert fit.to_dict()["parameters"]["life"]["derived"] and "life" in str(fit)
    means = [member.reports["life"]["mean"] for member in selection]
    assert selection.reports["life"]["mean"] == pytest.approx(selection.probabilities @ means, rel=0.02)
    assert selection.reports["share"]["probability"] == pytest.approx(selection.marginals["path"]["two"], abs=1e-3)
