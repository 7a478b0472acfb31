"""One finding, and a list of them cut down for a terminal."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal

Kind = Literal["gap", "unchecked", "conflict", "duplicate", "dead", "unused", "unreachable", "overrun"]
LISTED = 3


@dataclass(frozen=True)
class Finding:
    kind: Kind
    message: str
    # The message's facts, for tools. Rules are numbered from 1.
    details: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"

    def as_json(self) -> dict[str, object]:
        return {"kind": self.kind, "message": self.message, **self.details}


def finding_lines(findings: Iterable[Finding]) -> list[str]:
    """The first few findings of each kind, and how many more there are."""
    lines = []
    for kind, group in groupby(findings, key=lambda finding: finding.kind):
        texts = [str(finding) for finding in group]
        if len(texts) > LISTED + 1:
            texts[LISTED:] = [f"{kind}: and {len(texts) - LISTED} more, which --json lists"]
        lines += texts
    return lines


def listed(items: Sequence[object], most: int = 6, word: str = "and") -> str:
    """`a, b and c`, or the first few and a count."""
    words = [str(item) for item in items]
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most} more"]
    return f" {word} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
