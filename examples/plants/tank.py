"""The level in a conical tank. The same flow moves it ten times as fast at 20 cm as at 80 cm."""

import numpy as np

sample_time = 2.0
sensor = {"name": "level", "unit": "cm", "range": [0, 100], "raw": [0, 4095]}
actuator = {"name": "inflow", "unit": "mL/s", "range": [0, 1000], "raw": [0, 1023]}
scenario = [{"start": level, "setpoint": level + 2, "duration": 600} for level in (20, 34, 49, 63, 78)]
spread = {"gain": 0.15, "dead_time": 0.2, "outlet": 0.1}

BOTTOM_RADIUS, SLOPE = 2.0, 0.25

initial_state = 0.0
# The water's way through the pipe.
dead_time = 4.0


def step(level, u, dt, outlet=50.0):
    area = np.pi * (BOTTOM_RADIUS + SLOPE * level) ** 2
    return np.maximum(level + dt * (u - outlet * np.sqrt(level)) / area, 0)
