from palmtorch.cli import run

run()
