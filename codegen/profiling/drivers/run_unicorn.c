/* Counts instructions on Cortex-M and RISC-V. rows.h has the protocol, and core.ld the memory map. */
#include <string.h>
#include <unicorn/unicorn.h>

#include "rows.h"

enum { ORIGIN = 0x08000000, FLASH_SIZE = 8 << 20, RAM_SIZE = 1 << 20 };

static const struct core {
    const char *name;
    uc_arch arch;
    uc_mode mode;
    int model, stack_pointer, return_address;
} cores[] = {
    /* UC_MODE_MCLASS would override the model, and a Cortex-M0 would run instructions that it lacks. */
    {"cortex-m0", UC_ARCH_ARM, UC_MODE_THUMB, UC_CPU_ARM_CORTEX_M0, UC_ARM_REG_SP, UC_ARM_REG_LR},
    {"cortex-m4", UC_ARCH_ARM, UC_MODE_THUMB, UC_CPU_ARM_CORTEX_M4, UC_ARM_REG_SP, UC_ARM_REG_LR},
    {"rv32imc", UC_ARCH_RISCV, UC_MODE_RISCV32, UC_CPU_RISCV32_SIFIVE_E31, UC_RISCV_REG_SP, UC_RISCV_REG_RA},
}, *core = cores;

static _Alignas(16384) uint8_t memory[FLASH_SIZE + RAM_SIZE];

static void check(uc_err error)
{
    if (error) {
        fail(uc_strerror(error));
    }
}

static uint32_t read_register(uc_engine *engine, int which)
{
    uint32_t value;
    check(uc_reg_read(engine, which, &value));
    return value;
}

/* Thumb's IT makes up to four instructions conditional. The chip spends time on one whose condition fails, but
 * unicorn does not report it. So they are all charged here, and are free when they are reported. */
static uint32_t thumb_instructions(uint32_t address)
{
    static uint32_t charged_from, charged_to;
    if (charged_from < address && address < charged_to) {
        return 0;
    }
    const uint8_t *opcode = memory + (address - ORIGIN);
    uint32_t count = 1;
    charged_from = address;
    charged_to = address + 2;
    for (unsigned mask = opcode[1] == 0xbf ? opcode[0] & 15 : 0; mask; mask = (mask << 1) & 15) {
        charged_to += memory[charged_to - ORIGIN + 1] >= 0xe8 ? 4 : 2;
        count++;
    }
    return count;
}

static void before_instruction(uc_engine *engine, uint64_t address, uint32_t size, void *unused)
{
    if (address == program.exchange) {
        exchange(memory, ORIGIN);
    } else if (address == call.back) {
        call.back = 0;
    } else if (address == program.function && !call.back) {
        call.back = read_register(engine, core->return_address) & ~1u;
        call.top = read_register(engine, core->stack_pointer);
    }
    if (call.back) {
        charge(core->arch == UC_ARCH_ARM ? thumb_instructions(address) : 1, read_register(engine, core->stack_pointer));
    }
}

int main(int argc, char **argv)
{
    load(argc, argv, ~1u, ~0u, memory, sizeof memory);
    while (strcmp(core->name, argv[1])) {
        if (++core == cores + sizeof cores / sizeof *cores) {
            fail("unknown core");
        }
    }
    uc_engine *engine;
    uc_hook hook;
    uint32_t top = ORIGIN + sizeof memory;
    check(uc_open(core->arch, core->mode, &engine));
    check(uc_ctl_set_cpu_model(engine, core->model));
    check(uc_mem_map_ptr(engine, ORIGIN, FLASH_SIZE, UC_PROT_READ | UC_PROT_EXEC, memory));
    check(uc_mem_map_ptr(engine, ORIGIN + FLASH_SIZE, RAM_SIZE, UC_PROT_READ | UC_PROT_WRITE, memory + FLASH_SIZE));
    check(uc_reg_write(engine, core->stack_pointer, &top));
    check(uc_hook_add(engine, &hook, UC_HOOK_CODE, before_instruction, NULL, 1, 0));
    check(uc_emu_start(engine, program.main | (core->arch == UC_ARCH_ARM), 0, 0, 0));
    fail("it crashed");
}
