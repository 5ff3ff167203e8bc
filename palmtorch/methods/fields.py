"""Kinds of setting that several methods have, with their limits."""

from typing import Annotated

from pydantic import AfterValidator, Field


def _odd(size: int) -> int:
    if size % 2 == 0:
        raise ValueError("Input should be odd")
    return size


FilterSize = Annotated[int, Field(ge=3, le=63), AfterValidator(_odd)]
Frequency = Annotated[float, Field(ge=0.001, le=0.5)]
Sigma = Annotated[float, Field(ge=0.5, le=64)]
Directions = Annotated[int, Field(ge=2, le=16)]
Components = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(ge=1e-9, le=1e6)]
