"""`python -m flopsheet` is the `flopsheet` command."""

from flopsheet.cli import main

raise SystemExit(main())
