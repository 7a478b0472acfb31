import base64
import json
import os
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pytest
from random_controllers import random_controller
from support import ROOT, require_target, require_tool, run_cli

import fuzzyforge
from fuzzyforge.api.generate import verified_files
from fuzzyforge.codegen.verification import Rows
from fuzzyforge.reporting import Evidence, render_report
from fuzzyforge.reporting.difference import difference_charts
from fuzzyforge.reporting.rule_tables import lay_out_rules
from fuzzyforge.reporting.surface import Surfaces
from fuzzyforge.sources import load_controller
from fuzzyforge.tuner.findings import findings
from fuzzyforge.tuner.model import And, Controller, Input, Is, Or, Output, Rule, RuleBlock, Term

FAN = ROOT / "examples" / "fan"
HOSTILE = ["</svg><script>alert(1)</script>", "$\\frac{a$ {0}", '_" onload="x', "温度 & -->"]


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data.strip())


def page_of(controller, **more):
    with verified_files(controller) as verified:
        return render_report(Evidence(verified=verified, findings=findings(controller), **more))


def in_chromium(path):
    """The page as the browser built it, and what the browser complained of."""
    require_tool("chromium")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --enable-logging=stderr --dump-dom --window-size=1200,2400"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    places = [f"--user-data-dir={path.parent / 'profile'}", f"--screenshot={path.with_suffix('.png')}", path.as_uri()]
    done = subprocess.run(["chromium", *flags.split(), *places], capture_output=True, text=True, timeout=300)
    return Page(done.stdout), [line for line in done.stderr.splitlines() if "CONSOLE" in line]


def line(names=("x", "y", "low", "high"), ends=(10, 0)):
    """y follows x from 0 to 10, unless `ends` pulls the two triangles apart."""
    x, y, low, high = names
    terms = (Term(low, "triangle", (0, 0, ends[0])), Term(high, "triangle", (ends[1], 10, 10)))
    levels = (Term(low, "constant", (0,)), Term(high, "constant", (10,)))
    return Controller(
        name=x,
        inputs=(Input(name=x, range=(0, 10), terms=terms, unit=high),),
        outputs=(Output(name=y, range=(0, 10), kind="sugeno", terms=levels, unit=low),),
        blocks=(RuleBlock(tuple(Rule(Is(x, term), (Is(y, term),)) for term in (low, high))),),
    )


@pytest.fixture(scope="module")
def fan():
    return load_controller(FAN / "fan.toml", [])


def test_report_draws_the_table_and_gives_each_targets_cost(tmp_path):
    require_target("atmega328p")
    done = run_cli("report", FAN / "fan.toml", "--table", FAN / "fan.csv", "--json", cwd=tmp_path)
    avr = json.loads(done.stdout)["costs"][0]
    page = Page((tmp_path / "fan.html").read_text("utf-8"))
    assert {
        "ambient [degC]",
        "power [W]",
        "duty [%]",
        "Fit of duty, on the table's 315 rows",
        f"{avr['worst']:,} cycles",
    } <= set(page.texts)


def test_a_target_without_its_tools_gets_a_note_and_no_cost(tmp_path, monkeypatch):
    from fuzzyforge.codegen.profiling import TARGETS

    for name, target in TARGETS.items():
        monkeypatch.setitem(TARGETS, name, replace(target, compiler="absent-gcc"))
    result = fuzzyforge.report(line(), tmp_path / "page.html")
    assert (result.costs, len(result.notes)) == ((), 4)
    assert "Cost on simulated chips" not in result.file.read_text("utf-8")


@pytest.mark.parametrize("name", ["mine.html", "fan.toml"])
def test_report_leaves_other_files_alone(tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert run_cli("report", FAN / "fan.toml", "-o", tmp_path / name).returncode == 2
    assert (tmp_path / name).read_text() == "mine"


def test_the_same_evidence_gives_the_same_bytes_whatever_the_users_matplotlib_settings(fan):
    first = page_of(fan)
    with matplotlib.rc_context({"lines.linewidth": 9, "text.usetex": True, "svg.image_inline": False}):
        assert page_of(fan) == first
        assert matplotlib.rcParams["lines.linewidth"] == 9


@pytest.mark.parametrize("inputs", [1, 2, 5])
def test_chromium_draws_the_page_from_nothing_but_itself(tmp_path, inputs):
    controller = random_controller(3, inputs=inputs, outputs=1, guards=False)
    rows = np.random.default_rng(0).uniform(*np.transpose([each.range for each in controller.inputs]), (50, inputs))
    source = page_of(controller, rows=Rows(rows, fuzzyforge.eval(controller, rows)), history=[3, 2, 1], measure="RMSE")
    (tmp_path / "page.html").write_text(source, "utf-8")
    page, complaints = in_chromium(tmp_path / "page.html")
    assert complaints == []
    assert page.tags.count("svg") == source.count("<figure") >= 6
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    assert all(link.startswith(("#", "data:image/png")) for link in links)
    assert all(base64.b64decode(link.partition(",")[2])[1:4] == b"PNG" for link in links if link[0] != "#")
    assert "http" not in "".join(value for _, value in page.attributes if not value.startswith("data:"))
    pixels = matplotlib.image.imread(tmp_path / "page.png")[600:, :, :3]
    assert (np.ptp(pixels, axis=2) > 0.2).mean() > 0.001, "the charts left no colour on the screen"


@pytest.mark.parametrize("turn", range(2))
@pytest.mark.filterwarnings("error")
def test_names_stay_text(tmp_path, turn):
    names = HOSTILE[2 * turn :] + HOSTILE[: 2 * turn]
    (tmp_path / "page.html").write_text(page_of(line(names, ends=(4, 6))), "utf-8")
    page, complaints = in_chromium(tmp_path / "page.html")
    assert (complaints, "script" in page.tags, "onload" in dict(page.attributes)) == ([], False, False)
    assert set(names) <= set(page.texts)


def test_a_million_rows_make_a_small_page_that_keeps_the_worst():
    rows = np.linspace(0, 10, 1_000_000)[:, None]
    targets = rows.copy()
    targets[123_457] += 400
    source = page_of(line(), rows=Rows(rows, targets))
    assert len(source) < 400_000
    assert "400" in Page(source).texts


def test_the_surface_is_the_controller_and_a_gap_of_one_point_is_marked():
    (chart,) = Surfaces(line(), [], None).charts()
    x, y = chart.figure.axes[0].lines[0].get_data()
    assert y == pytest.approx(x)
    touching = line(ends=(3.333, 3.333))
    (chart,) = Surfaces(touching, findings(touching), None).charts()
    assert [(patch.get_x(), patch.get_label()) for patch in chart.figure.axes[0].patches] == [(3.333, "no rule fires")]


def test_the_difference_map_shows_where_the_c_is_wrong(fan):
    with verified_files(fan) as verified:
        ambient, duty = verified.plan.interface.inputs[0], verified.plan.interface.outputs[0]

        def one_percent_high_when_hot(counts):
            outputs, flags = verified.compiled.run(counts)
            return outputs + (ambient.to_real(counts[:, :1]) > 27.5) * round(1 / duty.scale), flags

        (chart,) = difference_charts(Surfaces(fan, [], None), verified.plan.interface, 2e-4, one_percent_high_when_hot)
    pixels = chart.figure.axes[0].images[0].get_array()
    assert (pixels[:, :30].mean(), pixels[:, -30:].mean()) == pytest.approx((0, 1), abs=0.02)


def test_the_rule_table_has_a_row_for_each_term_of_the_first_input(fan):
    extra = Rule(Or((Is("ambient", "hot"), Is("power", "heavy"))), (Is("duty", "full"),))
    layout = lay_out_rules(replace(fan, blocks=(RuleBlock((*fan.rules[:-1], extra)),)), unsupported={1})
    (table,) = layout.tables
    assert [(heads, [cell and cell.text for cell in cells]) for heads, cells in table.rows] == [
        (["cool"], ["idle", "idle", "slow"]),
        (["warm"], ["idle", "slow", "fast"]),
        (["hot"], ["idle", "fast", None]),
    ]
    assert [cell.is_unsupported for cell in table.rows[0][1]] == [False, True, False]
    assert layout.listed == [(9, "if ambient is hot or power is heavy then duty is full")]


def test_thousands_of_rules_are_cut_short_and_counted():
    terms = tuple(Term(f"t{peak}", "triangle", (peak - 1, peak, peak + 1)) for peak in range(16))
    inputs = tuple(Input(name=name, range=(0, 15), terms=terms) for name in "abc")
    cells = np.ndindex(16, 16, 16)
    rules = [
        Rule(And(tuple(Is(name, f"t{at}") for name, at in zip("abc", cell, strict=True))), (Is("y", "low"),))
        for cell in cells
    ]
    layout = lay_out_rules(replace(line(), inputs=inputs, blocks=(RuleBlock(tuple(rules)),)), ())
    assert (len(layout.tables[0].rows), len(layout.listed), layout.omitted) == (64, 200, 4096 - 64 * 16 - 200)
