-- Every process parses this on open, so it stays this small: features add kinds, not tables.

CREATE TABLE ops (
    seq INTEGER PRIMARY KEY,
    key BLOB NOT NULL,
    top_clock INTEGER NOT NULL,
    trail INTEGER NOT NULL,
    shared INTEGER NOT NULL,
    header BLOB NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX ops_by_key ON ops (key);
CREATE INDEX shared_ops ON ops (seq) WHERE shared;

-- `seq` is the op that brought the blob, and so the mirror frame that holds it.
CREATE TABLE blobs (id BLOB NOT NULL UNIQUE, seq INTEGER NOT NULL, packed BLOB NOT NULL);

-- All that follows is derived from the ops.

CREATE TABLE records (
    number INTEGER PRIMARY KEY,
    id BLOB NOT NULL,
    kind TEXT NOT NULL,
    state BLOB NOT NULL,
    UNIQUE (id, kind)
);

CREATE TABLE entries (key BLOB PRIMARY KEY, number INTEGER NOT NULL) WITHOUT ROWID;

CREATE VIRTUAL TABLE search USING fts5 (
    title, body, content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
);
