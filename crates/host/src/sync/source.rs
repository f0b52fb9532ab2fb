//! A remote as a source of bundles, for a store that is too damaged to sync.

use std::io::Read;

use leftoff_ledger::Result;

use super::remote::Opened;
use crate::Workspace;

pub struct Source(Opened);

impl Workspace {
    /// Reaches the remote, without opening the store.
    pub fn source(&self, remote: &str) -> Result<Source> {
        let mut opened = self.remote_store().open(&self.chosen_remotes(Some(remote))?[0], None)?;
        opened.link.holds_a_record().map(|_| Source(opened))
    }
}

impl Source {
    /// Gives `take` each bundle. Returns the files that could not be read.
    pub fn each_bundle(mut self, take: impl FnMut(&mut dyn Read) -> Result<()>) -> Result<Vec<String>> {
        self.0.link.each_bundle(take)
    }
}
