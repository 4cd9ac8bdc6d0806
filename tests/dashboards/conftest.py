from contextlib import closing

import pytest

from tests.faults.rig import Rig


class PromptRig(Rig):
    """Sends late news after a second, which is time enough for the tests' listener to reconnect."""

    program = (
        "-c",
        "import runpy, doorward.link.late as late; late.SETTLE_S = 1; "
        "runpy.run_module('tests.faults.scripted', run_name='__main__')",
    )


@pytest.fixture
def door(tmp_path, broker, client):
    with closing(PromptRig(tmp_path, broker, client)) as rig:
        yield rig
