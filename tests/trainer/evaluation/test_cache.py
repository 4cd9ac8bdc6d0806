import numpy as np
import pytest

from doorward.media import Sound
from doorward.reasons import Reason
from doorward_trainer.evaluation import cache
from doorward_trainer.evaluation.cache import Cache


def test_a_result_comes_back_as_it_went_in(tmp_path):
    result = (Sound(0.5, np.arange(3, dtype=np.float32)), {"why": [Reason.CLIPPED, None, np.float32(2)]})
    Cache(tmp_path).remember("key", lambda: result)
    sound, rest = Cache(tmp_path).remember("key", pytest.fail)
    assert (sound.time_s, sound.samples.dtype, sound.samples.tolist()) == (0.5, np.float32, [0, 1, 2])
    assert rest == result[1]
    assert rest["why"][0] is Reason.CLIPPED


def test_a_path_in_the_key_stands_for_its_content(tmp_path):
    file, kept = tmp_path / "clip", Cache(tmp_path / "cache")
    for content in ("one", "two"):
        file.write_text(content)
        assert kept.remember([file], file.read_text) == content


def test_a_damaged_entry_is_computed_again(tmp_path):
    Cache(tmp_path).remember("key", lambda: 1)
    next(tmp_path.iterdir()).write_bytes(b"cut")
    assert Cache(tmp_path).remember("key", lambda: 2) == 2


def test_entries_are_private_and_trimmed_to_the_limit(tmp_path, monkeypatch):
    kept = Cache(tmp_path / "cache")
    for key in range(4):
        kept.remember(key, lambda: 0)
    assert kept.folder.stat().st_mode & 0o077 == 0
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 2.5 * next(kept.folder.iterdir()).stat().st_size)
    kept.trim()
    assert len(list(kept.folder.iterdir())) == 2
