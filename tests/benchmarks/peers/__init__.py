"""dlib and Resemblyzer, each in an environment of its own in the user's cache folder."""

import json
import shutil
import subprocess
from pathlib import Path

import click
import numpy as np
import platformdirs

FOLDER = platformdirs.user_cache_path("doorward") / "peers"
# From conda-forge, whose dlib has BLAS and whose PyTorch can be had without CUDA; then from PyPI.
PACKAGES = {
    "dlib": (["dlib=20.0.1=cpu*"], []),
    # Its speech detector still imports pkg_resources.
    "resemblyzer": (["python=3.11", "pytorch-cpu", "pip"], ["resemblyzer==0.1.4", "setuptools<81"]),
}


def python_of(peer):
    folder, (from_conda, from_pypi) = FOLDER / peer, PACKAGES[peer]
    python, stamp, wanted = folder / "bin" / "python", folder / "installed.json", json.dumps(PACKAGES[peer])
    if stamp.exists() and stamp.read_text() == wanted:
        return python
    if not shutil.which("micromamba"):
        raise click.ClickException(
            f"The comparison with {peer} needs micromamba, to install it from conda-forge. Put micromamba on "
            "the PATH, or name the other figures, as in `make bench ONLY='hmm attempt'`."
        )
    click.echo(f"Installing {peer} in {folder}...", err=True)
    create = ["micromamba", "create", "--quiet", "--yes", "--override-channels", "--channel", "conda-forge"]
    subprocess.run([*create, "--prefix", folder, *from_conda], check=True)
    if from_pypi:
        subprocess.run([python, "-m", "pip", "install", "--quiet", *from_pypi], check=True)
    stamp.write_text(wanted)
    return python


def peer_ms(peer, inputs, scratch, *arguments):
    """The peer's mean processor time for these decoded photos or sounds, each the best of three."""
    np.savez(file := scratch / "inputs.npz", *inputs)
    command = [python_of(peer), "-W", "ignore", Path(__file__).with_name("timed.py"), peer, file, *arguments]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
