"""`python -m costcore` is the `flopsheet` command."""

from costcore.cli import main

raise SystemExit(main())
