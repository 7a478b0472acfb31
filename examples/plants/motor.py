"""The speed of a small DC motor, whose driver limits the current, with viscous and dry friction."""

import numpy as np

sample_time = 0.002
sensor = {"name": "speed", "unit": "rad/s", "range": [-400, 400], "raw": [-8000, 8000], "noise": 0.3}
actuator = {"name": "voltage", "unit": "V", "range": [-12, 12], "raw": [-1000, 1000]}
scenario = [
    {"setpoint": 200, "duration": 0.5},
    {"start": 60, "setpoint": -60, "duration": 0.5},
]
spread = {"gain": 0.1, "inertia": 0.2, "friction": 0.3}

RESISTANCE, INDUCTANCE, CONSTANT, VISCOSITY, CURRENT_LIMIT = 2.0, 0.004, 0.03, 1e-5, 3.0

# The speed, which is what the sensor reads, and the current.
initial_state = [0.0, 0.0]
# The speed is averaged over a sample, and the output is written a little after it is read.
dead_time = 0.002


def step(state, u, dt, inertia=3e-5, friction=0.008):
    speed, current = state
    settled = (u - CONSTANT * speed) / RESISTANCE
    current = settled + (current - settled) * np.exp(-dt * RESISTANCE / INDUCTANCE)
    current = np.minimum(np.maximum(current, -CURRENT_LIMIT), CURRENT_LIMIT)
    free = speed + dt * (CONSTANT * current - VISCOSITY * speed) / inertia
    # Dry friction slows the shaft, and holds it once it stops.
    return np.sign(free) * np.maximum(np.abs(free) - dt * friction / inertia, 0), current
