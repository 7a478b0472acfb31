"""Puts the charts and tables together as one HTML page that needs nothing else."""

from collections.abc import Iterable

from fuzzyforge.cli.verdict import interface_lines, verdict_lines
from fuzzyforge.codegen.render import render_template
from fuzzyforge.reporting.canvas import Chart, chart_style
from fuzzyforge.reporting.difference import difference_charts
from fuzzyforge.reporting.evidence import Evidence, Headline
from fuzzyforge.reporting.fit import convergence_chart, fit_charts
from fuzzyforge.reporting.responses import response_charts
from fuzzyforge.reporting.rule_tables import lay_out_rules
from fuzzyforge.reporting.surface import MAX_OUTPUTS, Surfaces
from fuzzyforge.reporting.terms import MAX_CHARTS, shaped_variables, term_charts

MAX_FINDINGS = 60


def render_report(evidence: Evidence) -> str:
    """The compiled C of `evidence.verified` must still be open. The same evidence gives the same text."""
    plan, verdict = evidence.verified.plan, evidence.verified.verdict
    controller = plan.controller
    with chart_style():
        charts = {
            section: [(each.caption, each.svg, each.is_wide) for each in group]
            for section, group in _charts(evidence).items()
        }
    return render_template(
        "report.html.j2",
        evidence=evidence,
        controller=controller,
        charts=charts,
        headlines=[*evidence.headlines, *_headlines(evidence)],
        code_lines=[*interface_lines(plan), f"Kernel: {plan.kernel.summary}", *verdict_lines(verdict)],
        rules=lay_out_rules(controller, evidence.unsupported),
        findings=evidence.findings[:MAX_FINDINGS],
        more_findings=len(evidence.findings[MAX_FINDINGS:]),
        undrawn_variables=[each.name for each in shaped_variables(controller)[MAX_CHARTS:]],
        undrawn_outputs=[each.name for each in controller.outputs[MAX_OUTPUTS:]],
    )


def _charts(evidence: Evidence) -> dict[str, Iterable[Chart]]:
    plan, rows = evidence.verified.plan, evidence.rows
    controller = plan.controller
    surfaces = Surfaces(controller, evidence.findings, rows)
    fit = [convergence_chart(evidence.history, evidence.measure)] if len(evidence.history) else []
    if rows is not None and rows.targets is not None:
        fit[:0] = fit_charts(surfaces.evaluator, rows.inputs, rows.targets)
    return {
        "terms": term_charts(controller, evidence.before),
        "surface": surfaces.charts(),
        "fit": fit,
        "responses": response_charts(controller.loop, evidence.responses) if controller.loop else (),
        "difference": difference_charts(surfaces, plan.interface, plan.tolerance, evidence.verified.compiled.run),
    }


def _headlines(evidence: Evidence) -> list[Headline]:
    verdict, kinds = evidence.verified.verdict, [finding.kind for finding in evidence.findings]
    worst = max((each.share_of_span for each in verdict.differences), default=0.0)
    tolerance = f"of the span; {verdict.tolerance * 100:g}% and half a count are allowed"
    coverage = "a sample, and no proof" if verdict.coverage == "sweep" else "with every input in range among them"
    tally = ", ".join(f"{kinds.count(kind)} {kind}" for kind in dict.fromkeys(kinds))
    return [
        Headline("Worst C difference", f"{worst:.4%}", tolerance),
        Headline("Inputs checked", f"{verdict.tally.points:,}", coverage),
        Headline("Findings", str(len(kinds)), tally or "no gaps, and no faulty rules", "gap" in kinds),
    ]
