"""The door kiosk. `service` runs the `visits` on real devices, and `web` shows the pages."""
