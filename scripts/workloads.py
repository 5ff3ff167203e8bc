"""The databases that the benchmarks and the profile run on, decoded beforehand."""

from pathlib import Path

from palmtorch import Database
from palmtorch.data.images import read_grey
from palmtorch.data.layouts import select
from palmtorch.data.synthetic.palms import synthetic_database

POLYU_PALMS = 385
IMAGES_PER_SESSION = 10


def paper_setting(method: str) -> tuple[int, str]:
    """The number of palms and the protocol that give the pair counts of the method's paper."""
    return (398, "mixed-session") if method == "compindex-pca" else (POLYU_PALMS, "cross-session")


def decoded(data: Path | None, palms: int) -> Database:
    """The first palms of a folder of ROIs, or synthetic ones if there is no folder."""
    if data is None:
        return synthetic_database(palms, IMAGES_PER_SESSION)
    samples = select(data, palms).samples
    images = [read_grey(sample.image) for sample in samples]
    names, sessions = [sample.palm for sample in samples], [sample.session for sample in samples]
    return Database.from_images(images, names, sessions, data.name)
