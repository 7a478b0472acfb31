/* An integer PID for a motor's speed, whose gains come from scheduler.fis at every step. */
#ifndef PID_H
#define PID_H

#include <stdint.h>

#define PID_STEPS_PER_SECOND 100
#define PID_FULL_DUTY 1000

/* Start it as all zeros, with the motor at rest. */
typedef struct {
    int32_t integral; /* in 2^-24 % of duty */
    int32_t rate;     /* of the error, filtered, in rpm/s */
    int16_t last_speed;
} pid_state_t;

/* Speeds are in rpm. Returns the duty, from 0 to PID_FULL_DUTY. */
int16_t pid_step(pid_state_t *state, int16_t setpoint, int16_t speed);

#endif
