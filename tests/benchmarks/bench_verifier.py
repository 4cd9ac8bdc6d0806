"""The verifier on decoded frames and samples, in processor time."""

import time
from dataclasses import replace
from functools import partial
from importlib.metadata import distribution
from statistics import mean, median

from doorward.capture.files import read_frames, read_sound
from doorward.door.listening import listen
from doorward.door.policy import DEFAULT_FALSE_ACCEPT_RATE, decide
from tests.benchmarks.figures import Figure, best_ms
from tests.benchmarks.peers import peer_ms

PROBES = 40
ATTEMPTS = 12


def _probes(studio, manifest):
    rows = studio.rows(manifest, "test")
    return rows[:: len(rows) // PROBES][:PROBES]


def _claim_ms(verifier, probes, experts):
    """The mean time from a photo or a sound, with its words, to the evidence on one claim."""

    def score(item, words):
        return verifier.judge(verifier.observe([item], words)).candidates[0].scores

    assert all(score(*probe).keys() == experts for probe in probes)
    return mean(best_ms(score, *probe) for probe in probes)


def face(studio):
    photos = [next(read_frames(row.face)) for row in _probes(studio, "caltech")]
    verifier = studio.verifier([studio.template("caltech")])
    ours = _claim_ms(verifier, [(photo, ()) for photo in photos], {"egm", "embedding"})
    models = distribution("face-recognition-models").locate_file("face_recognition_models/models")
    theirs = peer_ms("dlib", [photo.rgb for photo in photos], studio.scratch, models)
    yield Figure.speed_up("Photo to all face scores, beside dlib", ours, theirs, 3)


def voice(studio):
    for manifest, language in (("fsdd", "English"), ("chimeric-clean", "Arabic")):
        probes = [(read_sound(row.voice), row.words) for row in _probes(studio, manifest)]
        template = studio.template(manifest)
        verifier = studio.verifier([template])
        scores = partial(_voice_scores, verifier, verifier.voice.gallery([template["voice"]]))
        ours = mean(best_ms(scores, *probe) for probe in probes)
        judged = _claim_ms(verifier, probes, {"sphericity", "hmm"})
        theirs = peer_ms("resemblyzer", [sound.samples for sound, _ in probes], studio.scratch)
        figure = Figure.speed_up(
            f"{language} digits to all voice scores, beside Resemblyzer", ours, theirs, 5
        )
        yield replace(
            figure, detail=f"{figure.detail}; {theirs / judged:.1f}x with the digit check and fusion"
        )


def _voice_scores(verifier, gallery, sound, words):
    return verifier.voice.score(verifier.observe([sound], words).voice, gallery)


def _attempt(verifier, words, items):
    """As the door runs it. Returns the ms for each second heard, and the ms from the last item's arrival."""
    arrivals_s = []

    def captured():
        for item in items:
            arrivals_s.append(time.process_time())
            yield item.time_s, item

    start_s, take = time.process_time(), verifier.start(words)
    heard_s = listen(captured(), take, 1, lambda: None)
    evidence = verifier.judge(take.finish())
    decide(evidence, claim=None, rules=lambda _: None, false_accept_rate=DEFAULT_FALSE_ACCEPT_RATE)
    end_s = time.process_time()
    assert len(evidence.candidates[0].scores) == 5, evidence
    return 1000 * (end_s - start_s) / heard_s, 1000 * (end_s - arrivals_s[-1])


def _attempts(verifier, answers):
    """Each of `_attempt`'s figures for every answer, as the best of three."""
    bests = [map(min, zip(*(_attempt(verifier, *each) for _ in range(3)), strict=True)) for each in answers]
    return zip(*bests, strict=True)


def attempt(studio):
    per_second_ms, _ = _attempts(
        studio.verifier(studio.crowd(studio.resident, 100)), studio.answers(ATTEMPTS)
    )
    yield Figure("A whole attempt, for each second of video and sound", mean(per_second_ms), "ms", 80)


def work_left(studio):
    for who, template, count, answers, target_ms in (
        ("100 people", studio.resident, 100, studio.answers, 10),
        ("1,000 people", studio.resident, 1000, studio.answers, 25),
        ("1,000 who speak Arabic", studio.foreigner, 1000, studio.arabic_answers, 25),
    ):
        _, left_ms = _attempts(studio.verifier(studio.crowd(template, count)), answers(ATTEMPTS))
        what = f"Work left after the last sample, {who}"
        yield Figure(what, median(left_ms), "ms", target_ms, f"at most {max(left_ms):.0f} ms")
