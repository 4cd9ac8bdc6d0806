"""Trying a model in a child process, where a crash, a hang or a want of memory cannot reach the door."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from doorward.door import releases
from doorward.errors import DoorwardError
from doorward.formats.release import load_release
from doorward.formats.signing import decode_public_key, encode_public_key
from doorward.media import SAMPLE_RATE_HZ, Frame, Sound

PROGRAM = (sys.executable, "-P", "-m", "doorward.door.self_test")
LIMIT_S = 600.0
_POLL_S = 0.05


def self_test(
    folder: Path, model_file: str, keys: Sequence[Ed25519PublicKey], between: Callable[[], None]
) -> None:
    """Raises DoorwardError. `between` is called while it runs, and may end it by raising."""
    deadline_s = time.monotonic() + LIMIT_S
    command = [*PROGRAM, str(folder), model_file, *map(encode_public_key, keys)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        try:
            while child.poll() is None:
                if time.monotonic() > deadline_s:
                    raise DoorwardError(f"The model's self-test did not end within {LIMIT_S:.0f} s.")
                between()
                time.sleep(_POLL_S)
        finally:
            child.kill()
        said = child.communicate()[0].decode(errors="replace").strip()
    if child.returncode:
        raise DoorwardError(
            f"The model failed its self-test ({said or f'it crashed, with status {child.returncode}'}). "
            "Run `doorward rollback`, or upgrade the door."
        )


def exercise(folder: Path, model_file: str, keys: Sequence[Ed25519PublicKey]) -> None:
    """Load every file as the door will, and judge one second of noise."""
    verifier = releases.build_verifier(load_release(folder, keys, model_file))
    rng = np.random.default_rng(0)
    take = verifier.start(tuple("4729"))
    for time_s in (0.0, 0.5):
        take.push(Frame(time_s, rng.integers(1, 4, (480, 640, 3), np.uint8)))
    take.push(Sound(0.0, rng.normal(0, 0.01, SAMPLE_RATE_HZ).astype(np.float32)))
    verifier.judge(take.finish())


def main() -> None:
    os.nice(10)
    folder, model_file, *keys = sys.argv[1:]
    try:
        exercise(Path(folder), model_file, [decode_public_key(key) for key in keys])
    except Exception as error:
        print(f"{type(error).__name__}: {error}"[:300])
        sys.exit(1)


if __name__ == "__main__":
    main()
