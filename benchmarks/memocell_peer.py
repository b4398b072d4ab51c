"""A first-order model and its summary data, as MemoCell takes them."""

import itertools

import numpy as np

from .measuring import peer


def estimation(model, summary, channels):
    """Ready to run, at its defaults. Channels are (source, target, rate, steps); a division has one species."""
    np.in1d = np.isin  # MemoCell checks its input with this name, which NumPy 2.4 removed
    memocell, names = peer("memocell"), list(model.species)
    network = memocell.Network("peer")
    network.structure(
        [
            {
                "start": a,
                "end": b,
                "rate_symbol": rate,
                "type": "S -> S + S" if a == b else "S -> E",
                "reaction_steps": n,
            }
            for a, b, rate, n in channels
        ]
    )
    times, pairs = np.unique(summary["time"]), list(itertools.combinations(names, 2))
    summary = summary.fillna({"other": ""})

    def block(statistic, keys):
        rows = summary[summary["statistic"] == statistic].sort_values("time")
        found = [rows[rows["variable"].isin(key) & rows["other"].isin([*key, ""])][["value", "error"]] for key in keys]
        return np.reshape(found, (len(keys), len(times), 2)).transpose(2, 0, 1)

    data, singles = memocell.Data("data"), [(name,) for name in names]
    data.load(
        names, times, None, "summary", block("mean", singles), block("variance", singles), block("covariance", pairs)
    )
    initial = dict(zip(singles, model.layer().network.means, strict=True))
    initial |= dict.fromkeys(itertools.combinations_with_replacement(names, 2), 0.0)
    bounds = {name: prior.support for name, prior in model.priors.items()}
    found = memocell.Estimation("peer", network, data)
    variables, clock = {name: (name,) for name in names}, np.union1d([0.0], times)
    found.initialise_estimation(
        variables, "synchronous", initial, bounds, clock, False, False, 1000, 0.01, "multi", "unif"
    )
    return found


def log_likelihood(found, theta):
    """MemoCell orders rates by name."""
    start = found.net_simulation.sim_moments.moment_initial_values
    data = found.data_mean_values, found.data_var_values, found.data_cov_values
    return found.log_likelihood(theta, start, found.net_time_values, found.net_time_ind, *data)
