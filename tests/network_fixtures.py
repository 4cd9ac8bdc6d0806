"""The pretrained networks, for every test that looks at a face."""

import fcntl
import importlib.metadata

import pytest

from doorward.face.network_files import models_folder
from doorward.formats.archive import write_atomically
from doorward_trainer.networks.fetch import DLIB_WEIGHTS, ensure_networks


@pytest.fixture(scope="session")
def dlib_weights():
    """The path of dlib's weights in the test package, which is never imported: it needs pkg_resources."""
    files = importlib.metadata.files("face-recognition-models")
    return next(file.locate() for file in files if file.name == DLIB_WEIGHTS.name)


@pytest.fixture(scope="session")
def networks(dlib_weights):
    """All three networks, in the usual models folder, so that the commands under test find them too."""
    folder = models_folder()
    folder.mkdir(parents=True, exist_ok=True)
    # One xdist worker fetches while the others wait.
    with dlib_weights.open("rb") as weights:
        fcntl.flock(weights, fcntl.LOCK_EX)
        if not (folder / DLIB_WEIGHTS.name).exists():
            write_atomically(folder / DLIB_WEIGHTS.name, weights.read(), mode=0o644)
        return ensure_networks(embedding=False)
