import typer

from palmtorch.cli.console import EXIT_REJECTED, print_json, say
from palmtorch.cli.gallery import GalleryOption, IdArgument, ImageArgument, KeyOption, open_gallery
from palmtorch.cli.options import DeviceOption, FmrOption, InputOption, JsonOption
from palmtorch.defaults import DEFAULT_FMR


def verify(
    id: IdArgument,
    image: ImageArgument,
    path: GalleryOption,
    key: KeyOption = None,
    fmr: FmrOption = DEFAULT_FMR,
    input: InputOption = "auto",
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Tell whether an image shows this person's palm. Exits with 0 if so, and 1 if not."""
    with open_gallery(path, key, fmr=fmr, device=device) as gallery:
        decision = gallery.verify(id, image, input=input)
    if as_json:
        print_json({"id": id, **vars(decision)})
    else:
        say(f"{'Accepted' if decision else 'Rejected'}: {decision.explanation}")
    raise typer.Exit(0 if decision else EXIT_REJECTED)
