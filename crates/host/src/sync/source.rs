//! A remote as a source of bundles, for a store that is too damaged to sync.

use std::io::Read;

use leftoff_ledger::Result;

use super::chunk::Listing;
use super::pull::is_bad_chunk;
use super::remote::{Opened, Remotes};
use crate::Workspace;

pub struct Source {
    opened: Opened,
    listing: Listing,
}

impl Workspace {
    /// Reaches the remote, without opening the store.
    pub fn source(&self, remote: &str) -> Result<Source> {
        let mut opened = Remotes::of(&self.store_dir()).open(&self.chosen_remotes(Some(remote))?[0], None)?;
        Ok(Source { listing: Listing::of(&mut *opened.transport)?, opened })
    }
}

impl Source {
    /// Gives `take` each bundle. Returns the files that could not be read.
    pub fn each_bundle(mut self, mut take: impl FnMut(&mut dyn Read) -> Result<()>) -> Result<Vec<String>> {
        let Listing { chunks, partial: mut unread, .. } = self.listing;
        for chunk in chunks {
            let packed = chunk.fetch(&mut *self.opened.transport);
            match packed.and_then(|packed| chunk.each_bundle(&packed, &mut take)) {
                Err(error) if is_bad_chunk(&error) => unread.push(chunk.name),
                taken => taken?,
            }
        }
        Ok(unread)
    }
}
