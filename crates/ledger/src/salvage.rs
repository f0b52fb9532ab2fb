//! Uniting whatever can be read of a damaged store into a new generation.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use crate::own::Edit;
use crate::purge::Purges;
use crate::{
    Access, BlobId, Frames, Id, Op, Parcel, Progress, Rebuild, Request, Result, Schema, Time, View, bundle,
    codes, crash_point, database, generation, mirror,
};

pub(crate) const KIND: &str = "salvage";
const FIELD: &str = "report";
/// After this many unreadable places in a row, with nothing further in the mirror, the log is taken to have ended.
const MISSES_MAX: i64 = 20_000;

/// What a salvage found. Its audit op holds this too.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Salvaged {
    pub reason: String,
    pub ops: i64,
    pub only_in_database: u64,
    pub only_in_mirror: u64,
    /// From older generations, backups and remotes.
    pub from_elsewhere: u64,
    pub missing: Vec<MissingOps>,
    /// Neither copy of the log could be read to its end, so the last ops may be missing too.
    pub end_unknown: bool,
    /// The time of the newest op that was found.
    pub newest: Option<Time>,
    pub lost_blobs: BTreeSet<BlobId>,
    /// The generations that were read, which stay as they were.
    pub kept: Vec<PathBuf>,
}

/// A run of places in the old log that no source could fill.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MissingOps {
    pub first: i64,
    pub last: i64,
    /// The times of the ops on either side.
    pub after: Option<Time>,
    pub before: Option<Time>,
    /// The identity of the op before. A source that has it in the same place numbers its ops as the old log did.
    #[serde(skip)]
    follows: Option<Id>,
}

/// One generation's two copies of the log, read side by side.
struct Copies {
    mirror: PathBuf,
    frames: Option<Frames>,
    database: Option<Connection>,
    next_seq: i64,
    has_read_purges: bool,
}

pub struct Salvage {
    rebuild: Rebuild,
    dir: PathBuf,
    schema: Schema,
    current: Option<Copies>,
    last: Option<(Id, Time)>,
    report: Salvaged,
}

impl Salvage {
    /// Reads the current generation, and then any older ones.
    pub fn begin(dir: &Path, schema: Schema, patience: Duration, progress: &Progress) -> Result<Self> {
        let mut rebuild = Rebuild::begin(dir, schema, patience, progress)?;
        (rebuild.intake.lenient, rebuild.intake.tombstones) = (true, None);
        let (current, mut kept) = (generation::current(dir).ok().flatten(), generation::all(dir));
        let has_current = current.as_ref().is_some_and(|current| kept.contains(current));
        kept.sort_by_key(|generation| Some(generation) != current.as_ref());
        let mut all =
            kept.iter().map(|dir| Copies::open(dir, patience)).collect::<Result<Vec<_>>>()?.into_iter();
        let report = Salvaged { kept, end_unknown: true, ..Default::default() };
        let mut salvage =
            Self { rebuild, dir: dir.to_owned(), schema, current: all.next(), last: None, report };
        salvage.read_current()?;
        // The link names a generation that is gone, so what is left is older.
        salvage.report.end_unknown |= current.is_some() && !has_current;
        salvage.rebuild.intake.tombstones = Some(Default::default());
        for mut older in all {
            let mut previous = None;
            older.read(&mut salvage, |salvage, seq, found| {
                salvage.note_other(seq, found.map(|found| (found.op, found.added)), &mut previous);
            })?;
        }
        Ok(salvage)
    }

    /// Takes in a bundle as far as it is whole. Returns the error that stopped it, if one did.
    pub fn draw_on(&mut self, input: impl Read) -> Result<Option<crate::Error>> {
        let mut previous = None;
        for parcel in bundle::Reader::new(input) {
            let parcel = match parcel {
                Ok(parcel) => parcel,
                Err(error) => return Ok(Some(error)),
            };
            self.rebuild.progress.step("reading a backup", parcel.seq as u64, 0);
            let (seq, op) = (parcel.seq, parcel.op.clone());
            let added = self.take(parcel)?;
            // A purge is sent ahead of its place.
            if !op.is_purge() || previous.is_some_and(|(before, _)| before + 1 == seq) {
                self.note_other(seq, added.map(|added| (&op, added)), &mut previous);
            }
        }
        Ok(None)
    }

    /// Catches up while writers wait, adds the audit op, and switches.
    pub fn finish(mut self, request: &Request, reason: &str) -> Result<Salvaged> {
        self.rebuild.settle()?;
        let (lock, end_unknown) = (self.rebuild.exclude_writers()?, self.report.end_unknown);
        self.read_current()?;
        self.report.end_unknown |= end_unknown;
        let Self { mut rebuild, mut report, .. } = self;
        report.reason = crate::redact::redact(reason).into_owned();
        (report.ops, report.lost_blobs) = (rebuild.view().op_count()?, rebuild.lost_blobs()?);
        let key = Id::random();
        rebuild.add_own(
            request,
            key,
            vec![Edit::first(KIND, key, FIELD, &report)?],
            Vec::new(),
            Vec::new(),
        )?;
        crash_point("salvage-audited");
        rebuild.switch(&lock)?;
        Ok(report)
    }

    /// `None` for an op that is not valid.
    fn take(&mut self, parcel: Parcel) -> Result<Option<bool>> {
        self.report.newest = self.report.newest.max(Some(parcel.op.header.at));
        match self.rebuild.take(parcel) {
            Err(error) if error.code == codes::BAD_BUNDLE => Ok(None),
            taken => taken.map(Some),
        }
    }

    fn read_current(&mut self) -> Result<()> {
        let Some(mut copies) = self.current.take() else { return Ok(()) };
        let reached_end = copies.read(self, |Self { report, last, .. }, seq, found| {
            let open_run = report.missing.last_mut().filter(|run| run.last + 1 == seq);
            match (found, open_run) {
                (Some(found), run) => {
                    run.into_iter().for_each(|run| run.before = Some(found.op.header.at));
                    *last = Some((found.op.identity(), found.op.header.at));
                    report.only_in_database += u64::from(!found.in_mirror);
                    report.only_in_mirror += u64::from(!found.in_database);
                }
                (None, Some(run)) => run.last = seq,
                (None, None) => {
                    let (follows, after) = last.unzip();
                    report.missing.push(MissingOps { first: seq, last: seq, after, before: None, follows });
                }
            }
        })?;
        (self.report.end_unknown, self.current) = (!reached_end, Some(copies));
        Ok(())
    }

    fn note_other(&mut self, seq: i64, found: Option<(&Op, bool)>, previous: &mut Option<(i64, Id)>) {
        let Some((op, added)) = found else { return };
        let before = previous.replace((seq, op.identity())).map(|(_, identity)| identity);
        self.report.from_elsewhere += u64::from(added);
        let fills = |run: &&mut MissingOps| added && (run.first, run.follows) == (seq, before);
        if let Some(run) = self.report.missing.iter_mut().find(fills) {
            (run.first, run.follows, run.after) = (seq + 1, Some(op.identity()), Some(op.header.at));
            self.report.missing.retain(|run| run.first <= run.last);
        }
    }
}

struct Found<'a> {
    op: &'a Op,
    added: bool,
    in_mirror: bool,
    in_database: bool,
}

impl Copies {
    fn open(generation: &Path, patience: Duration) -> Result<Self> {
        let database = match database::open(generation, Access::Read, patience) {
            Err(error) if error.code == codes::STORE_NEWER => return Err(error),
            opened => opened.ok().map(|(connection, _)| connection),
        };
        Ok(Self {
            mirror: generation.join(mirror::FILE),
            frames: None,
            database,
            next_seq: 1,
            has_read_purges: false,
        })
    }

    /// Takes in each place of the log from where the last call stopped. Returns whether a copy was read to its end.
    fn read(
        &mut self,
        salvage: &mut Salvage,
        mut note: impl FnMut(&mut Salvage, i64, Option<Found<'_>>),
    ) -> Result<bool> {
        let dir = salvage.dir.clone();
        let view =
            self.database.as_ref().map(|connection| View { connection, schema: salvage.schema, dir: &dir });
        salvage
            .rebuild
            .intake
            .purges
            .extend(view.and_then(|view| Purges::load(&view).ok()).unwrap_or_default());
        self.frames = self.frames.take().or_else(|| Frames::open(&self.mirror).ok());
        let mirror_top =
            self.mirror.parent().and_then(|dir| mirror::Tail::read(dir).ok()).map_or(0, |tail| tail.ops());
        let database_top = view.and_then(|view| view.op_count().ok());
        let known_top = mirror_top.max(database_top.unwrap_or(0));
        let (mut frame, mut seq) = (self.frames.as_mut().and_then(Iterator::next), self.next_seq);
        let may_hold_more = view.is_some() && database_top.is_none();
        while frame.is_some()
            || seq <= mirror_top
            || ((seq <= known_top || may_hold_more) && seq - self.next_seq < MISSES_MAX)
        {
            salvage.rebuild.progress.step("salvaging", seq as u64, known_top as u64);
            let mirrored = frame.take_if(|frame| frame.seq <= seq);
            if mirrored.is_some() {
                frame = self.frames.as_mut().and_then(Iterator::next);
            }
            let stored = view.and_then(|view| view.op_at(seq).ok().flatten()).map(|logged| logged.op);
            let (in_mirror, in_database) = (mirrored.is_some(), stored.is_some());
            // Only the mirror has a checksum over the header, so it wins where the two are one op.
            let is_other = |op: &Op| {
                mirrored.as_ref().is_none_or(|frame| {
                    frame.op.header.key != op.header.key && frame.op.header.body_hash != op.header.body_hash
                })
            };
            let stored = stored.filter(is_other).map(|op| Parcel { seq, op, blobs: Vec::new() });
            let mut found = None;
            for mut parcel in mirrored.into_iter().chain(stored) {
                if parcel.op.is_purged() && !std::mem::replace(&mut self.has_read_purges, true) {
                    for later in Frames::open(&self.mirror).into_iter().flatten() {
                        salvage.rebuild.intake.purges.learn(&later.op);
                    }
                }
                let ours = salvage.rebuild.view();
                let framed: BTreeSet<_> = parcel.blobs.iter().map(|(id, _)| *id).collect();
                for root in &parcel.op.body.blobs {
                    let lacking = |id, _| !ours.has_blob(id).unwrap_or_default();
                    let blobs =
                        view.and_then(|view| view.blobs_under(&[*root], lacking).ok()).unwrap_or_default();
                    parcel.blobs.extend(blobs.into_iter().filter(|(id, _)| !framed.contains(id)));
                }
                let op = parcel.op.clone();
                found = salvage.take(parcel)?.map(|added| (op, added)).or(found);
            }
            if let Some((op, added)) = found {
                (self.next_seq..seq).for_each(|missed| note(salvage, missed, None));
                note(salvage, seq, Some(Found { op: &op, added, in_mirror, in_database }));
                self.next_seq = seq + 1;
            }
            seq += 1;
        }
        let last_missed = known_top.min(seq - 1);
        (self.next_seq..=last_missed).for_each(|missed| note(salvage, missed, None));
        self.next_seq = self.next_seq.max(last_missed + 1);
        Ok(self.frames.as_ref().is_some_and(Frames::is_at_clean_end)
            || database_top.is_some_and(|top| top >= mirror_top))
    }
}

/// The blobs that earlier salvages could not find.
pub(crate) fn lost_blobs(view: &View<'_>) -> Result<BTreeSet<BlobId>> {
    Ok(view
        .own_ops(KIND)?
        .iter()
        .filter_map(Op::own_value::<Salvaged>)
        .flat_map(|report| report.lost_blobs)
        .collect())
}
