//! The ledger, projects, lanes, sessions, closeouts and the packet.
