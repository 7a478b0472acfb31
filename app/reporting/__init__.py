"""The HTML page that `build` and `report` write. Importing this loads matplotlib."""

from fuzzyforge.reporting.evidence import Evidence
from fuzzyforge.reporting.page import render_report
from fuzzyforge.reporting.tuned import tuned_report

__all__ = ["Evidence", "render_report", "tuned_report"]
