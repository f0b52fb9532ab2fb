//! The error codes of this machine's side.

leftoff_ledger::codes! {
    GIT = "git", Error, "git is missing, failed or took too long. The message has its own words.";
    TMUX = "tmux", Error, "tmux is missing or failed. Agents run in its panes, so install version 3.0 or later.";
    AGENT_GONE = "agent_gone", Conflict, "The agent is not running, or its pane is no longer its own. Bring it back with `agent revive`.";
    AGENT_BUSY = "agent_busy", Blocked, "An agent needs a person first: it may be at a prompt, or closing its lane would end it.";
    AGENT_UNKNOWN = "agent_unknown", Unknown, "A send or a launch was made and not confirmed. Look with `agent read` before you repeat it.";
    CTL_MISSING = "ctl_missing", Blocked, "A pi agent has no control socket. Run `leftoff setup pi`, and type `/reload` in pi.";
    CTL_REFUSED = "ctl_refused", Blocked, "A pi agent's control socket does not answer, or turned the request down. Attach to it and look.";
    CTL_OUTDATED = "ctl_outdated", Blocked, "A pi agent runs an older extension. Run `leftoff setup pi`, and type `/reload` in pi.";
    REMOTE_UNREACHABLE = "remote_unreachable", Error,
        "A remote's folder, git repository or hub cannot be read or written. Unsent ops stay pending: fix it, and sync again.";
    HUB_NEEDED = "hub_needed", Blocked, "The project's hub decides claims, effects' keys and approvals, and cannot be reached. Try again, or claim or run with `--offline`.";
    HUB_UNKNOWN = "hub_unknown", Unknown, "The hub did not answer, so it may have taken the claim or the key. Run `leftoff sync`, and look before you repeat it.";
    UNAUTHORIZED = "unauthorized", Blocked, "The hub got no token, or one that is unknown, expired or revoked. Get a new one, and run `leftoff remote login`.";
    FORBIDDEN = "forbidden", Blocked, "The token's role in the project does not allow this. An owner can raise it with `leftoff hub grant`.";
    HUB_DATABASE = "hub_database", Error, "The hub cannot reach its database. Check `--database`; a write that met this may be sent again with its request id.";
    HUB_PAUSED = "hub_paused", Blocked, "Hosted writes are paused. The request is retained: retry it after `leftoff hub resume`.";
    RATE_LIMITED = "rate_limited", Blocked, "The token has too many requests or open streams. Wait a second, and send it again.";
    REQUEST_BARRED = "request_barred", Conflict, "The request was discarded, covered or replaced, so its id is never accepted. Use a fresh id.";
    ALREADY_ACCEPTED = "already_accepted", Conflict, "The request that this one replaces was accepted after all. To record both, send it again with no `replaces_request_id`.";
    RETAINED_FULL = "retained_full", NotSaved, "The account has 100 retained requests, or 32 MiB of them, in this project. Retry or discard some, and send it again.";
    OVERTAKEN = "overtaken", Conflict, "The hub accepted someone else's claim or run first. Sync, and look again.";
    CURSOR_LOST = "cursor_lost", Conflict, "The hub's log no longer holds the cursor, so it was restored from a backup. Start again from 0, as `leftoff sync` does.";
    NO_HOME = "no_home", Error, "There is no data directory for this user. Set `LEFTOFF_HOME`.";
    CANNOT_RUN = "cannot_run", Invalid, "The command to run does not exist or is not executable.";
    BAD_FILE = "bad_file", Invalid, "An input file cannot be read as what it should be. The message gives the place.";
    NO_PROJECT = "no_project", NotFound, "The folder is in no git repository and no project. Run `leftoff init`, or name a project with `-p`.";
    NO_CHECKOUT = "no_checkout", Invalid, "The command needs the project's files. Run it inside a checkout, or pass `-C DIR`.";
    IN_THE_WAY = "in_the_way", Conflict, "Writing would overwrite something that leftoff did not write. Nothing was changed; choose another place.";
    BASE_MOVED = "base_moved", Conflict, "Newer commits changed the same lines as the snapshot. Restore it into a folder with `--to`, and merge by hand.";
    CHECK_UNKNOWN = "check_unknown", Unknown, "A check with this request id began and gave no exit code. Run it under a new id.";
    DOCTOR_FAILED = "doctor_failed", RecoveryRequired, "A row of `leftoff doctor` failed. Each such row has its fix.";
    STORE_HEALTHY = "store_healthy", Invalid, "Salvage is for a damaged store, and this one passes a deep check. To add a backup's content, use `leftoff store restore`.";
    NOT_CONFIRMED = "not_confirmed", Invalid, "The command erases something, and nobody confirmed it. `data` has the preview; add `--yes` to go ahead.";
    BAD_BACKUP = "bad_backup", Invalid, "The file is not a backup, is cut or altered, or is of another project. Copy it again, or use another.";
    BAD_RELEASE = "bad_release", Invalid, "The release cannot be fetched, fails its checksum, does not run or is older. The installed binary is unchanged.";
    MANAGED_BINARY = "managed_binary", Blocked, "A package manager installed leftoff. Upgrade it with that manager.";
    PERSON_ONLY = "person_only", Blocked, "Only a person may do this, and the command came from an agent's session. Ask the owner to run it.";
}
