import cv2
import numpy as np
import pytest

from palmtorch.data.synthetic.hands import empty_scene, hand_outline, synthetic_hand


def level(image, point):
    return image[round(point[1]), round(point[0])]


def test_a_capture_depends_on_its_arguments_alone():
    image = synthetic_hand(1, 2).image
    assert (image.shape, image.dtype) == ((576, 768), np.uint8)
    assert np.array_equal(image, synthetic_hand(1, 2).image)
    for other in (synthetic_hand(1, 3), synthetic_hand(2, 2), synthetic_hand(1, 2, seed=1)):
        assert not np.array_equal(image, other.image)


@pytest.mark.parametrize("left", [False, True])
@pytest.mark.parametrize("angle", [0, 90, 215])
def test_each_valley_has_its_gap_above_and_skin_below(angle, left):
    hand = synthetic_hand(0, angle=angle, left=left)
    up = -np.array([np.sin(np.radians(angle)), np.cos(np.radians(angle))])
    for valley in hand.valleys:
        assert level(hand.image, valley + 3 * up) < 50 < level(hand.image, valley - 3 * up)
    down = hand.corners[3] - hand.corners[0]
    assert down / np.linalg.norm(down) == pytest.approx(-up)
    assert (hand.corners[1] - hand.corners[0]) @ [-up[1], up[0]] > 0


def test_colour_hands_are_skin_coloured():
    hand = synthetic_hand(0, colour=True, size=(240, 320))
    red, green, blue = level(hand.image, hand.corners.mean(0))
    assert red > green > blue


def test_an_empty_scene_is_plain():
    assert empty_scene((120, 160)).shape == (120, 160)
    assert empty_scene().max() < 40
    assert empty_scene(light_background=True).min() > 180


@pytest.mark.parametrize("left", [False, True])
def test_the_guide_follows_the_default_hand(left):
    guide = np.zeros((576, 768), np.uint8)
    cv2.fillPoly(guide, [hand_outline(left=left).astype(np.int32)], 1)
    skin = synthetic_hand(0, angle=0, scale=1, left=left).image > 80
    assert np.sum(skin & (guide > 0)) / np.sum(skin | (guide > 0)) > 0.75
