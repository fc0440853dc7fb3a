"""R'HOM's `rhom.em`, as its manual describes it. All tables are in its a, g, c, t order."""

from genohmm.compat.rhom.em import RhomRun, run

__all__ = ["RhomRun", "run"]
