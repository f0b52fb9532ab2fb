use leftoff_host::actions::{CheckpointDetail, Shown};
use leftoff_ledger::Result;
use leftoff_work::checkpoint::CodeState;
use leftoff_work::graph::NodeKind;
use leftoff_work::graph::show::{NodeDetail, Revision};
use leftoff_work::snapshot::{Comparison, Freshness};
use leftoff_work::task::TaskDetail;
use leftoff_work::{Named, text};
use serde_json::Value;

use super::nodes;
use crate::cli::Pages;
use crate::context::Context;
use crate::output::{BAD, BOLD, CAUTION, DIM, ID, ago};
use crate::table::Table;

#[derive(clap::Args)]
pub struct Arguments {
    /// A node, checkpoint, session, snapshot or attachment
    id: String,
    /// Print an attachment's bytes
    #[arg(long, conflicts_with = "json")]
    raw: bool,
    #[command(flatten)]
    pages: Pages,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let output = context.output;
    if arguments.raw {
        let content = context.reader()?.attachment(&arguments.id)?;
        let on_terminal = std::io::IsTerminal::is_terminal(&std::io::stdout());
        return if on_terminal {
            output.print(&text::inert(&String::from_utf8_lossy(&content)))
        } else {
            output.print_bytes(&content)
        };
    }
    let shown = context.reader()?.show(&arguments.id, &arguments.pages.into())?;
    output.data(&shown, describe)?;
    if let Shown::Session(trace) = &shown {
        super::session::point_at_earlier_turns(output, trace);
    }
    Ok(())
}

fn describe(shown: &Shown) -> String {
    match shown {
        Shown::Node(node) => describe_node(node),
        Shown::Checkpoint(checkpoint) => describe_checkpoint(checkpoint),
        Shown::Session(trace) => super::session::describe(trace),
        Shown::Snapshot(snapshot) => super::snapshot::describe(snapshot, &[]),
        Shown::Attachment(file) => {
            let (name, size) = (text::line(&file.name, 200), text::count(file.size as usize, "byte"));
            format!(
                "{name}, {size}, on {}\nTo get it: leftoff show {} --raw > FILE",
                file.node.short(),
                file.id.short()
            )
        }
    }
}

fn section(title: &str, content: impl ToString) -> String {
    let content = content.to_string();
    if content.is_empty() { content } else { format!("\n{BOLD}{title}{BOLD:#}\n{}\n", content.trim_end()) }
}

fn indented(text: &str) -> String {
    text::inert(text).lines().map(|line| format!("  {line}").trim_end().to_owned() + "\n").collect()
}

fn code_rows(facts: &mut Table, code: &CodeState, since: Option<&Comparison>) {
    let commit = code.commit.as_ref().map(|commit| commit.chars().take(7).collect::<String>());
    let place: Vec<String> = code.branch.iter().cloned().chain(commit).collect();
    if !place.is_empty() {
        facts.row().styled("Code", DIM).text(place.join(" at "));
    }
    if let Some(since) = since {
        facts.row().styled("Since", DIM).styled(
            since.describe(),
            if since.freshness == Freshness::Fresh { Default::default() } else { CAUTION },
        );
    }
    if !code.files.is_empty() {
        facts.row().styled("Files", DIM).text(text::some_of(&code.files, code.files.len(), 6));
    }
}

fn task_rows(facts: &mut Table, task: &TaskDetail) {
    if let Some(claim) = &task.claim {
        let gone = if task.holder_gone { ", who is gone" } else { "" };
        facts.row().styled("Held by", DIM).text(format!(
            "{}{gone}, since {}; fence {}",
            claim.holder(),
            ago(claim.at),
            claim.fence.short()
        ));
    }
    let blockers: Vec<String> = task.blocked_by.iter().map(|id| id.short()).collect();
    let blockers = (!blockers.is_empty()).then(|| text::some_of(&blockers, blockers.len(), 8));
    for (label, value) in [("Waits for", &blockers), ("Stale", &task.stale_reason), ("Note", &task.result)] {
        value.iter().for_each(|value| _ = facts.row().styled(label, DIM).text(value));
    }
}

fn describe_node(node: &NodeDetail) -> String {
    let summary = &node.summary;
    let removed = if node.removed { format!(" {BAD}REMOVED{BAD:#}") } else { String::new() };
    let mut words = format!(
        "{ID}{}{ID:#} {BOLD}{}{BOLD:#}{removed}\n",
        summary.id.short(),
        text::line(&summary.title, usize::MAX)
    );
    let mut facts = Table::default();
    let superseded = node.superseded_by.map(|id| format!(" by {}", id.short())).unwrap_or_default();
    facts.row().styled("Status", DIM).text(format!(
        "{}, {}{superseded}",
        summary.kind.name(),
        summary.status.name()
    ));
    facts.row().styled("Made", DIM).text(format!(
        "{} by {}, on lane {}",
        ago(summary.at),
        summary.actor,
        summary.lane
    ));
    match &node.confirmation {
        Some(confirmation) => {
            _ = facts.row().styled("Confirmed", DIM).text(format!(
                "{} by {}",
                ago(confirmation.at),
                confirmation.person
            ))
        }
        None if summary.kind == NodeKind::Decision && !summary.confirmed => {
            facts
                .row()
                .styled("Confirmed", DIM)
                .styled(format!("by no person (leftoff confirm {})", summary.id.short()), CAUTION);
        }
        None => {}
    }
    let lists = [
        ("Priority", summary.priority.map(|priority| priority.to_string()).into_iter().collect()),
        ("Labels", summary.labels.clone()),
        ("Also known as", summary.aliases.clone()),
    ];
    lists.iter().filter(|(_, list)| !list.is_empty()).for_each(|(label, list): &(_, Vec<String>)| {
        _ = facts.row().styled(label, DIM).text(list.join(", "))
    });
    code_rows(&mut facts, &node.code, node.code_since.as_ref());
    node.task.iter().for_each(|task| task_rows(&mut facts, task));
    facts.row().styled("Version", DIM).text(summary.version.to_string());
    words += &facts.to_string();
    node.body.iter().for_each(|body| words += &format!("\n{}", indented(body)));

    let mut conflicts = Table::default();
    for conflict in &summary.conflicts {
        conflict
            .sides
            .iter()
            .for_each(|side| _ = conflicts.row().text(&conflict.field).id(side.op).text(value(&side.value)));
    }
    node.cycles.iter().for_each(|cycle| _ = conflicts.row().text("cycle").id(cycle.id).text(&cycle.text));
    let mut links = Table::default();
    for link in &node.links {
        let relation = if link.outgoing {
            format!("{} →", link.link_type.name())
        } else {
            format!("← {}", link.link_type.name())
        };
        links
            .row()
            .text(relation)
            .id(link.id)
            .text(link.kind.map_or("", Named::name))
            .styled(link.status.map_or("", Named::name), DIM);
        links.text(link.title.as_deref().unwrap_or("(not in this store)"));
        link.why.iter().for_each(|why| _ = links.below(why, DIM));
    }
    let notes = node.notes.iter().map(|note| {
        format!("{DIM}{}, {}{DIM:#}\n{}", text::line(&note.actor, 100), ago(note.at), indented(&note.text))
    });
    let mut files = Table::default();
    node.attachments.iter().for_each(|file| {
        _ = files.row().id(file.id).text(&file.name).styled(text::count(file.size as usize, "byte"), DIM)
    });
    let mut history = Table::default();
    node.history.iter().for_each(|revision| revision_row(history.row(), revision));
    let attempt = node.task.as_ref().and_then(|task| task.previous_attempt.as_ref()).map(nodes::attempt);
    let extra = node
        .extra
        .iter()
        .flat_map(|extra| extra.as_object())
        .flatten()
        .map(|(name, field)| indented(&format!("{name}: {}", value(field))));
    words
        + &section("Conflicts (`leftoff reconcile`)", conflicts)
        + &section("Earlier attempt", attempt.unwrap_or_default())
        + &section(
            if node.more_links { "Links (the first; `leftoff trace` follows all)" } else { "Links" },
            links,
        )
        + &section(if node.more_notes { "Notes (the latest)" } else { "Notes" }, notes.collect::<String>())
        + &section("Attachments", files)
        + &section("Imported fields", extra.collect::<String>())
        + &section("History, by op", history)
}

/// A field's value in words. A task's progress is told by its state.
fn value(value: &Value) -> String {
    match value {
        Value::Null => "(none)".to_owned(),
        Value::String(text) => text.clone(),
        Value::Object(fields) if fields.contains_key("state") && fields.contains_key("rank") => {
            let said = fields.get("note").and_then(Value::as_str).map(|note| format!(": {note}"));
            format!("{}{}", fields["state"].as_str().unwrap_or_default(), said.unwrap_or_default())
        }
        other => other.to_string(),
    }
}

fn revision_row(table: &mut Table, revision: &Revision) {
    let change = match revision.field.as_str() {
        "progress" => value(&revision.now),
        "removed" => if revision.now == true { "removed" } else { "brought back" }.to_owned(),
        "confirmed" => if revision.now.is_null() { "no longer confirmed" } else { "confirmed" }.to_owned(),
        field => format!("{field} was: {}", value(&revision.was)),
    };
    table.id(revision.op).time(revision.at).text(&revision.actor).text(change);
}

fn describe_checkpoint(detail: &CheckpointDetail) -> String {
    let checkpoint = &detail.checkpoint;
    let mut bare = checkpoint.clone();
    (bare.item.summary, bare.item.next, bare.item.code) = Default::default();
    let (mut heading, mut facts) = (Table::default(), Table::default());
    super::history::row(heading.row(), &bare);
    code_rows(&mut facts, &checkpoint.code, detail.code_since.as_ref());
    for (label, id) in [("Session", checkpoint.session), ("Snapshot", checkpoint.code.snapshot)] {
        id.into_iter().for_each(|id| _ = facts.row().styled(label, DIM).id(id));
    }
    let texts = [
        ("Summary", checkpoint.summary.as_slice()),
        ("Next", checkpoint.next.as_slice()),
        ("Blockers", &checkpoint.blockers),
        ("Still to check", &checkpoint.needs_check),
    ];
    let texts: String = texts
        .iter()
        .map(|(title, texts)| section(title, texts.iter().map(|text| indented(text)).collect::<String>()))
        .collect();
    format!("{heading}{facts}{texts}")
}
