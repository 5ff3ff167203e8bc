import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import rbf_kernel

from palmtorch_kernels.batching import map_batches
from palmtorch_kernels.distances import VectorGallery, gram, rbf_from_products_
from palmtorch_kernels.sorting import sort_

METRICS = ["weighted", "euclidean", "manhattan", "cosine"]


@pytest.mark.parametrize("metric", METRICS)
@given(seed=st.integers(0, 99), offset=st.sampled_from([0, 30]))
def test_distances_equal_scikit_learn(metric, seed, offset, device):
    probes, gallery = np.random.default_rng(seed).normal(offset, size=(2, 9, 20))
    expected = pairwise_distances(probes, gallery, metric.replace("weighted", "euclidean"))
    expected /= gallery.std(1) if metric == "weighted" else 1
    prepared = VectorGallery(torch.tensor(gallery).float().to(device), metric)
    found = prepared.distances(torch.tensor(probes).float().to(device))
    np.testing.assert_allclose(found.cpu(), expected, rtol=1e-4)


@pytest.mark.parametrize("metric", METRICS)
def test_a_vector_is_at_zero_from_itself(metric, device):
    vectors = 100 * torch.randn(300, 385, generator=torch.Generator().manual_seed(0)).to(device)
    assert not VectorGallery(vectors, metric).distances(vectors).diagonal().any()


@pytest.mark.parametrize("count", [5, 256, 700])
def test_rbf_matrix_equals_scikit_learn(count, device):
    vectors = np.random.default_rng(0).normal(size=(count, 6))
    products = gram(torch.tensor(vectors).to(device))
    norms = products.diagonal().clone()
    found = rbf_from_products_(products, norms, norms, torch.tensor(0.125))
    np.testing.assert_allclose(found.cpu(), rbf_kernel(vectors, gamma=0.125), atol=1e-12)


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_sorting_in_parts_equals_numpy(threads, device, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    values = np.random.default_rng(0).integers(0, 10**5, 1_100_001).astype(np.float32)
    assert np.array_equal(sort_(torch.tensor(values).to(device)).cpu(), np.sort(values))


@given(count=st.integers(0, 20), bytes_each=st.sampled_from([1, 10**7, 10**12]))
def test_batches_cover_every_item_once(count, bytes_each, device):
    items = torch.arange(count, device=device)
    assert torch.equal(map_batches(lambda batch: batch * 2, items, bytes_each), items * 2)
