"""`python -m storm`."""

from storm.cli.app import main

main()
