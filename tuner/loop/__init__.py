"""Closed-loop tuning: plants, scenarios, the simulator, costs, and the structures that are searched."""
