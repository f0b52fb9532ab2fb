//! The clients' own transcripts.

mod finding;

pub(crate) use finding::started_in;
