"""What every method must do, so that nothing else need ask which one it holds."""

from types import SimpleNamespace

import pytest
import torch

from palmtorch import InputError, Model, create_method
from palmtorch.methods import METHODS


@pytest.fixture(scope="module", params=METHODS)
def fitted(request, synthetic, device):
    gallery, probes = torch.tensor(synthetic).to(device).transpose(0, 1).flatten(1, 2)
    palms = torch.arange(12, device=device).repeat_interleave(3)
    method = create_method(request.param, device)
    templates = method.fit(gallery, palms)
    distances = method.distances(method.encode(probes), method.prepare(templates))
    return SimpleNamespace(**locals())


def assert_alike(found, expected, method):
    """Bits must be equal; floats may round differently in another batch."""
    tolerance = 1e-3 * float(expected.abs().max()) if method.learns else 0
    torch.testing.assert_close(found, expected, atol=tolerance, rtol=0)


def test_distances_are_finite_float32_on_the_device(fitted, device):
    assert fitted.distances.shape == (36, 36)
    assert fitted.distances.dtype == torch.float32
    assert fitted.distances.device.type == device.type
    assert (fitted.distances >= 0).all()
    assert fitted.distances.isfinite().all()


def test_most_probes_find_their_own_palm(fitted):
    assert (fitted.palms[fitted.distances.argmin(1)] == fitted.palms).float().mean() > 0.5


def test_fit_returns_what_encode_would(fitted):
    assert_alike(fitted.method.encode(fitted.gallery), fitted.templates, fitted.method)


def test_an_image_is_nearest_to_itself(fitted):
    method = fitted.method
    distances = method.distances(fitted.templates, method.prepare(fitted.templates))
    assert torch.equal(distances.diagonal(), distances.amin(1))


def test_a_pairs_distance_depends_on_that_pair_alone(fitted):
    method = fitted.method
    probe, gallery = method.encode(fitted.probes[4:5]), method.prepare(fitted.templates[7:8])
    assert_alike(method.distances(probe, gallery), fitted.distances[4:5, 7:8], method)


def test_inputs_are_left_as_they_were(fitted, synthetic):
    assert torch.equal(fitted.probes.cpu(), torch.tensor(synthetic[:, 1]).flatten(0, 1))


def test_a_flat_image_gives_finite_distances(fitted):
    method = fitted.method
    flat = method.encode(torch.zeros_like(fitted.probes[:1]))
    assert method.distances(flat, method.prepare(fitted.templates)).isfinite().all()


def test_a_saved_method_gives_the_same_distances(fitted, tmp_path, device):
    Model(fitted.method).save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model", device).method
    assert loaded.fingerprint == fitted.method.fingerprint
    distances = loaded.distances(loaded.encode(fitted.probes), loaded.prepare(fitted.templates))
    assert_alike(distances, fitted.distances, loaded)


def test_the_fingerprint_changes_with_a_fit_only_if_the_method_learns(fitted, device):
    fresh = create_method(fitted.method.name, device)
    assert (fresh.fingerprint != fitted.method.fingerprint) == fresh.learns
    assert bool(fitted.method.state()) == fresh.learns


def test_the_fingerprint_changes_with_a_setting(fitted):
    name = fitted.method.name
    change = {"weak": 0.5} if name == "elastic" else {"filter_size": 29}
    assert create_method(name, **change).fingerprint != create_method(name).fingerprint


def test_wrong_input_is_named(fitted):
    with pytest.raises(InputError, match=r"has no setting 'colour'. Its settings are: \w+"):
        create_method(fitted.method.name, colour="red")
    with pytest.raises(InputError, match=r"\(N, 128, 128\) uint8"):
        fitted.method.encode(fitted.probes.float())


def test_the_cpu_agrees_with_the_device(fitted):
    method = create_method(fitted.method.name, "cpu")
    method.load_state(fitted.method.state())
    gallery = method.prepare(method.encode(fitted.gallery.cpu()))
    distances = method.distances(method.encode(fitted.probes.cpu()), gallery)
    scale = float(distances.max())
    torch.testing.assert_close(distances, fitted.distances.cpu(), atol=0.01 * scale, rtol=0)


def test_a_callers_mixed_precision_changes_nothing(fitted, device):
    method = fitted.method
    with torch.autocast(device.type):
        distances = method.distances(method.encode(fitted.probes), method.prepare(fitted.templates))
    assert torch.equal(distances, fitted.distances)
