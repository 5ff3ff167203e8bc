"""One method on one database, in one call."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import torch

from palmtorch.data.protocols import split_database
from palmtorch.devices import resolve_device
from palmtorch.evaluation.experiment import Data, Experiment, select
from palmtorch.evaluation.results import Result
from palmtorch.evaluation.team import Team
from palmtorch.methods import DEFAULT_METHOD, Method
from palmtorch.methods.model import choose_method
from palmtorch.progress import progress_bars
from palmtorch.roi import InputKind


def evaluate(
    data: Data,
    method: str | Method | torch.nn.Module = DEFAULT_METHOD,
    *,
    settings: Mapping[str, Any] | None = None,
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
    """Exact error rates of one method on a database.

    Args:
        data: A folder, a manifest or a `Database`.
        method: A name, a `Method` (which keeps its own device), or a torch module that maps
            (N, 1, 128, 128) ROIs to embeddings.
        settings: Changes to the method's defaults.
        protocol: By default `cross-session` where there are sessions, else `first-n`.
        palms: Keep only so many palms.
        images_per_session: Keep only so many images a session, and drop palms that have fewer.
        first_n: The images to enrol for each palm, under `first-n` and `ktu`.
        input: Whether the images are cut ROIs or whole hands.
        recipe: How to cut whole hands.
        resume_folder: Where to keep finished tiles, so that an interrupted run resumes.
        distributed: Share the pairs between torchrun's processes, which must all make this call.
        progress: Show progress bars, if stderr is a terminal.
    """
    device = method.device if isinstance(method, Method) else resolve_device(device)
    team = Team.join(device) if distributed else Team(device)
    chosen = choose_method(method, settings, team.device)
    database = select(data, palms, images_per_session)
    split = split_database(database, protocol, first_n)
    experiment = Experiment(
        database, split, device=team, input=input, recipe=recipe, resume_folder=resume_folder
    )
    with progress_bars(progress and team.rank == 0), experiment:
        return experiment.run(chosen)
