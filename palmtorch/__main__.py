from palmtorch.cli import main

main()
