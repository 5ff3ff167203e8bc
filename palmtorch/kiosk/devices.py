"""The camera, the lights and the lock that the settings name."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from palmtorch.errors import InputError
from palmtorch.kiosk.config import ArduinoSettings, Config, ModbusSettings, OsdpSettings
from palmtorch_hardware import (
    ArduinoLock,
    Camera,
    FrameSource,
    HardwareError,
    Health,
    Lcus1Lights,
    Lights,
    Lock,
    ModbusLock,
    NoLights,
    OpenCVSource,
    OsdpLock,
)


class Eye:
    """The camera with its lights, which a visit and a health check may want at the same time."""

    def __init__(self, camera: Camera, lights: Lights) -> None:
        self.camera = camera
        self.lights = lights
        self.on = False
        self._checking = False
        self._turn = threading.Lock()

    def switch(self, on: bool) -> None:
        with self._turn:
            self.on = on
            self.lights.switch(on or self._checking)
            if on:
                self.camera.start()
            else:
                self.camera.stop()

    def check(self, *, lit: bool) -> Health:
        """Wait for a fresh frame, which is thrown away. In the dark a camera can look frozen."""
        self._light_check(lit)
        try:
            return self.camera.check()
        finally:
            self._light_check(False)

    def _light_check(self, on: bool) -> None:
        with self._turn:
            if on != self._checking:
                self._checking = on
                self.lights.switch(on or self.on)


@dataclass(frozen=True)
class Devices:
    eye: Eye
    lock: Lock


@contextmanager
def open_devices(config: Config, source: FrameSource | None = None) -> Iterator[Devices]:
    """Wrong settings are an error. A missing device is not: it shows as a fault until it comes."""
    settings = config.camera
    with ExitStack() as stack:
        try:
            lock = stack.enter_context(closing(_lock(config.lock)))
            lights: Lights = NoLights()
            if config.lights:
                lights = Lcus1Lights(config.lights.port, channel=config.lights.channel)
            stack.callback(lights.close)
            source = source or OpenCVSource(settings.source, size=settings.size)
            camera = Camera(
                source, settle=settings.settle_seconds, timeout=settings.timeout_seconds
            )
            stack.callback(camera.close)
        except HardwareError as error:
            raise InputError(f"The settings are wrong: {error}.") from None
        yield Devices(Eye(camera, lights), lock)


def _lock(settings: ModbusSettings | ArduinoSettings | OsdpSettings) -> Lock:
    options = settings.model_dump(exclude={"type", "key"})
    if isinstance(settings, OsdpSettings):
        try:
            key = bytes.fromhex(settings.key.get_secret_value())
        except ValueError:
            raise HardwareError("lock.key must be 32 hexadecimal digits") from None
        return OsdpLock(key=key, **options)
    return ModbusLock(**options) if settings.type == "modbus" else ArduinoLock(**options)
