"""Cameras, lights and locks."""
