"""What a reviewer should know about a controller: gaps, faulty rules, unused terms and unreachable outputs."""

from fuzzyforge.tuner.findings.coverage import Coverage
from fuzzyforge.tuner.findings.finding import Finding, finding_lines
from fuzzyforge.tuner.findings.gaps import gap_findings, opens_gap
from fuzzyforge.tuner.findings.rules import rule_findings
from fuzzyforge.tuner.findings.survey import reach_findings, survey
from fuzzyforge.tuner.model import Controller

__all__ = ["Finding", "finding_lines", "findings", "opens_gap"]


def findings(controller: Controller) -> list[Finding]:
    """The gravest kinds come first."""
    coverage = Coverage(controller)
    seen = survey(controller, coverage.axes)
    return [*gap_findings(coverage, seen), *rule_findings(coverage), *reach_findings(controller, seen)]
