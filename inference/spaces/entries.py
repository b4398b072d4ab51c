"""One fit of one model, as a store and a ranking know it."""

import secrets
from dataclasses import dataclass, field

from ...simulation.specification import Specification
from ..fitting.outcome import Findings


def new_key() -> str:
    """Commands that share a store must not choose the same."""
    return secrets.token_hex(10)


@dataclass(frozen=True, eq=False)
class Entry[AnyModel: Specification]:
    identity: str  # the file's stem, the model's digest, and a number among its twins
    model: AnyModel
    prior: float = 1.0
    errors: str = ""  # the digest of the error model
    findings: Findings | None = None  # with `failure`, None until it is fitted
    failure: str | None = None
    has_all_draws: bool = False  # it was fitted alone
    is_ranked: bool = False
    key: str = field(default_factory=new_key)

    @property
    def family(self) -> str:
        return self.identity.rsplit(" ", 2)[0]

    @property
    def has_evidence(self) -> bool:
        return self.findings is not None and self.findings.log_evidence is not None
