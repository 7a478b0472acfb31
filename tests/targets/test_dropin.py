"""The Arduino and CMake layouts, and the self-test."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from support import require, require_target, require_tool, run_tool
from targets.catalogue import controller_named, grid_controller, loop_controller

import fuzzyforge
from fuzzyforge.codegen.dropin import LAYOUTS
from fuzzyforge.codegen.profiling import profile_code
from fuzzyforge.tuner.errors import InputError

HARDWARE = [Path("/usr/share/arduino/hardware"), Path("/usr/share/arduino-builder")]
MAIN = '#include "fan.h"\nint main(void) { fan_in_t in = {0, 0}; fan_out_t out; return fan_eval(&in, &out); }\n'


@pytest.fixture(scope="module")
def build_sketch(tmp_path_factory):
    """One build folder, so that Arduino's core is compiled once."""
    require_tool("arduino-builder")
    require(all(folder.exists() for folder in HARDWARE), "Debian's arduino-core-avr is not installed")
    work = tmp_path_factory.mktemp("arduino")
    options = [word for folder in HARDWARE for word in ("-hardware", folder)]
    options += ["-tools", "/usr/bin", "-fqbn", "arduino:avr:uno", "-warnings", "all", "-build-path", work]
    # Debian 12's core needs this macro, which its avr-g++ defines only for C.
    options += ["-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=9"]

    def build(sketch, libraries):
        done = run_tool("arduino-builder", *options, "-libraries", libraries, sketch)
        assert not re.search(rf"{re.escape(str(libraries))}\S* warning|WARNING", done.stdout + done.stderr)

    return build


@pytest.mark.parametrize("controller", [grid_controller(kind="mamdani"), loop_controller()], ids=["plain", "loop"])
def test_the_arduino_examples_build_for_an_uno(controller, build_sketch, tmp_path):
    fuzzyforge.generate(controller, tmp_path / "library", layouts=LAYOUTS)
    sketches = list(tmp_path.glob("library/examples/*/*.ino"))
    assert len(sketches) == 2
    for sketch in sketches:
        build_sketch(sketch, tmp_path)


def test_hostile_names_compile_in_a_sketch_and_inject_nothing(build_sketch, tmp_path):
    attack = "*/\n#error injected\n/* ??/"
    cases = {
        "math": (("F-", "F+"), "long", ("LOW", "PI", "PB0")),
        "stdint": (("température", "temperature"), "HIGH", ("-200", "200", "+200")),
        "delay": (("min", "PB0"), "bit", ("int", "__asm__", "\\")),
        "library": (("in", "out"), "flags", ("at", "real", "counts")),
        attack: ((attack, '"); x("'), attack + "\\", (attack, "//", "{{ 1 }}")),
    }
    sketch = tmp_path / "sketch/sketch.ino"
    sketch.parent.mkdir()
    names = []
    for at, (name, (inputs, output, terms)) in enumerate(cases.items()):
        controller = grid_controller(inputs, output, terms, name, kind=("sugeno", "mamdani")[at % 2])
        first = replace(controller.inputs[0], unit=attack, valid=(-11, 11))
        controller = replace(controller, inputs=(first, controller.inputs[1]))
        # The tight tolerance takes the general kernel.
        options = {"layouts": LAYOUTS, "tolerance": 2e-4 if at < 3 else 1e-5}
        names.append(fuzzyforge.generate(controller, tmp_path / f"libraries/{at}", **options).interface.name)
    includes = "".join(f"#include <{name}.h>\n#include <selftest/{name}_selftest.h>\n" for name in names)
    calls = "".join(f"Serial.print({name}_selftest());" for name in names)
    sketch.write_text(f"{includes}void setup() {{ {calls} }}\nvoid loop() {{ delay(sqrt(analogRead(0))); }}\n")
    build_sketch(sketch, tmp_path / "libraries")
    build_sketch(next(tmp_path.glob("libraries/4/examples/*_sweep/*.ino")), tmp_path / "libraries")


def test_platformios_manifest_leaves_out_the_subfolders(tmp_path):
    fuzzyforge.generate(grid_controller(), tmp_path, layouts=["arduino"])
    assert json.loads((tmp_path / "library.json").read_text())["build"] == {"srcDir": ".", "srcFilter": "+<*.c>"}


# ESP-IDF and Zephyr are too large to install, so their commands are imitated as their manuals describe them.
CMAKE_HOSTS = {
    "plain": "add_subdirectory(fan)\ntarget_link_libraries(app fuzzyforge::fan)",
    "esp-idf": """
        set(ESP_PLATFORM 1)
        function(idf_component_register)
            cmake_parse_arguments(given "" "" "SRCS;INCLUDE_DIRS" ${ARGN})
            target_sources(app PRIVATE ${given_SRCS})
            target_include_directories(app PRIVATE ${given_INCLUDE_DIRS})
        endfunction()
        add_subdirectory(fan)""",
    "zephyr": """
        set(ZEPHYR_CURRENT_MODULE_DIR fan)
        function(zephyr_library_named name)
        endfunction()
        function(zephyr_library_sources)
            target_sources(app PRIVATE ${ARGN})
        endfunction()
        function(zephyr_include_directories)
            target_include_directories(app PRIVATE ${ARGN})
        endfunction()
        add_subdirectory(fan)""",
}


@pytest.mark.parametrize("host", CMAKE_HOSTS)
def test_the_cmake_target_links_into_a_program_after_a_second_controller_joins_it(host, tmp_path):
    require_tool("cmake", "make")
    for name in ("fan", "test"):
        fuzzyforge.generate(grid_controller(name=name), tmp_path / "fan", layouts=["cmake"])
    (tmp_path / "main.c").write_text(MAIN)
    start = "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_executable(app main.c)\n"
    (tmp_path / "CMakeLists.txt").write_text(start + CMAKE_HOSTS[host])
    for command in (["cmake", "-B", "build"], ["cmake", "--build", "build"], ["build/app"]):
        run_tool(*command, cwd=tmp_path)


def selftest_on_a_chip(folder, name, target):
    """Wraps the self-test as a controller of its own, whose flags are its result."""
    wrapper = f'#include "selftest/{name}_selftest.h"\ntypedef int16_t probe_in_t, probe_out_t;\n'
    signature = "uint8_t probe_eval(const probe_in_t *in, probe_out_t *out)"
    (folder / "probe.h").write_text(f"{wrapper}{signature};\n")
    (folder / "probe.c").write_text(f'#include "{name}.c"\n{signature} {{ return {name}_selftest(); }}\n')
    (folder / "probe.json").write_text(json.dumps({side: [{"c_type": "int16_t"}] for side in ("inputs", "outputs")}))
    measured = profile_code(folder, "probe", [[0]], target)
    assert measured.static_ram == 0
    return measured.flags[0]


@pytest.mark.parametrize("target", ["atmega328p", "cortex-m0"])
@pytest.mark.parametrize("label", ["loop", "plain1", "exotic2"])
def test_the_self_test_passes_on_a_chip_and_notices_a_changed_bit(label, target, tmp_path):
    require_target(target)
    controller = controller_named(label)
    controller = replace(controller, outputs=tuple(replace(each, hold=label != "loop") for each in controller.outputs))
    interface = fuzzyforge.generate(controller, tmp_path, name="fan", layouts=["self-test"]).interface
    assert selftest_on_a_chip(tmp_path, "fan", target) == 0

    source = tmp_path / "fan.c"
    function, parameters, arguments, victim, first_failure = (
        ("step", "fan_state_t *s, int16_t r, int16_t y, uint16_t *u", "s, r, y, u", "*u", 101)
        if label == "loop"
        else ("eval", "const fan_in_t *in, fan_out_t *out", "in, out", f"out->{interface.outputs[-1].c_name}", 1)
    )
    source.write_text(
        f"#define fan_{function} right\n{source.read_text()}#undef fan_{function}\n"
        f"uint8_t fan_{function}({parameters}) {{ uint8_t flags = right({arguments}); {victim} ^= 1; return flags; }}\n"
    )
    assert selftest_on_a_chip(tmp_path, "fan", target) == first_failure


def test_an_unknown_layout_is_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(InputError, match='"make" is not a layout'):
        fuzzyforge.generate(grid_controller(), tmp_path / "out", layouts=["make"])
    assert not (tmp_path / "out").exists()
