"""Fitting the face experts."""

from doorward_trainer.fitting.face.fit import fit_face

__all__ = ["fit_face"]
