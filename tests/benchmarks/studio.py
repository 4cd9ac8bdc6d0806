"""The people, recordings and sites that the benchmarks share, each made once."""

import shutil
from functools import cached_property
from itertools import cycle, islice

import cv2
import numpy as np

from doorward.capture.files import chunks, read_sound, replay
from doorward.door.policy import DEFAULT_FALSE_ACCEPT_RATE
from doorward.formats.pack import Pack
from doorward.formats.roster import SiteRules
from doorward.media import DIGITS, SAMPLE_RATE_HZ, Frame, Sound
from doorward.verify.verifier import Verifier
from doorward_trainer.manifest import read_manifest
from doorward_trainer.networks.fetch import ensure_networks
from doorward_trainer.site.folder import create_site
from tests.benchmarks.crowd import admit, strangers
from tests.end_to_end.grid_visitor import FRAME_RATE_HZ, REST_S, GridTalker

CAMERA_SIZE = (640, 480)
# Longer than the door waits for a digit that it has not heard, so a recording's end never hurries it.
_SILENCE_S = 2


def framed(rgb, size=CAMERA_SIZE):
    """Enlarged to the height of `size`, with its sides drawn out to the width."""
    width, height = size
    large = cv2.resize(rgb, (height * rgb.shape[1] // rgb.shape[0], height), interpolation=cv2.INTER_CUBIC)
    spare = width - large.shape[1]
    return cv2.copyMakeBorder(large, 0, 0, spare // 2, spare - spare // 2, cv2.BORDER_REPLICATE)


def filmed(pictures, samples):
    """In the order and the pieces that a camera and a microphone deliver. The pictures repeat if too few."""
    times_s = np.arange(0, len(samples) / SAMPLE_RATE_HZ, 1 / FRAME_RATE_HZ).tolist()
    pairs = zip(map(Frame, times_s, cycle(pictures)), chunks(Sound(0.0, samples)), strict=False)
    return [item for pair in pairs for item in pair]


class Studio:
    def __init__(self, data, scratch):
        self.data, self.scratch = data, scratch
        self.pack, self.networks = Pack.shipped(), ensure_networks(embedding=True)
        self.rng = np.random.default_rng(0)
        self._talker = GridTalker(data, "s1")

    def rows(self, manifest, role):
        return [row for row in read_manifest(self.data / f"{manifest}.csv") if row.role == role]

    def verifier(self, templates):
        return Verifier(self.pack, self.networks, {str(row): each for row, each in enumerate(templates)})

    def template(self, manifest):
        """Of the manifest's first person."""
        verifier, rows = self.verifier([]), self.rows(manifest, "enrol")
        own = [row for row in rows if row.person == rows[0].person]
        return verifier.enrol([verifier.observe(replay(row.face, row.voice), row.words) for row in own])

    @cached_property
    def resident(self):
        """GRID's talker s1, with face, voice and lips."""
        return self.template("grid")

    @cached_property
    def foreigner(self):
        """The same face and lips with a voice that says its digits in Arabic."""
        return {**self.resident, "voice": self.template("chimeric-clean")["voice"]}

    def crowd(self, template, count):
        return [template, *strangers(template, count - 1, self.rng)]

    def answer(self, words):
        """s1 says `words` and falls silent. Returns the items, and when the last digit ends."""
        sound, *frames = self._talker(words)
        rest = round(REST_S * FRAME_RATE_HZ)
        pictures = [framed(frame.rgb) for frame in frames]
        # The last moments are played back and forth.
        pictures += islice(cycle(pictures[:-rest:-1] + pictures[-rest:-1]), _SILENCE_S * FRAME_RATE_HZ)
        quiet = sound.samples[-SAMPLE_RATE_HZ // 10 :]
        samples = np.append(
            sound.samples, np.pad(quiet, (0, _SILENCE_S * SAMPLE_RATE_HZ), "reflect")[len(quiet) :]
        )
        return filmed(pictures, samples), (len(frames) - rest) / FRAME_RATE_HZ

    def answers(self, count):
        for _ in range(count):
            words = tuple(self.rng.choice(DIGITS, 4, replace=False).tolist())
            yield words, self.answer(words)[0]

    def arabic_answers(self, count):
        """Under s1's pictures. The lips do not fit, but finding that out takes the same work."""
        rows = self.rows("chimeric-clean", "test")
        for row, (_, items) in zip(rows[:: len(rows) // count], self.answers(count), strict=False):
            pictures = [item.rgb for item in items if isinstance(item, Frame)]
            yield row.words, filmed(pictures, read_sound(row.voice).samples)

    def empty_site(self, name):
        shutil.rmtree(folder := self.scratch / name, ignore_errors=True)
        rules = SiteRules(false_accept_rate=DEFAULT_FALSE_ACCEPT_RATE, time_zone="UTC")
        create_site(folder, rules, self.pack, self.networks.folder)
        return folder

    @cached_property
    def _thousand(self):
        admit(folder := self.empty_site("thousand"), self.crowd(self.resident, 1000))
        return folder

    def large_site(self, name):
        """s1, who is "Person 0", and 999 others."""
        return shutil.copytree(self._thousand, self.scratch / name / "site")
