"""What can go wrong with a gallery, in classes that a caller can tell apart."""

from enum import StrEnum

from palmtorch.errors import InputError, PalmtorchError


class GalleryError(PalmtorchError):
    """The gallery or its key cannot be read or written. Nothing was changed."""


class NotReadyError(PalmtorchError):
    """A method that learns has too few palms to decide anything yet."""


class UnknownIdError(InputError):
    """Nobody is enrolled under this ID."""


class Objection(StrEnum):
    """Why a palm is not enrolled."""

    SAMPLES_DIFFER = "samples differ"
    ALREADY_ENROLLED = "already enrolled"
    ID_TAKEN = "ID taken"


class EnrolmentError(PalmtorchError):
    """A refused enrolment. For a palm that is enrolled already, `holder` is its ID."""

    def __init__(self, reason: Objection, message: str, holder: str | None = None) -> None:
        super().__init__(reason, message, holder)
        self.reason = reason
        self.holder = holder

    def __str__(self) -> str:
        return str(self.args[1])
