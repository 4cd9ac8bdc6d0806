import itertools

import cv2
import numpy as np
import pytest

from doorward.face import grid
from doorward.face.experts import FaceExperts
from doorward.face.geometry import cut, similarity, square, to_picture
from doorward.face.networks import Networks
from doorward.formats.archive import decode_arrays, encode_arrays
from doorward.formats.pack import Pack
from doorward_trainer.demo.cast import ADA, BO, STRANGER
from tests.doorward.face.scenes import photographed, scene

CAST = (ADA, BO, STRANGER)


def enrolled(experts):
    return [experts.enrol([photographed(experts, scene(person))]) for person in CAST]


def in_other_light(person):
    from_the_side = np.linspace(0.2, 1, 640)[:, None] * [1.0, 0.85, 0.6]
    return (scene(person, (280, 250), 0.7, 12) * from_the_side).astype(np.uint8)


@pytest.mark.parametrize(("recipe", "present"), [("default", {"egm", "embedding"}), ("paper", {"egm"})])
def test_each_expert_tells_people_apart_in_other_light(networks, recipe, present):
    experts = FaceExperts(Pack.shipped(recipe).parts["face"], networks)
    gallery = experts.gallery(enrolled(experts))
    for place, person in enumerate(CAST):
        scores = experts.score(photographed(experts, in_other_light(person)), gallery)
        assert {expert: each.argmax() for expert, each in scores.items()} == dict.fromkeys(present, place)


def test_a_score_does_not_depend_on_who_else_is_enrolled(experts):
    templates, probe = enrolled(experts), photographed(experts, in_other_light(BO))
    together = experts.score(probe, experts.gallery(templates * 50))
    for place, template in enumerate(templates):
        for expert, (alone,) in experts.score(probe, experts.gallery([template])).items():
            np.testing.assert_allclose(together[expert][place :: len(CAST)], alone, atol=1e-5)


def test_the_embedding_may_be_absent_at_enrolment_or_at_the_door(experts, networks):
    without = FaceExperts(Pack.shipped("default").parts["face"], Networks.load(embedding=False))
    rgb = in_other_light(ADA)
    full = experts.score(photographed(experts, rgb), experts.gallery(enrolled(experts)))
    at_enrolment = experts.score(photographed(experts, rgb), experts.gallery(enrolled(without)))
    at_the_door = without.score(photographed(without, rgb), without.gallery(enrolled(experts)))
    assert np.isnan(at_enrolment["embedding"]).all()
    assert "embedding" not in at_the_door
    for scores in (at_enrolment, at_the_door):
        np.testing.assert_array_equal(scores["egm"], full["egm"])


def test_a_template_is_small_and_survives_storage(experts):
    probe = photographed(experts, scene(ADA))
    template = experts.enrol([probe] * 10)
    stored = encode_arrays(template)
    assert len(stored) < 5_000
    np.testing.assert_equal(dict(decode_arrays(stored, "template")), template)


def test_the_matched_grid_lies_on_the_face(experts):
    probe = photographed(experts, scene(ADA, (400, 200), 0.8))
    points = experts.matched_grid(probe, enrolled(experts)[0])
    assert points.shape == (grid.ROWS, grid.COLUMNS, 2)
    np.testing.assert_allclose(points.mean(axis=(0, 1)), (400, 215), atol=15)
    assert np.all(np.diff(points[..., 0], axis=1) > 0)
    assert np.all(np.diff(points[..., 1], axis=0) > 0)


def test_a_wall_that_all_visitors_share_does_not_make_them_alike(experts, data):
    """A development check: these people trained the pack, but never before such a wall."""
    y, x = np.indices((540, 540))
    beside_the_head = np.hypot((x - 270) / 115, (y - 265) / 185)[..., None] > 1
    railings = (128 + 100 * np.sign(np.sin(x / 4)))[..., None].astype(np.uint8)
    photos = [cv2.imread(path)[..., ::-1] for path in sorted(data.glob("london/*-neutral.jpg"))[:12]]
    probes = [photographed(experts, np.where(beside_the_head, railings, rgb)) for rgb in photos]
    scores = [
        experts.score(probe, experts.gallery([experts.enrol([other])]))["egm"][0]
        for probe, other in itertools.combinations(probes, 2)
    ]
    assert max(scores) < Pack.shipped("default").parts["face"]["same_face"]


@pytest.mark.parametrize("side_px", [40, 150, 700])
def test_a_crop_shows_the_place_that_its_placement_names(side_px):
    y, x = np.indices((1000, 1000))
    ramps = np.dstack([x / 4, y / 4, 255 * ((x + y) % 2)]).round().astype(np.uint8)
    placement = square(np.array([510.0, 480.0]), side_px, 0.4, 32)
    pixels = np.stack(np.meshgrid(np.arange(32.0), np.arange(32.0)), axis=-1).reshape(-1, 2)
    crop = cut(ramps, placement, (32, 32)).reshape(-1, 3)
    np.testing.assert_allclose(crop[:, :2], to_picture(placement, pixels) / 4, atol=2.5)
    np.testing.assert_allclose(similarity(pixels, to_picture(placement, pixels)), placement, atol=1e-6)
    if side_px > 64:
        assert np.ptp(crop[:, 2]) <= 1  # the finest chequer is averaged, not aliased
