//! Ops in and out: what `sync` sends and fetches, and a project's backup.

use std::io::{BufWriter, Write};
use std::ops::ControlFlow;
use std::sync::Arc;

use axum::body::Bytes;
use futures_util::Stream;
use leftoff_host::hub::wire::{self, Cursor, Pushed, Refused};
use leftoff_ledger::{Batch, Intake, Op, Parcel, Result, Scope, bundle};
use leftoff_work::role::Role;
use tokio::sync::mpsc;

use super::Hub;
use super::access::Caller;
use super::batch::Turn;
use super::database::Db;
use super::desk::Need;
use super::log::{Entry, Head};
use super::purge::Secrets;
use crate::runtime::blocking;

pub(super) const PULL_BYTES_MAX: u64 = 8 << 20;
/// Of all the pushes that a node holds at once. A few kilobytes on the wire can unpack to a whole transfer.
pub(super) const UNPACKED_BYTES_MAX: usize = 2 * wire::OPS_BYTES_MAX;
/// A machine's clock also counts its local ops. One that leapt further would use up the clocks of everyone else.
const CLOCK_LEAP_MAX: u64 = 1 << 32;
const BACKUP_PIECE_BYTES: usize = 256 << 10;

pub(super) struct Pulled {
    pub packed: Vec<u8>,
    pub cursor: Cursor,
    pub head: i64,
}

/// Judges the ops that one caller sends.
struct Gate<'a> {
    db: &'a mut dyn Db,
    head: &'a Head,
    /// Of earlier jobs in the batch.
    entries: &'a [Entry],
    account: &'a str,
    role: Role,
    is_exclusive: bool,
    /// What the purges among them erase.
    secrets: Secrets,
}

impl Gate<'_> {
    fn sender(&mut self, seq: i64) -> Result<Option<String>> {
        match self.entries.iter().find(|entry| entry.seq == seq) {
            Some(entry) => Ok(Some(entry.sender.clone())),
            None => Ok(self.head.senders(self.db, seq..=seq)?.pop().map(|(_, sender)| sender)),
        }
    }

    /// Why `op` may not come in. One that is here already was judged then.
    fn objection(&mut self, batch: &Batch<'_>, intake: &Intake, op: &Op) -> Result<Option<String>> {
        let twins = batch.view().logged_with_key(op.header.key)?;
        if twins.iter().any(|twin| twin.op.identity() == op.identity()) {
            return Ok(None);
        }
        // A twin can stand in for the op with its key, so only that op's sender may bring one.
        for twin in twins {
            if let Some(sender) = self.sender(twin.seq)?.filter(|sender| sender != self.account) {
                return Ok(Some(format!("{sender} has sent another op with its id")));
            }
        }
        Ok(match leftoff_host::overreach(op, self.account, self.role) {
            _ if op.header.scope == Scope::Local || op.is_tombstone() => {
                Some("a hub takes only shared ops".to_owned())
            }
            Some(why) => Some(why),
            _ if op.header.clock.saturating_sub(batch.clock()) > CLOCK_LEAP_MAX => {
                Some("its clock is impossible".to_owned())
            }
            _ => intake.validate(batch.view(), op).err().map(|error| error.message),
        })
    }

    /// Takes the op in, or says why not. In an exclusive push, a refusal is an error.
    fn pass(
        &mut self,
        batch: &mut Batch<'_>,
        intake: &mut Intake,
        parcel: Parcel,
    ) -> Result<Option<Refused>> {
        let op = &parcel.op;
        if let Some(reason) = self.objection(batch, intake, op)? {
            if self.is_exclusive {
                return Err(crate::codes::FORBIDDEN.error(format!("the hub refused it: {reason}")));
            }
            let refused =
                Refused { id: op.header.key, identity: op.identity(), verb: op.header.verb.clone(), reason };
            return intake.pass_over(batch.view(), parcel).map(|()| Some(refused));
        }
        self.secrets.learn(batch.view(), op)?;
        let decided = self.is_exclusive.then(|| op.clone());
        if intake.take(batch, parcel)?
            && let Some(op) = decided
            && batch.view().is_contested(&op)?
        {
            return Err(leftoff_host::codes::OVERTAKEN.error("someone else was first"));
        }
        Ok(None)
    }
}

impl Turn<'_> {
    /// The ops are decoded one at a time, since they then take many times their bytes.
    fn take(&mut self, mut bundles: &[u8], is_exclusive: bool) -> Result<Pushed> {
        self.is_sync = true;
        let (head, mark) = (self.head, self.pending.mark);
        let cursor = |seq| if seq == head.cursor.seq { head.cursor } else { Cursor { seq, mark } };
        let (before, role) = (cursor(self.end()), self.caller.role(self.name).unwrap_or(Role::Reader));
        let mut gate = Gate {
            db: self.db,
            head,
            entries: &self.pending.entries,
            account: &self.caller.account,
            role,
            is_exclusive,
            secrets: Secrets::default(),
        };
        let take = |batch: &mut Batch<'_>| {
            let (mut intake, mut refused) = (Intake::new(batch.view())?, Vec::new());
            while !bundles.is_empty() {
                for parcel in bundle::Reader::new(&mut bundles) {
                    refused.extend(gate.pass(batch, &mut intake, parcel?)?);
                }
            }
            intake.finish(batch.view())?;
            Ok(Pushed { before, after: cursor(batch.view().op_count()?), refused })
        };
        // A purge alters earlier ops, which only a savepoint can take back.
        let pushed = self.workspace.hosted_ledger().write(|batch| batch.attempt(take)?)?;
        self.workspace.note_cycles_after(before.seq)?;
        gate.secrets.erase_from_retained(gate.db, head.project).map(|()| pushed)
    }

    fn give(&mut self, after: Cursor, bytes_max: u64) -> Result<(Vec<u8>, Cursor)> {
        if !self.head.holds(self.db, after)? {
            return Err(leftoff_host::codes::CURSOR_LOST.error("the hub's log does not hold that cursor"));
        }
        let (mut bundle, mut through) = (Vec::new(), self.head.cursor.seq);
        self.workspace.hosted_ledger().read(|view| {
            let mut writer = bundle::Writer::new(view, &mut bundle)?;
            let _ = view.each_op_in(after.seq + 1..=through, false, |logged| {
                let seq = logged.seq;
                writer.add(logged)?;
                if writer.bytes() < bytes_max {
                    return Ok(ControlFlow::Continue(()));
                }
                through = seq;
                Ok(ControlFlow::Break(()))
            })?;
            writer.finish()
        })?;
        Ok((bundle, self.head.cursor_at(self.db, through)?.unwrap_or(after)))
    }
}

/// Sends what is written to it on as a response's body, and waits while the reader does.
struct Pipe(mpsc::Sender<Result<Bytes>>);

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0
            .blocking_send(Ok(Bytes::copy_from_slice(bytes)))
            .map_err(|_| std::io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Hub {
    /// An exclusive push is taken whole, and only if nobody else's write stands against it. That is how the
    /// hub decides a claim or an effect's key.
    pub(super) async fn push(
        self: &Arc<Self>,
        caller: Arc<Caller>,
        project: &str,
        packed: Bytes,
        is_exclusive: bool,
    ) -> Result<Pushed> {
        let room = self.push_room.clone().acquire_many_owned(wire::unpacked_bytes_max(&packed)? as u32).await;
        // The room goes with the ops, since their sender may hang up at any time.
        let (bundles, room) = blocking(move || Ok((wire::unpack(&packed)?, room))).await?;
        let take = move |turn: &mut Turn<'_>| {
            let _room = room;
            turn.take(&bundles, is_exclusive)
        };
        self.visit(project, Need::new(caller, Role::Writer), take).await
    }

    pub(super) async fn pull(
        self: &Arc<Self>,
        caller: Arc<Caller>,
        project: &str,
        after: Cursor,
        bytes_max: u64,
    ) -> Result<Pulled> {
        let give = move |turn: &mut Turn<'_>| Ok((turn.give(after, bytes_max)?, turn.head.cursor.seq));
        let ((bundle, cursor), head) = self.visit(project, Need::new(caller, Role::Reader), give).await?;
        Ok(Pulled { packed: blocking(move || wire::pack(&bundle)).await?, cursor, head })
    }

    /// The project at one moment, in the form that `leftoff store verify` and `store restore` take. No writer waits.
    pub(super) async fn backup(
        self: &Arc<Self>,
        caller: Arc<Caller>,
        name: &str,
    ) -> Result<impl Stream<Item = Result<Bytes>> + use<>> {
        let place = self.feeds.take_place(&caller, &self.limits)?;
        let need = Need { writes: false, ..Need::new(caller, Role::Owner) };
        let (project, dir) =
            self.visit(name, need, |turn| Ok((turn.workspace.project.clone(), turn.dir.to_owned()))).await?;
        let (sender, mut receiver) = mpsc::channel(4);
        tokio::task::spawn_blocking(move || {
            let (_place, output) =
                (place, BufWriter::with_capacity(BACKUP_PIECE_BYTES, Pipe(sender.clone())));
            // An error cuts the response short, and the file then fails its digest.
            if let Err(error) = leftoff_host::repair::backup_of_hosted(&dir, &project, output) {
                let _ = sender.blocking_send(Err(error));
            }
        });
        Ok(futures_util::stream::poll_fn(move |context| receiver.poll_recv(context)))
    }
}
