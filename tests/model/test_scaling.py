import pytest

from fuzzyforge.codegen.interface import plan_field, plan_interface
from fuzzyforge.codegen.names import c_name, c_prefix, comment_text, distinct_c_names
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model import Controller, Input, Is, Output, Rule, RuleBlock, Term
from fuzzyforge.tuner.text import identifier


def field_of(ends, **options):
    return plan_field(Input(name="x", range=ends, **options), "x", ends)


@pytest.mark.parametrize(
    ("ends", "raw", "expected"),
    [
        ((-50, 50), None, ("int16_t", 1 / 512, 0, -25600, 25600)),
        # 64 * 512 would not fit.
        ((-64, 64), None, ("int16_t", 1 / 256, 0, -16384, 16384)),
        ((990, 1030), None, ("int16_t", 1 / 1024, 1008, -18432, 22528)),
        ((0, 1e-4), None, ("int16_t", 2**-28, 0, 0, 26843)),
        ((0, 100), (1000, 0), ("int16_t", -0.1, 100, 0, 1000)),
        ((0, 65535), (0, 65535), ("uint16_t", 1, 0, 0, 65535)),
        ((-1, 1), (-(2**23), 2**23), ("int32_t", 2**-23, 0, -(2**23), 2**23)),
    ],
)
def test_counts_are_scaled_as_documented(ends, raw, expected):
    field = field_of(ends, raw=raw)
    assert (field.c_type, field.scale, field.offset, field.raw_min, field.raw_max) == expected


def test_counts_reach_past_the_valid_bounds():
    field = field_of((0, 60), valid=(-40, 125))
    assert field.to_real(32767) > 125 and field.to_real(-32768) < -40


def test_decimal_singletons_land_on_counts():
    terms = tuple(Term(f"t{at}", "singleton", (at,)) for at in (0.1, 0.25, 0.7))
    field = field_of((0, 1), terms=terms)
    assert [term.degree(field.to_real(field.to_counts(term.parameters[0]))) for term in terms] == [1, 1, 1]


def test_a_range_that_counts_cannot_resolve_is_refused():
    with pytest.raises(InputError, match="cannot resolve"):
        field_of((1e12, 1e12 + 1))


def test_names_become_distinct_legal_c():
    names = ["F-", "F+", "-200", "200", "long", "LOW", "low", "Température °C", "Δe", "温度", "湿度"]
    assert distinct_c_names(names, "input") == [
        *("f_minus", "f_plus", "minus_200", "input_200", "long_", "low", "low_2", "temperature_c", "delta_e"),
        *("input", "input_2"),
    ]


@pytest.mark.parametrize(
    ("name", "in_c", "in_files"),
    [("Débit", "debit", "Debit"), ("Maß", "mass", "Mas"), ("højde", "h_jde", "hojde"), ("Δe²", "delta_e2", "u394e2")],
)
def test_c_and_the_file_formats_keep_their_released_spellings(name, in_c, in_files):
    assert (c_name(name), identifier(name)) == (in_c, in_files)


def test_a_prefix_shadows_no_header_and_is_stable():
    assert [c_prefix(name) for name in ("Fan", "stdint", "stdint_fuzzy")] == ["Fan", "stdint_fuzzy", "stdint_fuzzy"]


def test_text_cannot_leave_its_comment():
    assert comment_text("a*/b/*c??/\nd\\") == "a* /b/ *c? ?/ d\\ "


def test_the_tolerance_follows_what_an_output_takes_and_not_the_bound_on_it():
    """Two rules always fire alike, so their 100 and -96 average to 2."""
    x = Input(name="x", range=(0, 1), terms=(Term("all", "trapezoid", (0, 0, 1, 1)),))
    terms = Term("up", "constant", (100,)), Term("down", "constant", (-96,))
    rules = tuple(Rule(Is("x", "all"), (Is("y", term.name),)) for term in terms)
    y = Output(name="y", range=(0, 1), kind="sugeno", terms=terms)
    field = plan_interface(Controller(name="c", inputs=(x,), outputs=(y,), blocks=(RuleBlock(rules),))).outputs[0]
    assert (field.low, field.high) == (-96, 100)
    assert field.allowed_error(0.01) == pytest.approx(0.01 * 2 + field.scale / 2)
