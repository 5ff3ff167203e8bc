"""The door kiosk.

`flow` is the state machine, `door` and `enrolment` make its decisions, `office` does what an
operator asks, `records` stores it all, `service` adds threads and devices, and `web` the pages.
"""
