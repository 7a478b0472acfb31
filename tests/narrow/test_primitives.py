"""Each primitive against whole-number arithmetic, in portable C and in each core's own version."""

import itertools
import json
import shutil

import numpy as np
import pytest
from support import ROOT, require_target

from fuzzyforge.codegen.profiling import TARGETS, profile_code

EDGES = [0, 1, 127, 128, 255, 256, 32767, 32768, 65279, 65534, 65535]
KNOTS = [65535, 0, 1, 40000, 39999, 65535, 12345, 0, 32768]
# last, base, slope. The second run holds no count.
RUNS = [(9, 3, 400_000_000), (9, 0, 0), (300, 100, 14_000_001), (20000, 0, 218_015), (65535, 1, 94_321)]
FALLING = (65535, 65535, 2**32 - 65521)


def between(start, end, share):
    return start + (((end - start) * share + 32768) >> 16)


def square(a, b, c):
    at = a % 2 + 3 * (a // 2 % 2)
    lower, upper = (between(KNOTS[row + 1], KNOTS[row], c) for row in (at, at + 3))
    return between(upper, lower, b)


def locate(a, b, c):
    knot = next(index for index, run in enumerate(RUNS) if run[0] >= a)
    last, base, slope = RUNS[knot]
    return (knot << 16) + base + ((last - a) * slope + 32768 >> 16)


# The C expression of a, b and c, and its value.
CASES = {
    "ff_add_product(((uint32_t)c << 16) | a, a, b)": lambda a, b, c: (((c << 16) | a) + a * b) % 2**32,
    "ff_share_of(a, b)": lambda a, b, c: (a * b + 32768) >> 16,
    "ff_between(a, b, c)": between,
    "ff_divide(((uint32_t)a * (b | 1u)) + (c % (b | 1u)), b | 1u)": lambda a, b, c: a,
    "ff_guess(a >> 8, (uint8_t)b)": lambda a, b, c: (a >> 8) * (b % 256) >> 8,
    "ff_run_value(&falling, a)": lambda a, b, c: 65535 + (a * -65521 + 32768 >> 16),
    "located(a)": locate,
    "ff_blend_square(&knots[(a % 2u) + (3u * ((a / 2u) % 2u))], 3u, b, c)": square,
    "ff_fine_weigh(((uint32_t)a << 16) | b, c)": lambda a, b, c: -(-((a << 16) | b) * c >> 16),
    "ff_loop_scale_down(((uint32_t)a << 16) | b, (uint16_t)c, (uint8_t)((a ^ b) % 48u))": lambda a, b, c: (
        (((a << 16) | b) * c >> (a ^ b) % 48) % 2**32
    ),
    "ff_zoom_for(((uint32_t)a << 16) | b)": lambda a, b, c: 32 - ((a << 16) | b | 1).bit_length(),
}


def run_text(run):
    return "{" + ", ".join(f"{value}u" for value in run) + "}"


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    """A stand-in for a controller, whose outputs are the cases."""
    folder = tmp_path_factory.mktemp("probe")
    for header in (ROOT / "c_runtime").glob("ff_*.h"):
        shutil.copy(header, folder)
    outputs = [f"y{index}" for index in range(len(CASES))]
    (folder / "probe.h").write_text(f"""#pragma once
#include <stdint.h>
typedef struct {{ uint16_t a, b, c; }} probe_in_t;
typedef struct {{ int32_t {", ".join(outputs)}; }} probe_out_t;
uint8_t probe_eval(const probe_in_t *in, probe_out_t *out);
""")
    (folder / "probe.c").write_text(f"""#include "probe.h"
#include "ff_loop.h"
#include "ff_narrow_blend.h"
#include "ff_narrow_fine.h"
static const uint16_t knots[] FF_FLASH = {{ {", ".join(map(str, KNOTS))} }};
static const ff_run_t runs[] FF_FLASH = {{ {", ".join(map(run_text, RUNS))} }};
static const ff_run_t falling FF_FLASH = {run_text(FALLING)};
static uint32_t located(ff_word_t count)
{{
    const ff_place_t place = ff_locate((count > 300u) ? 2u : 0u, count, runs);
    return ((uint32_t)place.knot << 16) + place.share;
}}
uint8_t probe_eval(const probe_in_t *in, probe_out_t *out)
{{
    const ff_word_t a = in->a, b = in->b, c = in->c;
    {" ".join(f"out->{output} = (int32_t){case};" for output, case in zip(outputs, CASES, strict=True))}
    return 0u;
}}
""")

    def fields(names, c_type):
        scaling = {"c_type": c_type, "scale": 1.0, "offset": 0.0, "raw_min": 0, "raw_max": 65535}
        return [{"name": name, "c_name": name, **scaling} for name in names]

    listing = {"name": "probe", "inputs": fields("abc", "uint16_t"), "outputs": fields(outputs, "int32_t")}
    (folder / "probe.json").write_text(json.dumps(listing))
    return folder


@pytest.mark.parametrize("target", TARGETS)
def test_every_primitive_gives_the_reference_bits(probe, target):
    require_target(target)
    rows = [*itertools.product(EDGES, repeat=3), *np.random.default_rng(0).integers(0, 65536, (2000, 3)).tolist()]
    found = profile_code(probe, "probe", np.array(rows), target).outputs.astype(np.int64) % 2**32
    for column, (case, reference) in zip(found.T.tolist(), CASES.items(), strict=True):
        assert column == [reference(*row) for row in rows], case
