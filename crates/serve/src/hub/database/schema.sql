-- One schema for SQLite and PostgreSQL. Times are microseconds, flags are 0 or 1, and ids are text.

-- `epoch` gets a new random value whenever who may do what changes, so that each node can cache that.
CREATE TABLE hub (format BIGINT NOT NULL, epoch TEXT NOT NULL, paused BIGINT NOT NULL);
INSERT INTO hub VALUES (1, '', 0);

-- A deleted account keeps its row, so that nobody else can take the name that the log knows it by.
CREATE TABLE accounts (name TEXT PRIMARY KEY, admin BIGINT NOT NULL, deleted BIGINT NOT NULL);

CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    hash BYTEA NOT NULL UNIQUE,
    account TEXT NOT NULL,
    label TEXT NOT NULL,
    agent BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT
);

-- `edition` names the folder of each node's projection. A purge changes it, so that they are all built again.
CREATE TABLE projects (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    edition TEXT NOT NULL,
    head BIGINT NOT NULL,
    mark TEXT NOT NULL,
    paused BIGINT NOT NULL
);

CREATE TABLE members (
    account TEXT NOT NULL,
    project TEXT NOT NULL,
    role TEXT NOT NULL,
    PRIMARY KEY (account, project)
);

-- The truth of each project. `entry` is one frame: an op with its files.
CREATE TABLE log (
    project TEXT NOT NULL,
    seq BIGINT NOT NULL,
    mark TEXT NOT NULL,
    sender TEXT NOT NULL,
    entry BYTEA NOT NULL,
    PRIMARY KEY (project, seq)
);

-- `token` is set for a claim that was made through the API, which any use of that token renews.
CREATE TABLE leases (
    project TEXT NOT NULL,
    task TEXT NOT NULL,
    fence TEXT NOT NULL,
    token TEXT,
    expires_at BIGINT NOT NULL,
    lapsed BIGINT NOT NULL,
    PRIMARY KEY (project, task)
);
CREATE INDEX leases_by_expiry ON leases (lapsed, expires_at);
CREATE INDEX leases_by_fence ON leases (fence);

-- `id` hashes the account and the request id. `state` is retained, or why the id is barred; only a retained
-- request has `content`.
CREATE TABLE requests (
    project TEXT NOT NULL,
    id TEXT NOT NULL,
    account TEXT NOT NULL,
    state TEXT NOT NULL,
    at BIGINT NOT NULL,
    content BYTEA,
    PRIMARY KEY (project, id)
);
CREATE INDEX requests_by_account ON requests (project, account, state);
