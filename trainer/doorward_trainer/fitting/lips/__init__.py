"""Fitting the lips' part of a pack."""

from doorward_trainer.fitting.lips.fit import fit_lips

__all__ = ["fit_lips"]
