/* The program on the simulated chip. The controller's header comes in through -include. */

#define PROFILE_PASTE(prefix, word) prefix##word
#define PROFILE_JOIN(prefix, word) PROFILE_PASTE(prefix, word)
#define PROFILE_NAMED(word) PROFILE_JOIN(PROFILE_NAME, word)

/* The simulator takes the last results and leaves the next row whenever this is called. */
__attribute__((noinline)) void profile_exchange(void)
{
    __asm__ volatile("" ::: "memory");
}

/* Stands in for the controller in the program whose size is subtracted. */
void profile_nothing(void)
{
}

uint8_t profile_flags;

#ifdef PROFILE_SENSOR

PROFILE_SENSOR profile_in[2];
PROFILE_ACTUATOR profile_out;
PROFILE_NAMED(state_t) profile_state;

int main(void)
{
    profile_exchange();
    PROFILE_NAMED(reset)(&profile_state, profile_in[1], 0);
    for (;;) {
        profile_flags = PROFILE_NAMED(step)(&profile_state, profile_in[0], profile_in[1], &profile_out);
        profile_exchange();
    }
}

#else

PROFILE_NAMED(in_t) profile_in;
PROFILE_NAMED(out_t) profile_out;

int main(void)
{
    for (;;) {
        profile_exchange();
        profile_flags = PROFILE_NAMED(eval)(&profile_in, &profile_out);
    }
}

#endif
