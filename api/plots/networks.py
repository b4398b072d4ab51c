"""A network and its hidden layer, as graphs."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from scipy.sparse import csgraph

from ...base.errors import SojournError
from ..model import Model
from .distributions import model_colours
from .style import FAINT, INK, axes, plain

MOST_VERTICES = 400


class Vertex(NamedTuple):
    label: str
    colour: str
    kind: str  # "species", "stage" or "channel"


Edges = Counter[tuple[int, int]]  # how many individuals go from one vertex to another


def network(model: Model, *, ax: Axes | None = None) -> Axes:
    """Species, and the channels between them."""
    palette = model_colours(model)
    edges = Edges()
    vertices = [Vertex(name, palette[name], "species") for name in model.species]
    for channel in model.layer().network.channels:
        # The arrows already say what the name of a channel without a label does.
        lines = [] if "->" in channel.name else [channel.name]
        if channel.clock and channel.clock.size > 1:
            lines.append(f"{channel.clock.size} stages")
        edges.update({(species, len(vertices)): count for species, count in channel.reactants.items()})
        wait = len(vertices)
        vertices.append(Vertex("\n".join(lines), INK, "channel"))
        for _, products in channel.outcomes:
            if len(channel.outcomes) > 1:  # each choice branches from the one wait
                edges[wait, len(vertices)] = 1
                vertices.append(Vertex("", INK, "channel"))
            edges.update({(len(vertices) - 1, species): count for species, count in products.items()})
    return _draw(axes(ax, title="Network"), vertices, edges)


def hidden_layer(model: Model, *, ax: Axes | None = None) -> Axes:
    """The hubs and stages that the waits are built from, and the jumps between them."""
    layer = model.layer()
    palette = model_colours(model)
    edges = Edges()
    vertices = [
        Vertex(pool.name, palette[pool.name], "species")
        if pool.name in palette and state == pool.states.start
        else Vertex("", palette.get(pool.name, FAINT), "stage")
        for pool in layer.pools
        for state in pool.states
    ]
    deaths: dict[int, int] = {}
    for jump in layer.jumps:
        if not jump.products and jump.channel not in deaths:
            deaths[jump.channel] = len(vertices)
            vertices.append(Vertex("∅", INK, "channel"))
        edges |= Edges({(jump.source, target): count for target, count in jump.products or [(deaths[jump.channel], 1)]})
    return _draw(axes(ax, title="Hidden layer"), vertices, edges)


def _positions(count: int, edges: Edges, lengths: np.ndarray) -> np.ndarray:
    """Points whose distances follow those in the graph: classical scaling, then stress majorisation."""
    links = np.zeros((count, count))
    for a, b in edges:
        links[a, b] = (lengths[a] + lengths[b]) / 2
    wanted = csgraph.shortest_path(links, directed=False)
    wanted[np.isinf(wanted)] = 0.6 * wanted[np.isfinite(wanted)].max() + 2
    centring = np.eye(count) - 1 / count
    values, vectors = np.linalg.eigh(-centring @ wanted**2 @ centring / 2)
    points = vectors[:, [-1, -min(2, count)]] * np.sqrt(abs(values[[-1, -min(2, count)]]))
    points += 0.1 * np.random.default_rng(0).standard_normal(points.shape)  # parts twins
    weights = np.divide(1, wanted**2, out=np.zeros_like(wanted), where=wanted > 0)
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
    for _ in range(200):
        pull = weights * wanted / np.maximum(np.linalg.norm(points[:, None] - points, axis=2), 1e-9)
        points = inverse @ (pull.sum(axis=1)[:, None] * points - pull @ points)
    points = points @ np.linalg.svd(points)[2].T
    return points * np.where(points[0] > 0, -1, 1)


def _draw(ax: Axes, vertices: list[Vertex], edges: Edges) -> Axes:
    if not vertices:
        raise SojournError("The model has no species, so there is no network to draw.")
    if len(vertices) > MOST_VERTICES:
        raise SojournError(f"A graph of {len(vertices):,} nodes is too large to draw; the limit is {MOST_VERTICES}.")
    points = _positions(len(vertices), edges, np.array([1.0 if vertex.kind == "stage" else 2.0 for vertex in vertices]))
    scale = min(1.0, 2.3 * ax.bbox.width / ax.figure.dpi / (np.ptp(points[:, 0]) + 1)) ** 0.7
    shapes = [_shape(ax, vertex, point, scale) for vertex, point in zip(vertices, points, strict=True)]
    for (a, b), count in edges.items():
        if a == b:
            loop = f"↻ ×{count}" if count > 1 else "↻"
            ax.annotate(loop, points[a], (0, 14 * scale), textcoords="offset points", ha="center", size=9, color=INK)
            continue
        bend = 0.35 if (b, a) in edges else 0.0
        arrow = {"arrowstyle": "-|>", "color": INK, "lw": 0.9, "mutation_scale": 9 * scale, "shrinkA": 1, "shrinkB": 1}
        ends = {"patchA": shapes[a], "patchB": shapes[b], "connectionstyle": f"arc3,rad={bend}"}
        ax.annotate("", points[b], points[a], arrowprops=arrow | ends, zorder=4)
        if count > 1:
            middle = (points[a] + points[b]) / 2 + (bend / 2 + 0.16) * (points[b] - points[a])[::-1] * [1, -1]
            ax.text(middle[0], middle[1], f"×{count}", ha="center", va="center", size=9 * scale, color=INK)
    ax.update_datalim([points.min(axis=0) - 0.9, points.max(axis=0) + 0.9])
    ax.autoscale()
    ax.set_aspect("equal", "datalim")
    ax.set_axis_off()
    return ax


def _shape(ax: Axes, vertex: Vertex, point: np.ndarray, scale: float) -> Patch | None:
    """Draws the vertex, and gives its outline."""
    style, size, ink, fill = {
        "species": ("circle,pad=0.35" if len(vertex.label) < 4 else "round,pad=0.35", 11, "white", vertex.colour),
        "stage": ("circle,pad=0.1", 6, "none", "white"),
        "channel": ("round,pad=0.3", 8, INK, "#F2F4F6") if vertex.label else ("square,pad=0.1", 4, "none", INK),
    }[vertex.kind]
    box = {"boxstyle": style, "fc": fill, "ec": FAINT if vertex.kind == "channel" else vertex.colour}
    text = ax.text(
        point[0], point[1], plain(vertex.label or "o"), ha="center", va="center", size=size * scale, color=ink, bbox=box
    )
    return text.get_bbox_patch()
