"""What happens at the door: the screens, entering, enrolling, and who gets in."""
