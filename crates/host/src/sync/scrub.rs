//! Taking the chunks that hold purged text off a remote.

use leftoff_ledger::{Intake, Result, Scope};

use super::Exchange;
use super::chunk::{Chunk, Listing, split};
use super::pull::is_bad_chunk;

impl Exchange<'_> {
    /// Their ops have just been sent again as the purge left them. Manifests would name what is gone.
    pub(super) fn scrub(&mut self, mut outdated: Vec<String>, listing: Listing) -> Result<()> {
        outdated.retain(|name| !self.state.chunks.contains_key(name));
        for chunk in outdated.iter().filter_map(|name| Chunk::named(name)) {
            match self.spare_local_ops(&chunk) {
                // Another machine has replaced it meanwhile.
                Err(error) if is_bad_chunk(&error) => {}
                spared => spared?,
            }
        }
        let count = outdated.len();
        outdated.extend(listing.manifests.into_iter().map(|(name, _)| name));
        self.transport.remove(&outdated)?;
        self.report.scrubbed = count;
        Ok(())
    }

    /// Copies the clean bundles with local ops that this machine lacks, and so could not send again.
    fn spare_local_ops(&mut self, chunk: &Chunk) -> Result<()> {
        let unpacked = chunk.unpack(&chunk.fetch(self.transport)?)?;
        let (mut spared, mut ops) = (Vec::new(), 0);
        self.ledger.read(|view| {
            let intake = Intake::new(view)?;
            split(&unpacked, |bundle, parcels| {
                let (mut is_clean, mut is_lacking) = (true, false);
                for parcel in parcels {
                    let header = &parcel.op.header;
                    is_clean &= !intake.holds_purged(view, parcel)?;
                    is_lacking |= header.scope == Scope::Local && view.ops_with_key(header.key)?.is_empty();
                }
                if is_clean && is_lacking {
                    spared.extend_from_slice(bundle);
                    ops += parcels.len() as u64;
                }
                Ok(())
            })
        })?;
        if ops == 0 {
            return Ok(());
        }
        let (copy, packed) = Chunk::pack(&spared, ops)?;
        self.transport.put(&copy.name, &packed)
    }
}
