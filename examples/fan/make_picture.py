"""Tunes five terms an input to fan.csv, and draws the triangles and the surface as the report does.

python make_picture.py fan.png
"""

import io
import sys
from pathlib import Path

from PIL import Image

import fuzzyforge
from fuzzyforge.api.tune import Tuned
from fuzzyforge.codegen.verification import Rows
from fuzzyforge.reporting.canvas import Chart, chart_style
from fuzzyforge.reporting.surface import Surfaces
from fuzzyforge.reporting.terms import term_charts


def picture(chart: Chart, dots_per_inch: int) -> Image.Image:
    buffer = io.BytesIO()
    chart.figure.savefig(buffer, dpi=dots_per_inch)
    return Image.open(buffer)


tuned = fuzzyforge.tune(Path(__file__).with_name("fan.csv"), terms=5)
assert isinstance(tuned, Tuned)
with chart_style():
    ambient, power = (picture(chart, 110) for chart in term_charts(tuned.controller, tuned.start))
    surfaces = Surfaces(tuned.controller, (), Rows(tuned.rows.inputs, tuned.rows.targets))
    surface = picture(surfaces.relief(0, (0, 1)), 146)
sheet = Image.new("RGB", (ambient.width + surface.width, 2 * ambient.height), "white")
for part, corner in ((ambient, (0, 0)), (power, (0, ambient.height)), (surface, (ambient.width, 0))):
    sheet.paste(part, corner)
sheet.quantize(256, dither=Image.Dither.NONE).save(sys.argv[1], optimize=True)
