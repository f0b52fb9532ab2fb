//! What `doctor` reports of the crew. It removes nothing.

use std::path::Path;

use leftoff_ledger::Result;
use leftoff_work::crew::{Member, Stage};
use leftoff_work::machine::Liveness;
use leftoff_work::{Named, text};

use super::liveness;
use super::tmux::Tmux;
use crate::Workspace;

pub(crate) struct Finding {
    pub check: &'static str,
    pub detail: String,
    /// `None` where all is well.
    pub fix: Option<String>,
}

impl Workspace {
    pub(crate) fn crew_findings(&mut self) -> Result<Vec<Finding>> {
        let members = self.read(|_, view| Member::all(view))?;
        let mut findings = vec![match Tmux::find() {
            Ok(_) => Finding { check: "tmux", detail: "installed".to_owned(), fix: None },
            Err(_) if members.is_empty() => Finding {
                check: "tmux",
                detail: "not installed; only `leftoff agent` needs it".to_owned(),
                fix: None,
            },
            Err(error) => Finding { check: "tmux", detail: error.message, fix: error.hint },
        }];
        let mut report = |check, detail, fix| findings.push(Finding { check, detail, fix: Some(fix) });
        for member in &members {
            let name = text::shell_word(&member.name);
            let fix = format!("`leftoff agent revive {name}`, or `leftoff agent close {name}`");
            if member.stage < Stage::Started && liveness(member) == Liveness::Dead {
                report(
                    "spawn",
                    format!("the start of agent {name} stopped at the {} stage", member.stage.name()),
                    fix,
                );
            } else if member.branch.is_some() && !Path::new(&member.dir).exists() {
                report("worktree", format!("the folder of agent {name}, {}, is gone", member.dir), fix);
            }
        }
        for dir in self.crew_folders() {
            if !members.iter().any(|member| Path::new(&member.dir) == dir) {
                let quoted = text::shell_word(&dir.to_string_lossy());
                report(
                    "worktree",
                    format!("{quoted} belongs to no agent"),
                    format!("Look at it, then move it away or: git worktree remove {quoted}"),
                );
            }
        }
        Ok(findings)
    }
}
