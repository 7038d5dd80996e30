-- A version 5 ledger: plan 1 was edited from $20 to $30, and two imports contain a plan of $500.
BEGIN TRANSACTION;
CREATE TABLE archive (week INTEGER PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE ceilings (
            project TEXT NOT NULL, from_month TEXT NOT NULL, cents INTEGER, import_id INTEGER NOT NULL,
            unit TEXT NOT NULL, PRIMARY KEY (project, unit, from_month, import_id));
CREATE TABLE drafts (digest TEXT NOT NULL, request TEXT NOT NULL, PRIMARY KEY (digest, request));
CREATE TABLE entries (
            id INTEGER PRIMARY KEY AUTOINCREMENT, import_id INTEGER, is_current INTEGER NOT NULL,
            key INTEGER NOT NULL, progress INTEGER NOT NULL, kind TEXT NOT NULL,
            start INTEGER NOT NULL, finish INTEGER NOT NULL,
            project TEXT NOT NULL, user TEXT NOT NULL, outcome TEXT NOT NULL, name TEXT NOT NULL, gpu TEXT NOT NULL,
            gpu_ms INTEGER NOT NULL, cents INTEGER NOT NULL, pico INTEGER NOT NULL, actual_usd REAL, source TEXT NOT NULL DEFAULT '', account TEXT NOT NULL DEFAULT '', job TEXT NOT NULL DEFAULT '', fixed TEXT NOT NULL DEFAULT '', line INTEGER NOT NULL DEFAULT 0, request TEXT NOT NULL DEFAULT '', seconds_left INTEGER NOT NULL DEFAULT 0);
INSERT INTO "entries" VALUES(1,NULL,1,2140361626314423496,0,'planned',1773100800,1773100800,'llm','','completed','edited','',0,3000,0,NULL,'','','','cents pico',0,'',0);
INSERT INTO "entries" VALUES(2,NULL,0,2140361626314423496,0,'planned',1773100800,1773100800,'llm','','completed','edited','',0,2000,0,NULL,'','','','',0,'',0);
INSERT INTO "entries" VALUES(3,1,1,8590942265245382688,0,'planned',1773100800,1773100800,'llm','','completed','imported','',0,50000,0,NULL,'','','','',0,'',0);
CREATE TABLE events (
            id INTEGER PRIMARY KEY AUTOINCREMENT, request TEXT NOT NULL, action TEXT NOT NULL,
            actor TEXT NOT NULL, is_verified INTEGER NOT NULL, at TEXT NOT NULL, note TEXT NOT NULL,
            revision INTEGER NOT NULL, usd REAL, gpu_hours REAL, detail TEXT NOT NULL);
CREATE TABLE imports (
            id INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT NOT NULL, format TEXT NOT NULL,
            imported_at TEXT NOT NULL, added INTEGER NOT NULL, updated INTEGER NOT NULL, source TEXT NOT NULL DEFAULT '', digest TEXT NOT NULL DEFAULT '', shape TEXT NOT NULL DEFAULT '', look TEXT NOT NULL DEFAULT '', replies TEXT NOT NULL DEFAULT '{}', exported_at TEXT NOT NULL DEFAULT '');
INSERT INTO "imports" VALUES(1,'export.csv','Flopsheet export','2027-01-04 04:31',1,0,'export.csv (import 1)','a23893300287f827d0f6b8bab0934223','','37c32e1771573e32967c636c60e84a2a','{}','');
INSERT INTO "imports" VALUES(2,'export.csv','Flopsheet export','2027-01-04 04:31',0,0,'export.csv (import 2)','a23893300287f827d0f6b8bab0934223','','37c32e1771573e32967c636c60e84a2a','{}','');
CREATE TABLE launches (
            id INTEGER PRIMARY KEY AUTOINCREMENT, request TEXT NOT NULL, user TEXT NOT NULL, at INTEGER NOT NULL,
            gpu_hours REAL NOT NULL, usd REAL NOT NULL, tasks INTEGER NOT NULL,
            jobs_before INTEGER NOT NULL, billed_before REAL NOT NULL,
            job TEXT NOT NULL DEFAULT '', cluster TEXT NOT NULL DEFAULT '',
            has_started INTEGER NOT NULL DEFAULT 0, is_released INTEGER NOT NULL DEFAULT 0);
CREATE TABLE lump_sums (
            id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, project TEXT NOT NULL, unit TEXT NOT NULL,
            amount REAL NOT NULL, first TEXT NOT NULL, last TEXT NOT NULL, import_id INTEGER NOT NULL);
CREATE TABLE price_lists (id INTEGER PRIMARY KEY AUTOINCREMENT, document TEXT NOT NULL);
CREATE TABLE repeats (block INTEGER PRIMARY KEY, content BLOB NOT NULL);
INSERT INTO "repeats" VALUES(0,X'789CAB563251B25288368EAD05000DD002B6');
CREATE TABLE requests (
            id TEXT PRIMARY KEY, status TEXT NOT NULL, revision INTEGER NOT NULL, requester TEXT NOT NULL,
            project TEXT NOT NULL, purpose TEXT NOT NULL, asked_usd REAL NOT NULL, payoff_per_usd REAL,
            start INTEGER NOT NULL, days INTEGER NOT NULL, last_event INTEGER NOT NULL DEFAULT 0,
            approved_usd REAL NOT NULL DEFAULT 0, approved_gpu_hours REAL NOT NULL DEFAULT 0,
            is_stale INTEGER NOT NULL DEFAULT 0,
            spent_usd REAL NOT NULL DEFAULT 0, spent_gpu_hours REAL NOT NULL DEFAULT 0,
            reserved_usd REAL NOT NULL DEFAULT 0, reserved_gpu_hours REAL NOT NULL DEFAULT 0,
            running_usd REAL NOT NULL DEFAULT 0, running_gpu_hours REAL NOT NULL DEFAULT 0,
            unused_usd REAL NOT NULL DEFAULT 0, unused_gpu_hours REAL NOT NULL DEFAULT 0, outcome TEXT NOT NULL DEFAULT '', outlook TEXT);
CREATE TABLE revisions (
            request TEXT NOT NULL, number INTEGER NOT NULL, document TEXT NOT NULL, figures TEXT NOT NULL,
            PRIMARY KEY (request, number));
CREATE TABLE totals (
            month TEXT NOT NULL, facet TEXT NOT NULL, project TEXT NOT NULL, label TEXT NOT NULL, gpu TEXT NOT NULL,
            pieces INTEGER NOT NULL, gpu_ms INTEGER NOT NULL, cents INTEGER NOT NULL, pico INTEGER NOT NULL,
            PRIMARY KEY (facet, month, project, label, gpu)) WITHOUT ROWID;
CREATE INDEX entries_by_key ON entries (key);
CREATE INDEX entries_by_start ON entries (start);
CREATE INDEX plans ON entries (start) WHERE kind = 'planned';
CREATE INDEX set_aside ON entries (key) WHERE fixed != '' OR kind = 'gone';
CREATE INDEX tagged ON entries (request) WHERE request != '';
CREATE INDEX running ON entries (project) WHERE seconds_left > 0;
CREATE INDEX requests_by_project ON requests (project);
CREATE INDEX requests_by_requester ON requests (requester, last_event);
CREATE INDEX stale ON requests (id) WHERE is_stale;
CREATE INDEX events_by_request ON events (request);
CREATE TRIGGER no_update_of_revisions BEFORE update ON revisions
            BEGIN SELECT RAISE(ABORT, 'the history of a request is never rewritten'); END;
CREATE TRIGGER no_delete_of_revisions BEFORE delete ON revisions
            BEGIN SELECT RAISE(ABORT, 'the history of a request is never rewritten'); END;
CREATE TRIGGER no_update_of_events BEFORE update ON events
            BEGIN SELECT RAISE(ABORT, 'the history of a request is never rewritten'); END;
CREATE TRIGGER no_delete_of_events BEFORE delete ON events
            BEGIN SELECT RAISE(ABORT, 'the history of a request is never rewritten'); END;
CREATE INDEX launches_by_request ON launches (request);
CREATE INDEX closed ON requests (last_event) WHERE status = 'closed';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('entries',4);
INSERT INTO "sqlite_sequence" VALUES('imports',2);
COMMIT;
