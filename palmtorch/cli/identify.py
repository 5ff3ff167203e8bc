import math

import typer

from palmtorch.cli.console import EXIT_REJECTED, print_json, say
from palmtorch.cli.gallery import GalleryOption, ImageArgument, KeyOption, open_gallery
from palmtorch.cli.options import DeviceOption, FmrOption, InputOption, JsonOption
from palmtorch.defaults import DEFAULT_FMR


def identify(
    image: ImageArgument,
    path: GalleryOption,
    key: KeyOption = None,
    fmr: FmrOption = DEFAULT_FMR,
    input: InputOption = "auto",
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Tell whose palm an image shows. Exits with 0 for somebody, and 1 for nobody."""
    with open_gallery(path, key, fmr=fmr, device=device) as gallery:
        found = gallery.identify(image, input=input)
    is_empty = math.isinf(found.distance)
    if as_json:
        print_json({**vars(found), "distance": None if is_empty else found.distance})
    elif found:
        say(f"Identified {found.id}: {found.explanation}")
    else:
        say(f"Nobody: {'the gallery is empty' if is_empty else found.explanation}")
    raise typer.Exit(0 if found else EXIT_REJECTED)
