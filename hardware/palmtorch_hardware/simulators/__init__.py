"""Stand-ins that sit behind the real drivers, and can be broken on purpose.

    with SimulatedModbusRelay() as relay:
        ModbusLock(relay.port).pulse()
        assert relay.unlocked

Each has `unplug()`, its own other faults, and `repair()`, which ends whichever fault it has.
"""

from .boards import Pulse, SimulatedArduino, SimulatedLcus1, SimulatedLock, SimulatedModbusRelay
from .source import SimulatedSource
from .terminal import Arrival, SimulatedBoard
