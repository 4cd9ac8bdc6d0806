"""Enrolment at this computer's webcam and microphone."""

import random
from collections.abc import Callable, Iterable

import click

from doorward.capture.live import laptop_sensors
from doorward.door.enrolling import TRIES, advice, hear_take, too_many_tries
from doorward.door.listening import ANSWER_WITHIN_S
from doorward.media import Frame, Sound, Words
from doorward.verify.verifier import Verifier
from doorward_trainer.site.clips import DIGITS_IN_TAKE, Clip, enrolment_prompts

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
        captured = ((item.time_s, item) for item in record(ANSWER_WITHIN_S * pace))
        items, problem = hear_take(verifier, captured, words, pace, on_item=lambda: None)
        if problem is None:
            return Clip.filmed(name, items, words)
        click.echo(f"  Not usable: {advice(problem)}.")
    raise too_many_tries(name)
