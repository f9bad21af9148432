-- Times are milliseconds since 1970. Every hook process parses this schema, so it stays small.

CREATE TABLE head (
    seq INTEGER NOT NULL,
    hash BLOB NOT NULL,
    last_good_policy INTEGER,
    sent_to_team INTEGER NOT NULL,
    grants TEXT
) STRICT;
INSERT INTO head VALUES (0, zeroblob(32), NULL, 0, NULL);

CREATE TABLE policies (
    id INTEGER PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    version INTEGER NOT NULL,
    first_used INTEGER NOT NULL,
    text TEXT NOT NULL
) STRICT;

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL,
    source TEXT NOT NULL,
    title TEXT,
    project TEXT,
    agent TEXT,
    waiting_in_terminal TEXT,
    UNIQUE (session_id, source)
) STRICT;

-- Append-only and hash-chained. `call` is the earlier call that a row is about.
-- `input` comes last so that reading the other columns never walks through a large one.
CREATE TABLE log (
    seq INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    call INTEGER,
    session INTEGER,
    tool_use_id TEXT,
    tool_name TEXT,
    effect TEXT,
    rule_id TEXT,
    reason_code TEXT,
    policy INTEGER,
    detail TEXT NOT NULL,
    hash BLOB NOT NULL,
    pruned_input_hash BLOB,
    input TEXT
) STRICT;
CREATE INDEX log_by_id ON log (tool_use_id, session) WHERE tool_use_id IS NOT NULL;
CREATE INDEX log_by_session ON log (session) WHERE session IS NOT NULL;
CREATE INDEX log_by_call ON log (call) WHERE call IS NOT NULL;

-- `held` and `decision` are rows of the log. An entry without a decision is pending.
CREATE TABLE approvals (
    call INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    held INTEGER NOT NULL,
    decision INTEGER,
    expires_at INTEGER NOT NULL,
    has_waiter INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    terms TEXT NOT NULL
) STRICT;
CREATE INDEX pending ON approvals (expires_at, has_waiter) WHERE decision IS NULL;

CREATE TABLE outbox (call INTEGER PRIMARY KEY) STRICT;

CREATE TABLE hosted_connections (id TEXT PRIMARY KEY, settings TEXT NOT NULL, health TEXT) STRICT, WITHOUT ROWID;

CREATE TABLE hosted_sessions (
    session_id TEXT PRIMARY KEY,
    connection_id TEXT NOT NULL,
    base_url TEXT NOT NULL,
    agent_id TEXT,
    finished_as INTEGER
) STRICT, WITHOUT ROWID;

CREATE TABLE hosted_sequels (call INTEGER PRIMARY KEY, result TEXT, subagent_said TEXT) STRICT;
