//! Registering leftoff with agent clients.
