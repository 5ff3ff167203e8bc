"""Decisions about palms: two images compared, or an image against an enrolled gallery."""
