"""Fitting the voice experts."""

from doorward_trainer.fitting.voice.fit import fit_voice

__all__ = ["fit_voice"]
