"""One answer while it is being given: frames and samples go in as they arrive."""

from dataclasses import dataclass

from doorward.face.experts import FaceProbe, FaceStream
from doorward.face.tracker import Sighting
from doorward.lips.experts import LipProbe, LipStream
from doorward.media import Frame, Sound
from doorward.reasons import Reason
from doorward.voice.experts import VoiceProbe, VoiceStream


@dataclass(frozen=True)
class Probe:
    """A finished answer's features. None: that medium was not offered."""

    face: FaceProbe | None
    lips: LipProbe | None  # a photo has none
    voice: VoiceProbe | None

    @property
    def problems(self) -> tuple[Reason, ...]:
        return tuple(each.problem for each in (self.face, self.lips, self.voice) if each and each.problem)

    def usable(self) -> "Probe":
        """Without the parts that have a problem. Lips count only on a usable face."""
        face = self.face if self.face and not self.face.problem else None
        lips = self.lips if face and self.lips and not self.lips.problem else None
        return Probe(face, lips, self.voice if self.voice and not self.voice.problem else None)

    @property
    def quality(self) -> dict[str, float]:
        traits = {"face": self.face, "lips": self.lips, "voice": self.voice}
        return {trait: each.quality for trait, each in traits.items() if each}


class Take:
    def __init__(self, face: FaceStream, lips: LipStream, voice: VoiceStream) -> None:
        self._face, self._lips, self._voice = face, lips, voice
        self._frames = 0
        self._unread: list[tuple[Frame, Sighting | None]] = []  # by the lips
        self._has_sound = False

    def push(self, item: Frame | Sound) -> None:
        if isinstance(item, Frame):
            self._frames += 1
            self._unread.append((item, self._face.push(item)))
            # The first frame waits for a second, since a photo's lips are never used.
            while self._frames > 1 and self._unread:
                self._lips.push(*self._unread.pop(0))
        else:
            self._has_sound = True
            self._voice.push(item)

    @property
    def speaking_started(self) -> bool:
        return self._voice.speaking_started

    @property
    def answered(self) -> bool:
        """The person has finished speaking, so there is no need to listen on."""
        return self._voice.answered

    def finish(self) -> Probe:
        return Probe(
            self._face.finish() if self._frames else None,
            self._lips.finish() if self._frames > 1 else None,
            self._voice.finish() if self._has_sound else None,
        )
