import shutil

import pytest

from palmtorch import Database, Gallery
from palmtorch.data.synthetic.palms import synthetic_rois


@pytest.fixture(scope="session")
def palms():
    """(palm, session, image, 128, 128), synthetic."""
    return synthetic_rois(60, 4)


@pytest.fixture(scope="session")
def crowd(palms):
    """The first sessions of some palms as a database, each named by its number."""

    def database(numbers):
        images = [roi for number in numbers for roi in palms[number, 0]]
        return Database.from_images(images, [number for number in numbers for _ in range(4)])

    return database


@pytest.fixture(scope="session")
def _three_people(tmp_path_factory, palms):
    folder = tmp_path_factory.mktemp("three people")
    with Gallery(folder / "door.db", device="cpu") as gallery:
        for number, id in enumerate(["ada", "ben", "cy"]):
            gallery.enroll(id, palms[number, 0])
    return folder


@pytest.fixture
def door(tmp_path, _three_people):
    """The path of a gallery in which ada, ben and cy have the palms 0, 1 and 2."""
    return shutil.copytree(_three_people, tmp_path / "door") / "door.db"


@pytest.fixture
def gallery(door):
    with Gallery(door) as opened:
        yield opened
