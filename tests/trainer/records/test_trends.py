from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from click.testing import CliRunner

from doorward_trainer.cli import main
from doorward_trainer.records.copy import AuditCopy
from doorward_trainer.records.trends import Trend, trends
from tests.trainer.records.logs import Log, person, state_of

ADA = "a" * 16


class Resident:
    """Comes once a day, starting 200 days ago."""

    def __init__(self, folder):
        self.copy, self.log, self.state = AuditCopy(folder), Log(max_days=90), state_of({ADA: person("Ada")})
        self.today = datetime.now(UTC) - timedelta(days=200)

    def scores(self, fused, days):
        for day in range(days):
            self.today += timedelta(days=1)
            self.log.decide(self.today, ADA, fused + day % 3)
        self.copy.fetch("front", self.log.ask)
        return trends(self.copy, self.state).get(ADA)


@pytest.fixture
def ada(tmp_path):
    return Resident(tmp_path)


def test_a_fall_is_flagged_and_new_samples_clear_it(ada, tmp_path):
    assert ada.scores(40, 29) is None
    assert not ada.scores(40, 1).falling
    assert not ada.scores(20, 3).falling  # a cold
    assert ada.scores(20, 7) == Trend(41, 21, falling=True)

    ada.state = state_of({ADA: person("Ada", added_at=ada.today)})
    assert ada.scores(20, 1) is None
    assert not ada.scores(20, 30).falling


def test_a_slow_drift_shows_after_its_records_have_expired(ada, tmp_path):
    ada.scores(40, 30)
    ada.copy.prune()
    for fused in (37, 34, 31, 28):
        trend = ada.scores(fused, 40)
    assert trend.falling
    (tmp_path / "site.json").write_text(ada.state.model_dump_json())
    output = CliRunner().invoke(main, ["scores", "--offline", "--site", str(tmp_path)]).output
    assert "Ada: the fused score has fallen from 41 to 29" in output
    assert f"doorward enrol {ADA} --add" in output


def test_a_new_pack_starts_afresh_and_forgetting_leaves_no_baseline(ada):
    ada.scores(40, 30)
    ada.state = state_of({ADA: person("Ada")})
    assert ada.scores(20, 1) is None
    assert not ada.scores(20, 30).falling
    trends(ada.copy, state_of({}))
    with ada.copy.opened() as database:
        assert database.execute("SELECT * FROM baselines").fetchall() == []


@pytest.mark.parametrize(("recent_mean", "lowest", "highest"), [(40, 0, 0.001), (20, 0.9, 1)])
def test_how_often_simulated_people_are_flagged(recent_mean, lowest, highest):
    rng = np.random.default_rng(0)
    flags = [
        Trend.of(list(rng.normal(40, 8, 20)), list(rng.normal(recent_mean, 8, 10))).falling
        for _ in range(2000)
    ]
    print(sum(flags))
    assert lowest <= np.mean(flags) <= highest
