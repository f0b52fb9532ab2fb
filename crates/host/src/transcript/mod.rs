//! Reading clients' transcripts.
