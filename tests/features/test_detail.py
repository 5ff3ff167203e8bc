import numpy as np
import torch

from palmtorch.features.detail import has_palm_detail
from palmtorch.features.skin import skin_mask
from palmtorch_kernels.resampling import shrink
from tests.featureless import featureless_images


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
        mask = skin_mask(shrink(painted, 4))
        assert not mask[:, :, :covered].any()
        assert mask[:, :, 20:].mean() > 0.95


def test_the_mask_covers_a_shadows_edge_but_not_the_skin_inside_it(synthetic, device):
    rois = torch.tensor(synthetic[:, 0, 0]).to(device)
    rois[:, :64] //= 2
    mask = skin_mask(shrink(rois, 4))
    assert not mask[:, 15:17].any()
    assert mask[:, :12].mean() > 0.9
