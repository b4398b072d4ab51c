"""The audit of a large selection, first on made-up fits whose faults are known."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sojourn
from sojourn.inference.samplers.effort import Effort
from sojourn.inference.spaces.audit import audited_fits
from sojourn.inference.spaces.entries import Entry

SIZES = {"large": 400, "small": 50}


def audit(missed, seed=1):
    """Member i has ln Z = −i. `missed` says how much of it a fit misses."""
    members = [
        Entry(f"{family} digest {number}", SimpleNamespace(definition=family, number=number))
        for family, size in SIZES.items()
        for number in range(size)
    ]

    def fitted(member, effort):
        log_evidence = -member.model.number - missed(member.family, member.model.number, effort)
        findings = SimpleNamespace(log_evidence=log_evidence, log_evidence_error=0.02, effort=effort)
        return dataclasses.replace(member, findings=findings)

    entries, record = audited_fits(members, Effort.QUICK, seed, lambda jobs: [fitted(*job) for job in jobs])
    assert [entry.findings.log_evidence for entry in entries] == [-entry.model.number for entry in entries]
    return {(entry.family, entry.model.number): entry.findings.effort for entry in entries}, record


def test_sound_fits_are_audited_at_the_top_at_the_bottom_and_at_random():
    efforts, record = audit(lambda *_: 0)
    assert {efforts[family, number] for family, size in SIZES.items() for number in (0, 4, size - 1)} == {"thorough"}
    assert 30 <= record.audited == sum(effort != "quick" for effort in efforts.values()) <= 42
    assert (record.failed, record.repeated) == (0, 0) and "All agreed" in str(record)
    assert audit(lambda *_: 0, seed=2)[0] != efforts


def test_a_leader_that_was_ranked_last_is_found_and_its_topology_repeated():
    efforts, record = audit(lambda *fit: 1000 * (fit == ("small", 0, "quick")))
    assert (record.failed, record.repeated) == (1, 50) and "1 disagreed, so 50 members" in str(record)
    assert "quick" not in {efforts["small", number] for number in range(50)}


def test_a_common_small_fault_is_found_by_the_sample():
    _, record = audit(lambda family, number, effort: 0.5 * (effort == "quick" and 100 < number < 300))
    assert record.repeated == 400


def test_a_repeat_that_fails_too_is_repeated_with_more_effort():
    efforts, _ = audit(lambda family, number, effort: 3 * (effort != "thorough" and family == "small"))
    assert {efforts["small", number] for number in range(50)} == {"thorough"}


def test_an_audit_that_misses_a_mode_does_not_replace_the_fit_that_found_it():
    assert audit(lambda *fit: 50 * (fit == ("large", 0, "thorough")))[1].failed == 1


def test_a_large_selection_says_what_was_audited(tmp_path):
    space = sojourn.parse_space("vary n in 1..150\nspecies X = 0\nc ~ normal(0, 1)\nobserve y ~ normal(c + n / 10, 1)")
    ranking = sojourn.select(space, pd.DataFrame({"time": [0], "y": 3.0}), seed=1, out=tmp_path / "r.db")
    wanted = [stats.norm.logpdf(3, fit.model.choices["n"] / 10, np.sqrt(2)) for fit in ranking]
    assert [fit.log_evidence for fit in ranking] == pytest.approx(wanted, abs=0.1)
    nested = sum("nested sampling" in [estimate.method for estimate in fit.methods] for fit in ranking)
    assert 30 <= nested == ranking.audit.audited < 60 and "random sample" in repr(ranking)
    assert sojourn.load_result(tmp_path / "r.db").to_dict()["audit"] == ranking.to_dict()["audit"]
    asked = sojourn.select(space, pd.DataFrame({"time": [0], "y": 3.0}), sampler="nested", seed=1)
    assert all(len(fit.methods) == 2 for fit in asked)
