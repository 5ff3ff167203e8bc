"""Measure the thresholds that palmtorch ships, on Tongji's ROIs."""

from pathlib import Path

import typer

from palmtorch import calibrate, methods
from palmtorch.methods import calibration

SHIPPED = {
    "elastic": ("elastic", {}),
    "elastic, wide search": ("elastic", {"search": "wide"}),
    **{name: (name, {}) for name in ("compcode", "palmcode", "fusioncode", "bocv")},
}


def main(tongji_rois: Path, palms: int = 400) -> None:
    measured = {}
    for title, (name, settings) in SHIPPED.items():
        model = calibrate(tongji_rois, name, settings=settings, palms=palms)
        measured[title] = model.require_calibration()
        print(title, [round(measured[title].threshold(10.0**-power), 4) for power in (3, 4, 6, 9)])
    target = Path(methods.__file__).with_name(calibration.SHIPPED_FILE)
    target.write_bytes(calibration.CALIBRATIONS.dump_json(measured, indent=1) + b"\n")


if __name__ == "__main__":
    typer.run(main)
