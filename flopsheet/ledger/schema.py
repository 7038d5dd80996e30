"""The ledger's schema, as the migrations that build it."""

# Append only. A ledger at version n has run the first n of these lists. The SQL must run on SQLite 3.26.
MIGRATIONS: list[list[str]] = [
    [
        """CREATE TABLE imports (
            id INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT NOT NULL, format TEXT NOT NULL,
            imported_at TEXT NOT NULL, added INTEGER NOT NULL, updated INTEGER NOT NULL)""",
        # All versions of a job or charge share a key, and one of them is current.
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
        # These match a record to a later export, and keep corrections across imports: see `records.py`.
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
        # Files that shared a job become one source.
        """UPDATE entries SET source = (SELECT source FROM imports WHERE id = (
            SELECT min(import_id) FROM entries AS other WHERE other.key = entries.key))
            WHERE import_id IS NOT NULL""",
        # A typed ceiling has import 0, and overrides an imported one.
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
        # A request's current state, with cached totals. Its history is in the next two tables.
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
        # Digests of the drafts that a request was made from, so that a draft's link finds the request.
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
        # The outcome of a closed request, and the latest forecast of a running one.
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
    [
        # Planned entries become requests: see `plans.py`. `plan_id` is the id that the entry had.
        "ALTER TABLE requests ADD COLUMN plan_id INTEGER",
        "ALTER TABLE requests ADD COLUMN matched_usd REAL",
        "CREATE INDEX requests_by_plan ON requests (plan_id) WHERE plan_id IS NOT NULL",
        # The imports that brought each plan. Import 0 means that it was typed or edited in this ledger.
        "CREATE TABLE plan_imports (plan_id INTEGER NOT NULL, import_id INTEGER NOT NULL, UNIQUE (plan_id, import_id))",
        """CREATE TEMP TABLE old_plans AS SELECT *,
            (cents * 10000000000.0 + pico) / 1000000000000.0 AS usd, gpu_ms / 3600000.0 AS gpu_hours,
            CASE WHEN NOT is_current THEN 'withdrawn' WHEN actual_usd IS NULL THEN 'approved' ELSE 'closed' END
                AS status,
            'p' || lower(hex(randomblob(4))) || 'n' || id AS request_id,
            (SELECT max(id) FROM entries AS base WHERE base.key = entries.key AND base.fixed = ''
                AND base.kind = 'planned' AND (base.start, base.project, base.user, base.outcome, base.name,
                base.gpu, base.gpu_ms, base.cents, base.pico) != (entries.start, entries.project, entries.user,
                entries.outcome, entries.name, entries.gpu, entries.gpu_ms, entries.cents, entries.pico)
                AND entries.fixed != '' AND base.progress = entries.progress) AS unedited_id,
            1 AS revision
            FROM entries WHERE kind = 'planned' AND (is_current OR import_id IS NULL AND instr(fixed, 'deleted')
                AND key IN (SELECT key FROM entries AS base WHERE base.key = entries.key AND base.fixed = ''))""",
        # An edited plan gets two revisions, so that it can still be reverted.
        "UPDATE old_plans SET revision = 2 WHERE unedited_id",
        """INSERT INTO requests (id, status, revision, requester, project, purpose, asked_usd, start, days,
            approved_usd, approved_gpu_hours, spent_usd, unused_usd, unused_gpu_hours, plan_id, matched_usd)
            SELECT request_id, status, revision, coalesce(nullif(user, ''), 'unknown'), project,
            coalesce(nullif(name, ''), 'Plan'), usd, start, 1, usd, gpu_hours, coalesce(actual_usd, 0),
            usd * (status = 'approved'), gpu_hours * (status = 'approved'), id, actual_usd FROM old_plans""",
        """INSERT INTO revisions SELECT request_id, number,
            json_object('key', key, 'progress', progress + (fixed != ''),
                'kind', kind, 'start', start, 'finish', finish,
                'project', project, 'user', user, 'outcome', outcome, 'name', name, 'gpu', gpu, 'gpu_ms', gpu_ms,
                'cents', cents, 'pico', pico, 'source', source, 'account', account, 'job', job, 'line', line,
                'request', request, 'seconds_left', seconds_left),
            json_object('asked_usd', usd, 'likely_usd', usd, 'low_usd', usd, 'high_usd', usd,
                'asked_gpu_hours', gpu_hours, 'likely_gpu_hours', gpu_hours)
            FROM (SELECT request_id, revision AS number, id FROM old_plans
                UNION ALL SELECT request_id, 1, unedited_id FROM old_plans WHERE unedited_id)
            JOIN (SELECT *, (cents * 10000000000.0 + pico) / 1000000000000.0 AS usd, gpu_ms / 3600000.0 AS gpu_hours
                FROM entries) USING (id)""",
        """INSERT INTO events (request, action, actor, is_verified, at, note, revision, usd, gpu_hours, detail)
            SELECT request_id, action, 'Flopsheet', 1, strftime('%Y-%m-%dT%H:%M:%S+00:00', 'now'), '', revision,
            CASE step WHEN 1 THEN usd END, CASE step WHEN 1 THEN gpu_hours END,
            'Converted from planned entry ' || id || '.' FROM old_plans
            JOIN (SELECT 1 AS step, 'approved' AS action UNION SELECT 2, 'closed' UNION SELECT 3, 'withdrawn')
            ON step = 1 OR step = 2 AND actual_usd IS NOT NULL OR action = status ORDER BY id, step""",
        """UPDATE requests SET last_event = (SELECT max(id) FROM events WHERE request = requests.id)
            WHERE plan_id IS NOT NULL""",
        """INSERT OR IGNORE INTO plan_imports SELECT old_plans.id, coalesce(entries.import_id, 0)
            FROM old_plans JOIN entries USING (key)""",
        # Imported spend that was edited into a plan stays deleted, so that it does not count twice.
        """INSERT INTO entries (is_current, key, progress, kind, start, finish, project, user, outcome, name, gpu,
            gpu_ms, cents, pico, fixed) SELECT 0, key, progress, 'actual', start, finish, project, user, outcome,
            name, gpu, gpu_ms, cents, pico, 'deleted' FROM old_plans
            WHERE key IN (SELECT key FROM entries WHERE entries.key = old_plans.key AND kind = 'actual')""",
        "DELETE FROM entries WHERE kind = 'planned' AND key IN (SELECT key FROM old_plans)",
        # A plan that was edited into spend is now only spend.
        "UPDATE entries SET kind = 'actual' WHERE kind = 'planned'",
        "DROP TABLE old_plans",
        "DROP INDEX plans",
    ],
    [
        # A request's `Pace`, as JSON. It is empty for an even pace.
        "ALTER TABLE requests ADD COLUMN pace TEXT NOT NULL DEFAULT ''",
    ],
]
