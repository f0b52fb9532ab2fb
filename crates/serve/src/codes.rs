//! The error codes of a server.

// A client has to know these too.
pub use leftoff_host::codes::{
    ALREADY_ACCEPTED, FORBIDDEN, HUB_DATABASE, HUB_PAUSED, RATE_LIMITED, REQUEST_BARRED, RETAINED_FULL,
    UNAUTHORIZED,
};

leftoff_ledger::codes! {
    CANNOT_LISTEN = "cannot_listen", Error, "The address is in use or is not this machine's. Give another with `--listen`, as HOST:PORT.";
}
