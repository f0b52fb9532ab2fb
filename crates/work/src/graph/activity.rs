//! Who did what on which lanes, and who is at work now.

use leftoff_ledger::{Change, Id, Kind, Op, Page, Paging, Result, Time, View};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Attachment, Label, Link, Node, Note};
use crate::checkpoint::Checkpoint;
use crate::exchange::Report;
use crate::lane::{self, Lane, LaneNames, OnLane};
use crate::session::{self, Run, Session, SessionSummary, Status};
use crate::{Machine, Named, text};

const LIVE_MAX: usize = 100;
/// The kinds that say what an op was about, the most telling first.
const SUBJECTS: &[&str] = &[
    Checkpoint::NAME,
    Node::NAME,
    Note::NAME,
    Attachment::NAME,
    Link::NAME,
    Label::NAME,
    Session::NAME,
    Lane::NAME,
];

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Deed {
    /// The record that it was about.
    pub id: Id,
    pub op: Id,
    pub at: Time,
    pub actor: String,
    pub session: Option<Id>,
    pub verb: String,
    pub kind: &'static str,
    pub title: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Activity {
    pub live: Vec<SessionSummary>,
    #[serde(flatten)]
    pub page: Page<OnLane<Deed>>,
}

pub fn activity(
    view: &View<'_>,
    machine: &dyn Machine,
    lane: Option<Id>,
    paging: &Paging,
) -> Result<Activity> {
    let is_live =
        |run: &Run| lane.is_none_or(|lane| lane == run.lane_id) && run.status(machine) == Status::Live;
    let mut live = Vec::new();
    for run in Run::unsettled(view, LIVE_MAX, is_live)? {
        live.extend(
            view.get(run.session)?.map(|session| session::summarize(view, machine, session)).transpose()?,
        );
    }
    let mut lanes = LaneNames::default();
    let page = view.shared_log(paging, lane::first_clock(view, lane)?, |op| {
        // An import is many ops, and one deed: the one that carries its answer.
        let is_part = op.header.verb == crate::exchange::VERB && op.body.reply.is_none();
        let deed = if is_part || lane.is_some_and(|lane| creates_elsewhere(&op, lane)) {
            None
        } else {
            deed(view, op)?
        };
        deed.filter(|(on, _)| lane.is_none_or(|lane| lane == *on))
            .map(|(on, deed)| lanes.label(view, on, deed))
            .transpose()
    })?;
    Ok(Activity { live, page })
}

/// Whether the op itself shows that its subject is on another lane, so that no record has to be read.
fn creates_elsewhere(op: &Op, lane: Id) -> bool {
    let places = op.writes().filter(|write| {
        write.field.name == "lane_id" && [Checkpoint::NAME, Node::NAME].contains(&write.change.kind.as_str())
    });
    let (lane, mut places) = (lane.to_string(), places.filter_map(|write| write.value).peekable());
    places.peek().is_some() && places.all(|json| !json.contains(&lane))
}

fn deed(view: &View<'_>, op: Op) -> Result<Option<(Id, Deed)>> {
    let header = op.header;
    let rank = |change: &Change| SUBJECTS.iter().position(|kind| *kind == change.kind);
    let Some(best) = header.changes.iter().filter_map(rank).min() else { return Ok(None) };
    let mut subjects = Vec::new();
    for change in header.changes.iter().filter(|change| rank(change) == Some(best)) {
        subjects.extend(subject(view, change)?);
        // A decision's options are made with it, and are not what the op was about.
        if subjects.last().is_some_and(|subject| subject.kind != super::NodeKind::Option.name()) {
            break;
        }
    }
    let is_import = header.verb == crate::exchange::VERB;
    let report =
        op.body.reply.filter(|_| is_import).and_then(|reply| serde_json::from_str::<Report>(&reply).ok());
    if let Some((subject, report)) = subjects.last_mut().zip(report) {
        (subject.kind, subject.title) =
            ("file", format!("{} from {}", text::count(report.nodes, "node"), report.format));
    }
    // A lane or a session that a write brought into being on the way is not a deed of that verb.
    let verb = match SUBJECTS[best] {
        _ if is_import => header.verb,
        Session::NAME => "session start".to_owned(),
        Lane::NAME if !header.verb.starts_with("lane") => return Ok(None),
        _ => header.verb,
    };
    Ok(subjects.pop().map(|Subject { id, lane, kind, title }| {
        (
            lane,
            Deed {
                id,
                op: header.key,
                at: header.at,
                actor: header.actor,
                session: header.session,
                verb,
                kind,
                title: text::clip(&title, 200).into_owned(),
            },
        )
    }))
}

struct Subject {
    id: Id,
    lane: Id,
    kind: &'static str,
    title: String,
}

fn subject(view: &View<'_>, change: &Change) -> Result<Option<Subject>> {
    let id = change.record;
    let of = |lane: Id, kind: &'static str, title: String| Subject { id, lane, kind, title };
    let node = match change.kind.as_str() {
        Checkpoint::NAME => {
            return Ok(view
                .get::<Checkpoint>(id)?
                .map(|found| of(found.lane_id, Checkpoint::NAME, found.value.summary.unwrap_or_default())));
        }
        Session::NAME => {
            return Ok(view.get::<Session>(id)?.map(|found| of(found.lane_id, Session::NAME, String::new())));
        }
        Lane::NAME => return Ok(view.get::<Lane>(id)?.map(|found| of(id, Lane::NAME, found.value.name))),
        Node::NAME => Some(id),
        kind => view
            .field(kind, id, if kind == Link::NAME { "from" } else { "node" })?
            .and_then(|json| serde_json::from_str(&json).ok()),
    };
    let node = node.map(|node| view.get_even_if_removed::<Node>(node)).transpose()?.flatten();
    Ok(node.map(|node| Subject {
        id: node.id,
        lane: node.lane_id,
        kind: node.kind.name(),
        title: node.value.title,
    }))
}
