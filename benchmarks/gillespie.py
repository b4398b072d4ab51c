"""Exact stochastic runs, beside rebop, GillesPy2's C++ solver and libRoadRunner. Each network is written once."""

import functools
import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np

import sojourn

from .measuring import Row, Skipped, alone, best, is_quick, once, peak_memory, peer, versus
from .odes import roadrunner


class Network(NamedTuple):
    initial: dict[str, int]
    reactions: list[tuple[str, str, float]]  # reactants and products, as names with spaces between; no "X X" reacts
    times: np.ndarray
    runs: int
    watched: str
    own_text: str | None = None  # where Sojourn has a shorter way to say it

    def text(self, arrow=" @ {rate}", declare="species "):
        lines = [f"{declare}{name} = {count}" for name, count in self.initial.items()]
        for left, right, rate in self.reactions:
            sides = (" + ".join(side.split()) or "0" * ("@" in arrow) for side in (left, right))
            lines.append(" -> ".join(sides) + arrow.format(rate=rate, law=" * ".join([str(rate), *left.split()])))
        return "\n".join(lines)


def random_network(size):
    """Conversions round a ring, and exchanges between random pairs, which keep the total."""
    random, names = np.random.default_rng(size), [f"S{i}" for i in range(size // 2)]
    reactions = [(a, b, random.uniform(0.5, 2)) for a, b in itertools.pairwise([*names, names[0]])]
    for a, b, c, d in (random.choice(names, 4, replace=False) for _ in names):
        reactions.append((f"{a} {b}", f"{c} {d}", random.uniform(0.002, 0.01)))
    return Network(dict.fromkeys(names, 100), reactions, np.linspace(0, 1000 / size, 21), 64, "S0")


# Vilar, Kueh, Barkai and Leibler, PNAS 99 (2002) 5988.
VILAR = [
    *[("Da A", "Dpa", 1), ("Dpa", "Da A", 50), ("Da", "Da Ma", 50), ("Dpa", "Dpa Ma", 500), ("Ma", "Ma A", 50)],
    *[("Dr A", "Dpr", 1), ("Dpr", "Dr A", 100), ("Dr", "Dr Mr", 0.01), ("Dpr", "Dpr Mr", 50), ("Mr", "Mr R", 5)],
    *[("A R", "C", 2), ("C", "R", 1), ("Ma", "", 10), ("Mr", "", 0.5), ("A", "", 1), ("R", "", 0.2)],
]
STAGES = [f"X{i}" for i in range(20)]
NETWORKS = {
    "Vilar oscillator": Network(
        {"Da": 1, "Dr": 1} | dict.fromkeys(["Dpa", "Dpr", "Ma", "Mr", "A", "R", "C"], 0),
        VILAR,
        np.arange(201.0),
        128,
        "R",
    ),
    "SIR": Network({"S": 9999, "I": 10, "R": 0}, [("S I", "I I", 1e-5), ("I", "R", 0.01)], np.arange(251.0), 2048, "R"),
    "20-step division": Network(
        dict.fromkeys(STAGES, 0) | {"X0": 1},
        [(a, b, 20) for a, b in itertools.pairwise([*STAGES, "X0 X0"])],
        np.linspace(0, 10, 21),
        1024,
        "X0",
        "species X = 1\nX -> 2 X @ erlang(1, 20)",
    ),
    "100 reactions": random_network(100),
    "1,000 reactions": random_network(1000),
}


def with_rebop(network, runs):
    simulator = peer("rebop").Gillespie()
    for left, right, rate in network.reactions:
        simulator.add_reaction(rate, left.split(), right.split())
    run, end = functools.partial(simulator.run, network.initial, nb_steps=len(network.times) - 1), network.times[-1]
    short = end / (1 + len(network.reactions) // 25)
    sparse = min((False, True), key=lambda mode: best(lambda: run(tmax=short, sparse=mode, rng=0))[0])
    seconds, results = best(lambda: [run(tmax=end, sparse=sparse, rng=seed) for seed in range(runs)])
    return seconds, [float(result[network.watched][-1]) for result in results]


def with_gillespy2(network, runs):
    gillespy2 = peer("gillespy2")
    model = gillespy2.Model("peer")
    model.add_species([gillespy2.Species(name, count) for name, count in network.initial.items()])
    for index, (left, right, rate) in enumerate(network.reactions):
        model.add_parameter(gillespy2.Parameter(f"k{index}", rate))
        sides = {"reactants": dict(Counter(left.split())), "products": dict(Counter(right.split()))}
        model.add_reaction(gillespy2.Reaction(f"r{index}", rate=f"k{index}", **sides))
    model.timespan(network.times)
    solver = gillespy2.SSACSolver(model)
    seconds, results = best(lambda: solver.run(number_of_trajectories=runs, seed=1))
    return seconds, [result[network.watched][-1] for result in results]


def with_roadrunner(network, runs):
    runner = roadrunner(network.text("; {law}", "").replace("->", "=>"))
    runner.setIntegrator("gillespie")
    runner.integrator.variable_step_size = False

    def run():
        runner.reset()
        runner.simulate(0, network.times[-1], len(network.times))
        return runner[network.watched]

    return best(lambda: [run() for _ in range(runs)])


PEERS = {"rebop": with_rebop, "GillesPy2": with_gillespy2, "libRoadRunner": with_roadrunner}


def ensembles(name):
    network, headline = NETWORKS[name], name in ("Vilar oscillator", "SIR")
    ready, model = once(lambda: sojourn.parse(network.own_text or network.text()).compile(method="ssa").model)
    simulate = functools.partial(model.simulate, network.times, workers=1, hidden=bool(network.own_text))
    seconds, found = best(lambda: simulate(runs=network.runs, seed=1))
    single, _ = best(lambda: [simulate(seed=seed) for seed in range(8)])
    ours, memory = [*found.values()][1 if network.own_text else [*found].index(network.watched)][:, -1], peak_memory()
    if len(network.reactions) >= 1000:
        yield alone(f"Compiling {name}, from an empty cache", ready, 30)
    for rival in ["rebop"] if headline or is_quick() else PEERS:
        runs = max(4, network.runs // 16)
        try:
            each, theirs = PEERS[rival](network, runs)
        except Skipped as reason:
            yield Row(f"Gillespie run in an ensemble, {name}", f"skipped: {reason}")
            continue
        gap = abs(ours.mean() - np.mean(theirs)) / (ours.std() * np.sqrt(1 / len(ours) + 1 / runs))
        feature, accuracy = f"Gillespie run in an ensemble, {name}", f"exact; means {gap:.1f} standard errors apart"
        yield versus(feature, seconds / network.runs, rival, each / runs, 35 if headline else 2, accuracy, memory)
        if headline:
            yield versus(f"A single run, {name}", single / 8, rival, each / runs, 2)


CASES = {name.split()[0].lower().replace(",", ""): functools.partial(ensembles, name) for name in NETWORKS}
