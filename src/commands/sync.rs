use leftoff_host::sync::{Comparison, Difference, Medium, SyncRequest, Synced};
use leftoff_ledger::{Page, Paging, Result};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::reconcile::work::{SentWork, restore_command};
use leftoff_work::text;

use super::progress::showing;
use crate::context::Context;
use crate::output::{DIM, Output};
use crate::table::Table;

const UNREAD_SHOWN_MAX: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    /// [default: every remote]
    remote: Option<String>,
    /// Print what would be sent and received, and do neither
    #[arg(long)]
    dry_run: bool,
    /// Send this lane's uncommitted files and unpushed commits too, except those that look secret
    #[arg(long)]
    with_work: bool,
    /// Send this file even though it looks secret; the path is from the top of the checkout
    #[arg(long, value_name = "PATH", requires = "with_work")]
    allow: Vec<String>,
    /// Read and check everything on the remote again, and send what is damaged there
    #[arg(long, conflicts_with = "dry_run")]
    full: bool,
    /// How many ops a dry run lists each way; 0 for all [default: 20]
    #[arg(short = 'n', long, value_name = "N", requires = "dry_run")]
    limit: Option<usize>,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let Arguments { remote, dry_run, with_work, allow, full, limit } = arguments;
    let request =
        SyncRequest { dry_run, with_work, allow, full, limit: Paging { limit, cursor: None }.limit() };
    let output = context.output;
    let workspace = context.reader()?;
    let remotes = workspace.chosen_remotes(remote.as_deref())?;
    if with_work && remotes.len() > 1 {
        return Err(BAD_INPUT
            .error("--with-work sends your files, so it needs the name of one remote")
            .hint(format!("For example: leftoff sync {} --with-work", remotes[0].name)));
    }
    // One remote that cannot be reached does not keep the others waiting.
    let (mut items, mut failure) = (Vec::new(), None);
    for remote in remotes {
        match showing(|progress| workspace.sync(remote, &request, progress)) {
            Ok(synced) => items.push(synced),
            Err(error) if failure.is_some() => output.warn(&error.message),
            Err(error) => failure = Some(error),
        }
    }
    if let Some(error) = failure {
        items.iter().for_each(|synced| output.note(&describe(synced)));
        items.iter().for_each(|synced| remark(output, synced));
        return Err(error.data(serde_json::json!({ "items": items })));
    }
    let page = Page { items, next: None };
    output.data(&page, |page| page.items.iter().map(describe).collect::<Vec<_>>().join("\n"))?;
    page.items.iter().for_each(|synced| remark(output, synced));
    page.items.last().into_iter().for_each(|synced| point_at_conflicts(output, synced));
    Ok(())
}

pub fn ops(count: u64) -> String {
    text::count(count as usize, "op")
}

fn describe(synced: &Synced) -> String {
    let (name, report) = (&synced.remote.name, &synced.report);
    let moved = match &synced.comparison {
        Some(comparison) => {
            format!("{name}: a dry run, so nothing was sent or received.\n{}", pending(comparison))
        }
        None if report.sent + report.received == 0
            && report.unread.is_empty()
            && report.refused.is_empty() =>
        {
            format!("{name}: up to date\n")
        }
        None => format!("{name}: sent {}, received {}\n", ops(report.sent), ops(report.received)),
    };
    (moved + &synced.work.as_ref().map(work).unwrap_or_default()).trim_end().to_owned()
}

fn work(work: &SentWork) -> String {
    let list = |paths: &[String]| {
        paths.iter().map(|path| format!("  {}\n", text::line(path, 300))).collect::<String>()
    };
    let commits = text::count(work.commits, "commit");
    let with_commits = work.commits > 0 && work.commits_withheld.is_none();
    let what = text::count(work.files.len(), "file")
        + &if with_commits { format!(" and {commits}") } else { String::new() };
    let mut said = match work.snapshot {
        Some(id) => format!("Sent {what}. After a sync there: {}\n", restore_command(id, with_commits)),
        None => format!("Work to send: {what}\n"),
    } + &list(&work.files);
    if !work.withheld.is_empty() {
        said += &format!(
            "Kept here, because they look secret (`--allow PATH` sends one):\n{}",
            list(&work.withheld)
        );
    }
    if let Some(why) = &work.commits_withheld {
        said += &format!("Kept here: {commits}, because {}\n", text::line(why, 2000));
    }
    said
}

/// What only one side has, each way.
pub fn pending(comparison: &Comparison) -> String {
    let way = |title: &str, difference: &Difference| {
        if difference.ops == 0 {
            return format!("{title}: nothing\n");
        }
        let kinds: Vec<String> =
            difference.kinds.iter().map(|(kind, count)| text::count(*count, &text::line(kind, 40))).collect();
        let mut table = Table::default();
        for op in &difference.items {
            table.row().id(op.id).time(op.at).text(&op.actor).text(&op.verb).styled(&op.text, DIM);
        }
        let more = match difference.ops - difference.items.len() {
            0 => String::new(),
            more => format!("and {more} more (`--limit 0` lists all)\n"),
        };
        format!("{title}: {}, writing {}\n{table}{more}", ops(difference.ops as u64), kinds.join(", "))
    };
    way("To send", &comparison.outgoing) + &way("To receive", &comparison.incoming)
}

pub fn warn_of_unread(output: Output, remote: &str, unread: &[String]) {
    if !unread.is_empty() {
        output.warn(&format!(
            "{} on {remote} could not be used, so ops from there may be missing:\n  {}\nA file may still be on its way. If \
             this lasts, run `leftoff sync {remote} --full` on each machine, then delete the file.",
            text::count(unread.len(), "file"),
            unread[..unread.len().min(UNREAD_SHOWN_MAX)].join("\n  ")
        ));
    }
}

/// Says whatever was out of the ordinary.
pub fn remark(output: Output, Synced { remote, report, comparison, .. }: &Synced) {
    let name = &remote.name;
    warn_of_unread(output, name, comparison.as_ref().map_or(&report.unread, |comparison| &comparison.unread));
    let history = if remote.kind == Medium::Git {
        "The history of refs/leftoff/sync still holds it, there and in each machine's private copy of that ref."
    } else {
        "A service that keeps old versions of the folder may still hold it."
    };
    let notices = [
        (
            report.from_newer_version,
            "came from a newer leftoff. They are kept and passed on; upgrade to see them.".to_owned(),
        ),
        (
            report.from_the_future,
            "came with a date more than a day ahead. Check the clock of each machine.".to_owned(),
        ),
        (
            report.passed_over,
            format!(
                "of traces and snapshots stayed on {name}. To get them, remove it and add it with --personal."
            ),
        ),
    ];
    for (count, notice) in notices.iter().filter(|(count, _)| *count > 0) {
        output.warn(&format!("{} {notice}", ops(*count)));
    }
    if report.was_restored {
        output.warn(&format!(
            "{name} had lost ops, as after a restore. What this machine has of them is sent again."
        ));
    }
    if !report.refused.is_empty() {
        let refusals = report
            .refused
            .iter()
            .take(UNREAD_SHOWN_MAX)
            .map(|op| format!("\n  {} ({}): {}", op.id.short(), op.verb, op.reason));
        output.warn(&format!(
            "{name} refused {}:{}\nThey stay on this machine and hold nothing up. Each `leftoff sync` offers them again.",
            ops(report.refused.len() as u64),
            refusals.collect::<String>()
        ));
    }
    if report.purges_received > 0 {
        output.warn(
            "a purge arrived. It erases only what its own machine held. If this one recorded the secret too, \
             run: leftoff store purge",
        );
    }
    if report.scrubbed > 0 {
        output.warn(&format!(
            "purged text was taken out of {} on {name}. {history} Treat the secret as leaked.",
            text::count(report.scrubbed, "file")
        ));
    }
    if report.lost_files > 0 {
        output.warn(&format!(
            "{} could not be sent, because this store has lost them.",
            text::count(report.lost_files, "stored file")
        ));
    }
}

pub fn point_at_conflicts(output: Output, synced: &Synced) {
    if synced.conflicts > 0 {
        output.note(&format!("{} to decide: leftoff reconcile", text::count(synced.conflicts, "conflict")));
    }
}
