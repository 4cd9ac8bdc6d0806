import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.broker_fixtures", "tests.network_fixtures"]

for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "ORT_DISABLE_TELEMETRY"):
    os.environ[variable] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def require():
    """Skip for want of something, with the reason. CI has everything, so there it is a failure."""

    def check(present, reason):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session")
def data(require):
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    require(folder.is_dir(), "needs the public recordings in ../shared/data")
    return folder
