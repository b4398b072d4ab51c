import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sojourn

BAD_MODELS = sorted((Path(__file__).parent / "bad_models").glob("*.sj"))
NAMES = ["S", "E", "I", "N", "RR", "beta", "gamma", "lambda", "in", "None", "np", "inflow", "nanog", "e1", "μ", "Sa"]
NAMES += ["k1", "k10", "species", "at", "exp", "erlang", "var", "if"]
CHAIN = "species {0} = 5, {1} = 0\n{2} = 0.3\n{3} = 0.7\n{0} -> {1} @ erlang({2}, 3)\n{1} -> 2 {1} @ {3}"


def values(text, **options):
    return sojourn.parse(text).moments([0.5, 2], **options)["value"].tolist()


@pytest.mark.parametrize("path", BAD_MODELS, ids=lambda path: path.stem)
def test_a_bad_model_gives_the_message_on_its_first_line(path):
    with pytest.raises(sojourn.ModelError) as caught:
        sojourn.load(path)
    place, excerpt, marks, *remedy = str(caught.value).splitlines()
    assert path.read_text().splitlines()[0].removeprefix("# ") in place + "".join(remedy)
    assert re.match(rf"{re.escape(str(path))}:\d+:\d+: ", place)
    assert excerpt.strip() in path.read_text() and "^" in marks


@given(st.permutations(NAMES))
def test_names_do_not_matter(names):
    assert values(CHAIN.format(*names)) == values(CHAIN.format("A", "B", "c", "d"))


@pytest.mark.parametrize(
    ("text", "value"),
    [("1/2", 0.5), ("-2^2", -4), ("2^3^2", 512), ("2**-1", 0.5), ("log10(1e3)", 3), ("max(1, 5, 2) - abs(-1)", 4)],
)
def test_arithmetic(text, value):
    assert sojourn.parse(f"species X = 1\nk = {text}").evaluate("k") == value


def _joined(parts):
    return st.tuples(parts, st.sampled_from("+-*"), parts).map(" ".join) | parts.map("-({})".format)


@given(st.recursive(st.sampled_from(["2.", ".5", "3e-1", "a", "a ** 2", "a / 4"]), _joined, max_leaves=12))
def test_expressions_mean_what_they_do_in_python(text):
    model = sojourn.parse(f"species X = 1\na = 1\nk = {text}")
    assert model.evaluate("k", {"a": 1.5}) == pytest.approx(eval(text, {"a": 1.5}), abs=1e-9)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("X -> 2E1 @ 1", "X -> E1 + E1 @ 1"),
        ("X <-> E1 @ 1, 2", "X -> E1 @ 1\nE1 -> X @ 2"),
        ("X -> 0 @ erlang(2, 1)", "X -> 0 @ propensity(2 * X)"),
        ("X -> 0 @ erlang(1,  # a comment\n 2)", "X -> 0 @ phasetype([1, 0], [[-2, 2], [0, -2]])"),
        ("X -> 0 @ first(1, 2)", "X -> 0 @ 3"),
        ("X → 0 @ 2 × 3 − 5", "X -> 0 @ 1"),
    ],
)
def test_equivalent_spellings_agree(one, other):
    found, wanted = (values(f"species X = 3, E1 = 0\n{text}", tolerance=1e-10) for text in (one, other))
    assert found == pytest.approx(wanted, abs=1e-8)


def test_a_file_from_a_windows_editor_reads_like_a_clean_one(tmp_path, examples):
    text = (examples / "tcell.sj").read_text()
    (tmp_path / "saved.sj").write_bytes(b"\xef\xbb\xbf# 37 \xb0C\r\n" + text.replace("\n", "\r\n").encode())
    assert sojourn.load(tmp_path / "saved.sj").digest == sojourn.parse(text).digest


PIECES = [*"()[],=~'@+-*/^:#\n\n\n", "->", "<->", "X", "Y", "k", "t", "0", "2", "1e999", "inf", "erlang(", "uniform("]
PIECES += ["species", "vary", "in", "1..3", "if", "==", "observe", "at", "race", "start", "phasetype(", "first("]


LINES = ["species X = 1, Y = 0", "k ~ uniform(0, 1)", "X -> Y @ erlang(k, 2)", "at 1: X = 2", "observe T = X + Y"]


def test_a_damaged_model_is_read_or_refused_with_its_place():
    random = np.random.default_rng(0)
    read = refused = 0
    for _ in range(4000):
        text = "\n".join(LINES)
        for _ in range(random.integers(1, 3)):
            place = random.integers(len(text))
            text = f"{text[:place]} {random.choice(PIECES)} {text[place + random.integers(4) :]}"
        try:
            assert all(model.species and repr(model) for model in sojourn.parse_space(text))
            read += 1
        except sojourn.ModelError as error:
            assert error.column <= len(text.split("\n")[error.line - 1]) + 1
            refused += 1
    assert read >= 20 and refused >= 2000


@given(st.data())
def test_spacing_comments_and_the_order_of_lines_change_nothing(data):
    gap = st.sampled_from([" ", "  ", "\t", "\u00a0"])
    ending = st.sampled_from(["\n", "\r\n", " # X -> 0 @ (\n", "\n\n \n"])
    lines = data.draw(st.permutations(LINES))
    text = "".join("".join(data.draw(gap) + word for word in line.split()) + data.draw(ending) for line in lines)
    assert sojourn.parse(text).digest == sojourn.parse("\n".join(LINES)).digest


def test_deep_nesting_is_refused_and_a_long_sum_is_not():
    with pytest.raises(sojourn.ModelError, match="60"):
        sojourn.parse("species X = " + "(" * 5000 + "1" + ")" * 5000)
    assert sojourn.parse("species X = 1\nk = " + " + ".join(["1"] * 5000)).evaluate("k") == 5000


def test_a_named_expression_cannot_be_set():
    with pytest.raises(sojourn.ModelError, match="named expression"):
        sojourn.parse("species X = 1\nk = 1\nf = 2 * k\nX -> 0 @ f").moments([1], {"f": 3})


def test_members_drop_what_they_do_not_use():
    space = sojourn.parse_space(
        """
        vary n, m in 1..3
        vary path in one, two
        require n <= m
        species X = 1
        a ~ uniform(0, 1)
        b ~ uniform(0, 1)
        X -> 0 @ erlang(a, n)
        X -> 2 X @ erlang(b, m) if path == two
        """
    )
    assert (len(space), space.topologies) == (3 + 6, 2)
    assert [(m.choices, m.parameters) for m in space.where(n=3)] == [
        ({"n": 3, "path": "one"}, ("a",)),
        ({"n": 3, "m": 3, "path": "two"}, ("a", "b")),
    ]


def test_the_reference_spaces_have_their_sizes(reference):
    assert sojourn.load_space(reference / "lineage/space.sj").headline() == "9,375 members in 3 topologies"
    assert len(sojourn.load_space(*(reference / "cd44").glob("*.sj"))) == 976


def test_a_space_has_the_members_that_counting_gives():
    space = sojourn.parse_space(
        "vary a, b, c in 1..9\nvary both in no, yes\nrequire a <= b\nspecies X = 1\n"
        "X -> 0 @ erlang(1, a)\nX -> 0 @ erlang(1, b)\nX -> 2 X @ erlang(1, c) if both == yes"
    )
    assert space.headline() == f"{45 + 45 * 9} members in 2 topologies"


@pytest.mark.parametrize("ranges", ["a, b, c in 1..101", "a, b, c in 1..999999999"])
def test_more_than_a_million_members_are_refused(ranges):
    with pytest.raises(sojourn.ModelError, match="million"):
        sojourn.parse_space(f"vary {ranges}\nspecies X = a + b + c")
