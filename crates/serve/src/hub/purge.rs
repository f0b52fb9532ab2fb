//! Carrying a purge beyond the projection: to the hub's log, and to the requests that it retains.

use std::collections::BTreeSet;

use leftoff_ledger::{Id, Ledger, Op, Result, SECRET_BYTES_MIN, View};
use serde_json::Value;

use super::access;
use super::database::{Db, values};
use super::log::Head;
use crate::backend::Retained;

/// What purges erase. A purge does not hold its secret, so it is read from the ops that are about to lose it.
#[derive(Default)]
pub(super) struct Secrets(BTreeSet<String>);

fn unescaped(spelling: &str) -> Option<String> {
    serde_json::from_str(&format!("\"{spelling}\"")).ok()
}

impl Secrets {
    /// `op` is yet to be applied to `view`.
    pub fn learn(&mut self, view: &View<'_>, op: &Op) -> Result<()> {
        for once in view.erased_by(op)?.iter().filter_map(|spelling| unescaped(spelling)) {
            // Recorded text is often JSON itself.
            let twice = unescaped(&once);
            let is_secret = |text: &String| text.len() >= SECRET_BYTES_MIN && text.contains(|it| it != '*');
            self.0.extend([once].into_iter().chain(twice).filter(is_secret));
        }
        Ok(())
    }

    fn blank_text(&self, text: &mut String) {
        for secret in &self.0 {
            let quoted = Value::from(secret.as_str()).to_string();
            for spelling in [&quoted[1..quoted.len() - 1], secret] {
                *text = text.replace(spelling, &"*".repeat(spelling.len()));
            }
        }
    }

    fn blank(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.blank_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.blank(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.blank(field)),
            _ => {}
        }
    }

    /// Blanks them in every account's retained requests, which can still be retried.
    pub fn erase_from_retained(&self, db: &mut dyn Db, project: Id) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        // One at a time, since each account can have 32 MiB of them.
        for mut row in
            db.query("SELECT id FROM requests WHERE project = $1 AND content IS NOT NULL", values![project])?
        {
            let id: Id = row.take()?;
            let sql = "SELECT content FROM requests WHERE project = $1 AND id = $2";
            let Some(mut row) = db.first(sql, values![project, id])? else { continue };
            let mut retained: Retained = serde_json::from_slice(&row.take::<Vec<u8>>()?)?;
            retained.call.fields.values_mut().for_each(|field| self.blank(field));
            retained
                .call
                .lane
                .iter_mut()
                .chain([&mut retained.reason])
                .for_each(|text| self.blank_text(text));
            let sql = "UPDATE requests SET content = $3 WHERE project = $1 AND id = $2 AND content <> $3";
            db.execute(sql, values![project, id, serde_json::to_vec(&retained)?])?;
        }
        Ok(())
    }
}

/// Takes what purges have blanked in `projection` out of the log, and has every node build its projection again.
pub(super) fn from_log(db: &mut dyn Db, head: &Head, projection: &Ledger) -> Result<()> {
    projection.read(|view| {
        view.each_op_after(0, |logged| match logged.op.is_purged() || !logged.op.body.blobs.is_empty() {
            true => head.rewrite(db, logged.seq, view.entry(logged)?),
            false => Ok(()),
        })
    })?;
    db.execute("UPDATE projects SET edition = $1 WHERE id = $2", values![Id::random(), head.project])?;
    access::new_epoch(db)
}
