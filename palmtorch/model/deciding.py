"""From a probe's distances to a decision: the threshold, and then a second look at each match."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from torch import Tensor

from palmtorch.model.calibration import check_fmr
from palmtorch.model.decision import Identification, References
from palmtorch.roi import Capture, patterns, stack_rois

if TYPE_CHECKING:
    from palmtorch.model.model import Model

Doubt = Literal["veto", "pattern"]

VETO_FMR = 1e-4
"""The rate at which a veto judges a match: so lenient that it hardly rejects a true one."""

_MOST_OBJECTIONS = 16  # Behind a dirty glass everybody may match, and the owner is among the first.

BEYOND_PATTERNS = 0.25
"""No dirt that one can see through brings strangers so near, by the checker's distance."""


def decide(model: Model, probe: Capture, references: References, fmr: float) -> Identification:
    owners = references.owners
    fmr_each = check_fmr(fmr) / max(len(owners), 1)
    distances, matching, objections = _search(model, probe, probe, references, fmr_each)
    if owners and not matching:
        # A pattern also hides the owner, so the search is repeated without it.
        witnesses = references.witnesses(int(distances.argmin()))
        if cleaned := patterns.without_known_pattern(probe, *witnesses):
            again, matching, _ = _search(model, cleaned, probe, references, fmr_each)
            distances = again if matching else distances
    return Identification(
        accepted=len(matching) == 1,
        distance=float(distances.min()) if owners else math.inf,
        threshold=model.threshold(fmr_each),
        fmr=fmr,
        extrapolated=model.require_calibration().extrapolates(fmr_each),
        method=model.method.name,
        inputs=(probe.kind,),
        vetoed=not matching and "veto" in objections,
        shared_pattern=not matching and "pattern" in objections,
        id=min(matching) if len(matching) == 1 else None,
        ambiguous=len(matching) > 1,
    )


def objection(
    model: Model, probe: Capture, references: References, column: int, distance: float, fmr: float
) -> Doubt | None:
    """Why a distance within the threshold for `fmr` is no match after all, if it is none."""
    reference = references.capture(column)
    if model.veto and not _is_within(model.checker, VETO_FMR, probe, reference):
        return "veto"
    is_in_place = patterns.may_share_pattern(probe, reference)
    is_checker = model.fingerprint == model.checker.fingerprint
    if not is_in_place and is_checker and distance < BEYOND_PATTERNS:
        return None
    witnesses = references.witnesses(column)
    # The reference's place in the frame may be unknown, and then only the probe can show the dirt.
    if not (is_in_place or patterns.without_known_pattern(probe, *witnesses)):
        return None
    return None if survives_cleaning(model, fmr, probe, reference, *witnesses) else "pattern"


def survives_cleaning(
    model: Model, fmr: float, probe: Capture, reference: Capture, *witnesses: Sequence[Capture]
) -> bool:
    """Whether two captures still match without what they and the witnesses share in place."""
    cleaned = patterns.without_shared_pattern(probe, reference, *witnesses)
    # The checker loses the fewest true matches to the cleaning, if it suits these images at all.
    judges = {it.fingerprint: it for it in (model.checker, *([] if model.veto else [model]))}
    return any(_is_within(it, fmr, *cleaned) for it in judges.values())


def _search(
    model: Model, query: Capture, probe: Capture, references: References, fmr: float
) -> tuple[Tensor, set[str], list[Doubt]]:
    """The query's distances, up to two owners who match, and the objections to nearer ones."""
    [distances] = references.distances(model.encode(stack_rois([query])))
    near = (distances <= model.threshold(fmr)).nonzero().flatten()
    matching: set[str] = set()
    objections: list[Doubt] = []
    for column in near[distances[near].argsort()].tolist():
        if len(matching) > 1 or len(objections) == _MOST_OBJECTIONS:
            break
        if (owner := references.owners[column]) in matching:
            continue
        if found := objection(model, probe, references, column, float(distances[column]), fmr):
            objections.append(found)
        else:
            matching.add(owner)
    return distances, matching, objections


def _is_within(model: Model, fmr: float, probe: Capture, reference: Capture) -> bool:
    templates = model.encode(stack_rois([probe, reference]))
    distance = model.distances(templates[:1], model.prepare(templates[1:]))
    return bool(distance <= model.threshold(fmr))
