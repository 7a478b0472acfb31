#include "pid.h"

#include "scheduler.h"

#define PERCENT ((int64_t)1 << 24)

/* The scales are constants, so the compiler folds these and no float reaches the chip. */
#define TO_COUNTS(value, FIELD) ((value) * (int32_t)(1.0 / SCHEDULER_IN_##FIELD##_SCALE))
#define GAIN(counts, FIELD) ((int64_t)(counts) * (int32_t)(SCHEDULER_OUT_##FIELD##_SCALE * (double)PERCENT))

static int32_t within_duty(int64_t value)
{
    return (int32_t)((value < 0) ? 0 : ((value > 100 * PERCENT) ? 100 * PERCENT : value));
}

int16_t pid_step(pid_state_t *state, int16_t setpoint, int16_t speed)
{
    int32_t error = (int32_t)setpoint - speed;
    /* The rate comes from the speed alone, so that a new set point gives no kick. */
    state->rate += (((int32_t)state->last_speed - speed) * PID_STEPS_PER_SECOND - state->rate) / 2;
    state->last_speed = speed;

    scheduler_in_t in;
    scheduler_out_t gains;
    in.error = scheduler_in_error_saturate(TO_COUNTS(error, ERROR));
    in.rate = scheduler_in_rate_saturate(TO_COUNTS(state->rate, RATE));
    (void)scheduler_eval(&in, &gains); /* A clamped input is fine here, and some rule always fires. */

    /* The gain is applied before summing, so a change of ki does not move the output. */
    int32_t integral = within_duty(state->integral + GAIN(gains.ki, KI) * error / PID_STEPS_PER_SECOND);
    int64_t wanted = GAIN(gains.kp, KP) * error + integral + GAIN(gains.kd, KD) * state->rate;
    int32_t duty = within_duty(wanted);
    if (duty == wanted) {
        state->integral = integral; /* It stands still while the duty is at a limit. */
    }
    return (int16_t)((int64_t)duty * PID_FULL_DUTY / (100 * PERCENT));
}
