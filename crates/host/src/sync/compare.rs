//! Comparing the two sets of ops in full, with no trust in what earlier syncs noted. It changes neither.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::ops::ControlFlow;

use leftoff_ledger::{Id, Op, Result, Time, Tombstones, View, bundle};
use leftoff_work::text;
use schemars::JsonSchema;
use serde::Serialize;

use super::Audience;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Comparison {
    /// The two digests are equal, and every file on the remote could be read.
    pub in_sync: bool,
    pub local_digest: Id,
    pub remote_digest: Id,
    pub outgoing: Difference,
    pub incoming: Difference,
    pub unread: Vec<String>,
}

/// The ops that only one side has.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Difference {
    pub ops: usize,
    /// How many records of each kind they write.
    pub kinds: BTreeMap<String, usize>,
    /// The first of them.
    pub items: Vec<PendingOp>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PendingOp {
    pub id: Id,
    pub verb: String,
    pub actor: String,
    pub at: Time,
    /// The start of the text that it holds.
    pub text: String,
}

impl Difference {
    fn add(&mut self, op: &Op, limit: usize) {
        self.ops += 1;
        op.header.changes.iter().for_each(|change| *self.kinds.entry(change.kind.clone()).or_default() += 1);
        if self.items.len() < limit {
            let strings = op.writes().filter_map(|write| serde_json::from_str::<String>(write.value?).ok());
            let words: Vec<String> = strings
                .filter(|text| text.parse::<Id>().is_err() && *text != op.header.actor)
                .take(20)
                .collect();
            let (verb, actor) = (op.header.verb.clone(), op.header.actor.clone());
            self.items.push(PendingOp {
                id: op.header.key,
                verb,
                actor,
                at: op.header.at,
                text: text::line(&words.join(", "), 200),
            });
        }
    }
}

fn digest(identities: HashSet<Id>) -> Id {
    let mut identities = Vec::from_iter(identities);
    identities.sort_unstable();
    Id::derive(&identities.iter().map(Id::as_bytes).collect::<Vec<_>>())
}

impl Comparison {
    /// `each_bundle` reads the remote, and returns the files that it could not. `work` is what it was
    /// given by hand. Lists up to `limit` ops each way.
    pub fn of(
        view: &View<'_>,
        each_bundle: impl FnOnce(&mut dyn FnMut(&mut dyn Read) -> Result<()>) -> Result<Vec<String>>,
        audience: Audience,
        work: &[Op],
        limit: usize,
    ) -> Result<Self> {
        let (mut here, mut there, mut pruned) = (HashSet::new(), HashSet::new(), Tombstones::default());
        let (mut incoming, mut outgoing) = (Difference::default(), Difference::default());
        let unread = each_bundle(&mut |input| {
            bundle::Reader::new(input).try_for_each(|parcel| {
                let parcel = parcel?;
                let (op, identity) = (&parcel.op, parcel.op.identity());
                if !audience.may_bring(op) || there.contains(&identity) {
                    return Ok(());
                }
                let is_held =
                    view.ops_with_key(op.header.key)?.iter().any(|twin| twin.identity() == identity);
                if is_held {
                    here.insert(identity);
                } else if pruned.cover(view, op)? {
                    return Ok(());
                } else {
                    incoming.add(op, limit);
                }
                there.insert(identity);
                Ok(())
            })
        })?;
        let _ = view.each_op_in(1..=i64::MAX, audience == Audience::Personal, |logged| {
            if audience.gets(&logged.op) && here.insert(logged.op.identity()) {
                outgoing.add(&logged.op, limit);
            }
            Ok(ControlFlow::Continue(()))
        })?;
        work.iter().filter(|op| here.insert(op.identity())).for_each(|op| outgoing.add(op, limit));
        let (local_digest, remote_digest) = (digest(here), digest(there));
        let in_sync = local_digest == remote_digest && unread.is_empty();
        Ok(Self { in_sync, local_digest, remote_digest, outgoing, incoming, unread })
    }
}
