"""What an operator does and sets: people, their credentials, and collected attempts."""
