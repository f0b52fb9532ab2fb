//! Running a command as a check: live output, and a record of its exit code and its tree.

mod relay;

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use bstr::ByteSlice;
use leftoff_ledger::{Answer, Id, Outcome, Page, Paging, Result};
use leftoff_work::snapshot::{self, Comparer, Loss, Moment};
use leftoff_work::trace::check::{self, NewCheck};
use leftoff_work::trace::{Action, Call, CallOutcome, Evidence, Report};
use leftoff_work::{codes::BAD_INPUT, text};
pub(crate) use relay::{Ran, run};

use crate::scan::Extent;
use crate::site::Site;
use crate::{Workspace, Write, codes, process};

pub struct Check {
    pub command: Vec<OsString>,
    pub globs: Vec<String>,
    /// Standard output is taken by our own answer, so the command's goes to standard error.
    pub stdout_is_taken: bool,
}

pub struct Checked {
    pub evidence: Answer<Evidence>,
    /// What a shell would report: the command's code, or 128 plus the signal that ended it.
    pub exit_code: i32,
    pub losses: Vec<Loss>,
}

impl Workspace {
    pub fn check(&mut self, check: &Check, request_id: Option<String>) -> Result<Checked> {
        let site = self.require_site()?;
        let words: Vec<String> =
            check.command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let line = shlex::try_join(words.iter().map(String::as_str))
            .map_err(|error| BAD_INPUT.error(error.to_string()))?;
        let dir = if self.dir.starts_with(site.root()) { self.dir.clone() } else { site.root().to_owned() };
        let mut globs = Vec::new();
        for glob in text::fields("--path", &check.globs)? {
            let outside = || {
                BAD_INPUT
                    .error(format!("--path {} is outside the checkout", text::shell_word(&glob)))
                    .hint("Give a path within it.")
            };
            let glob =
                site.relative(&dir, Path::new(&glob)).ok_or_else(outside)?.to_string_lossy().into_owned();
            globs.push(if glob.is_empty() { "**".to_owned() } else { glob });
        }
        let unmatched = unmatched(site, &globs)?;
        let program = check
            .command
            .first()
            .ok_or_else(|| BAD_INPUT.error("there is no command to run").hint("Put it after `--`."))?;
        let program = which::which_in(program, std::env::var_os("PATH"), &dir).map_err(|_| {
            codes::CANNOT_RUN
                .error(format!("{} is not a program that can be run", text::code(&words[0], 200)))
                .hint("Give the program and each argument as separate words. For shell syntax, use: leftoff check -- sh -c '…'")
        })?;

        let action = Action { dir: site.place(&dir), ..Action::shell("check", &line) };
        self.warnings.extend(unmatched.iter().map(|glob| {
            format!(
                "--path {} matches no file that git sees, so only a new one can make this result stale",
                text::shell_word(glob)
            )
        }));
        let runner = process::current()?;
        let write = Write { verb: "check", request_id, fields: &(&line, &globs, &action.dir) };
        let begun = self.write_on_tree(
            write,
            Some((Moment::Before(&action), Extent::default())),
            |workspace, tx, taken| {
                let (lane_id, snapshot) =
                    (workspace.lane(tx)?.ensure(tx)?, taken.map(|taken| taken.snapshot));
                snapshot
                    .into_iter()
                    .try_for_each(|snapshot| snapshot::label_before(tx, snapshot, &action, false))?;
                check::begin(
                    tx,
                    NewCheck {
                        lane_id,
                        action: action.clone(),
                        globs: globs.clone(),
                        snapshot,
                        runner: runner.clone(),
                    },
                )
            },
        )?;
        let id = begun.data;
        if begun.outcome == Outcome::AlreadyApplied {
            let evidence = self.evidence(id)?;
            let exit_code = evidence.exit_code.ok_or_else(|| {
                codes::CHECK_UNKNOWN
                    .error("a check with this request id began, and gave no exit code")
                    .hint("To run it again, use a new request id.")
            })?;
            return Ok(Checked { evidence: begun.map(|_| evidence), exit_code, losses: Vec::new() });
        }

        let mut command = Command::new(program);
        std::os::unix::process::CommandExt::arg0(&mut command, &check.command[0])
            .args(&check.command[1..])
            .current_dir(&dir);
        let (report, exit_code) = match run(command, check.stdout_is_taken) {
            Ok(Ran { status, output, .. }) => match status.code() {
                Some(code) => (Report::new(CallOutcome::Finished, Some(code), &output), code),
                None => (
                    Report::new(CallOutcome::Failed, None, &output),
                    128 + status.signal().unwrap_or_default(),
                ),
            },
            Err(error) => {
                self.warnings.push(format!("cannot run {}: {error}", words[0]));
                (Report::new(CallOutcome::Failed, None, &error.to_string()), 126)
            }
        };
        let losses = std::cell::RefCell::new(Vec::new());
        let write = Write { verb: "check", request_id: None, fields: &(&line, exit_code) };
        self.write_on_tree(write, Some((Moment::After(&action), Extent::default())), |_, tx, taken| {
            losses.replace(taken.map(|taken| taken.losses.clone()).unwrap_or_default());
            if let Some(basis) = tx.require::<Call>(id)?.start.snapshot
                && taken.is_some_and(|taken| taken.snapshot != basis)
            {
                snapshot::label_before(tx, basis, &action, true)?;
            }
            check::finish(tx, id, report.clone(), taken.map(|taken| taken.snapshot))
        })?;
        Ok(Checked { evidence: Answer::new(self.evidence(id)?), exit_code, losses: losses.take() })
    }

    fn evidence(&mut self, id: Id) -> Result<Evidence> {
        self.read_present(|_, view, reader| {
            Evidence::of(
                &Comparer::new(view, reader.machine, reader.present.map(|present| &present.tree)),
                view.require::<Call>(id)?,
            )
        })
    }

    pub fn checks(&mut self, paging: &Paging) -> Result<Page<Evidence>> {
        self.read_present(|workspace, view, reader| {
            let Some(lane) = workspace.lane(view)?.find(view)? else { return Ok(Page::default()) };
            check::list(
                view,
                &Comparer::new(view, reader.machine, reader.present.map(|present| &present.tree)),
                lane.id,
                paging,
            )
        })
    }
}

/// A mistyped glob would keep a result fresh for ever.
fn unmatched(site: &Site, globs: &[String]) -> Result<Vec<String>> {
    let listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    let files = if globs.is_empty() { None } else { site.git.run(listing).ok() };
    let mut unmatched = Vec::new();
    for glob in globs {
        let set = snapshot::globs(std::slice::from_ref(glob))?;
        if files
            .as_ref()
            .is_some_and(|files| !files.split_str("\0").any(|path| set.is_match(path.to_path_lossy())))
        {
            unmatched.push(glob.clone());
        }
    }
    Ok(unmatched)
}
