//! Erasing a leaked secret, and saying where it may still be.

use std::path::Path;

use bstr::ByteSlice;
use leftoff_ledger::{Access, Id, IoContext, Progress, Record, Result, Sightings};
use leftoff_work::reconcile::work::purge_verb;
use leftoff_work::snapshot::Snapshot;
use leftoff_work::text;
use serde::Serialize;

use super::{NamedBlob, name_blobs};
use crate::Workspace;

const STRAY_BYTES_MAX: u64 = 256 << 20;

#[derive(Clone, Debug, Serialize)]
pub struct PurgePreview {
    pub ops: usize,
    /// Each as its kind and id.
    pub records: Vec<String>,
    /// Stored files, which are erased whole.
    pub files: Vec<NamedBlob>,
    /// Events that hooks have left for the next write, and stray files.
    pub loose_files: usize,
    /// An earlier purge was cut short.
    pub unfinished: bool,
    /// The copies that a purge cannot reach.
    pub unreached: Vec<String>,
    #[serde(skip)]
    sightings: Sightings,
}

#[derive(Clone, Debug, Serialize)]
pub struct Purged {
    #[serde(flatten)]
    pub found: PurgePreview,
    pub audit_ops: Vec<Id>,
}

impl PurgePreview {
    pub fn is_empty(&self) -> bool {
        self.ops + self.files.len() + self.loose_files == 0 && !self.unfinished
    }
}

fn stray_holds(path: &Path, secret: &str) -> bool {
    let mut content = Vec::new();
    // The start of a file that was never finished can still be read.
    let _ = std::fs::File::open(path).and_then(zstd::Decoder::new).and_then(|decoder| {
        std::io::Read::read_to_end(&mut std::io::Read::take(decoder, STRAY_BYTES_MAX), &mut content)
    });
    content.contains_str(secret)
}

impl Workspace {
    fn spooled_with(&self, secret: &str) -> Vec<leftoff_ledger::Spooled> {
        let quoted = serde_json::Value::from(secret).to_string();
        let holds = |event: Vec<u8>| event.contains_str(&quoted[1..quoted.len() - 1]);
        self.spool().waiting().into_iter().filter(|spooled| spooled.read().is_some_and(holds)).collect()
    }

    pub fn preview_purge(&mut self, secret: &str, progress: &Progress) -> Result<PurgePreview> {
        let ledger = self.own_ledger(Access::Read)?;
        let strays = ledger.leftovers()?.iter().filter(|path| stray_holds(path, secret)).count();
        ledger.read(|view| {
            let (mut sightings, mut listings) = (view.sightings(secret, purge_verb, progress)?, Vec::new());
            // With its list of files erased, a snapshot could not be read at all.
            view.each(|snapshot: Record<Snapshot>, _| {
                listings.extend(sightings.spare(snapshot.manifest).then(|| snapshot.id.short()));
                Ok(())
            })?;
            let mut unreached = vec![
                "backups and exports that were made before now".to_owned(),
                "your agent clients' own transcripts, your checkouts and git's history".to_owned(),
                "other projects (purge each with -p NAME), and blocks that the disk has freed".to_owned(),
                "remotes and other machines, until each has synced this purge".to_owned(),
                "what only they hold, such as what was pruned here (purge on a machine that has it)"
                    .to_owned(),
            ];
            if secret.contains('\n') {
                unreached.push(
                    "these lines one by one: they count as one text, so purge each secret by itself"
                        .to_owned(),
                );
            }
            if !listings.is_empty() {
                let ids = text::some_of(&listings, listings.len(), 10);
                unreached.push(format!(
                    "a file's name in snapshot {ids}: drop it with `store prune --snapshot ID`"
                ));
            }
            if sightings.headers > 0 {
                unreached.push(format!("the actor's name on {}", text::count(sightings.headers, "op")));
            }
            let mut files = name_blobs(Some(view), &sightings.blobs());
            files.iter_mut().for_each(|file| file.name = file.name.replace(secret, "[the secret]"));
            Ok(PurgePreview {
                ops: sightings.ops(),
                records: sightings
                    .records
                    .iter()
                    .map(|(kind, id)| format!("{kind} {}", id.short()))
                    .collect(),
                files,
                loose_files: strays + self.spooled_with(secret).len(),
                unfinished: ledger.has_unfinished_purge(),
                unreached,
                sightings,
            })
        })
    }

    /// Returns whether the files still held purged text.
    pub fn finish_purges(&mut self, progress: &Progress) -> Result<bool> {
        let mut ledger = self.own_ledger(Access::Write)?;
        if !ledger.has_unfinished_purge() {
            return Ok(false);
        }
        self.require_sound_log(progress)?;
        let finished = ledger.finish_purges(progress);
        self.follow_generation();
        finished
    }

    pub fn purge(&mut self, secret: &str, progress: &Progress) -> Result<Purged> {
        self.environment.require_person("purge a secret")?;
        self.require_sound_log(progress)?;
        // Spooled events join the log first, so that they are blanked and not lost.
        let mut waiting = self.spool().waiting().len();
        while waiting > 0 {
            self.commit(|_, _| Ok(()))?;
            let left = self.spool().waiting().len();
            waiting = if left < waiting { left } else { 0 };
        }
        let (found, request) = (self.preview_purge(secret, progress)?, self.audit_request("store purge")?);
        let mut ledger = self.own_ledger(Access::Write)?;
        let audit_ops = ledger.write(|batch| batch.purge(&request, &found.sightings))?;
        ledger.finish_purges(progress)?;
        for stray in ledger.leftovers()?.iter().filter(|path| stray_holds(path, secret)) {
            std::fs::remove_file(stray).in_store("delete", stray)?;
        }
        self.spooled_with(secret).into_iter().for_each(|spooled| spooled.discard());
        self.follow_generation();
        Ok(Purged { found, audit_ops })
    }
}
