"""Lets `python -m sojourn` run the command line."""

from .api.cli import main

if __name__ == "__main__":
    main()
