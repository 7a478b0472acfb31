"""The page that `build` writes, which also shows how tuning went."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from fuzzyforge.api.generate import Verified
from fuzzyforge.api.tune import Tuned
from fuzzyforge.cli.tune_verdict import tuning_lines
from fuzzyforge.codegen.verification import Rows
from fuzzyforge.reporting.evidence import Evidence, Headline
from fuzzyforge.reporting.page import render_report
from fuzzyforge.tuner.findings import Finding
from fuzzyforge.tuner.fitting.losses import LOSSES

if TYPE_CHECKING:
    from fuzzyforge.api.plant import PlantResult

MAX_ERRORS = 2
_JUDGES = {"random": "held-out", "time": "held-out", "validation": "validation", "none": "tuned"}


def tuned_report(tuned: "Tuned | PlantResult", verified: Verified, findings: Sequence[Finding]) -> str:
    evidence = Evidence(
        verified=verified, findings=findings, tuning_lines=tuning_lines(tuned), history=tuned.history, notes=tuned.notes
    )
    return render_report(_with_table(evidence, tuned) if isinstance(tuned, Tuned) else _with_plant(evidence, tuned))


def _with_table(evidence: Evidence, tuned: Tuned) -> Evidence:
    loss = LOSSES[tuned.controller.tuning["loss"]]
    headlines = [
        Headline(
            f"{loss[0].upper()}{loss[1:]} of {output.name}",
            f"{error.tuned:.4g} {output.unit}",
            f"on {tuned.judged_rows:,} {_JUDGES[tuned.judged_on]} rows; a linear fit has {error.linear:.4g}",
        )
        for error, output in zip(tuned.errors[:MAX_ERRORS], tuned.controller.outputs, strict=False)
    ]
    return replace(
        evidence,
        headlines=headlines,
        before=tuned.start,
        measure=f"{tuned.measure} on the training rows",
        rows=Rows(tuned.rows.inputs, tuned.rows.targets),
        unsupported=frozenset(tuned.unsupported),
    )


def _with_plant(evidence: Evidence, tuned: "PlantResult") -> Evidence:
    pid = tuned.performance.get("PID")
    judges = f"on {tuned.scenarios} unseen scenarios" if tuned.scenarios else "by your own function"
    remark = judges + (f"; the PID has {pid.cost:.4g}" if pid else "")
    headlines = [Headline("Cost of the C loop", f"{tuned.performance['C'].cost:.4g}", remark)]
    if tuned.failures:
        headlines.insert(0, Headline("Limits", "FAILED", tuned.failures[0], is_warning=True))
    return replace(evidence, headlines=headlines, before=tuned.given, measure="cost", responses=tuned.responses)
