"""A verdict as JUnit XML, which CI servers show as test results."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from fuzzyforge.codegen.verification.verdict import Verdict
from fuzzyforge.tuner.model.wording import GENERATED_MARK


def junit_xml(verdict: Verdict) -> str:
    failures = sum(bool(problem) for problem in verdict.checks.values())
    totals = {"tests": str(len(verdict.checks)), "failures": str(failures), "errors": "0"}
    root, name = Element("testsuites", totals), f"fuzzyforge.{verdict.interface.name}"
    suite = SubElement(root, "testsuite", {"name": name, **totals})
    properties = SubElement(suite, "properties")
    for key, value in (
        ("tolerance", verdict.tolerance),
        ("coverage", verdict.coverage),
        ("points", verdict.tally.points),
    ):
        SubElement(properties, "property", name=key, value=str(value))
    for check, problem in verdict.checks.items():
        case = SubElement(suite, "testcase", classname=name, name=check)
        if problem:
            # XML has no way to write most control characters.
            text = "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in problem)
            SubElement(case, "failure", message=text.splitlines()[0]).text = text
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n<!-- {GENERATED_MARK} -->\n{tostring(root, "unicode")}\n'
