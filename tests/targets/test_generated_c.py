"""What the C promises, whichever kernel computes it."""

import re

import numpy as np
import pytest
from support import ROOT, require_target, require_tool, run_tool
from targets.catalogue import controller_named, write, written_plans

from fuzzyforge.codegen.plan import plans
from fuzzyforge.codegen.profiling import TARGETS, profile_code
from fuzzyforge.codegen.render import render
from fuzzyforge.codegen.samples import sample_rows, sample_steps
from fuzzyforge.codegen.verification.host import compile_controller

# Controllers, and which of their kernels to try, from the fastest.
KERNELS = {
    "loop": slice(1),
    "controllers/pd7_sugeno.fll": slice(None),
    "controllers/pid5_mamdani.fll": slice(0, None, 2),
    "controllers/pd7_loose_mamdani.fll": slice(1),
    "wild/55_triangular_49rules.fis": slice(2),
    **dict.fromkeys(["plain1", "plain2", "plain3", "exotic2", "exotic9", "exotic11"], slice(1)),
}
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror", "-Os", "-c"]
COMPILERS = {
    "gcc": ["gcc", "-std=c99"],
    "clang": ["clang", "-std=c99"],
    "cortex-m0": ["arm-none-eabi-gcc", "-std=c99", "-mcpu=cortex-m0", "-mthumb"],
    "avr": ["avr-gcc", "-std=c99", "-mmcu=atmega328p"],
    "c++": ["clang", "-std=c++11", "-x", "c++"],
    "avr-c++": ["avr-gcc", "-std=c++11", "-x", "c++", "-mmcu=atmega328p"],
}
# Integer arithmetic from the compiler's own library. Float helpers and libc's functions match neither pattern.
INTEGER_HELPERS = {
    "cortex-m0": r"__aeabi_(u?[il]div(mod)?|lmul|llsl|llsr|lasr|u?lcmp)|__gnu_thumb1_case_\w+|__clz[sd]i2",
    "avr": r"__\w+[qhsd]i[234](_s8)?|__tablejump2?__",
}


@pytest.fixture(scope="module", params=KERNELS)
def kernels(request, tmp_path_factory):
    return written_plans(controller_named(request.param), tmp_path_factory.mktemp("kernels"))[KERNELS[request.param]]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_it_compiles_without_a_warning_and_needs_only_flash_and_integer_helpers(kernels, compiler):
    command = COMPILERS[compiler]
    require_tool(command[0])
    for plan, folder in kernels:
        run_tool(*command, *STRICT, f"{plan.interface.name}.c", "-o", f"{compiler}.o", cwd=folder)
        if compiler in INTEGER_HELPERS:
            listing = run_tool(command[0].replace("gcc", "nm"), folder / f"{compiler}.o").stdout
            symbols = [line.split()[-2:] for line in listing.splitlines()]
            needed = [name for kind, name in symbols if kind == "U"]
            assert [name for name in needed if not re.fullmatch(INTEGER_HELPERS[compiler], name)] == []
            assert [name for kind, name in symbols if kind in "bBdDC"] == []
            exported = {name.removeprefix(plan.interface.name) for kind, name in symbols if kind in "TRW"}
            assert exported == ({"_eval", "_reset", "_step"} if plan.loop else {"_eval"})


@pytest.mark.parametrize("seed", range(100, 112))
@pytest.mark.parametrize("style", ["plain", "exotic"])
def test_no_kernel_of_a_random_controller_warns(style, seed, tmp_path):
    require_tool("clang")
    sources = [folder / f"random{seed}.c" for _, folder in written_plans(controller_named(f"{style}{seed}"), tmp_path)]
    run_tool(*COMPILERS["clang"], *STRICT, "-fsyntax-only", *sources)


@pytest.mark.parametrize("target", TARGETS)
def test_every_chip_gives_the_hosts_bits_with_no_static_ram(kernels, target):
    require_target(target)
    for plan, folder in kernels:
        name, counts = plan.interface.name, sample_rows(plan.interface.inputs, 30, 50)
        with compile_controller(folder, name) as host:
            cases = [("eval", counts, *host.run(counts, carry=True))]
            if plan.loop:
                steps = sample_steps(plan.loop.sensor.field, 200, 100)
                cases.append(("step", steps, *host.replay(steps, np.arange(len(steps)) == 0, 0)[:2]))
        for function, rows, outputs, flags in cases:
            chip = profile_code(folder, name, rows, target, function)
            assert chip.outputs.ravel().tolist() == outputs.ravel().tolist(), plan.kernel.summary
            assert (chip.flags.tolist(), chip.static_ram) == (flags.tolist(), 0)


def test_cppcheck_finds_only_the_documented_misra_deviations(kernels):
    require_tool("cppcheck")
    documented = re.findall(r"^\| (\d+\.\d+)(?: in `(.+?)`)? \|", (ROOT / "docs/firmware.md").read_text("utf-8"), re.M)
    options = ["--quiet", "--std=c99", "--platform=unix32", "--enable=warning,style,performance,portability"]
    options += ["--addon=misra", "--template={id} {file}:{line} {message}"]
    options += [f"--suppress=misra-c2012-{rule}:{file or '*'}" for rule, file in documented]
    for plan, folder in kernels:
        name = plan.interface.name
        done = run_tool("cppcheck", *options, f"-D{name.upper()}_REAL_UNITS", f"{name}.c", cwd=folder)
        assert done.stdout + done.stderr == "", plan.kernel.summary


@pytest.mark.parametrize("compiler", ["gcc", "avr"])
def test_several_controllers_share_one_folder_and_one_firmware(compiler, tmp_path):
    require_tool(COMPILERS[compiler][0])
    names = {"loop": 0, "plain0": 0, "plain10": 0, "plain6": -1, "exotic1": 0}
    for name, kernel in names.items():
        write(tmp_path, render(list(plans(controller_named(name), name))[kernel]))
    includes = "".join(f'#define {name.upper()}_REAL_UNITS\n#include "{name}.h"\n' for name in names)
    calls = "".join(f"{{ static {name}_in_t in; {name}_out_t out; {name}_eval(&in, &out); }}\n" for name in names)
    (tmp_path / "main.c").write_text(f"{includes}int main(void) {{\n{calls}return 0;\n}}\n")
    run_tool(*COMPILERS[compiler], *STRICT[:-1], *tmp_path.glob("*.c"), "-o", tmp_path / "firmware")
