"""The Lausanne protocol for XM2VTS (Ben-Yacoub V-B), with the subject lists of Messer et al. 1999."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, product
from pathlib import Path

from doorward.errors import DoorwardError
from doorward.media import Words
from doorward_trainer.manifest import Role, Row

# fmt: off
CLIENTS = (
    3, 4, 5, 6, 9, 12, 13, 16, 17, 18, 19, 20, 21, 22, 24, 25, 26, 27, 29, 30, 32, 33, 34, 35, 36, 37, 38,
    40, 41, 42, 45, 47, 49, 50, 51, 52, 53, 54, 55, 56, 58, 60, 61, 64, 65, 66, 68, 69, 71, 72, 73, 74, 75,
    78, 79, 80, 82, 85, 89, 90, 91, 92, 99, 101, 102, 103, 105, 108, 110, 112, 113, 115, 116, 121, 122, 123,
    124, 125, 126, 129, 132, 133, 135, 136, 137, 138, 140, 141, 145, 146, 148, 150, 152, 154, 159, 163, 164,
    165, 166, 167, 168, 169, 173, 178, 179, 180, 181, 182, 183, 188, 191, 193, 196, 197, 198, 206, 207, 208,
    209, 210, 211, 213, 216, 218, 219, 221, 222, 224, 227, 228, 229, 231, 232, 233, 235, 236, 237, 240, 243,
    244, 246, 248, 249, 253, 255, 258, 259, 261, 264, 266, 267, 269, 270, 274, 275, 278, 279, 281, 282, 285,
    287, 288, 289, 290, 292, 293, 295, 305, 310, 312, 316, 319, 320, 321, 322, 324, 325, 328, 329, 330, 332,
    333, 334, 336, 337, 338, 339, 340, 342, 357, 358, 359, 360, 362, 364, 365, 366, 369, 370, 371,
)
DEV_IMPOSTORS = (
    0, 2, 7, 46, 57, 62, 83, 93, 104, 120, 143, 157, 158, 177, 187, 189, 203, 212, 215, 242, 276, 284, 301,
    314, 331,
)
TEST_IMPOSTORS = (
    1, 8, 10, 11, 23, 28, 31, 39, 43, 44, 48, 59, 67, 70, 81, 86, 87, 88, 95, 96, 98, 107, 109, 111, 114,
    119, 127, 128, 130, 131, 134, 142, 147, 149, 153, 155, 160, 161, 170, 171, 172, 174, 175, 176, 185, 190,
    199, 200, 201, 202, 225, 226, 234, 241, 250, 263, 271, 272, 280, 283, 286, 300, 313, 315, 317, 318, 323,
    335, 341, 367,
)
# fmt: on

SHOTS = tuple(product((1, 2, 3, 4), (1, 2)))  # (session, shot)

# What each of a client's SHOTS is for.
CONFIGURATIONS: dict[str, tuple[Role, ...]] = {
    "I": ("enrol", "dev", "enrol", "dev", "enrol", "dev", "test", "test"),
    "II": ("enrol", "enrol", "enrol", "enrol", "dev", "dev", "test", "test"),
}

# The paper's sets: the configuration and the experts.
SETS = {
    "C1": ("I", ("egm", "hmm")),
    "C2": ("I", ("egm", "sphericity", "hmm")),
    "C3": ("II", ("egm", "sphericity")),
}


@dataclass(frozen=True)
class Layout:
    """Where the recordings are. The database is sold in several editions, so the owner gives the patterns."""

    folder: Path
    face: str  # empty if there are none
    voice: str
    words: Words

    def path(self, pattern: str, person: str, session: int, shot: int) -> Path | None:
        try:
            # A shot is three sentences, of which the first is the digits from 0 to 9.
            name = pattern.format(person=person, session=session, shot=shot, sentence=3 * shot - 2)
        except (LookupError, ValueError, AttributeError, TypeError) as error:
            raise DoorwardError(
                f"The pattern {pattern!r} may hold only {{person}}, {{session}}, {{shot}} and {{sentence}}."
            ) from error
        return self.folder / name if name else None


def lausanne_rows(layout: Layout, configuration: str) -> list[Row]:
    """A client claims only their own identity, and an impostor claims every client's."""
    rows = []
    for number, (subject, (session, shot), role) in zip(count(1), _recordings(configuration)):
        person = f"{subject:03d}"
        face, voice = (layout.path(pattern, person, session, shot) for pattern in (layout.face, layout.voice))
        claims = (person,) if subject in CLIENTS and role != "enrol" else ()
        rows.append(Row(number, role, person, face, voice, layout.words if voice else (), claims=claims))
    for pattern, paths in (
        (layout.face, {row.face for row in rows}),
        (layout.voice, {row.voice for row in rows}),
    ):
        if pattern and len(paths) < len(rows):
            raise DoorwardError(
                f"The pattern {pattern!r} gives several recordings the same file. "
                "It needs {person}, {session}, and {shot} or {sentence}."
            )
    return rows


def _recordings(configuration: str) -> Iterator[tuple[int, tuple[int, int], Role]]:
    for client, (shot, role) in product(CLIENTS, zip(SHOTS, CONFIGURATIONS[configuration], strict=True)):
        yield client, shot, role
    for impostor, shot in product(DEV_IMPOSTORS, SHOTS):
        yield impostor, shot, "dev"
    for impostor, shot in product(TEST_IMPOSTORS, SHOTS):
        yield impostor, shot, "test"
