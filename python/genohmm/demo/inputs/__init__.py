"""Simulated input files for every method, for a genome of any size.

Each module has functions that fill a `Simulation`, a chromosome at a time:

    chip.write_probes(Simulation(folder.joinpath, bases=10**8))
"""

from genohmm.demo.inputs.simulation import Simulation

__all__ = ["Simulation"]
