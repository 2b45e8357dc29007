#!/usr/bin/env python
"""The same as the ``harweb`` command, which also takes Django's own subcommands."""

from harweb.cli import main

if __name__ == "__main__":
    main()
