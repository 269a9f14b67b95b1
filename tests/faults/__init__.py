"""Faults injected into real runs on the lab: `make faults`."""
