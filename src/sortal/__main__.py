"""Lets `python -m sortal` stand for the command."""

from sortal.cli.main import main

main()
