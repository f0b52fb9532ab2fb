//! Erasing a secret from the log, on every replica.
//!
//! A purge is an op that names stretches of other ops' values, and whole blobs. Each stretch is
//! overwritten with as many asterisks, so the rest of the record stays, and purges can be applied in
//! any order and any number of times. A purge never holds the secret, or a hash of it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::blob::Packed;
use crate::own::Edit;
use crate::record::Row;
use crate::{Batch, BlobId, Id, Intake, Op, Progress, Request, Result, Scope, View, apply, codes};

pub(crate) const KIND: &str = "purge";
const FIELD: &str = "erases";
/// A shorter text would match by chance.
pub const SECRET_BYTES_MIN: usize = 8;

/// Which of an op's texts (its values, then its reply), and the first and the past-the-end byte there.
type Stretch = (usize, usize, usize);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Target {
    key: Id,
    identity: Id,
    stretches: Vec<Stretch>,
}

/// What one purge op erases.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Erasure {
    ops: Vec<Target>,
    blobs: BTreeSet<BlobId>,
}

impl Erasure {
    fn of(op: &Op) -> Option<Self> {
        let ([change], [Some(value)]) = (&op.header.changes[..], &op.body.values[..]) else { return None };
        serde_json::from_str(value).ok().filter(|_| change.kind == KIND && change.record == op.header.key)
    }

    fn is_empty(&self) -> bool {
        self.ops.is_empty() && self.blobs.is_empty()
    }
}

impl Op {
    /// For a purge: the blobs that it erases.
    pub fn erased_blobs(&self) -> BTreeSet<BlobId> {
        Erasure::of(self).unwrap_or_default().blobs
    }

    /// Whether this is a purge of text in `other`, or of a file that it brings.
    pub fn erases_from(&self, other: &Self) -> bool {
        Erasure::of(self).is_some_and(|erasure| {
            erasure.ops.iter().any(|target| target.identity == other.identity())
                || other.body.blobs.iter().any(|blob| erasure.blobs.contains(blob))
        })
    }
}

/// For local ops that travel further than the rest: the verb of a purge of their own, which can follow them.
pub type Apart = fn(&Op) -> Option<&'static str>;

/// Where a secret is in a store.
#[derive(Clone, Debug, Default)]
pub struct Sightings {
    /// By whether it is local, and its verb if it has one of its own. Each becomes one purge.
    erasures: BTreeMap<(bool, Option<&'static str>), Erasure>,
    /// The kind and id of each record whose present or past values hold it.
    pub records: BTreeSet<(String, Id)>,
    /// Ops whose actor's name holds it. A header cannot be changed.
    pub headers: usize,
}

impl Sightings {
    /// For a local purge of these blobs alone, under a verb of its own.
    pub fn of_blobs(verb: &'static str, blobs: BTreeSet<BlobId>) -> Self {
        let erasures = BTreeMap::from([((true, Some(verb)), Erasure { ops: Vec::new(), blobs })]);
        Self { erasures, ..Self::default() }
    }

    pub fn ops(&self) -> usize {
        self.erasures.values().map(|erasure| erasure.ops.len()).sum()
    }

    pub fn blobs(&self) -> BTreeSet<BlobId> {
        self.erasures.values().flat_map(|erasure| &erasure.blobs).copied().collect()
    }

    /// Leaves a blob alone, and returns whether it holds the secret.
    pub fn spare(&mut self, blob: BlobId) -> bool {
        self.erasures.values_mut().fold(false, |held, erasure| erasure.blobs.remove(&blob) | held)
    }
}

impl View<'_> {
    /// Looks through every op and blob. A secret of several lines is found with either line ending.
    pub fn sightings(&self, secret: &str, apart: Apart, progress: &Progress) -> Result<Sightings> {
        if secret.len() < SECRET_BYTES_MIN {
            return Err(codes::BAD_PURGE
                .error(format!("a secret to purge has at least {SECRET_BYTES_MIN} bytes"))
                .hint("Give it with some of the text around it."));
        }
        let escape = |text: &str| {
            let quoted = serde_json::Value::from(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        let unix = secret.replace("\r\n", "\n");
        let texts = BTreeSet::from([secret.to_owned(), unix.replace('\n', "\r\n"), unix]);
        // Recorded output is often JSON itself.
        let spellings = Vec::from_iter(texts.iter().flat_map(|text| [escape(&escape(text)), escape(text)]));
        let in_files = BTreeSet::from_iter(texts.iter().flat_map(|text| [text.clone(), escape(text)]));
        let holds = |bytes: &[u8]| in_files.iter().any(|text| memmem::find(bytes, text.as_bytes()).is_some());
        let (mut found, mut clean, total) = (Sightings::default(), HashSet::new(), self.op_count()?);
        self.each_op_after(0, |logged| {
            progress.step("searching", logged.seq as u64, total as u64);
            let op = logged.op;
            found.headers += usize::from(op.header.actor.contains(secret));
            let erasure = found.erasures.entry((op.header.scope == Scope::Local, apart(&op))).or_default();
            for &blob in &op.body.blobs {
                if !clean.contains(&blob) && !erasure.blobs.contains(&blob) {
                    match self.blob(blob) {
                        Ok(content) if holds(&content) => drop(erasure.blobs.insert(blob)),
                        Err(error) if error.code != codes::PURGED && self.has_blob(blob)? => {
                            return Err(error);
                        }
                        _ => drop(clean.insert(blob)),
                    }
                }
            }
            let (mut stretches, mut writes) = (Vec::new(), op.writes());
            for (index, json) in op.body.values.iter().chain([&op.body.reply]).enumerate() {
                let (places, write) =
                    (places(json.as_deref().unwrap_or_default(), &spellings), writes.next());
                if let Some(write) = write.filter(|_| !places.is_empty() && !op.is_purge()) {
                    found.records.insert((write.change.kind.clone(), write.change.record));
                }
                stretches.extend(places.into_iter().map(|(start, end)| (index, start, end)));
            }
            if !stretches.is_empty() && !op.is_purge() {
                erasure.ops.push(Target { key: op.header.key, identity: op.identity(), stretches });
            }
            Ok(())
        })?;
        Ok(found)
    }

    pub fn purges(&self) -> Result<Vec<Op>> {
        self.own_ops(KIND)
    }

    /// The stretches of JSON that `op` will blank here, if it is a purge that is yet to be applied.
    pub fn erased_by(&self, op: &Op) -> Result<Vec<String>> {
        let mut erased = Vec::new();
        for Target { key, identity, stretches } in Erasure::of(op).unwrap_or_default().ops {
            for held in self.ops_with_key(key)?.iter().filter(|twin| twin.identity() == identity) {
                let texts = Vec::from_iter(held.body.values.iter().chain([&held.body.reply]));
                let text = |&(index, start, end): &Stretch| texts.get(index)?.as_deref()?.get(start..end);
                erased.extend(stretches.iter().filter_map(text).map(str::to_owned));
            }
        }
        Ok(erased)
    }

    fn is_readable(&self, (kind, id): &(String, Id)) -> Result<bool> {
        let row = Row::load(self.connection, kind, *id)?;
        Ok(self.schema.iter().any(|known| known.name == kind && (known.is_readable)(&row)))
    }
}

/// Where a spelling starts inside one of the strings of `json`, and not in the middle of an escape.
fn places(json: &str, spellings: &[String]) -> Vec<(usize, usize)> {
    let (bytes, mut places) = (json.as_bytes(), Vec::new());
    let (mut at, mut in_string) = (0, false);
    let is_there = spellings.iter().any(|spelling| json.contains(spelling.as_str()));
    while is_there && at < bytes.len() {
        let found =
            spellings.iter().find(|spelling| in_string && bytes[at..].starts_with(spelling.as_bytes()));
        places.extend(found.map(|spelling| (at, at + spelling.len())));
        in_string ^= bytes[at] == b'"';
        at += match bytes[at..] {
            [b'\\', b'u', ..] => 6,
            [b'\\', ..] => 2,
            _ => 1,
        };
    }
    places
}

impl Batch<'_> {
    /// Writes a purge for each scope that holds the secret, and returns their keys. The text is then gone
    /// from every read and export. [`Ledger::finish_purges`](crate::Ledger::finish_purges) takes it out of the files.
    pub fn purge(&mut self, request: &Request, sightings: &Sightings) -> Result<Vec<Id>> {
        let view = self.view;
        let readable = || sightings.records.iter().map(|record| view.is_readable(record)).collect();
        let before: Result<Vec<bool>> = readable();
        let (mut intake, mut keys) = (Intake::new(&view)?, Vec::new());
        for (&(is_local, verb), erasure) in sightings.erasures.iter().filter(|(_, it)| !it.is_empty()) {
            let (key, scope) = (Id::random(), if is_local { Scope::Local } else { Scope::Shared });
            let mut request = request.clone();
            request.verb = verb.unwrap_or(request.verb);
            let edit = Edit::first(KIND, key, FIELD, erasure)?;
            let parcel = self.compose(&request, key, scope, vec![edit], Vec::new())?;
            intake.take(self, parcel)?;
            keys.push(key);
        }
        if before?.into_iter().zip(readable()?).any(|(was, is)| was && !is) {
            return Err(codes::BAD_PURGE
                .error("that text is part of how records are stored, such as an id or a field's name")
                .hint("Nothing was changed. Check that you gave the secret itself."));
        }
        Ok(keys)
    }
}

/// All that a store's purges say. They are few, so an intake reads them once.
#[derive(Default)]
pub(crate) struct Purges {
    /// By the target's identity: the purge's key and scope, and what it blanks.
    targets: HashMap<Id, Vec<(Id, Scope, Vec<Stretch>)>>,
}

impl Purges {
    pub fn load(view: &View<'_>) -> Result<Self> {
        let mut purges = Self::default();
        for op in view.purges()? {
            purges.learn(&op);
        }
        Ok(purges)
    }

    pub fn extend(&mut self, other: Self) {
        for (identity, said) in other.targets {
            self.targets.entry(identity).or_default().extend(said);
        }
    }

    pub fn is_well_formed(op: &Op) -> bool {
        Erasure::of(op).is_some()
    }

    pub fn learn(&mut self, purge: &Op) -> Erasure {
        let erasure = Erasure::of(purge).unwrap_or_default();
        for target in &erasure.ops {
            let said = (purge.header.key, purge.header.scope, target.stretches.clone());
            self.targets.entry(target.identity).or_default().push(said);
        }
        erasure
    }

    /// A local purge does not reach every replica, so it has no say over a shared op.
    fn of(&self, op: &Op) -> impl Iterator<Item = &(Id, Scope, Vec<Stretch>)> {
        let said = (!self.targets.is_empty() && !op.is_purge()).then(|| self.targets.get(&op.identity()));
        said.into_iter().flatten().flatten().filter(|(_, scope, _)| *scope == op.header.scope)
    }

    pub fn keys_for(&self, op: &Op) -> Vec<Id> {
        self.of(op).map(|(key, ..)| *key).collect()
    }

    /// The op as its purges leave it, if that is not how it is.
    pub fn blanked(&self, op: &Op) -> Result<Option<Op>> {
        let mut stretches = self.of(op).flat_map(|(.., stretches)| stretches).peekable();
        if stretches.peek().is_none() {
            return Ok(None);
        }
        let mut body = op.body.clone();
        let mut texts: Vec<_> = body.values.iter_mut().chain([&mut body.reply]).collect();
        for &(index, start, end) in stretches {
            if let Some(Some(json)) = texts.get_mut(index)
                && json.get(start..end).is_some()
            {
                json.replace_range(start..end, &"*".repeat(end - start));
            }
        }
        // Only a forged purge can cut through the JSON.
        for text in texts {
            text.take_if(|json| serde_json::from_str::<serde::de::IgnoredAny>(json).is_err());
        }
        Ok(Some(op.with_purged_body(body)?).filter(|blanked| blanked.body_bytes != op.body_bytes))
    }

    /// Applies a purge that has just joined the log to what is already there. Returns whether that erased anything.
    pub fn enforce(&mut self, view: &View<'_>, purge: &Op) -> Result<bool> {
        let (erasure, mut erased) = (self.learn(purge), false);
        for target in erasure.ops {
            for logged in view.logged_with_key(target.key)? {
                if let Some(op) = self.blanked(&logged.op)? {
                    let mut update =
                        view.connection.prepare_cached("UPDATE ops SET body = ? WHERE seq = ?")?;
                    update.execute((&op.body_bytes, logged.seq))?;
                    apply::apply(view, &op, &view.ops_with_key(target.key)?)?;
                    erased = true;
                }
            }
        }
        // An interrupted write can leave a file that no op names.
        erased |= !view.files_of_blobs(&erasure.blobs).is_empty();
        for blob in erasure.blobs {
            erased |= view.packed_blob(blob)?.is_some_and(|(_, packed)| !matches!(packed, Packed::Purged));
            view.connection.prepare_cached("DELETE FROM blobs WHERE id = ?")?.execute([blob.as_bytes()])?;
            // No op has place 0, so no frame holds this mark: it follows from the purge.
            view.insert_blob(blob, 0, &Packed::Purged)?;
        }
        Ok(erased)
    }

    /// The blobs that a store's purges erase.
    pub fn blobs(view: &View<'_>) -> Result<BTreeSet<BlobId>> {
        Ok(view.purges()?.iter().flat_map(Op::erased_blobs).collect())
    }
}
