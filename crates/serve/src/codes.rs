//! The error codes of a server.

pub use leftoff_host::codes::{FORBIDDEN, UNAUTHORIZED};

leftoff_ledger::codes! {
    CANNOT_LISTEN = "cannot_listen", Error, "The address is in use or is not this machine's. Give another with `--listen`.";
    HUB_DATABASE = "hub_database", Error, "The hub cannot reach its database. Check `--database`; a write that met this may be sent again with its request id.";
    HUB_PAUSED = "hub_paused", Blocked, "Hosted writes are paused. The request is retained: retry it after `leftoff hub resume`.";
    RATE_LIMITED = "rate_limited", Blocked, "The token has too many requests or open streams. Wait a second, and send it again.";
    REQUEST_BARRED = "request_barred", Conflict, "The request was discarded, covered or replaced, so its id is never accepted. Use a fresh id.";
    ALREADY_ACCEPTED = "already_accepted", Conflict, "The request that this one replaces was accepted after all. To record both, send it again with no `replaces_request_id`.";
    RETAINED_FULL = "retained_full", NotSaved, "The account has 100 retained requests, or 32 MiB of them, in this project. Retry or discard some, and send it again.";
}
