use std::collections::BTreeMap;

use leftoff_host::doctor::{self, Depth, Report, Status, Usage, size};
use leftoff_host::{Environment, codes};
use leftoff_ledger::Result;
use leftoff_work::text;

use crate::commands::progress::showing;
use crate::context::Context;
use crate::output::{BAD, BOLD, CAUTION, DIM, GOOD};
use crate::table::Table;

#[derive(clap::Args)]
#[command(after_help = "It changes nothing. It exits 0 for warnings, and 5 if a row fails.")]
pub struct Arguments {
    /// Verify every page, op and stored file, and compare the tables with a replay of the log
    #[arg(long)]
    deep: bool,
    /// Show what takes up space, and what is left over
    #[arg(long)]
    disk: bool,
    /// Look at every project, as it does outside a project
    #[arg(long)]
    all: bool,
}

pub fn run(Arguments { deep, disk, all }: Arguments, context: &mut Context) -> Result<()> {
    let (environment, target) = (Environment::read()?, context.target());
    let report =
        showing(|progress| doctor::examine(&environment, &target, Depth { all, deep, disk }, progress))?;
    let Some(failed) = report.items.iter().find(|row| row.status == Status::Failure) else {
        return context.output.data(&report, describe);
    };
    if !context.global.json {
        context.output.print(&describe(&report))?;
    }
    let error = codes::DOCTOR_FAILED.error(format!("{}: {}", failed.check, failed.text));
    Err(error.hint(failed.fix.clone().unwrap_or_default()).data(serde_json::to_value(&report)?))
}

fn describe(report: &Report) -> String {
    let mut table = Table::default();
    for row in &report.items {
        let (word, style) = match row.status {
            Status::Ok => ("ok", GOOD),
            Status::Warning => ("warn", CAUTION),
            Status::Failure => ("FAIL", BAD),
        };
        let subject = row.subject.as_ref().map(|subject| format!(" ({subject})")).unwrap_or_default();
        table.row().styled(word, style).text(format!("{}{subject}", row.check)).text(&row.text);
        for detail in &row.details {
            table.below(detail, DIM);
        }
        if let Some(fix) = &row.fix {
            table.below(format!("Fix: {fix}"), BOLD);
        }
    }
    let mut environment = Table::default();
    for (name, value) in &report.environment {
        environment.row().styled(name, DIM).text(value);
    }
    let disk = report.disk.as_ref().map(describe_disk).unwrap_or_default();
    format!("{table}{disk}\n{BOLD}Environment, for a bug report{BOLD:#}\n{environment}")
}

fn describe_disk(usage: &Usage) -> String {
    let mut table = Table::default();
    let list = |table: &mut Table, heading: &str, sizes: &BTreeMap<String, u64>| {
        let mut sizes: Vec<_> = sizes.iter().collect();
        sizes.sort_by_key(|(_, bytes)| std::cmp::Reverse(**bytes));
        for (name, bytes) in sizes {
            table.row().text(size(*bytes)).styled(heading, DIM).text(name);
        }
    };
    let named = |sizes: &BTreeMap<std::path::PathBuf, u64>| -> BTreeMap<String, u64> {
        sizes.iter().map(|(path, bytes)| (path.display().to_string(), *bytes)).collect()
    };
    for project in &usage.projects {
        table.row().styled(size(project.bytes), BOLD).styled("project", DIM).styled(&project.name, BOLD);
        list(&mut table, "kind", &project.by_kind);
        list(&mut table, "worktree", &project.by_worktree);
        list(&mut table, "folder", &named(&project.folders));
    }
    list(&mut table, "leftover", &named(&usage.leftovers));
    let advice = match usage.leftovers.len() {
        0 => String::new(),
        count => format!(
            "{}. `leftoff store prune` deletes those inside a project. The others may hold work, so look first.\n",
            text::count(count, "leftover")
        ),
    };
    format!("\n{BOLD}Disk: {}{BOLD:#}\n{table}{advice}", size(usage.bytes))
}
