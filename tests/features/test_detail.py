import numpy as np
import pytest
import torch

from palmtorch.features.detail import has_palm_detail
from palmtorch.features.skin import find_skin
from palmtorch_kernels.resampling import shrink
from tests.featureless import featureless_images
from tests.spoiling import TONES, X, Y, jpeg, spoil


def test_featureless_images_have_no_palm_detail(device):
    images = featureless_images()
    passed = has_palm_detail(torch.tensor(np.stack(list(images.values()))).to(device))
    assert [name for name, has in zip(images, passed.tolist(), strict=True) if has] == []


def test_dim_and_half_burnt_palms_have_detail(synthetic, device):
    rois = torch.tensor(synthetic).flatten(0, 2).to(device)
    burnt = rois.clone()
    burnt[:, :, :64] = 255
    assert has_palm_detail(torch.cat([rois, rois // 3, burnt])).all()


def test_the_mask_covers_a_blank_area_and_its_edge(synthetic, device):
    rois = torch.tensor(synthetic[:, 0, 0]).to(device)
    for paint, covered in [(255, 17), (0, 17), (int(rois.float().mean()), 16)]:
        painted = rois.clone()
        painted[:, :, :64] = paint
        mask = find_skin(shrink(painted, 2)).mask
        assert not mask[:, :, :covered].any()
        assert mask[:, :, 20:].mean() > 0.95


def test_the_mask_covers_a_shadows_edge_but_not_the_skin_inside_it(synthetic, device):
    rois = torch.tensor(synthetic[:, 0, 0]).to(device)
    rois[:, :64] //= 2
    mask = find_skin(shrink(rois, 2)).mask
    assert not mask[:, 15:17].any()
    assert mask[:, :12].mean() > 0.9


@pytest.mark.parametrize("tone", TONES)
def test_the_mask_takes_no_crease_for_a_shadow(tone, synthetic, device):
    rois = torch.tensor(spoil(TONES[tone], synthetic[:, 0, 0])).to(device)
    assert find_skin(shrink(rois, 2)).mask.mean() > 0.93


@pytest.mark.parametrize("quality", [50, 75, 90])
def test_a_blank_wall_in_a_jpeg_file_has_no_palm_detail(quality):
    random = np.random.default_rng(0)
    walls = [
        jpeg(140 + X * slope[0] + Y * slope[1] + random.normal(0, noise, X.shape), quality)
        for noise in (0, 1, 2, 5)
        for slope in random.normal(0, 0.15, (20, 2))
    ]
    assert not has_palm_detail(torch.tensor(np.stack(walls))).any()
