"""The active shape model beside the landmark network, on people whom it never saw.

python -m tests.benchmarks.bench_lip_tracker [DATA]
"""

import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from doorward.face.networks import Networks
from doorward.lips.mouth import CONTOUR_POINTS
from doorward.lips.shape import LipTracker
from doorward_trainer import public_data
from doorward_trainer.fitting.lips.recordings import (
    Recording,
    by_person,
    choose_rows,
    track_mouths,
    training_mouths,
)
from doorward_trainer.fitting.lips.shape import fit_lip_model, fit_search

FOLDS = 3
# Among London's 189 points.
LONDON_OUTER, LONDON_INNER, LONDON_CORNERS = np.r_[87:94, 104:109], np.r_[94:104], [87, 93]
LEFT, RIGHT = 0, CONTOUR_POINTS // 2


def distances_to_contour(points, contour):
    """London's points lie elsewhere along the lips than the network's, so only the way across counts."""
    sides, offsets = np.roll(contour, -1) - contour, points[:, None] - contour
    along = ((offsets * sides.conj()).real / (np.abs(sides) ** 2 + 1e-9)).clip(0, 1)
    return np.abs(offsets - along * sides).min(axis=1)


def london_error(row, mouth, contours):
    marked = np.loadtxt(row.face.with_suffix(".csv"), delimiter=",", skiprows=1) @ (1, 1j)
    marked = (marked - mouth.origin) / mouth.step
    outer, inner = contours.reshape(2, -1)
    distances = np.r_[
        distances_to_contour(marked[LONDON_OUTER], outer), distances_to_contour(marked[LONDON_INNER], inner)
    ]
    return distances.mean() / np.abs(np.diff(marked[LONDON_CORNERS]))[0]


def main(data):
    networks, rng = Networks.load(embedding=False), np.random.default_rng(0)
    rows = choose_rows(public_data.talking_rows(data) + public_data.face_rows(data))
    recordings = {row: Recording(row.person, track_mouths(row, networks)) for row in rows}
    people = sorted(by_person(list(recordings.values())))
    # measure -> source of contours -> person -> values
    results, frames, seconds = defaultdict(lambda: defaultdict(lambda: defaultdict(list))), 0, 0.0
    for fold in range(FOLDS):
        held_out = people[fold::FOLDS]
        mouths = training_mouths([each for each in recordings.values() if each.person not in held_out], rng)
        model = fit_lip_model(mouths)
        steps = fit_search(model, mouths, rng)
        for row in (row for row in rows if row.person in held_out):
            mouths, tracker, started = recordings[row].mouths, LipTracker(model, steps), time.process_time()
            found = np.array([tracker.push(mouth.window) for mouth in mouths])
            frames, seconds = frames + len(mouths), seconds + time.process_time() - started
            network = np.array([mouth.network_contours for mouth in mouths])
            usual = np.broadcast_to(model.usual_centre + model.mean_shape, found.shape)
            for source, contours in {"Shape model": found, "Network": network, "No search": usual}.items():
                if row.voice:
                    errors = np.abs(contours - network).mean(axis=1) / np.abs(
                        network[:, RIGHT] - network[:, LEFT]
                    )
                    results["GRID, from the network's points"][source][row.person].extend(errors)
                elif row.face.with_suffix(".csv").exists():
                    error = london_error(row, mouths[0], contours[0])
                    results["London, from its own points"][source][row.person].append(error)

    print("| Distance, % of mouth width | People | Pictures | Shape model | Network | No search |")
    print("|---|---|---|---|---|---|")
    for measure, sources in results.items():
        means = [[100 * np.mean(values) for values in each.values()] for each in sources.values()]
        cells = " | ".join(f"{np.mean(each):.2f} (worst {np.max(each):.1f})" for each in means)
        print(f"| {measure} | {len(means[0])} | {sum(map(len, sources['Network'].values()))} | {cells} |")
    print(f"\nThe search takes {1000 * seconds / frames:.2f} ms a frame.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(Path(sys.argv[1] if sys.argv[1:] else "../shared/data"))
