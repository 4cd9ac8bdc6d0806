"""Fusion methods, as scikit-learn estimators that export to ONNX."""
