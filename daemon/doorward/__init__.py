"""Everything that runs at the door."""

import os

# Nothing may leave the site, and onnxruntime reports to its maker unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
