"""The operator's commands on large inputs, in processor time."""

import os
from dataclasses import replace
from functools import partial
from itertools import cycle, islice

import cv2
import numpy as np
from PIL import Image

from doorward.capture.files import MAX_DURATION_S, read_frames, read_sound
from doorward.capture.recording import write_video
from doorward.media import SAMPLE_RATE_HZ, Frame, Sound
from doorward_trainer.manifest import write_manifest
from tests.benchmarks.bench_commands import enrol, videos
from tests.benchmarks.figures import Figure, children_s, run
from tests.benchmarks.studio import filmed, framed
from tests.end_to_end.grid_visitor import FRAME_RATE_HZ


def _photo(studio, path):
    """Enlarged, with a sensor's grain, which is what makes a real one slow to decode."""
    large = cv2.resize(
        next(read_frames(studio.data / "london" / "001-neutral.jpg")).rgb[:, 70:475], (3024, 4032)
    )
    grainy = large + studio.rng.normal(0, 4, large.shape).astype(np.float32)
    Image.fromarray(grainy.clip(0, 255).astype(np.uint8)).save(path, quality=92)
    return path


def _minute_of_video(rows, path):
    """Each of three takes is followed by a wait, to fill 20 s."""
    pictures, samples = [], []
    for row in rows:
        take = [framed(frame.rgb, (1920, 1080)) for frame in read_frames(row.face)]
        pictures += [*take, *islice(cycle(take[-5:]), 20 * FRAME_RATE_HZ - len(take))]
        sound = read_sound(row.voice).samples
        quiet = np.pad(sound[-SAMPLE_RATE_HZ // 10 :], (0, 20 * SAMPLE_RATE_HZ), "reflect")
        samples.append(np.append(sound, quiet)[: 20 * SAMPLE_RATE_HZ])
    return _saved(path, filmed(pictures, np.concatenate(samples)))


def _saved(path, items):
    with path.open("wb") as file:
        write_video(file, items, compressed=True)
    return path


def media(studio):
    rows, folder = studio.rows("grid", "enrol"), studio.scratch
    sounds = ["--sound" if word == "--video" else word for word in videos(rows)]
    seconds = children_s(
        enrol, studio.empty_site("media"), "--photo", _photo(studio, folder / "photo.jpg"), *sounds
    )
    yield Figure("`doorward enrol` from a 12-megapixel photo and three sounds", seconds, "s")

    video, digits = _minute_of_video(rows, folder / "minute.mkv"), "".join("".join(row.words) for row in rows)
    seconds = children_s(enrol, studio.empty_site("media"), "--video", video, digits)
    yield Figure("`doorward enrol` from a minute of 1080p video", seconds, "s")

    length_s = 5 * MAX_DURATION_S
    frames = [Frame(time_s, np.zeros((48, 64, 3), np.uint8)) for time_s in range(length_s)]
    video = _saved(folder / "long.mkv", [*frames, Sound(0, np.zeros(length_s * SAMPLE_RATE_HZ))])
    command = ("enrol", "Ada", "--consent", "--site", studio.empty_site("media"), "--video", video, digits)
    seconds = children_s(partial(run, fails=True), "doorward", *command)
    yield Figure(f"Refusing a video of {length_s // 60} minutes", seconds, "s")


def site(studio):
    folder = studio.large_site("large")
    os.environ["DOORWARD_BACKUP_PASSPHRASE"] = "correct horse battery"
    for name, *arguments in (
        ("forget", "Person 0", "--yes"),
        ("enrol", "Ada", "--consent", *videos(studio.rows("grid", "enrol"))),
        ("rules", "Ada", "--hours", "mon-fri 08:00-18:00"),
        ("backup", folder.with_name("backup")),
    ):
        seconds = children_s(run, "doorward", name, *arguments, "--site", folder)
        yield Figure(f"`doorward {name}` on a site of 1,000", seconds, "s")


def evaluate(studio):
    usual = [*studio.rows("chimeric-clean", "enrol"), *studio.rows("chimeric-clean", "test")]
    for copies in (1, 10):
        rows = [replace(row, person=f"{row.person}-{copy}") for copy in range(copies) for row in usual]
        write_manifest(manifest := studio.scratch / "manifest.csv", rows)
        seconds = children_s(
            run, "doorward", "evaluate", manifest, "--no-cache", "--out", studio.scratch / "out"
        )
        people, tests = len({row.person for row in rows}), sum(row.role == "test" for row in rows)
        yield Figure(
            f"`doorward evaluate`, {tests:,} photos with sound against {people} people", seconds, "s"
        )
