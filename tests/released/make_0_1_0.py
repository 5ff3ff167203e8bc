"""How the files in `0.1.0/` were made, from synthetic hands. It runs only on that release.

They are never made again: every later release must open them as they are.
"""

import json
import sys
from pathlib import Path

import cv2
import torch
from palmtorch.kiosk.collection import Collection
from palmtorch.kiosk.office import Office

from palmtorch import Database, Gallery, calibrate, compare
from palmtorch.cli import app
from palmtorch.data.synthetic.hands import synthetic_hand
from palmtorch.data.synthetic.palms import synthetic_database
from palmtorch.kiosk.config import load_config
from palmtorch.kiosk.simulation import enrol_synthetic
from palmtorch.roi import acquire

KIOSK_TOML = """format = 1
title = "Synthetic door"

[lock]
type = "modbus"
port = "unused"

[retention]
event_days = 3650

[collection]
enabled = true
days = 3650
"""


def hand(palm, capture):
    return synthetic_hand(palm, capture, size=(384, 512)).image


def main(out):
    for palm in (1, 2, 3, 4):
        cv2.imwrite(str(out / f"hand-{palm}.jpg"), hand(palm, 9))
    cv2.imwrite(str(out / "hand-1-again.jpg"), hand(1, 8))

    pairs = [(palm, capture) for palm in range(100, 160) for capture in range(6)]
    crowd = Database.from_images([hand(*pair) for pair in pairs], [palm for palm, _ in pairs])
    small_pca = {"components": 30, "extension": "periodization"}
    models = {
        "elastic": calibrate(crowd, settings={"weak": 0.3}),
        "compcode": calibrate(crowd, "compcode"),
        "pca": calibrate(crowd, "compindex-pca", settings=small_pca),
        "module": calibrate(crowd, torch.nn.AvgPool2d(8)),
    }
    decisions = {}
    for name, model in models.items():
        model.save(out / f"{name}.model")
        for recipe in ("two-gap", "three-valley"):
            pair = out / "hand-1.jpg", out / "hand-1-again.jpg"
            decision = compare(*pair, model=model, recipe=recipe, fmr=1e-2)
            decisions[f"{name}, {recipe}"] = vars(decision)
    (out / "decisions.json").write_text(json.dumps(decisions, indent=1) + "\n")

    rois = out / "rois"
    for number, sample in enumerate(synthetic_database(6, 3).samples):
        (folder := rois / sample.palm / f"session{sample.session}").mkdir(0o700, True, True)
        cv2.imwrite(str(folder / f"{number}.png"), sample.image)
    fitting = ["evaluate", str(rois), "--method", "compindex-pca", "--set", "components=5"]
    app([*fitting, "--save-model", str(out / "fitted.model")], standalone_mode=False)

    galleries = {
        "default": {},
        "wide": {"settings": {"search": "wide"}},
        "bocv": {"method": "bocv"},
        "three-valley": {"recipe": "three-valley"},
        "elastic-model": {"model": models["elastic"]},
        "pca-model": {"model": models["pca"]},
        "module-model": {"model": models["module"]},
        "refitted": {
            "method": "compindex-pca",
            "settings": small_pca,
            "background": synthetic_database(29, 2, seed=7),
        },
    }
    for name, options in galleries.items():
        with Gallery(out / f"{name}.db", key=out / "gallery.key", **options) as gallery:
            gallery.enroll("007", [hand(1, 0), hand(1, 1)])
            gallery.enroll("José", [hand(2, 0)])
            gallery.enroll("José", [hand(3, 0)], add_palm=True)

    (out / "kiosk.toml").write_text(KIOSK_TOML)
    with Office(load_config(out / "kiosk.toml")) as office:
        office.set_password("a synthetic password")
        for person in (1, 2):
            enrol_synthetic(office, f"100{person}", [hand(person, 0), hand(person, 1)], "2580")
        office.change("1001", card="77")
        office.change("1002", hours="Mon-Fri 08:00-18:00")
        office.suspend("1002")
        office.records.lockouts.charge("1002")
        office.records.lockouts.confirm("1002")
        (out / "code.txt").write_text(office.invite("1003", name="Synthetic guest") + "\n")
        Collection(office).keep("1001", "admitted", hand(1, 2), acquire(hand(1, 2)).roi)
        office.records.scrub()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
