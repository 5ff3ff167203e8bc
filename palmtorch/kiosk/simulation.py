"""A whole kiosk without hardware: synthetic people, and simulated boards behind real drivers."""

import secrets
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from palmtorch.data.images import Grey
from palmtorch.data.synthetic.hands import empty_scene, synthetic_hand
from palmtorch.kiosk import credentials
from palmtorch.kiosk.config import Config
from palmtorch.kiosk.office import Office
from palmtorch.kiosk.records.events import Kind
from palmtorch.kiosk.screens import Step
from palmtorch.kiosk.service import Kiosk, open_kiosk
from palmtorch_hardware.simulators import SimulatedLcus1, SimulatedModbusRelay, SimulatedSource

_RESIDENTS = {"1001": "2580", "1002": "1379", "1003": "8642"}  # ID and PIN
_REACTION_SECONDS = 0.7


class ReactingSource(SimulatedSource):
    """A camera that asks `scene` what is in view before each frame."""

    def __init__(self, scene: Callable[[], Grey], **options: Any) -> None:
        self._in_view = scene()
        self._ask = scene
        super().__init__(self._in_view, **options)

    def _expose(self) -> np.ndarray:
        if (scene := self._ask()) is not self._in_view:
            self._in_view = scene
            self.show(scene)
        return super()._expose()


@dataclass
class SyntheticPerson:
    id: str
    pin: str = ""  # known only for those who come enrolled
    code: str = ""


class Simulation:
    """Whoever is `presented` holds up their hand whenever the screen asks, a little differently
    each time. A person's palm is the synthetic one that has their ID for its number.
    """

    kiosk: Kiosk

    def __init__(self, relay: SimulatedModbusRelay, lights: SimulatedLcus1) -> None:
        self.relay = relay
        self.lights = lights
        self.people = [SyntheticPerson(*resident) for resident in _RESIDENTS.items()]
        self.presented: str | None = None
        self.fingers_closed = False
        self.reaction_seconds = _REACTION_SECONDS
        self.password = secrets.token_urlsafe(12)
        self.fault = "none"
        self._empty = empty_scene()
        self._step, self._since = Step.IDLE, 0.0
        self._pose: tuple[object, Grey] = (None, self._empty)
        self._captures = 100
        self.camera = ReactingSource(self._scene)
        self.faults = {
            "none": lambda: None,
            "camera unplugged": self.camera.unplug,
            "camera frozen": self.camera.freeze,
            "camera hanging": self.camera.hang,
            "lock unplugged": relay.unplug,
            "lock silent": relay.silence,
            "lock garbled": relay.garble,
        }

    def invite(self) -> SyntheticPerson:
        """Invite one more person, and have them step up."""
        office = self.kiosk.office
        taken = {listing.person.id for listing in office.roster()} | {p.id for p in self.people}
        person_id = next(str(n) for n in range(1001, 10**9) if str(n) not in taken)
        person = SyntheticPerson(person_id, code=office.invite(person_id, name=_name(person_id)))
        self.people.append(person)
        self.presented = person_id
        return person

    def set_fault(self, fault: str) -> None:
        self.camera.repair()
        self.relay.repair()
        self.faults[fault]()
        self.fault = fault

    def _scene(self) -> Grey:
        step = self.kiosk.screen.step if self.presented else Step.IDLE
        looking_since = self.kiosk.flow.looking_since if self.presented else None
        if step != self._step or (looking_since or 0) > self._since:
            self._step, self._since = step, time.monotonic()
            self._captures += step == Step.SCAN
        reacted = time.monotonic() - self._since >= self.reaction_seconds
        if not self.presented or step != (Step.SCAN if reacted else Step.WITHDRAW):
            return self._empty
        pose = (self.presented, self._captures, self.fingers_closed)
        if pose != self._pose[0]:
            hand = synthetic_hand(int(self.presented), self._captures, closed=self.fingers_closed)
            self._pose = pose, hand.image
        return self._pose[1]


def _name(person_id: str) -> str:
    return f"Synthetic person {person_id}"


def enrol_synthetic(office: Office, person_id: str, images: Sequence[Grey], pin: str = "") -> None:
    """Skip the screens, for someone who does not exist and so has no consent to give."""
    office.invite(person_id, name=_name(person_id))
    office.gallery.enroll(person_id, list(images))
    hashed = credentials.hash_secret(office.digest(pin)) if pin else None
    office.records.people.change(person_id, enrolled=office.clock.now(), pin=hashed, code=None)
    office.records.events.log(Kind.ENROLLED, person_id, "synthetic")


@contextmanager
def simulate(settings: dict[str, Any] | None = None) -> Iterator[Simulation]:
    """A running kiosk in a temporary folder. `settings` never reach a real device or gallery."""
    settings = settings or {}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="palmtorch-")))
        relay = stack.enter_context(SimulatedModbusRelay())
        lights = stack.enter_context(SimulatedLcus1())
        simulated = {
            "folder": folder,
            "gallery": settings.get("gallery", {}) | {"path": None, "key": None},
            "lock": {"type": "modbus", "port": relay.port},
            "lights": {"port": lights.port},
        }
        config = Config.model_validate(settings | simulated)
        simulation = Simulation(relay, lights)
        with Office(config) as office:
            office.set_password(simulation.password)
            for person in simulation.people:
                captures = range(config.enrolment.samples)
                hands = [synthetic_hand(int(person.id), capture).image for capture in captures]
                enrol_synthetic(office, person.id, hands, person.pin)
        simulation.kiosk = stack.enter_context(open_kiosk(config, simulation.camera))
        stack.callback(simulation.camera.repair)
        simulation.presented = simulation.people[0].id
        yield simulation
