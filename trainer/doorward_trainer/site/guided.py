"""Enrolment at this computer's webcam and microphone."""

import random
from collections.abc import Callable, Iterable, Iterator

import click

from doorward.capture.live import laptop_sensors
from doorward.door.listening import ANSWER_WITHIN_S, listen
from doorward.door.ports import Captured
from doorward.errors import DoorwardError
from doorward.media import Frame, Sound, Words
from doorward.verify.verifier import Verifier
from doorward_trainer.site.clips import Clip, enrolment_prompts
from doorward_trainer.site.enrolment import advice

DIGITS_IN_TAKE = 5  # few enough to hold in mind while looking at the camera
TRIES = 4

# Given a limit in seconds, yields what camera and microphone deliver from now on.
Recorder = Callable[[float], Iterable[Frame | Sound]]


def record_at_webcam(verifier: Verifier, pace: float = 1.0) -> list[Clip]:
    with laptop_sensors() as sensors:
        return record_clips(verifier, sensors.record, pace)


def record_clips(verifier: Verifier, record: Recorder, pace: float = 1.0) -> list[Clip]:
    """Prompt for each digit three times, and repeat at once any take that is not good enough."""
    prompts = enrolment_prompts(DIGITS_IN_TAKE, random.Random())
    click.echo("Face the camera at arm's length, lit from the front. Say each line in your usual voice.")
    click.pause("Press any key when you are ready.")
    return [
        _good_take(verifier, record, words, f"take {number} of {len(prompts)}", pace)
        for number, words in enumerate(prompts, 1)
    ]


def _good_take(verifier: Verifier, record: Recorder, words: Words, name: str, pace: float) -> Clip:
    for _ in range(TRIES):
        click.echo(f"{name.capitalize()}. Say:   {click.style('  '.join(words), bold=True)}")
        take, items = verifier.start(words), list[Frame | Sound]()
        listen(_keeping(record(ANSWER_WITHIN_S * pace), items), take, pace, on_item=lambda: None)
        [problem] = verifier.enrolment_problems([take.finish()])
        if problem is None:
            return Clip.filmed(name, items, words)
        click.echo(f"  Not usable: {advice(problem)}.")
    raise DoorwardError(
        f"Nothing was enrolled: {TRIES} tries at {name} failed. Follow the advice, and start again."
    )


def _keeping(items: Iterable[Frame | Sound], kept: list[Frame | Sound]) -> Iterator[Captured]:
    for item in items:
        kept.append(item)
        yield item.time_s, item
