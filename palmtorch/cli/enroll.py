from pathlib import Path
from typing import Annotated

import typer

from palmtorch.cli import options
from palmtorch.cli.gallery import (
    GalleryOption,
    IdArgument,
    KeyOption,
    finish,
    new_gallery_recipe,
    open_gallery,
)
from palmtorch.notes import counted


def enroll(
    id: IdArgument,
    images: Annotated[
        list[Path], typer.Argument(metavar="IMAGE...", help="One palm; four images are plenty.")
    ],
    path: GalleryOption,
    key: KeyOption = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace all that this ID has enrolled.")
    ] = False,
    add_palm: Annotated[
        bool, typer.Option("--add-palm", help="Add this person's other hand.")
    ] = False,
    method: options.MethodOption = None,
    assignments: options.SettingsOption = None,
    model: options.ModelOption = None,
    input: options.InputOption = "auto",
    recipe: options.RecipeOption = None,
    device: options.DeviceOption = "auto",
    as_json: options.JsonOption = False,
) -> None:
    """Enrol a palm under an ID, making the gallery if there is none."""
    from palmtorch.gallery.enrolment import capture_samples
    from palmtorch.gallery.ids import clean_id

    id, settings = clean_id(id), options.parse_settings(assignments)
    early = None
    if not path.exists():  # Cut first, so that an unusable image leaves no empty gallery behind.
        recipe = new_gallery_recipe(recipe, model, images)
        early = capture_samples(images, input, recipe)
    chosen = {"method": method, "settings": settings, "model": model, "recipe": recipe}
    with open_gallery(path, key, create=not add_palm, device=device, **chosen) as gallery:
        captures = capture_samples(early or images, input, gallery.recipe)
        person = gallery.enroll(id, captures, overwrite=overwrite, add_palm=add_palm)
        inputs = [capture.kind for capture in captures.values()]
        taken = f"{counted(len(inputs), 'image')} (input: {', '.join(dict.fromkeys(inputs))})"
        done = f"Enrolled {id} from {taken}."
        finish(gallery, as_json, done, id=id, samples=person.samples, inputs=inputs)
