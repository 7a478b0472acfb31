/* What both simulators' drivers share.
 *
 * Arguments: CHIP IMAGE, the addresses MAIN EXCHANGE FUNCTION IN OUT FLAGS END, and the sizes of IN and OUT.
 * Standard input holds one IN for each row. Standard output gets, for each row, the cost and the stack depth
 * as uint32_t, then FLAGS, then OUT.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { FAILED = 1, STACK_OVERFLOW = 3, LONGEST_CALL = 200000000 };

static struct {
    uint32_t main, exchange, function, in, out, flags, end, in_size, out_size;
} program;

/* The call in progress. `back` is its return address, and 0 between calls. */
static struct {
    uint32_t back, top, cost, stack;
} call;

static void fail(const char *cause)
{
    fprintf(stderr, "%s\n", cause);
    exit(FAILED);
}

/* Addresses lose the bits outside their mask: Thumb's marker, and the offset that AVR's linker gives RAM. */
static void load(int argc, char **argv, uint32_t code_mask, uint32_t data_mask, uint8_t *memory, size_t size)
{
    FILE *image = argc == 12 ? fopen(argv[2], "rb") : NULL;
    if (!image || !fread(memory, 1, size, image)) {
        fail("cannot read the program");
    }
    fclose(image);
    program.main = atol(argv[3]) & code_mask;
    program.exchange = atol(argv[4]) & code_mask;
    program.function = atol(argv[5]) & code_mask;
    program.in = atol(argv[6]) & data_mask;
    program.out = atol(argv[7]) & data_mask;
    program.flags = atol(argv[8]) & data_mask;
    program.end = atol(argv[9]) & data_mask;
    program.in_size = atol(argv[10]);
    program.out_size = atol(argv[11]);
}

/* `memory` holds the chip's addresses from `origin` on. Exits after the last row. */
static void exchange(uint8_t *memory, uint32_t origin)
{
    if (call.cost) {
        fwrite(&call.cost, sizeof call.cost, 1, stdout);
        fwrite(&call.stack, sizeof call.stack, 1, stdout);
        fwrite(memory + (program.flags - origin), 1, 1, stdout);
        fwrite(memory + (program.out - origin), program.out_size, 1, stdout);
    }
    call.cost = call.stack = 0;
    if (!fread(memory + (program.in - origin), program.in_size, 1, stdin)) {
        exit(0);
    }
}

static void charge(uint32_t cost, uint32_t stack_pointer)
{
    call.cost += cost;
    if (call.cost > LONGEST_CALL) {
        fail("it did not return");
    }
    if (stack_pointer < program.end || stack_pointer > call.top) {
        exit(STACK_OVERFLOW);
    }
    if (call.top - stack_pointer > call.stack) {
        call.stack = call.top - stack_pointer;
    }
}
