/* Runs pid.c against a simulated motor on the host, and prints the response as CSV. */
#include <stdio.h>

#include "pid.h"

int main(void)
{
    const double step = 1.0 / PID_STEPS_PER_SECOND, top_speed = 3000, drive_lag = 0.05, inertia_lag = 0.4;
    const int16_t setpoint = 1500;
    pid_state_t state = {0, 0, 0};
    double drive = 0, speed = 0;

    puts("time [s],setpoint [rpm],speed [rpm],duty [%]");
    for (int tick = 0; tick < 4 * PID_STEPS_PER_SECOND; tick++) {
        double duty = (double)pid_step(&state, setpoint, (int16_t)(speed + 0.5)) / PID_FULL_DUTY;
        double load = (tick < 2 * PID_STEPS_PER_SECOND) ? 0 : 0.2;
        printf("%.2f,%d,%.1f,%.1f\n", tick * step, setpoint, speed, 100 * duty);
        speed += (top_speed * (drive - load) - speed) * step / inertia_lag;
        drive += (duty - drive) * step / drive_lag;
    }
    return 0;
}
