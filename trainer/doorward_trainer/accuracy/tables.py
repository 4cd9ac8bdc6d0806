"""Each table as rows of cells, the header first."""

from collections.abc import Callable, Iterator

import numpy as np

from doorward.arrays import Bools
from doorward.verify.evidence import EXPERTS
from doorward_trainer.accuracy.runs import Runs, System
from doorward_trainer.evaluation import metrics
from doorward_trainer.evaluation.degradation import Degradation
from doorward_trainer.evaluation.score_files import ScoreTable
from doorward_trainer.manifest import Row, read_manifest

MANIFESTS = ("orl", "caltech", "chimeric-clean", "chimeric-10db", "fsdd", "grid")
DEFAULT, PAPER = System(), System("paper")
WITHOUT_EMBEDDING = System(experts="egm,sphericity,hmm,lips")

Lines = Iterator[list[str]]


def _eer(table: ScoreTable, system: str) -> str:
    scores = table.systems.get(system)
    return "-" if scores is None else f"{metrics.eer(*table.split(scores)):.2%}"


def _count(table: ScoreTable, decision: str, among: Bools) -> str:
    return f"{int(np.nansum(table.decisions[decision][among])):,} of {among.sum():,}"


def _attacks(table: ScoreTable, *kinds: str) -> Bools:
    return np.isin(table.attacks, kinds)


def experts(runs: Runs) -> Lines:
    yield ["Manifest", "Genuine", "Impostor", "Recipe", *(f"`{name}`" for name in (*EXPERTS, "fused"))]
    for manifest in MANIFESTS:
        for system in (DEFAULT, PAPER):
            table = runs.table(manifest, system)
            counts = (f"{kind.sum():,}" for kind in (table.genuine, table.impostor))
            yield [manifest, *counts, system.recipe, *(_eer(table, name) for name in (*EXPERTS, "fused"))]


def goals(runs: Runs) -> Lines:
    yield ["Manifest", "Measure", "Goal", "Default", "Without the embedding"]
    for default, without in zip(_goals(runs, DEFAULT), _goals(runs, WITHOUT_EMBEDDING), strict=True):
        yield [*default, without[-1]]


def _goals(runs: Runs, system: System) -> Lines:
    for name, egm_goal in (("orl", "2%"), ("caltech", "0.5%")):
        table = runs.table(name, system)
        yield [name, "`egm` EER", egm_goal, _eer(table, "egm")]
        yield [name, "`embedding` EER", "0.1%", _eer(table, "embedding")]
        yield [name, "genuine `matched`", "", _count(table, "matched", table.genuine)]
        yield [name, "impostors `matched`", "1 in 10,000", _count(table, "matched", table.impostor)]
    for name, hmm_goal, matched_goal in (("chimeric-clean", "1.1%", "98%"), ("chimeric-10db", "3%", "90%")):
        table, clean = runs.table(name, system), name == "chimeric-clean"
        yield [name, "`hmm` EER", hmm_goal, _eer(table, "hmm")]
        yield [name, "`sphericity` EER", "5%" if clean else "", _eer(table, "sphericity")]
        yield [name, "`fused` EER", "0.1%", _eer(table, "fused")]
        yield [
            name,
            "genuine pass `challenge`",
            "" if clean else "90%",
            _count(table, "challenge", table.genuine),
        ]
        yield [name, "genuine `matched`", matched_goal, _count(table, "matched", table.genuine)]
        yield [name, "impostors `matched`", "none", _count(table, "matched", table.impostor)]
        yield [
            name,
            "right person `identified`",
            "97%" if clean else "",
            _count(table, "identified", table.genuine),
        ]
        yield [name, "wrong person `identified`", "none", _count(table, "identified", table.impostor)]
    table = runs.table("fsdd", system)
    one_off = _attacks(table, "one-digit-off") & (table.people == table.claims)
    yield ["fsdd", "genuine pass `challenge`", "97%", _count(table, "challenge", table.genuine)]
    yield ["fsdd", "one-digit-off pass `challenge`", "2%", _count(table, "challenge", one_off)]
    yield ["fsdd", "impostors `matched`", "1 in 10,000", _count(table, "matched", table.impostor)]
    yield from _grid_goals(runs, runs.table("grid", system))


def _grid_goals(runs: Runs, table: ScoreTable) -> Lines:
    warm_rows = [
        str(row.number)
        for row in read_manifest(runs.data / "grid.csv")
        if row.face and "warm" in row.face.name
    ]
    warm = table.genuine & np.isin(np.asarray(table.attempts), warm_rows)
    half_stolen = _attacks(table, "other-face", "other-voice")
    yield ["grid", "genuine `accepted`", "95%", _count(table, "accepted", table.genuine)]
    yield ["grid", "of those, in warm light", "8 of 10", _count(table, "accepted", warm)]
    yield ["grid", "strangers `accepted`", "none", _count(table, "accepted", table.impostor)]
    for kind in ("replay", "photo", "other-face", "other-voice", "one-digit-off", "dubbed"):
        goal = {"one-digit-off": "2%", "dubbed": "5%"}.get(kind, "none")
        yield ["grid", f"{kind} `accepted`", goal, _count(table, "accepted", _attacks(table, kind))]
    matched = _count(table, "matched", table.impostor | half_stolen)
    yield ["grid", "strangers, other-face and other-voice `matched`", "none", matched]


def language(runs: Runs) -> Lines:
    yield [
        "Manifest",
        "Voice models",
        "`hmm` EER",
        "Genuine pass `challenge`",
        "Genuine `matched`",
        "Impostors `matched`",
        "The same, on voice alone",
    ]
    for manifest in ("chimeric-clean", "chimeric-10db"):
        for label, background in (("Arabic", True), ("English", False)):
            table = runs.table(manifest, System(background=background))
            voice = runs.table(manifest, System(background=background, experts="sphericity,hmm"))
            genuine = (_count(table, decision, table.genuine) for decision in ("challenge", "matched"))
            impostors = (_count(each, "matched", each.impostor) for each in (table, voice))
            yield [manifest, label, _eer(table, "hmm"), *genuine, *impostors]


def _noise(runs: Runs, snr_db: float) -> Degradation:
    return Degradation(noises=tuple(sorted((runs.data / "noise").glob("*.flac"))), snr_db=snr_db)


def _is_no_attack(row: Row) -> bool:
    return not row.attack


def lips(runs: Runs) -> Lines:
    yield ["Recipe", "Sound", "Genuine", "Impostor", "Voice EER", "Lips EER", "Voice with lips EER"]
    for recipe, method in ((DEFAULT.recipe, "default"), (PAPER.recipe, "weighted-sum")):
        for label, noise in (("clean", None), ("10 dB", _noise(runs, 10)), ("5 dB", _noise(runs, 5))):
            table = runs.table("grid", System(recipe, "hmm,lips", method), noise, _is_no_attack)
            counts = (str(kind.sum()) for kind in (table.genuine, table.impostor))
            yield [recipe, label, *counts, *(_eer(table, name) for name in ("hmm", "lips", "fused"))]


def _is_swept(row: Row) -> bool:
    """Every stranger and half-stolen attempt, and a fixed share of the other rows, to save time."""
    return row.person != "s1" or row.attack.startswith("other") or row.number % 3 == 0


def sweep(runs: Runs) -> Lines:
    conditions = {
        "as recorded": None,
        **{f"noise at {snr_db} dB": _noise(runs, snr_db) for snr_db in (15, 5, -5)},
        **{f"light at {share:.0%}": Degradation(brightness=share) for share in (0.4, 0.2, 0.08)},
        **{f"backlight veil of {share:.0%}": Degradation(glare=share) for share in (0.6, 0.9)},
        **{f"blur of {share:.1%} of the height": Degradation(blur=share) for share in (0.007, 0.015, 0.03)},
        **{f"{rate_hz} frames a second": Degradation(frame_rate_hz=rate_hz) for rate_hz in (15, 12, 6)},
    }
    yield [
        "Condition",
        "grid: genuine `accepted`",
        "Strangers `accepted`",
        "One-digit-off `accepted`",
        "Other attacks `accepted`",
        "chimeric-clean: genuine `matched`",
        "Impostors `matched`",
    ]
    for label, degradation in conditions.items():
        grid = runs.table("grid", DEFAULT, degradation, _is_swept)
        one_off = _attacks(grid, "one-digit-off")
        kinds = (grid.genuine, grid.impostor, one_off, (grid.attacks != "") & ~one_off)
        cells = [_count(grid, "accepted", among) for among in kinds]
        if label.endswith("a second"):
            yield [label, *cells, "-", "-"]
        else:
            table = runs.table("chimeric-clean", DEFAULT, degradation)
            yield [
                label,
                *cells,
                *(_count(table, "matched", among) for among in (table.genuine, table.impostor)),
            ]


TABLES: dict[str, Callable[[Runs], Lines]] = {
    each.__name__: each for each in (goals, experts, language, lips, sweep)
}
