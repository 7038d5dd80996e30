"""The ledger's tables, as the steps that build them."""

# Append only: a ledger at version n has run the first n of these, each a list of statements.
MIGRATIONS: list[list[str]] = [
    [
        """CREATE TABLE imports (
            id INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT NOT NULL, format TEXT NOT NULL,
            imported_at TEXT NOT NULL, added INTEGER NOT NULL, updated INTEGER NOT NULL)""",
        # What imports said of a job or charge, under one key. One record per key is current.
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
    [
        # The request that a record is spent for, and how long a running job has until its time limit.
        "ALTER TABLE entries ADD COLUMN request TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE entries ADD COLUMN seconds_left INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX tagged ON entries (request) WHERE request != ''",
        "CREATE INDEX running ON entries (project) WHERE seconds_left > 0",
        # An allocation's project is empty for the whole lab. `cents` are hundredths of its unit.
        "ALTER TABLE ceilings RENAME TO ceilings_2",
        """CREATE TABLE ceilings (
            project TEXT NOT NULL, from_month TEXT NOT NULL, cents INTEGER, import_id INTEGER NOT NULL,
            unit TEXT NOT NULL, PRIMARY KEY (project, unit, from_month, import_id))""",
        "INSERT INTO ceilings SELECT *, 'usd' FROM ceilings_2",
        "DROP TABLE ceilings_2",
        """CREATE TABLE lump_sums (
            id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, project TEXT NOT NULL, unit TEXT NOT NULL,
            amount REAL NOT NULL, first TEXT NOT NULL, last TEXT NOT NULL, import_id INTEGER NOT NULL)""",
        # A request as it stands. Its history is in the next two tables, and `holds.py` keeps its last amounts.
        """CREATE TABLE requests (
            id TEXT PRIMARY KEY, status TEXT NOT NULL, revision INTEGER NOT NULL, requester TEXT NOT NULL,
            project TEXT NOT NULL, purpose TEXT NOT NULL, asked_usd REAL NOT NULL, payoff_per_usd REAL,
            start INTEGER NOT NULL, days INTEGER NOT NULL, last_event INTEGER NOT NULL DEFAULT 0,
            approved_usd REAL NOT NULL DEFAULT 0, approved_gpu_hours REAL NOT NULL DEFAULT 0,
            is_stale INTEGER NOT NULL DEFAULT 0,
            spent_usd REAL NOT NULL DEFAULT 0, spent_gpu_hours REAL NOT NULL DEFAULT 0,
            reserved_usd REAL NOT NULL DEFAULT 0, reserved_gpu_hours REAL NOT NULL DEFAULT 0,
            running_usd REAL NOT NULL DEFAULT 0, running_gpu_hours REAL NOT NULL DEFAULT 0,
            unused_usd REAL NOT NULL DEFAULT 0, unused_gpu_hours REAL NOT NULL DEFAULT 0)""",
        "CREATE INDEX requests_by_project ON requests (project)",
        "CREATE INDEX requests_by_requester ON requests (requester, last_event)",
        "CREATE INDEX stale ON requests (id) WHERE is_stale",
        """CREATE TABLE revisions (
            request TEXT NOT NULL, number INTEGER NOT NULL, document TEXT NOT NULL, figures TEXT NOT NULL,
            PRIMARY KEY (request, number))""",
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY AUTOINCREMENT, request TEXT NOT NULL, action TEXT NOT NULL,
            actor TEXT NOT NULL, is_verified INTEGER NOT NULL, at TEXT NOT NULL, note TEXT NOT NULL,
            revision INTEGER NOT NULL, usd REAL, gpu_hours REAL, detail TEXT NOT NULL)""",
        "CREATE INDEX events_by_request ON events (request)",
        *(
            f"""CREATE TRIGGER no_{change}_of_{table} BEFORE {change} ON {table}
            BEGIN SELECT RAISE(ABORT, 'the history of a request is never rewritten'); END"""
            for table in ("revisions", "events")
            for change in ("update", "delete")
        ),
        # The drafts that a request was made from, by their content, so that an old link finds it.
        "CREATE TABLE drafts (digest TEXT NOT NULL, request TEXT NOT NULL, PRIMARY KEY (digest, request))",
        """CREATE TABLE launches (
            id INTEGER PRIMARY KEY AUTOINCREMENT, request TEXT NOT NULL, user TEXT NOT NULL, at INTEGER NOT NULL,
            gpu_hours REAL NOT NULL, usd REAL NOT NULL, tasks INTEGER NOT NULL,
            jobs_before INTEGER NOT NULL, billed_before REAL NOT NULL,
            job TEXT NOT NULL DEFAULT '', cluster TEXT NOT NULL DEFAULT '',
            has_started INTEGER NOT NULL DEFAULT 0, is_released INTEGER NOT NULL DEFAULT 0)""",
        "CREATE INDEX launches_by_request ON launches (request)",
    ],
    [
        # Whether a closed request did its work, if anyone said; and the latest forecast of one that runs.
        "ALTER TABLE requests ADD COLUMN outcome TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE requests ADD COLUMN outlook TEXT",
        "CREATE INDEX closed ON requests (last_event) WHERE status = 'closed'",
    ],
    [
        # The team's price list, as a JSON document. Each change adds a row, and the latest is in use.
        "CREATE TABLE price_lists (id INTEGER PRIMARY KEY AUTOINCREMENT, document TEXT NOT NULL)",
        # Records that an import brought again, and those that it superseded: see `repeats.py` and `archive.py`.
        "CREATE TABLE repeats (block INTEGER PRIMARY KEY, content BLOB NOT NULL)",
        "CREATE TABLE archive (week INTEGER PRIMARY KEY, content BLOB NOT NULL)",
        "ALTER TABLE imports ADD COLUMN exported_at TEXT NOT NULL DEFAULT ''",
    ],
]
