//! The fault model: a remote whose files come late, in part, altered or twice, and whose calls are lost.

use std::collections::BTreeMap;

use fastrand::Rng;
use leftoff_host::codes::REMOTE_UNREACHABLE;
use leftoff_host::sync::Transport;
use leftoff_ledger::{Result, codes};

pub type Files = BTreeMap<String, Vec<u8>>;

pub struct Remote {
    pub files: Files,
    /// What was removed, and may come back.
    pub removed: Files,
    /// An earlier state, to be rolled back to.
    pub backup: Files,
    pub is_faulty: bool,
    rng: Rng,
}

impl Remote {
    pub fn new(rng: Rng) -> Self {
        Self { files: Files::new(), removed: Files::new(), backup: Files::new(), is_faulty: true, rng }
    }

    fn happens(&mut self, one_in: u32) -> bool {
        self.is_faulty && self.rng.u32(..one_in) == 0
    }

    fn connection(&mut self) -> Result<()> {
        if self.happens(25) { Err(REMOTE_UNREACHABLE.error("the connection broke")) } else { Ok(()) }
    }
}

impl Transport for Remote {
    fn list(&mut self) -> Result<Vec<(String, u64)>> {
        self.connection()?;
        if self.happens(6) {
            self.files.extend(self.rng.choice(self.removed.clone()));
        }
        let mut listed: Vec<_> =
            self.files.iter().map(|(name, content)| (name.clone(), content.len() as u64)).collect();
        listed.retain(|_| !self.happens(12));
        listed.iter_mut().for_each(|(_, bytes)| *bytes -= u64::from(self.happens(30)));
        self.rng.shuffle(&mut listed);
        Ok(listed)
    }

    fn get(&mut self, name: &str, _: u64) -> Result<Vec<u8>> {
        let mut content =
            self.files.get(name).cloned().ok_or_else(|| codes::BAD_BUNDLE.error("it is gone"))?;
        let place = self.rng.usize(..content.len());
        if self.happens(30) {
            content.truncate(place);
        } else if self.happens(30) {
            content[place] ^= 1;
        }
        Ok(content)
    }

    /// Either the request or its answer can be lost.
    fn put(&mut self, name: &str, content: &[u8]) -> Result<()> {
        self.connection()?;
        self.files.insert(name.to_owned(), content.to_vec());
        self.connection()
    }

    fn remove(&mut self, names: &[String]) -> Result<()> {
        for name in names {
            self.connection()?;
            self.removed.extend(self.files.remove_entry(name));
        }
        Ok(())
    }
}
