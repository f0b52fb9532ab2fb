//! Agent clients: their hooks, set-up and transcripts.
