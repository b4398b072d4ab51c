"""Imports go down only, inside functions and for type checkers too."""

import ast
import graphlib
import subprocess
import sys
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest
from commands import run

import sojourn
from sojourn.runtime.toolchain import SOURCES

ROOT = Path(__file__).parents[1]
# Top down. A part may import those after it.
FLOORS = {
    (): ["__main__", "__init__", "plots", "api", "inference", "simulation", "compiler", "templates", "runtime", "base"],
    ("inference",): ["__init__", "spaces", "fitting", "samplers", "calibration", "likelihood", "observations", "data"],
}


def modules(root):
    """The path of each module of the package, by its parts."""
    files = [path for path in root.iterdir() if path.suffix in (".py", ".pyi")]
    for folder in root.iterdir():
        if (folder / "__init__.py").exists() and folder.name != "benchmarks":
            files += folder.rglob("*.py")
    found = {path.relative_to(root).with_suffix("").parts: path for path in sorted(files)}
    assert found, f"there are no modules in {root}"
    return found


def imported_by(path, package):
    """Dotted names, as parts from the package's root; a library's start with None."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names = [tuple(alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = ("sojourn", *package[: len(package) + 1 - node.level]) if node.level else ()
            names = [(*start, *filter(None, (node.module or "").split(".")), alias.name) for alias in node.names]
        else:
            continue
        yield from (name[1:] if name[0] == "sojourn" else (None, *name) for name in names)


def import_graph(root):
    known = modules(root)
    graph = {module: set() for module in known}
    for module, path in known.items():
        for name in imported_by(path, module[:-1]):
            if name[:1] != (None,):
                candidates = (name, (*name, "__init__"), name[:-1], (*name[:-1], "__init__"))
                graph[module].add(next(candidate for candidate in candidates if candidate in known))
    return graph


def by_folder(graph):
    """For each folder, the imports between its files and subfolders."""
    folders = defaultdict(lambda: defaultdict(set))
    for module, imports in graph.items():
        for other in imports - {module}:
            depth = next(i for i, (a, b) in enumerate(zip(module, other, strict=False)) if a != b)
            folders[module[:depth]][module[depth]].add(other[depth])
    return folders


def check_no_circle(root):
    for imports in by_folder(import_graph(root)).values():
        graphlib.TopologicalSorter(imports).prepare()


def test_there_is_no_circle_among_files_or_folders():
    assert len(modules(ROOT)) > 100
    check_no_circle(ROOT)


@pytest.mark.parametrize("back", ["def f():\n    from ..a.one import x", "if TYPE_CHECKING:\n    import sojourn.a.two"])
def test_the_check_finds_a_hidden_circle_and_an_empty_tree(tmp_path, back):
    with pytest.raises(AssertionError, match="no modules"):
        check_no_circle(tmp_path)
    files = {"a/__init__": "", "a/one": "from ..b import three", "a/two": "", "b/__init__": "", "b/three": back}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.py").write_text(text)
    with pytest.raises(graphlib.CycleError):
        check_no_circle(tmp_path)


@pytest.mark.parametrize("folder", FLOORS, ids=["top", "inference"])
def test_imports_go_down_the_floors(folder):
    order = FLOORS[folder]
    assert {module[len(folder)] for module in modules(ROOT) if module[: len(folder)] == folder} == set(order)
    imports = by_folder(import_graph(ROOT))[folder]
    assert imports
    assert not [(part, other) for part in imports for other in imports[part] if order.index(other) < order.index(part)]


def test_the_runtime_needs_neither_sympy_nor_jinja():
    paths = {module: path for module, path in modules(ROOT).items() if module[0] == "runtime"}
    libraries = {name[1] for m, path in paths.items() for name in imported_by(path, m[:-1]) if name[0] is None}
    assert "numba" in libraries and not libraries & {"sympy", "jinja2"}


def test_the_cache_key_covers_all_that_shapes_machine_code():
    graph = import_graph(ROOT)
    makers = {m for m in graph if m[:2] == ("runtime", "native") and m[2] != "__init__"}
    makers |= {("compiler", "codegen", "rendering"), ("compiler", "codegen", "derivation")}
    wanted = {"/".join(module) + ".py" for maker in makers for module in (maker, *graph[maker])}
    wanted |= {f"templates/{path.name}" for path in (ROOT / "templates").glob("*.py.jinja")}
    assert len(wanted) > 20 and wanted <= set(SOURCES)


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {".".join(("sojourn", *module[:-1])) for module in modules(ROOT)}


def test_a_class_or_type_has_one_meaning():
    homes = defaultdict(list)
    for module, path in modules(ROOT).items():
        for node in ast.parse(path.read_text()).body:
            target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
            name = node.name if isinstance(node, ast.ClassDef) else getattr(target, "id", "")
            if name[:1].isupper() and not name.isupper():
                homes[name].append(module)
    assert "Model" in homes and not {name: found for name, found in homes.items() if len(found) > 1}


def test_every_public_name_loads():
    assert {"Model", "load", "select", "plots", "__version__"} <= set(sojourn.__all__)
    assert all(getattr(sojourn, name) for name in sojourn.__all__)


def imported(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "sojourn", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_and_a_warm_fit_import_nothing_heavy(examples):
    assert not imported("--help") & {"numpy", "pandas", "numba"}
    job = ["fit", examples / "yeast.sj", "--data", examples / "yeast.csv", "--seed", 1]
    run(*job)
    assert not imported(*job) & {"sympy", "numba", "jinja2", "dynesty", "matplotlib", "scipy.stats", "arviz", "bs4"}
