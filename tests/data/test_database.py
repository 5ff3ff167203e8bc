import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

from palmtorch.data.database import Database
from palmtorch.errors import InputError


def numbered(palms, sessions=None):
    """Each image is filled with its place in the input."""
    images = np.arange(len(palms), dtype=np.uint8)[:, None, None].repeat(6, 1).repeat(8, 2)
    return Database.from_images(images, palms, sessions)


def test_a_database_is_a_torch_dataset_ordered_by_palm_and_session():
    database = numbered(["p10", "p9", "p10", "p9", "p9"], [2, 2, 1, 1, 1])
    images, labels = next(iter(DataLoader(database, batch_size=5)))
    assert (images.shape, images.dtype) == ((5, 1, 6, 8), torch.uint8)
    assert images[:, 0, 0, 0].tolist() == [3, 4, 1, 2, 0]
    assert labels.tolist() == database.labels.tolist() == [0, 0, 0, 1, 1]
    assert (database.palms, database.sessions) == (["p9", "p10"], [1, 2])


def test_changing_an_item_leaves_the_database_alone():
    database = numbered("ab")
    database[1][0].zero_()
    assert database[1][0].eq(1).all()


def test_labels_may_be_tensors_or_arrays():
    database = numbered(torch.tensor([10, 7]), np.array([1, 2]))
    assert (database.palms, database.sessions) == (["7", "10"], [1, 2])


def test_first_palms():
    database = numbered("abcabc").first_palms(2)
    assert (database.palms, len(database)) == (["a", "b"], 4)
    assert database.notes == ["1 palm left out after the first 2: c"]


def test_capping_drops_and_names_palms_with_too_few():
    database = numbered("aaaaabbbcc", [1, 1, 1, 2, 2, 1, 1, 2, 1, 1]).capped(2)
    assert [sample.name for sample in database.samples] == [f"image {n}" for n in (0, 1, 3, 4)]
    assert database.notes == [
        "2 palms dropped for having fewer than 2 images a session: b, c",
        "1 image left out beyond the first 2 images a session: image 2",
    ]
    assert len(database.ignored) == 6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: numbered(""), "no images"),
        (lambda: numbered("ab", [1]), "2 images but 1 session"),
        (lambda: numbered("ab", ["x", "y"]), "whole number"),
        (lambda: numbered("ab").first_palms(3), "ask for 1 to 2"),
        (lambda: numbered("ab").first_palms(0), "ask for 1 to 2"),
        (lambda: numbered("ab").capped(2), "no palm has 2 images"),
        (lambda: numbered("ab").capped(0), "at least 1"),
    ],
)
def test_wrong_calls(call, message):
    with pytest.raises(InputError, match=message):
        call()
