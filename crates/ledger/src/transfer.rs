//! What a sync needs in order to keep its place: where a received op lies in this log, and stretches of the log.

use std::ops::{ControlFlow, RangeInclusive};

use crate::{Batch, Intake, Ledger, LoggedOp, Op, Parcel, Result, View, database};

/// What became of a received op.
#[derive(Clone, Copy, Debug)]
pub struct Received {
    /// Its place in this store's log. `None` for one that was pruned here.
    pub seq: Option<i64>,
    pub is_new: bool,
    /// The sender's copy holds something that a purge has erased.
    pub holds_purged: bool,
}

impl Intake {
    /// Whether the parcel holds something that a purge has erased here.
    pub fn holds_purged(&self, view: &View<'_>, parcel: &Parcel) -> Result<bool> {
        let mut holds_purged = self.purges.blanked(&parcel.op)?.is_some();
        for (id, _) in &parcel.blobs {
            holds_purged |= view.is_blob_purged(*id)?;
        }
        Ok(holds_purged)
    }

    /// As [`Self::take`], and says what became of the op.
    pub fn receive(&mut self, batch: &mut Batch<'_>, parcel: Parcel) -> Result<Received> {
        let (key, body_hash) = (parcel.op.header.key, parcel.op.header.body_hash);
        let holds_purged = self.holds_purged(&batch.view, &parcel)?;
        let is_new = self.take(batch, parcel)?;
        let seq = if is_new {
            Some(batch.head.seq)
        } else {
            let twins = batch.view.logged_with_key(key)?;
            twins.iter().find(|twin| twin.op.header.body_hash == body_hash).map(|twin| twin.seq)
        };
        Ok(Received { seq, is_new, holds_purged })
    }
}

impl Ledger {
    /// Lets this connection use the memory that taking in many ops needs in order to be quick.
    pub fn expect_many_ops(&self) -> Result<()> {
        database::widen_cache(&self.connection)
    }

    /// Places in the log hold only as long as this stays the same. `None` for a ledger in memory.
    pub fn generation_name(&self) -> Option<String> {
        Some(self.generation.as_ref()?.file_name()?.to_string_lossy().into_owned())
    }
}

impl View<'_> {
    /// Visits the ops at `places` in order, until `visit` breaks off. Local ops that are left out cost nothing.
    pub fn each_op_in(
        &self,
        places: RangeInclusive<i64>,
        with_local: bool,
        mut visit: impl FnMut(LoggedOp) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<()>> {
        let sql = if with_local {
            "SELECT seq, header, body FROM ops WHERE seq BETWEEN ? AND ? ORDER BY seq"
        } else {
            "SELECT seq, header, body FROM ops INDEXED BY shared_ops
             WHERE shared AND seq BETWEEN ? AND ? ORDER BY seq"
        };
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(places.into_inner())?;
        while let Some(row) = rows.next()? {
            if visit(LoggedOp { seq: row.get(0)?, op: Op::open(row.get(1)?, row.get(2)?)? })?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}
