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
    [
        # What lets a later export know a record again, and a correction outlive it: see `records.py`.
        *(
            f"ALTER TABLE entries ADD COLUMN {name} TEXT NOT NULL DEFAULT ''"
            for name in ("source", "account", "job", "fixed")
        ),
        "ALTER TABLE entries ADD COLUMN line INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX set_aside ON entries (key) WHERE fixed != '' OR kind = 'gone'",
        *(
            f"ALTER TABLE imports ADD COLUMN {name} TEXT NOT NULL DEFAULT ''"
            for name in ("source", "digest", "shape", "look")
        ),
        "ALTER TABLE imports ADD COLUMN replies TEXT NOT NULL DEFAULT '{}'",
        "UPDATE imports SET source = file || ' (import ' || id || ')'",
        # Files that shared a job were taken for one source.
        """UPDATE entries SET source = (SELECT source FROM imports WHERE id = (
            SELECT min(import_id) FROM entries AS other WHERE other.key = entries.key))
            WHERE import_id IS NOT NULL""",
        # A ceiling that was set by hand has import 0, and outranks an imported one.
        "ALTER TABLE ceilings RENAME TO ceilings_1",
        """CREATE TABLE ceilings (
            project TEXT NOT NULL, from_month TEXT NOT NULL, cents INTEGER, import_id INTEGER NOT NULL,
            PRIMARY KEY (project, from_month, import_id))""",
        "INSERT INTO ceilings SELECT *, 0 FROM ceilings_1",
        "DROP TABLE ceilings_1",
    ],
]
