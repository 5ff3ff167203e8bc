"""Finding the same image on both sides of a comparison, which flatters the result."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np

from palmtorch.data.images import Grey
from palmtorch.data.protocols import Indexes, Split


def identical_pairs(images: Grey | Sequence[Grey], split: Split) -> Indexes:
    """(K, 2) sorted pairs of a gallery sample and a probe sample that have the same pixels.

    `images` holds every sample of the database, and the pairs index it. Under `all-pairs` each
    pair comes once, and no sample is paired with itself.
    """
    in_gallery, in_probes = np.zeros((2, len(images)), dtype=bool)
    in_gallery[split.gallery] = in_probes[split.probes] = True

    def middle_row(index: int) -> Hashable:
        image = images[index]
        return image[len(image) // 2].tobytes()

    def all_pixels(index: int) -> Hashable:
        return images[index].tobytes()

    found = [np.empty((0, 2), dtype=np.int64)]
    for suspects in _sharing(middle_row, range(len(images))):
        for copies in map(np.array, _sharing(all_pixels, suspects)):
            grid = np.meshgrid(copies[in_gallery[copies]], copies[in_probes[copies]])
            found.append(np.stack(grid, axis=-1).reshape(-1, 2))
    pairs = np.concatenate(found)
    if split.each_pair_once:
        pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    return pairs[np.lexsort(pairs.T[::-1])]


def _sharing(key: Callable[[int], Hashable], indexes: Iterable[int]) -> list[list[int]]:
    """The groups of two or more indexes that have the same key."""
    first: dict[Hashable, int] = {}
    later = defaultdict(list)
    for index in indexes:
        if (original := first.setdefault(key(index), index)) != index:
            later[original].append(index)
    return [[original, *copies] for original, copies in later.items()]
