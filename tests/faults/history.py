"""What the clients asked and were told, which is all that the checker reads."""

import json
from dataclasses import asdict, dataclass, field


@dataclass
class Operation:
    """One wish of a client, with every attempt at it."""

    id: str
    kind: str
    org: str
    sandbox: str = None
    began: float = 0
    ended: float = 0
    outcome: str = "ok"  # or "gone", "refused", "unknown" (not repeated) or "stuck"
    reply: dict = field(default_factory=dict)
    facts: dict = field(default_factory=dict)  # what was asked, or was made of the reply
    attempts: list = field(default_factory=list)  # each {gateway, status, code, retry_after}


@dataclass
class History:
    quotas: dict = field(default_factory=dict)  # by organization; None is no limit
    operations: list = field(default_factory=list)
    faults: list = field(default_factory=list)
    condemned: list = field(default_factory=list)  # sandboxes on the pods that were destroyed
    fetched: list = field(default_factory=list)  # the commands that a web site heard from
    # By organization, lists of events: followed live, read again at the end, and posted.
    followed: dict = field(default_factory=dict)
    reread: dict = field(default_factory=dict)
    posted: dict = field(default_factory=dict)
    leftovers: dict = field(default_factory=dict)

    def acknowledged(self, *kinds):
        """In the order in which they began."""
        found = [op for op in self.operations if op.outcome == "ok" and op.kind in kinds]
        return sorted(found, key=lambda op: op.began)

    def save(self, path):
        path.write_text(json.dumps(asdict(self), indent=1))
