"""One method or model on one database, in one call."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import torch

from palmtorch.data.layouts import Data, select
from palmtorch.data.protocols import split_database
from palmtorch.devices import resolve_device
from palmtorch.evaluation.distributed import ProcessGroup
from palmtorch.evaluation.experiment import Experiment
from palmtorch.evaluation.results import Result
from palmtorch.methods import Method
from palmtorch.model.choice import MethodLike, ModelLike, choose, own_recipe
from palmtorch.model.model import Model
from palmtorch.progress import progress_bars
from palmtorch.roi import InputKind


def evaluate(
    data: Data,
    method: MethodLike | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    model: ModelLike | None = None,
    veto: bool | None = None,
    protocol: str | None = None,
    palms: int | None = None,
    images_per_session: int | None = None,
    first_n: int | None = None,
    input: InputKind = "auto",
    recipe: str | None = None,
    device: str | torch.device = "auto",
    resume_folder: str | PathLike[str] | None = None,
    distributed: bool = False,
    progress: bool = True,
) -> Result:
    """Exact error rates of one method or model on a database.

    Args:
        data: A folder, a manifest or a `Database`.
        method: `elastic` by default. A name, a `Method` (which keeps its own device), or a torch
            module that maps (N, 1, 128, 128) ROIs to embeddings.
        settings: Changes to the method's defaults.
        model: A `Model` or its file, in place of `method` and `settings`. It is never fitted.
        veto: Whether `elastic` checks each match. By default, only if the model has that veto.
        protocol: By default `cross-session` where there are sessions, else `first-n`.
        palms: Keep only so many palms.
        images_per_session: Keep only so many images a session, and drop palms that have fewer.
        first_n: The images to enrol for each palm, under `first-n` and `ktu`.
        input: Whether the images are cut ROIs or whole hands.
        recipe: How to cut whole hands. By default, as the model's were cut.
        resume_folder: Where to keep finished tiles, so that an interrupted run resumes.
        distributed: Share the pairs between torchrun's processes, which must all make this call.
        progress: Show progress bars, if stderr is a terminal.
    """
    ready_made = model.method if isinstance(model, Model) else method
    device = ready_made.device if isinstance(ready_made, Method) else resolve_device(device)
    group = ProcessGroup.join(device) if distributed else ProcessGroup(device)
    chosen = choose(method, settings, model, group.device)
    database = select(data, palms, images_per_session)
    split = split_database(database, protocol, first_n)
    experiment = Experiment(database, group, input, recipe or own_recipe(chosen), resume_folder)
    with progress_bars(progress and group.rank == 0), experiment:
        return experiment.evaluate(chosen, split, veto)
