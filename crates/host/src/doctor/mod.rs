//! `doctor`: what is wrong on this machine, each with its fix. It changes nothing, and works on a broken store.

mod clients;
mod disk;
mod machine;
mod store;

use std::collections::BTreeMap;

pub use disk::{ProjectUsage, Usage, size};
use leftoff_ledger::{Progress, Result};
use serde::Serialize;
pub use store::describe_drift;

use crate::{Environment, Target, codes, repair};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Warning,
    Failure,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub check: &'static str,
    /// The project or the client that it is about.
    pub subject: Option<String>,
    pub status: Status,
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    /// Every row that is not ok has one.
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Depth {
    pub all: bool,
    pub deep: bool,
    pub disk: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub items: Vec<Row>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk: Option<Usage>,
    /// For a bug report. It holds no recorded text.
    pub environment: BTreeMap<&'static str, String>,
}

impl Row {
    fn ok(check: &'static str, text: impl Into<String>) -> Self {
        Self { check, subject: None, status: Status::Ok, text: text.into(), details: Vec::new(), fix: None }
    }

    fn warning(check: &'static str, text: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Warning, fix: Some(fix.into()), ..Self::ok(check, text) }
    }

    fn failure(check: &'static str, text: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Failure, ..Self::warning(check, text, fix) }
    }

    fn about(self, subject: &str) -> Self {
        Self { subject: Some(subject.to_owned()), ..self }
    }

    fn with(self, details: impl IntoIterator<Item = String>) -> Self {
        Self { details: details.into_iter().collect(), ..self }
    }
}

/// Looks at the target's project, or at all of them where it is in none.
pub fn examine(
    environment: &Environment,
    target: &Target,
    depth: Depth,
    progress: &Progress,
) -> Result<Report> {
    let here = match repair::workspaces(environment, target, false) {
        Err(error) if error.code == codes::NO_PROJECT => Vec::new(),
        found => found?,
    };
    let root = here.first().and_then(|workspace| Some(workspace.site.as_ref()?.root().to_owned()));
    let is_everywhere = depth.all || here.is_empty() || (depth.disk && target.project.is_none());
    let mut workspaces = if is_everywhere { repair::workspaces(environment, target, true)? } else { here };
    let git = machine::git_version();
    let mut items = machine::rows(&environment.home, git.as_deref());
    let mut events = clients::LastEvents::new();
    for workspace in &workspaces {
        let rows = store::rows(workspace, depth.deep, &mut events, progress);
        items.extend(rows.into_iter().map(|row| row.about(&workspace.project.name)));
    }
    for workspace in &mut workspaces {
        // A store that cannot be read has its row already.
        for crate::crew::Finding { check, detail, fix } in workspace.crew_findings().unwrap_or_default() {
            match fix {
                Some(fix) => items.push(Row::warning(check, detail, fix).about(&workspace.project.name)),
                None if items.iter().any(|row| row.check == check) => {}
                None => items.push(Row::ok(check, detail)),
            }
        }
    }
    items.extend(clients::rows(&environment.home, root.as_deref(), &events));
    let disk = depth.disk.then(|| Usage::of(environment, &workspaces));
    Ok(Report { items, disk, environment: machine::environment(environment, git) })
}
