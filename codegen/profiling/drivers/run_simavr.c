/* Counts cycles on an AVR with a two-byte program counter. rows.h has the protocol. */
#include <simavr/sim_avr.h>

#include "rows.h"

static void log_errors(avr_t *avr, const int level, const char *format, va_list values)
{
    if (level <= LOG_ERROR) {
        vfprintf(stderr, format, values);
    }
}

/* The address just above the free stack. AVR's own pointer is one below it. */
static uint32_t stack_pointer(const avr_t *avr)
{
    return (avr->data[R_SPH] << 8) + avr->data[R_SPL] + 1;
}

/* Whether the next instruction is OUT to the given port. */
static int writes_port(const avr_t *avr, unsigned port)
{
    unsigned opcode = (avr->flash[avr->pc + 1] << 8) | avr->flash[avr->pc];
    return (opcode & 0xf800) == 0xb800 && (((opcode >> 5) & 0x30) | (opcode & 0x0f)) == port;
}

int main(int argc, char **argv)
{
    avr_global_logger_set(log_errors);
    avr_t *avr = avr_make_mcu_by_name(argv[1]);
    if (!avr || avr_init(avr)) {
        fail("simavr does not know this chip");
    }
    load(argc, argv, ~0u, 0xffff, avr->flash, avr->flashend + 1);
    avr->codeend = avr->flashend;

    /* A frame is made by writing the pointer's high byte and then its low one. Between them it points anywhere. */
    int is_half_written = 0;
    for (;;) {
        if (avr->pc == program.exchange) {
            exchange(avr->data, 0);
        } else if (avr->pc == call.back) {
            call.back = 0;
        } else if (avr->pc == program.function && !call.back) {
            const uint8_t *pushed = avr->data + stack_pointer(avr);
            call.back = 2 * ((pushed[0] << 8) | pushed[1]);
            call.top = stack_pointer(avr) + 2;
        }
        is_half_written = writes_port(avr, AVR_DATA_TO_IO(R_SPH))
                          || (is_half_written && !writes_port(avr, AVR_DATA_TO_IO(R_SPL)));
        avr_cycle_count_t before = avr->cycle;
        if (avr_run(avr) != cpu_Running || avr->pc == 0) {
            fail("it crashed");
        }
        if (call.back) {
            charge(avr->cycle - before, is_half_written ? call.top : stack_pointer(avr));
        }
    }
}
