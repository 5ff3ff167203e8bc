"""What both papers' experiments share: splits, methods, and the notes on them."""

from typing import Any

import torch
from torch import Tensor

from palmtorch.data.protocols import Split, split_database
from palmtorch.evaluation.experiment import Experiment
from palmtorch.evaluation.results import Result
from palmtorch.methods import Method, create_method
from palmtorch.methods.projected import Extractor, ProjectedMethod
from palmtorch.report.document import Rate


class CachedExtractor:
    """Computes each ROI's features once, however many methods and protocols ask for them."""

    def __init__(self, extractor: Extractor) -> None:
        self.length, self.bytes_each = extractor.length, extractor.bytes_each
        self._extractor = extractor
        self._known: dict[int, Tensor] = {}

    def __call__(self, rois: Tensor) -> Tensor:
        keys = [hash(roi.tobytes()) for roi in rois.cpu().numpy()]
        if new := [place for place, key in enumerate(keys) if key not in self._known]:
            features = self._extractor(rois[new])
            self._known.update(zip((keys[place] for place in new), features, strict=True))
        return torch.stack([self._known[key] for key in keys])


class Study:
    """`name` is what the tables call the database, and `settings` are those of each method."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.evaluate = experiment, experiment.evaluate
        self.database, self.name = experiment.database, experiment.database.title
        self.notes: list[str] = []
        self.settings: dict[str, dict[str, object]] = {}
        experiment.reader.read(split_database(self.database, "all-pairs").gallery)

    def split(self, protocol: str) -> Split:
        """A protocol that needs sessions gives way to first-n where there are none."""
        if protocol != "ktu" and len(self.database.sessions) < 2:
            self.notes.append(f"There are no two sessions, so first-n stands in for {protocol}")
            protocol = "first-n"
        split = split_database(self.database, protocol)
        self.notes += [f"{protocol}: {note}" for note in split.notes]
        return split

    def method(self, name: str, features: Extractor | None = None, **settings: Any) -> Method:
        method = create_method(name, self.experiment.group.device, **settings)
        self.settings.setdefault(name, method.settings.model_dump(mode="json"))
        vars(method).update({"extractor": features} if features else {})
        return method

    def features(self, name: str, **settings: Any) -> CachedExtractor:
        method = self.method(name, **settings)
        assert isinstance(method, ProjectedMethod)
        return CachedExtractor(method.extractor)

    def variant(
        self, fitted: Result, features: Extractor, outputs: int | None = None, **settings: Any
    ) -> Method:
        """The same fit with other settings, or with only its first so many outputs."""
        method = self.method(fitted.method, features, **fitted.settings | settings)
        state = fitted.model.method.state()
        method.load_state(state | {key: state[key][..., :outputs] for key in ("weights", "bias")})
        method.frozen = True
        return method

    def headings(self, theirs: str, *figures: str) -> list[str]:
        """For each figure, a column for the paper's and one for ours, each with its database."""
        sources = f"paper ({theirs})", f"measured ({self.name})"
        return [f"{figure}, {source}" for figure in figures for source in sources]


def describe(result: Result) -> str:
    return (
        f"{result.protocol}, {len(result.cmc):,} palms enrolled, {result.genuine_pairs:,} genuine "
        f"and {result.impostor_pairs:,} impostor pairs"
    )


def printed(percentage: str) -> Rate:
    """A rate as a paper gives it."""
    return Rate(float(f"{percentage}e-2"), printed=f"{percentage}%")
