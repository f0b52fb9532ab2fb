//! Saying a conflict in words: what it is about, and who wrote each side.

use leftoff_ledger::{Conflict, Id, Kind, Op, Record, Result, View};
use serde::Deserialize;
use serde_json::Value;

use super::{Clash, Cycle, Dispute, Position, VERB, resolve};
use crate::Named;
use crate::effect::{Effect, EffectRun, RunResult};
use crate::graph::{Link, Made, Node, Status};
use crate::lane::Lane;
use crate::task::Progress;
use crate::text::{code, line};

const VALUE_BYTES: usize = 300;

fn mention(view: &View<'_>, id: Id) -> Result<String> {
    Ok(view.get_even_if_removed::<Node>(id)?.map_or_else(|| id.short(), |node| Node::mention(&node)))
}

fn subject(view: &View<'_>, kind: &str, id: Id) -> Result<String> {
    let named = match kind {
        Node::NAME => {
            view.get::<Node>(id)?.map(|node| format!("{} {}", node.kind.name(), code(&node.title, 80)))
        }
        Lane::NAME => view.get::<Lane>(id)?.map(|lane| format!("lane {}", code(&lane.name, 80))),
        Effect::NAME => view.get::<Effect>(id)?.map(|effect| format!("effect {}", code(&effect.key, 80))),
        EffectRun::NAME => {
            view.get::<EffectRun>(id)?.map(|run| format!("a run of effect {}", code(&run.key, 80)))
        }
        Link::NAME => match view.get::<Link>(id)? {
            Some(link) => Some(format!(
                "link {} {} {}",
                mention(view, link.from)?,
                link.link_type.name(),
                mention(view, link.to)?
            )),
            None => None,
        },
        _ => None,
    };
    Ok(named.unwrap_or_else(|| line(kind, 40)))
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => "(nothing)".to_owned(),
        Value::String(text) => code(text, VALUE_BYTES),
        other => line(&other.to_string(), VALUE_BYTES),
    }
}

/// What an op did to a record that another removed.
fn kept(view: &View<'_>, record: &Record<String>, op: &Op) -> Result<String> {
    let mut said = "kept".to_owned();
    for write in op.writes().filter(|write| write.change.record == record.id) {
        if let Some(value) = write.value.and_then(|json| serde_json::from_str(json).ok()) {
            let field = &write.field.name;
            said += &format!(", {field}: {}", words(view, &record.value, field, &value)?);
        }
    }
    Ok(line(&said, VALUE_BYTES))
}

fn words(view: &View<'_>, kind: &str, field: &str, value: &Value) -> Result<String> {
    let noted =
        |note: Option<String>| note.map(|note| format!(": {}", code(&note, VALUE_BYTES))).unwrap_or_default();
    let said = match (kind, field) {
        (Node::NAME, "progress") => Progress::deserialize(value).ok().map(|progress| {
            let state = match progress.claim.filter(|_| progress.state == Status::InProgress) {
                Some(claim) => format!("claimed by {}", claim.holder()),
                None => progress.state.name().to_owned(),
            };
            state + &noted(progress.note)
        }),
        (Node::NAME, "made") => {
            Made::deserialize(value).ok().map(|made| format!("by {}", line(&made.actor, 100)))
        }
        (Node::NAME, "parent") => Id::deserialize(value).ok().map(|id| mention(view, id)).transpose()?,
        (Effect::NAME, "run") => view.follow::<EffectRun>(Id::deserialize(value).ok())?.map(|run| {
            let status = run.result.as_ref().map_or("unknown", |result| result.status.name());
            format!("{status}: {}", code(&run.command, VALUE_BYTES))
        }),
        (EffectRun::NAME, "result") => RunResult::deserialize(value)
            .ok()
            .map(|result| result.status.name().to_owned() + &noted(result.evidence)),
        _ => None,
    };
    Ok(said.unwrap_or_else(|| plain(value)))
}

fn clash(kind: &str, conflict: &Conflict) -> Clash {
    let states: Vec<Status> = conflict
        .sides
        .iter()
        .filter_map(|side| Some(Progress::deserialize(&side.value).ok()?.state))
        .collect();
    let claims = states.iter().filter(|state| **state == Status::InProgress).count();
    match (kind, conflict.field.as_str()) {
        _ if conflict.is_removal() => Clash::EditAgainstRemoval,
        (Effect::NAME, "run") => Clash::EffectRunTwice,
        _ if claims > 0 && states.iter().any(|state| *state > Status::InProgress) => {
            Clash::ClaimAgainstFinish
        }
        _ if claims > 1 => Clash::DoubleClaim,
        _ => Clash::EditedTwice,
    }
}

fn position(op: &Op, value: Value, text: String) -> Position {
    Position { op: op.header.key, value, text, actor: op.header.actor.clone(), at: op.header.at }
}

pub(super) fn conflict(view: &View<'_>, record: &Record<String>, conflict: &Conflict) -> Result<Dispute> {
    let (mut sides, mut resolutions) = (Vec::new(), 0);
    for side in &conflict.sides {
        // A request id that two machines used for different things gives two ops one key.
        let mut twins = view.ops_with_key(side.op)?;
        let json = side.value.to_string();
        twins.sort_by_key(|op| op.writes().any(|write| write.value == Some(&json)));
        let Some(op) = twins.pop() else { continue };
        resolutions += usize::from(op.header.verb == VERB);
        let text = match conflict.is_removal() {
            true if side.value == true => "removed".to_owned(),
            true => kept(view, record, &op)?,
            false => words(view, &record.value, &conflict.field, &side.value)?,
        };
        let mut position = position(&op, side.value.clone(), text);
        if twins.iter().any(|twin| twin.body.fingerprint != op.body.fingerprint) {
            position.op = op.identity();
        }
        sides.push(position);
    }
    sides.sort_by_key(|side| side.at);
    Ok(Dispute {
        id: record.id,
        version: record.version,
        kind: if resolutions > 1 { Clash::ResolvedTwice } else { clash(&record.value, conflict) },
        subject: subject(view, &record.value, record.id)?,
        field: conflict.field.clone(),
        sides,
        takes_value: resolve::takes_value(&record.value, &conflict.field),
    })
}

/// Each side is one step of the ring, and its value is the two nodes.
pub(super) fn cycle(view: &View<'_>, cycle: &Cycle) -> Result<Dispute> {
    let mut sides = Vec::new();
    for (from, relation, to) in cycle.steps() {
        let Some(&(kind, id, field)) = relation.records(view, from, to)?.first() else { continue };
        let sets = |op: &&Op| {
            let restores = |name: &str, value: Option<&str>| name == "-" && value.is_none();
            let mut writes = op.writes().filter(|write| write.change.record == id);
            writes.any(|write| write.field.name == field || restores(&write.field.name, write.value))
        };
        let text = format!("{} {} {}", mention(view, from)?, relation.words(), mention(view, to)?);
        sides.extend(
            view.history(kind, id)?
                .iter()
                .rfind(sets)
                .map(|op| position(op, serde_json::json!([from, to]), text)),
        );
    }
    sides.sort_by_key(|side| side.at);
    Ok(Dispute {
        id: cycle.id(),
        version: cycle.id(),
        kind: Clash::Cycle,
        subject: cycle.describe(),
        field: "links".to_owned(),
        sides,
        takes_value: false,
    })
}
