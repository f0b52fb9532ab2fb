//! One project's store, and what it says is left open.

use leftoff_ledger::{Access, Drift, Error, Inspection, Ledger, Paging, Progress, Result, View, codes};
use leftoff_work::checkpoint::Checkpoint;
use leftoff_work::gap::Gap;
use leftoff_work::session::{self, Run};
use leftoff_work::text::{self, count};
use leftoff_work::{Named, SCHEMA, effect};

use super::clients::LastEvents;
use super::{Row, size};
use crate::Workspace;
use crate::files::bytes_under;
use crate::project::Registry;
use crate::repair::{KEEP_DAYS, name_blobs};

const WARN_MEGABYTES: &str = "leftoff.warnMegabytes";
const WARN_MEGABYTES_DEFAULT: u64 = 2000;
/// Keeps the cost flat.
const LOOKED_AT_MAX: usize = 100;
const SESSIONS_LOOKED_AT_MAX: usize = 50;
const SALVAGE: &str = "store salvage --reason TEXT";

pub(super) fn rows(
    workspace: &Workspace,
    deep: bool,
    events: &mut LastEvents,
    progress: &Progress,
) -> Vec<Row> {
    if !workspace.exists() {
        return vec![Row::ok("store", "nothing has been recorded here yet")];
    }
    let mut rows = Vec::new();
    let shallow = workspace.own_ledger(Access::Read).and_then(|ledger| {
        rows.extend(health(workspace, &ledger)?);
        ledger.read(|view| open_work(workspace, view, events))
    });
    rows.extend(shallow.unwrap_or_else(|error| vec![unreadable(workspace, error)]));
    rows.extend(lost_name(workspace));
    let waiting = workspace.spool().waiting().len();
    if waiting > 0 {
        let text = format!("hooks could not store {} yet", count(waiting, "event"));
        rows.push(Row::warning(
            "spool",
            text,
            format!("Any write takes them in: {}", workspace.command("recover")),
        ));
    }
    if deep {
        match Ledger::inspect(&workspace.store_dir(), SCHEMA, progress) {
            Ok(found) => rows.extend(findings(workspace, found)),
            Err(error) => rows.push(Row { check: "deep", ..unreadable(workspace, error) }),
        }
    }
    rows
}

/// A project whose description cannot be read goes by its id, also once a write has made a new one.
fn lost_name(workspace: &Workspace) -> Option<Row> {
    if workspace.project.name != workspace.project.id.short() {
        return None;
    }
    let registry = Registry(&workspace.environment.home);
    let usual = workspace.site.as_ref().map(|site| Registry::unborn(site).name);
    let name = usual.filter(|name| registry.check_name(name, None).is_ok());
    let rename = format!("project rename {}", name.map_or("NAME".to_owned(), |name| text::shell_word(&name)));
    let text = "its project.json was lost or damaged, so the project goes by its id";
    Some(Row::warning("name", text, workspace.command(&rename)))
}

fn unreadable(workspace: &Workspace, error: Error) -> Row {
    let fix = if error.code == codes::STORE_DAMAGED { Some(workspace.command(SALVAGE)) } else { error.hint };
    Row::failure("store", error.message, fix.unwrap_or_else(|| error.code.meaning.to_owned()))
}

fn health(workspace: &Workspace, ledger: &Ledger) -> Result<Vec<Row>> {
    let (health, bytes) = (ledger.health()?, bytes_under(&workspace.store_dir()));
    let text = format!("{}, {}, format {}", count(health.ops as usize, "op"), size(bytes), health.format);
    let limit = workspace.site.as_ref().and_then(|site| site.config().number(WARN_MEGABYTES));
    let limit = limit.unwrap_or(WARN_MEGABYTES_DEFAULT).saturating_mul(1_000_000);
    let mut rows = vec![if bytes > limit {
        let fix = format!("{}, or set `git config {KEEP_DAYS} 90`", workspace.command("store prune"));
        Row::warning("store", format!("{text}: over {} ({WARN_MEGABYTES})", size(limit)), fix)
    } else {
        Row::ok("store", text)
    }];
    if health.unmirrored_ops > 0 {
        let text = format!("the mirror lacks {}", count(health.unmirrored_ops as usize, "op"));
        rows.push(Row::warning(
            "mirror",
            text,
            format!("Any write completes it: {}", workspace.command("recover")),
        ));
    }
    if health.unfinished_purge {
        let text = "a purge was cut short or came with an automatic sync, and the store's files may still hold the text";
        rows.push(Row::failure("purge", text, workspace.command("store purge --finish")));
    }
    Ok(rows)
}

fn open_work(workspace: &Workspace, view: &View<'_>, events: &mut LastEvents) -> Result<Vec<Row>> {
    let (machine, mut dead) = (workspace.machine(), 0);
    for run in Run::unsettled(view, LOOKED_AT_MAX, |_| true)? {
        dead += usize::from(run.status(&machine).is_over() && run.needs_account(view)?);
    }
    let sessions = match dead {
        0 => Row::ok("sessions", "none has died without an account"),
        _ => Row::warning(
            "sessions",
            format!("{} ended with no account yet", count(dead, "session")),
            workspace.command("recover"),
        ),
    };
    let mut unknown = effect::unknown(view, &machine, LOOKED_AT_MAX)?;
    unknown.retain(|(_, run)| !run.running);
    let effects = match unknown.first() {
        None => Row::ok("effects", "none has an unknown outcome"),
        Some((_, first)) => {
            let settle = workspace
                .command(effect::settle_command(&effect::handle(first)).trim_start_matches("leftoff "));
            Row::warning(
                "effects",
                format!("{} with an unknown outcome", count(unknown.len(), "effect")),
                settle,
            )
            .with(unknown.iter().take(5).map(|(_, run)| run.describe_unknown(100)))
        }
    };
    let gaps = Gap::since(view, view.last_time(Checkpoint::everywhere())?.unwrap_or_default())?;
    let missed = match gaps.first() {
        None => Row::ok("events", "no hook has reported a missed event"),
        Some(gap) => {
            let text =
                format!("hooks missed {}: {}", count(gaps.len(), "event"), text::line(&gap.cause, 200));
            let dismiss = workspace.command(&format!("review dismiss {}", gap.id.short()));
            Row::warning("events", text, format!("Remove the cause, then: {dismiss}"))
        }
    };
    for summary in
        session::list(view, &machine, None, &Paging { limit: Some(SESSIONS_LOOKED_AT_MAX), cursor: None })?
            .items
    {
        if let Some(agent) = &summary.session.agent {
            let last = events.entry(agent.client.name()).or_default();
            *last = summary.last_active_at.max(*last);
        }
    }
    Ok(vec![sessions, effects, missed])
}

fn findings(workspace: &Workspace, found: Inspection) -> Vec<Row> {
    let fix = workspace.command(if found.can_be_replayed() { "store rebuild --swap" } else { SALVAGE });
    let names = |blobs| {
        let ledger = workspace.own_ledger(Access::Read);
        let named = ledger.and_then(|ledger| ledger.read(|view| Ok(name_blobs(Some(view), blobs))));
        named
            .unwrap_or_else(|_| name_blobs(None, blobs))
            .into_iter()
            .map(|blob| blob.name)
            .collect::<Vec<_>>()
    };
    let drifts = found.drift.items.iter().map(describe_drift).collect();
    let faults = [
        ("database", "SQLite finds faults".to_owned(), found.database.clone()),
        ("log", "the database has lost or altered ops".to_owned(), found.log.clone()),
        ("mirror", "the mirror is damaged".to_owned(), found.mirror.clone()),
        (
            "blobs",
            format!("{} missing or altered", count(found.lost_blobs.len(), "stored file")),
            names(&found.lost_blobs),
        ),
        (
            "replay",
            format!("the tables differ from the log in {}", count(found.drift.count, "place")),
            drifts,
        ),
    ];
    let faults = faults.into_iter().filter(|(.., details)| !details.is_empty());
    let mut rows: Vec<_> =
        faults.map(|(check, text, details)| Row::failure(check, text, &fix).with(details)).collect();
    if rows.is_empty() {
        let ops = count(found.ops as usize, "op");
        rows.push(Row::ok(
            "deep",
            format!("the pages, {ops}, the mirror and the blobs verify, and a replay gives the same tables"),
        ));
    }
    if !found.blobs_known_lost.is_empty() {
        let text = format!("a salvage could not find {}", count(found.blobs_known_lost.len(), "stored file"));
        let fix = format!("If a backup has them: {}", workspace.command("store restore FILE"));
        rows.push(Row::warning("blobs", text, fix).with(names(&found.blobs_known_lost)));
    }
    rows
}

pub fn describe_drift(Drift { table, key, field, stored, replayed }: &Drift) -> String {
    let shown = |value: &Option<String>| text::line(value.as_deref().unwrap_or("nothing"), 80);
    format!(
        "table {table}, key {key}, field {field}: has {}, and the log gives {}",
        shown(stored),
        shown(replayed)
    )
}
