"""Computes fan.csv from a physical model. Nothing in the table was measured.

A power transistor sits on a ducted plate-fin heat sink. For each air temperature and power, the table
gives the least fan duty that holds the junction at 85 degC, within the fan's limits.

    python make_table.py > fan.csv
"""

import math

import numpy as np
from scipy.optimize import brentq

JUNCTION_LIMIT = 85.0  # degC
JUNCTION_TO_SINK = 0.22  # K/W, through the case and the paste
FINS, FIN_HEIGHT, FIN_LENGTH, FIN_THICKNESS, FIN_GAP = 14, 0.030, 0.080, 0.001, 0.0035  # m
ALUMINIUM_CONDUCTIVITY = 200.0  # W/(m K)
FULL_FLOW = 0.0085  # m^3/s. By the fan laws, flow is proportional to speed.
LEAST_DUTY, FULL_DUTY = 15.0, 100.0  # %. Below the least, the fan stalls.
AIR_CONDUCTIVITY, AIR_VISCOSITY, AIR_HEAT_CAPACITY, PRANDTL = 0.027, 1.9e-5, 1007.0, 0.71  # SI units


def sink_to_air(duty: float, ambient: float) -> float:
    """The heat sink's thermal resistance in K/W, taken as a heat exchanger with one wall temperature."""
    density = 101_325 / (287.05 * (ambient + 273.15))
    mass_flow = density * FULL_FLOW * duty / FULL_DUTY
    reynolds = mass_flow / ((FINS - 1) * FIN_GAP * FIN_HEIGHT) * FIN_LENGTH / AIR_VISCOSITY
    # Laminar flow along a flat plate.
    film = 0.664 * math.sqrt(reynolds) * PRANDTL ** (1 / 3) * AIR_CONDUCTIVITY / FIN_LENGTH
    fin_parameter = FIN_HEIGHT * math.sqrt(2 * film / (ALUMINIUM_CONDUCTIVITY * FIN_THICKNESS))
    fin_efficiency = math.tanh(fin_parameter) / fin_parameter
    area = (FINS - 1) * FIN_LENGTH * (2 * FIN_HEIGHT * fin_efficiency + FIN_GAP)
    capacity = mass_flow * AIR_HEAT_CAPACITY
    return 1 / (capacity * (1 - math.exp(-film * area / capacity)))


def needed_duty(ambient: float, power: float) -> float:
    def excess(duty: float) -> float:
        return ambient + power * (JUNCTION_TO_SINK + sink_to_air(duty, ambient)) - JUNCTION_LIMIT

    if excess(LEAST_DUTY) <= 0:
        return LEAST_DUTY
    if excess(FULL_DUTY) >= 0:
        return FULL_DUTY
    return float(brentq(excess, LEAST_DUTY, FULL_DUTY))


if __name__ == "__main__":
    print("ambient [degC],power [W],duty [%]")
    for ambient in np.linspace(10, 45, 15):
        for power in np.linspace(20, 70, 21):
            print(f"{ambient:.1f},{power:.1f},{needed_duty(ambient, power):.1f}")
