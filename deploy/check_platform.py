"""Names an unsupported Python or platform before pip spends minutes finding out. Runs on old Pythons too."""

import platform
import sys

# Where both network runtimes, onnxruntime and LiteRT, have wheels.
PLATFORMS = {("Linux", "x86_64"), ("Linux", "aarch64"), ("Darwin", "arm64")}
OLDEST_PYTHON = (3, 11)

if sys.version_info[:2] < OLDEST_PYTHON:
    sys.exit(
        f"Doorward needs Python 3.11 or later, and this is {platform.python_version()}. "
        "Name a newer one, as in: make demo PYTHON=python3.13"
    )
if (platform.system(), platform.machine()) not in PLATFORMS or sys.maxsize < 2**32:
    sys.exit(
        "Doorward needs 64-bit Linux (x86-64 or Arm) or macOS on Apple silicon, and this is "
        f"{platform.architecture()[0]} {platform.system()} on {platform.machine()}. On Windows, use WSL."
    )
