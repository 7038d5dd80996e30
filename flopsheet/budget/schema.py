"""The ledger's tables, as the steps that build them."""

# Append only: a ledger at version n has run the first n of these, each a list of statements.
MIGRATIONS: list[list[str]] = [
    [
        """CREATE TABLE imports (
            id INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT NOT NULL, format TEXT NOT NULL,
            imported_at TEXT NOT NULL, added INTEGER NOT NULL, updated INTEGER NOT NULL)""",
        # Every import keeps its own record of a job, so any import can be undone. One record per key is current.
        """CREATE TABLE entries (
            id INTEGER PRIMARY KEY AUTOINCREMENT, import_id INTEGER, is_current INTEGER NOT NULL,
            key INTEGER NOT NULL, progress INTEGER NOT NULL, kind TEXT NOT NULL,
            start INTEGER NOT NULL, finish INTEGER NOT NULL,
            project TEXT NOT NULL, user TEXT NOT NULL, outcome TEXT NOT NULL, name TEXT NOT NULL, gpu TEXT NOT NULL,
            gpu_ms INTEGER NOT NULL, cents INTEGER NOT NULL, pico INTEGER NOT NULL, actual_usd REAL)""",
        "CREATE INDEX entries_by_key ON entries (key)",
        "CREATE INDEX entries_by_start ON entries (start)",
        "CREATE INDEX plans ON entries (start) WHERE kind = 'planned'",
        # Current actual entries, summed by day, by user and by outcome, so that pages never scan entries.
        """CREATE TABLE totals (
            month TEXT NOT NULL, facet TEXT NOT NULL, project TEXT NOT NULL, label TEXT NOT NULL, gpu TEXT NOT NULL,
            pieces INTEGER NOT NULL, gpu_ms INTEGER NOT NULL, cents INTEGER NOT NULL, pico INTEGER NOT NULL,
            PRIMARY KEY (facet, month, project, label, gpu)) WITHOUT ROWID""",
        """CREATE TABLE ceilings (
            project TEXT NOT NULL, from_month TEXT NOT NULL, cents INTEGER, PRIMARY KEY (project, from_month))""",
    ],
]
