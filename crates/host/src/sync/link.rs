//! The way to a remote, and reading all that it holds.

use std::io::Read;

use leftoff_ledger::Result;

use super::Transport;
use super::chunk::Listing;
use super::pull::is_bad_chunk;
use crate::hub::Client;
use crate::hub::wire::Cursor;

pub(super) enum Link {
    Files(Box<dyn Transport>),
    Hub(Client),
}

impl Link {
    /// Fails if the remote cannot be reached.
    pub fn holds_a_record(&mut self) -> Result<bool> {
        match self {
            Self::Files(transport) => transport.holds_a_record(),
            Self::Hub(client) => client.fetch(Cursor::default(), 0).map(|_| true),
        }
    }

    /// Gives `take` each bundle. Returns the files that could not be read, each with the reason.
    pub fn each_bundle(&mut self, mut take: impl FnMut(&mut dyn Read) -> Result<()>) -> Result<Vec<String>> {
        match self {
            Self::Files(transport) => each_bundle(&mut **transport, take),
            Self::Hub(client) => {
                let mut cursor = Cursor::default();
                loop {
                    let fetched = client.fetch(cursor, u64::MAX)?;
                    take(&mut &fetched.bundle[..])?;
                    cursor = fetched.cursor;
                    if cursor.seq >= fetched.head {
                        return Ok(Vec::new());
                    }
                }
            }
        }
    }
}

/// As [`Link::each_bundle`].
pub fn each_bundle(
    transport: &mut dyn Transport,
    mut take: impl FnMut(&mut dyn Read) -> Result<()>,
) -> Result<Vec<String>> {
    let Listing { chunks, partial, .. } = Listing::of(transport)?;
    let mut unread = Vec::from_iter(partial.iter().map(|name| format!("{name}: it is partial")));
    for chunk in chunks {
        match chunk.fetch(transport).and_then(|packed| chunk.each_bundle(&packed, &mut take)) {
            Err(error) if is_bad_chunk(&error) => unread.push(format!("{}: {error}", chunk.name)),
            taken => taken?,
        }
    }
    Ok(unread)
}
