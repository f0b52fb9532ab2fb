//! Each action's name, role, request and response. What touches a machine (commands, files, git, tmux) is not here.

use leftoff_host::Workspace;
use leftoff_host::actions::closeout::Closed;
use leftoff_host::actions::log::LogEntry;
use leftoff_host::actions::tasks::{Claim, Ending};
use leftoff_host::actions::{Reach, Resumed, Shown};
use leftoff_ledger::{Answer, Page, Paging, Record, Result};
use leftoff_work::checkpoint::Closeout;
use leftoff_work::dismissal::Dismissal;
use leftoff_work::effect::{Begin, EffectDetail, EffectReport, EffectStatus, Settle};
use leftoff_work::flow::approval::{Approval, Approve};
use leftoff_work::flow::{FlowReport, FlowSummary};
use leftoff_work::graph::activity::Activity;
use leftoff_work::graph::edit::{Add, Decide, Edit};
use leftoff_work::graph::list::Filter;
use leftoff_work::graph::search::Results;
use leftoff_work::graph::undo::Undone;
use leftoff_work::graph::walk::{Direction, Walk};
use leftoff_work::graph::{Link, LinkType, NodeSummary, Note};
use leftoff_work::lane::{Lane, LaneSummary};
use leftoff_work::reconcile::{Choice, Dispute, Resolved};
use leftoff_work::review::Item;
use leftoff_work::role::Role;
use leftoff_work::task::{ClaimTask, Finish};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Action, Nothing, Reply, parse, whole};

/// A server lists no more than this at once, whatever the limit asks for.
const ITEMS_MAX: usize = 1000;

/// A read gives its response, and a write an [`Answer`] that holds it.
macro_rules! actions {
    ($($role:ident $name:literal: $input:ty => $output:ty, $summary:literal, $run:expr;)*) => {
        pub const ACTIONS: &[Action] = &[$(Action {
            name: $name,
            summary: $summary,
            role: Role::$role,
            input: <$input>::json_schema,
            output: |generator| generator.subschema_for::<$output>(),
            run: |workspace, fields, _request_id| {
                let answer: Answer<$output> = actions!(@call $role, $input, $output, $run, workspace, fields, _request_id);
                Reply::of(&answer)
            },
        }),*];
    };
    (@call Reader, $input:ty, $output:ty, $run:expr, $workspace:ident, $fields:ident, $id:ident) => {{
        let run: fn(&mut Workspace, $input) -> Result<$output> = $run;
        Answer::new(run($workspace, parse($fields)?)?)
    }};
    (@call $role:ident, $input:ty, $output:ty, $run:expr, $workspace:ident, $fields:ident, $id:ident) => {{
        let run: fn(&mut Workspace, $input, Option<String>) -> Result<Answer<$output>> = $run;
        run($workspace, parse($fields)?, $id)?
    }};
}

actions! {
    Reader "resume": Budget => Resumed, "Where the work on a lane left off",
        |at, asked| at.resume(asked.budget);
    Reader "review": Paged<Nothing> => Page<Item>, "Everything that needs attention",
        |at, asked| asked.most_of(at.review("")?);
    Reader "history": Paged<Nothing> => Page<Closed>, "Checkpoints, in the order in which the work happened",
        |at, asked| at.history(&asked.paging());
    Reader "show": One => Shown, "A node, checkpoint or attachment in full",
        |at, asked| at.show(&asked.id, &Paging::default());
    Reader "list": Paged<Filter> => Page<NodeSummary>, "Nodes of the work graph, newest first",
        |at, asked| at.list(&asked.filter, &asked.paging());
    Reader "trace": Walking => Walk, "Follow the links from a node",
        |at, asked| at.trace(&asked.id, asked.direction.unwrap_or(Direction::Both), asked.reach());
    Reader "search": Paged<Words> => Results, "Ranked search of nodes and checkpoints",
        |at, asked| at.search(&asked.filter.text, &asked.paging());
    Reader "activity": Paged<Nothing> => Activity, "Who did what, on which lanes",
        |at, asked| at.activity(&asked.paging());
    Reader "log": Paged<Nothing> => Page<LogEntry>, "The ops, newest first",
        |at, asked| at.log(&asked.paging());
    Reader "conflicts": Paged<Nothing> => Page<Dispute>, "Each conflict, with both sides",
        |at, asked| asked.most_of(at.disputes()?);
    Reader "lane/list": Paged<Nothing> => Page<LaneSummary>, "The lines of work",
        |at, asked| at.lanes(&asked.paging());
    Reader "task/ready": Paged<Labelled> => Page<NodeSummary>, "Tasks that can be started, most urgent first",
        |at, asked| at.ready(asked.filter.label.clone(), &asked.paging());
    Reader "effect/list": Paged<WithStatus> => Page<EffectReport>, "Effects, newest first",
        |at, asked| at.effects(asked.filter.status, &asked.paging());
    Reader "effect/show": Keyed => EffectDetail, "An effect, with each of its runs",
        |at, asked| at.effect(&asked.key);
    Reader "flow/list": Paged<Nothing> => Page<FlowSummary>, "The flows that were started",
        |at, asked| at.flows(&asked.paging());
    Reader "flow/show": One => FlowReport, "A flow's steps and gates",
        |at, asked| at.flow(Some(&asked.id));

    Writer "closeout": Closeout => Closed, "Record how the work stands, and what comes next",
        |at, asked, id| at.closeout(&asked, id, None);
    Writer "add": Add => NodeSummary, "Add a node or a task",
        |at, asked, id| at.add(&asked, id);
    Writer "decide": Decide => NodeSummary, "Record a choice, with what was rejected and why",
        |at, asked, id| at.decide(&asked, id);
    Writer "edit": Edit => NodeSummary, "Change a node",
        |at, asked, id| at.edit(&asked, id);
    Writer "remove": Guarded => NodeSummary, "Remove a node",
        |at, asked, id| at.remove(&asked.id, asked.if_version.as_deref(), id);
    Writer "note": Noting => Record<Note>, "Add a note to a node",
        |at, asked, id| at.note(&asked.id, &asked.text, id);
    Writer "link": Linking => Record<Link>, "Link two nodes",
        |at, asked, id| {
            let Linking { ends: Ends { from, to, link_type }, why } = asked;
            at.link(&from, &to, link_type.unwrap_or(LinkType::LeadsTo), why.as_deref(), id)
        };
    Writer "unlink": Ends => Page<Record<Link>>, "Remove a link",
        |at, asked, id| Ok(at.unlink(&asked.from, &asked.to, asked.link_type, id)?.map(whole));
    Writer "undo": One => Undone, "Take back one op",
        |at, asked, id| at.undo(&asked.id, id);
    Writer "reconcile": Choice => Resolved, "Resolve a conflict",
        |at, asked, id| at.reconcile(&asked, id);
    Writer "review/dismiss": One => Record<Dismissal>, "Stop listing something in the review",
        |at, asked, id| at.dismiss(&asked.id, id);
    Writer "lane/create": Name => Record<Lane>, "Start a line of work that has no branch",
        |at, asked, id| at.create_lane(&asked.name, id);
    Writer "lane/rename": Renaming => Record<Lane>, "Give the lane a new name",
        |at, asked, id| at.rename_lane(None, &asked.name, asked.if_version.as_deref(), id);
    Writer "lane/close": Version => Record<Lane>, "Close the lane",
        |at, asked, id| at.close_lane(None, asked.if_version.as_deref(), id);
    Writer "task/claim": ClaimTask => Claim, "Take a task, or with no id the best ready one, under a lease",
        |at, asked, id| at.claim(&asked, id);
    Writer "task/done": Finish => NodeSummary, "Finish a task",
        |at, asked, id| at.finish(Ending::Done, &asked, id);
    Writer "task/release": Finish => NodeSummary, "Give a task back",
        |at, asked, id| at.finish(Ending::Release, &asked, id);
    Writer "task/skip": Finish => NodeSummary, "Pass over a task",
        |at, asked, id| at.finish(Ending::Skip, &asked, id);
    Writer "task/reopen": Reopening => NodeSummary, "Open a task again, which makes its dependants stale",
        |at, asked, id| at.reopen(&asked.id, &asked.why, asked.if_version.as_deref(), id);
    Writer "effect/begin": Begin => EffectReport, "Take an effect's key. Only the outcome ok means: go ahead",
        |at, asked, _| at.begin_effect(&asked);
    Writer "effect/settle": Settle => EffectReport, "Say how an effect ended",
        |at, asked, id| at.settle_effect(&asked, id);

    Approver "task/approve": Approve => Record<Approval>, "Approve a step's `proposal`, as flow/show gave it",
        |at, asked, id| at.approve_shown(&asked, id);
    Approver "confirm": Guarded => NodeSummary, "Stand behind an agent's decision",
        |at, asked, id| at.confirm(&asked.id, asked.if_version.as_deref(), id);
}

fn bounded(limit: Option<usize>) -> Option<usize> {
    limit.map(|limit| if limit == 0 { ITEMS_MAX } else { limit.min(ITEMS_MAX) })
}

#[derive(Deserialize, JsonSchema)]
struct Paged<T> {
    #[serde(flatten)]
    filter: T,
    /// At most 1,000, which 0 also means.
    limit: Option<usize>,
    /// The `next` of the page before.
    cursor: Option<String>,
}

impl<T> Paged<T> {
    fn paging(&self) -> Paging {
        Paging { limit: bounded(self.limit), cursor: self.cursor.clone() }
    }

    /// For a list that is meant to be seen whole: with no limit, as much as one answer holds.
    fn most_of<U>(self, items: Vec<U>) -> Result<Page<U>> {
        Paging { limit: bounded(self.limit).or(Some(ITEMS_MAX)), cursor: self.cursor }.slice(items)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Budget {
    /// In tokens. The default is 2,000.
    budget: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct One {
    id: String,
}

#[derive(Deserialize, JsonSchema)]
struct Walking {
    id: String,
    direction: Option<Direction>,
    depth: Option<usize>,
    limit: Option<usize>,
}

impl Walking {
    fn reach(&self) -> Reach {
        Reach { depth: self.depth, limit: bounded(self.limit) }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Words {
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Labelled {
    label: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct WithStatus {
    status: Option<EffectStatus>,
}

#[derive(Deserialize, JsonSchema)]
struct Keyed {
    key: String,
}

#[derive(Deserialize, JsonSchema)]
struct Guarded {
    id: String,
    if_version: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Noting {
    id: String,
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Ends {
    from: String,
    to: String,
    #[serde(rename = "as")]
    link_type: Option<LinkType>,
}

#[derive(Deserialize, JsonSchema)]
struct Linking {
    #[serde(flatten)]
    ends: Ends,
    why: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Name {
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct Renaming {
    name: String,
    if_version: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Version {
    if_version: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Reopening {
    id: String,
    why: String,
    if_version: Option<String>,
}
