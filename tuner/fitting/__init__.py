"""Fits controllers to tables, and encodes any controller as chromosomes."""
