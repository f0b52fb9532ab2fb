//! Writing to the graph.

use leftoff_ledger::{Id, Record, Result, Tx, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Confirmation, Label, Link, LinkType, Made, Node, NodeKind, NodeSummary, Note, Status, cycle, find,
};
use crate::checkpoint::CodeState;
use crate::lane::LaneNames;
use crate::{Named, codes, task, text};

pub const TITLE_BYTES_MAX: usize = 2000;

/// What is filled in for a new node.
pub struct Setting {
    pub lane_id: Id,
    pub code: CodeState,
    pub by_agent: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Add {
    pub kind: NodeKind,
    pub title: String,
    pub body: Option<String>,
    /// The node that leads to this one.
    pub parent: Option<String>,
    pub status: Option<Status>,
    /// The files that it is about. By default, those that are changed.
    #[serde(default)]
    pub files: Vec<String>,
    #[serde(default)]
    pub labels: Vec<String>,
    /// For a task: 0 (most urgent) to 4.
    pub priority: Option<u8>,
    /// For a task: what must be finished first.
    #[serde(default)]
    pub after: Vec<String>,
    /// The nodes that it was taken from.
    #[serde(default)]
    pub took_from: Vec<String>,
    /// The nodes that it replaces.
    #[serde(default)]
    pub supersedes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Decide {
    pub title: String,
    pub chose: String,
    #[serde(default)]
    pub rejected: Vec<String>,
    pub why: Option<String>,
    pub parent: Option<String>,
    #[serde(default)]
    pub files: Vec<String>,
    #[serde(default)]
    pub supersedes: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Edit {
    pub id: String,
    pub title: Option<String>,
    /// Blank clears it.
    pub body: Option<String>,
    pub status: Option<Status>,
    pub priority: Option<u8>,
    /// For a task. Blank clears it.
    pub parent: Option<String>,
    pub labels: Vec<String>,
    pub unlabels: Vec<String>,
    pub if_version: Option<String>,
}

impl Add {
    pub fn new(kind: NodeKind, title: impl Into<String>) -> Self {
        let (files, labels, after, took_from, supersedes) = Default::default();
        Self {
            kind,
            title: title.into(),
            body: None,
            parent: None,
            status: None,
            files,
            labels,
            priority: None,
            after,
            took_from,
            supersedes,
        }
    }
}

fn title(what: &str, title: &str) -> Result<String> {
    let title = text::required(what, title)?;
    if title.len() > TITLE_BYTES_MAX {
        return Err(leftoff_ledger::codes::TOO_LARGE
            .error(format!("the {what} has {} bytes, and the limit is {TITLE_BYTES_MAX}", title.len()))
            .hint("Keep it short, and put the rest in the body."));
    }
    Ok(title)
}

pub(super) fn check_status(kind: NodeKind, status: Status) -> Result<()> {
    let is_task = kind == NodeKind::Task;
    if status.is_for_tasks() == is_task {
        return Ok(());
    }
    let valid: Vec<&str> = Status::ALL
        .iter()
        .filter(|status| status.is_for_tasks() == is_task)
        .map(|status| status.name())
        .collect();
    Err(codes::BAD_INPUT
        .error(format!("{} is not a status of {}s", status.name(), kind.name()))
        .hint(format!("Use one of: {}.", valid.join(", "))))
}

fn check_priority(kind: NodeKind, priority: u8) -> Result<u8> {
    if kind != NodeKind::Task || priority > Node::PRIORITY_MAX {
        return Err(codes::BAD_INPUT
            .error(format!("{} cannot have priority {priority}", kind.with_article()))
            .hint(format!("Only tasks have a priority, from 0 (most urgent) to {}.", Node::PRIORITY_MAX)));
    }
    Ok(priority)
}

fn find_all(view: &View<'_>, what: &str, ids: &[String]) -> Result<Vec<Id>> {
    text::fields(what, ids)?.iter().map(|id| Ok(find(view, id)?.id)).collect()
}

pub fn add(tx: &mut Tx<'_>, add: &Add, setting: &Setting) -> Result<NodeSummary> {
    let mut node =
        Node::new(add.kind, title("title", &add.title)?, setting.lane_id, Made::now(tx, setting.by_agent));
    node.body = text::field("body", add.body.as_deref())?;
    node.code = setting.code.clone();
    node.priority =
        add.priority.map(|priority| check_priority(add.kind, priority)).transpose()?.or(node.priority);
    if let Some(status) = add.status {
        check_status(add.kind, status)?;
        if node.is_task() && status != Status::Open {
            return Err(codes::BAD_INPUT
                .error("a new task is open")
                .hint("Add it, then use `leftoff task claim` or `leftoff task done`."));
        }
        node.status = node.status.and(Some(status));
    }
    let parent = add.parent.as_deref().map(|parent| find(tx, parent)).transpose()?.map(|parent| parent.id);
    node.parent = parent.filter(|_| node.is_task());

    // The links come first, so that the node's cache is worked out once.
    let id = tx.new_id();
    let mut links: Vec<Link> =
        parent.into_iter().map(|parent| Link::new(parent, LinkType::LeadsTo, id)).collect();
    links.extend(
        find_all(tx, "--after", &add.after)?
            .into_iter()
            .map(|before| Link::new(before, LinkType::Blocks, id)),
    );
    links.extend(
        find_all(tx, "--supersedes", &add.supersedes)?
            .into_iter()
            .map(|old| Link::new(id, LinkType::Supersedes, old)),
    );
    links.extend(
        find_all(tx, "--took-from", &add.took_from)?
            .into_iter()
            .map(|source| Link::new(id, LinkType::TookFrom, source)),
    );
    links.into_iter().try_for_each(|link| store_link(tx, link, setting.lane_id).map(drop))?;
    label(tx, id, &add.labels)?;
    tx.put(id, &node)?;
    Node::summary(tx, id)
}

/// A decision, with an option for what was chosen and for each thing that was not.
pub fn decide(tx: &mut Tx<'_>, decide: &Decide, setting: &Setting) -> Result<NodeSummary> {
    let chosen = (title("choice", &decide.chose)?, Status::Completed, LinkType::Chosen);
    let rejected = text::fields("--rejected", &decide.rejected)?;
    let decision = Add {
        body: decide.why.clone(),
        parent: decide.parent.clone(),
        status: Some(Status::Active),
        supersedes: decide.supersedes.clone(),
        ..Add::new(NodeKind::Decision, &decide.title)
    };
    let decision = add(tx, &decision, setting)?;
    let code = CodeState {
        branch: setting.code.branch.clone(),
        commit: setting.code.commit.clone(),
        ..CodeState::default()
    };
    for (option, status, link_type) in [chosen]
        .into_iter()
        .chain(rejected.into_iter().map(|option| (option, Status::Rejected, LinkType::Rejected)))
    {
        let node = Node::new(
            NodeKind::Option,
            title("option", &option)?,
            setting.lane_id,
            Made::now(tx, setting.by_agent),
        );
        let option = tx.create(&Node { status: Some(status), code: code.clone(), ..node })?;
        store_link(tx, Link::new(decision.id, link_type, option.id), setting.lane_id)?;
    }
    Ok(decision)
}

fn label(tx: &mut Tx<'_>, node: Id, names: &[String]) -> Result<()> {
    for name in text::fields("--label", names)? {
        let label = Label { node, name: text::name("label", &name)? };
        tx.put(label.id(), &label)?;
    }
    Ok(())
}

pub fn edit(tx: &mut Tx<'_>, edit: &Edit, caller: &task::Caller<'_>) -> Result<NodeSummary> {
    let mut node = find(tx, &edit.id)?;
    node.expect_version(edit.if_version.as_deref())?;
    let given = [
        ("title", edit.title.is_some()),
        ("body", edit.body.is_some()),
        ("status", edit.status.is_some()),
        ("priority", edit.priority.is_some()),
        ("parent", edit.parent.is_some()),
    ];
    if given.iter().all(|(_, given)| !given) && edit.labels.is_empty() && edit.unlabels.is_empty() {
        return Err(codes::BAD_INPUT
            .error("nothing to change was given")
            .hint("Add --title, --body, --status, --priority, --parent, --label or --unlabel."));
    }
    let words = (node.title.clone(), node.body.clone());
    node.title = edit
        .title
        .as_deref()
        .map(|text| title("title", text))
        .transpose()?
        .unwrap_or(node.value.title.clone());
    if edit.body.is_some() {
        node.body = text::field("body", edit.body.as_deref())?;
    }
    if caller.is_agent && words != (node.title.clone(), node.body.clone()) {
        disown(&mut node);
        disown_above(tx, node.id)?;
    }
    node.priority =
        edit.priority.map(|priority| check_priority(node.kind, priority)).transpose()?.or(node.priority);
    if let Some(parent) = &edit.parent {
        node.parent = reparent(tx, &node, parent.trim())?;
    }
    edit.status.into_iter().try_for_each(|status| check_status(node.kind, status))?;
    node.status = node.status.and(edit.status).or(node.status);
    if let Some(successor) =
        node.derived.superseded_by.filter(|_| edit.status.is_some_and(|status| status != Status::Superseded))
    {
        return Err(codes::TASK_STATE
            .error(format!("{} is superseded by {}", Node::mention(&node), successor.short()))
            .hint(format!(
                "Take that back first: leftoff unlink {} {} --as supersedes",
                successor.short(),
                node.id.short()
            )));
    }
    tx.put(node.id, &node.value)?;
    if edit.parent.is_some() {
        cycle::check_parent(tx, node.id)?;
    }
    given
        .into_iter()
        .filter(|(_, given)| *given)
        .try_for_each(|(field, _)| tx.affirm::<Node>(node.id, field))?;
    label(tx, node.id, &edit.labels)?;
    for name in &edit.unlabels {
        let id = Label { node: node.id, name: name.trim().to_owned() }.id();
        tx.get::<Label>(id)?.into_iter().try_for_each(|_| tx.remove::<Label>(id))?;
    }
    if let Some(status) = edit.status.filter(|_| node.is_task()) {
        task::set_status(tx, caller, tx.require(node.id)?, status)?;
    }
    Node::summary(tx, node.id)
}

fn reparent(tx: &mut Tx<'_>, node: &Record<Node>, parent: &str) -> Result<Option<Id>> {
    if !node.is_task() {
        return Err(codes::BAD_INPUT
            .error("only a task has one parent")
            .hint("Join other nodes with `leftoff link FROM TO`."));
    }
    let parent = (!parent.is_empty()).then(|| find(tx, parent)).transpose()?.map(|parent| parent.id);
    if let Some(old) = node.parent.filter(|old| Some(*old) != parent) {
        tx.get::<Link>(Link::new(old, LinkType::LeadsTo, node.id).id())?
            .into_iter()
            .try_for_each(|link| tx.remove::<Link>(link.id))?;
    }
    parent.into_iter().try_for_each(|parent| {
        store_link(tx, Link::new(parent, LinkType::LeadsTo, node.id), node.lane_id).map(drop)
    })?;
    Ok(parent)
}

/// A task is not superseded by a link: it would go on being handed out.
fn check_supersedable(old: &Record<Node>) -> Result<()> {
    if old.is_task() && !old.is_finished() {
        return Err(codes::TASK_STATE
            .error(format!(
                "task {} is {}, and would still be handed out",
                Node::mention(old),
                old.shown_status().name()
            ))
            .hint(format!("Drop it first: leftoff edit {} --status dropped", old.id.short())));
    }
    Ok(())
}

/// A person stood behind the old words and options, and not behind what an agent has made of them.
fn disown(decision: &mut Node) {
    if decision.kind == NodeKind::Decision {
        (decision.confirmed, decision.made.by_agent) = (None, true);
    }
}

/// Call it when an agent has made or removed the link.
pub fn disown_through(tx: &mut Tx<'_>, link: &Link) -> Result<()> {
    if matches!(link.link_type, LinkType::Chosen | LinkType::Rejected) && tx.get::<Node>(link.from)?.is_some()
    {
        tx.update(link.from, disown)?;
    }
    Ok(())
}

/// Call it when an agent has reworded or removed the node, which may be one of a decision's options.
pub fn disown_above(tx: &mut Tx<'_>, option: Id) -> Result<()> {
    tx.all::<Link>(Link::into(option).ascending())?.iter().try_for_each(|link| disown_through(tx, link))
}

pub(crate) fn store_link(tx: &mut Tx<'_>, mut link: Link, lane: Id) -> Result<Record<Link>> {
    if let Some(old) = tx.get::<Link>(link.id())? {
        return tx.update(old.id, |old: &mut Link| old.why = link.why.or(old.why.take()));
    }
    if link.link_type == LinkType::Supersedes {
        check_supersedable(&tx.require(link.to)?)?;
    }
    if let Some((prerequisite, _)) = link.dependency() {
        link.epoch = tx.get::<Node>(prerequisite)?.and_then(|node| Some(node.progress.as_ref()?.epoch?.id));
    }
    if link.link_type == LinkType::TookFrom {
        (link.lane_id, link.at) =
            (Some(lane), Some(tx.get::<Node>(link.from)?.map_or(tx.now(), |node| node.made.at)));
    }
    tx.put(link.id(), &link)?;
    tx.require(link.id())
}

pub fn link(
    tx: &mut Tx<'_>,
    from: &str,
    to: &str,
    link_type: LinkType,
    why: Option<&str>,
) -> Result<Record<Link>> {
    let (from, to) = (find(tx, from)?, find(tx, to)?);
    let link = Link { why: text::field("reason", why)?, ..Link::new(from.id, link_type, to.id) };
    cycle::check_link(tx, &link)?;
    store_link(tx, link, from.lane_id)
}

/// With no type, every link from `from` to `to` goes. Returns those that went.
pub fn unlink(
    tx: &mut Tx<'_>,
    from: &str,
    to: &str,
    link_type: Option<LinkType>,
) -> Result<Vec<Record<Link>>> {
    let (from, to) = (find(tx, from)?, find(tx, to)?);
    let types = LinkType::ALL.iter().filter(|candidate| link_type.is_none_or(|wanted| wanted == **candidate));
    let links: Vec<Record<Link>> = types
        .filter_map(|link_type| tx.get(Link::new(from.id, *link_type, to.id).id()).transpose())
        .collect::<Result<_>>()?;
    if links.is_empty() {
        return Err(leftoff_ledger::codes::NOT_FOUND
            .error(format!("there is no such link from {} to {}", from.id.short(), to.id.short()))
            .hint(format!("A link has a direction. See them with `leftoff show {}`.", from.id.short())));
    }
    links.iter().try_for_each(|link| tx.remove::<Link>(link.id))?;
    if to.parent == Some(from.id) && links.iter().any(|link| link.link_type == LinkType::LeadsTo) {
        tx.update(to.id, |node: &mut Node| node.parent = None)?;
    }
    Ok(links)
}

/// Its links and notes stay, so that undoing the removal brings all of it back.
pub fn remove(tx: &mut Tx<'_>, id: &str, if_version: Option<&str>) -> Result<NodeSummary> {
    let node = find(tx, id)?;
    node.expect_version(if_version)?;
    tx.remove::<Node>(node.id)?;
    LaneNames::default().summarize(tx, tx.get_even_if_removed(node.id)?.unwrap_or(node))
}

pub fn note(tx: &mut Tx<'_>, id: &str, text: &str) -> Result<Record<Note>> {
    let note = Note {
        node: find(tx, id)?.id,
        text: text::required("note", text)?,
        at: tx.now(),
        actor: tx.author().actor.clone(),
    };
    tx.create(&note)
}

/// A person stands behind the node. The caller has checked that it is one.
pub fn confirm(tx: &mut Tx<'_>, id: &str, if_version: Option<&str>) -> Result<NodeSummary> {
    let node = find(tx, id)?;
    node.expect_version(if_version)?;
    if !node.is_by_person() {
        let confirmation = Confirmation { person: tx.author().person.clone(), at: tx.now() };
        tx.update(node.id, |node: &mut Node| node.confirmed = Some(confirmation))?;
    }
    Node::summary(tx, node.id)
}
