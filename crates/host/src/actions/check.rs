//! Running a command as a check: live output, and a record of its exit code and its tree.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{Read, Write as _};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use leftoff_ledger::{Answer, Id, Outcome, Page, Paging, Result};
use leftoff_work::snapshot::{self, Comparer, Loss, Moment};
use leftoff_work::trace::check::{self, NewCheck};
use leftoff_work::trace::{Action, Call, CallOutcome, Evidence, Report};
use leftoff_work::{codes::BAD_INPUT, text};

use crate::scan::Extent;
use crate::{Workspace, Write, codes, process};

/// More than a stored tail, so that a secret at its edge is still whole when it is redacted.
const KEPT_OUTPUT_BYTES: usize = 16 * 1024;
/// How long to wait for output after the command has exited, since a child of it may hold the pipe open.
const LINGER: Duration = Duration::from_millis(200);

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
        snapshot::globs(&globs)?;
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
            Ok((status, output)) => match status.code() {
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

/// Runs the command with its output passed on as it comes, and returns the end of that output.
pub(crate) fn run(mut command: Command, stdout_is_taken: bool) -> std::io::Result<(ExitStatus, String)> {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let kept = Arc::new(Mutex::new(VecDeque::new()));
    let (progress, relayed) = mpsc::channel();
    let relay = |mut from: Box<dyn Read + Send>, to_stdout: bool| {
        let (kept, progress) = (kept.clone(), progress.clone());
        std::thread::spawn(move || {
            let mut buffer = vec![0; 64 * 1024];
            while let Ok(count @ 1..) = from.read(&mut buffer) {
                let bytes = &buffer[..count];
                let _ = progress.send(1);
                if let Ok(mut kept) = kept.lock() {
                    kept.extend(bytes);
                    let excess = kept.len().saturating_sub(KEPT_OUTPUT_BYTES);
                    kept.drain(..excess);
                }
                // A reader that has gone away must not stop the command or its record.
                let _ = if to_stdout {
                    std::io::stdout().write_all(bytes).and_then(|()| std::io::stdout().flush())
                } else {
                    std::io::stderr().write_all(bytes)
                };
                let _ = progress.send(-1);
            }
        });
    };
    child.stdout.take().into_iter().for_each(|stdout| relay(Box::new(stdout), !stdout_is_taken));
    child.stderr.take().into_iter().for_each(|stderr| relay(Box::new(stderr), false));
    drop(progress);
    let status = child.wait()?;
    // Output that is being passed on to a slow reader is waited for, however long that takes.
    let (mut writing, exited) = (0, std::time::Instant::now());
    loop {
        let step = if writing > 0 {
            relayed.recv().ok()
        } else {
            relayed.recv_timeout(LINGER.saturating_sub(exited.elapsed()).max(LINGER / 10)).ok()
        };
        let Some(step) = step else { break };
        writing += step;
    }
    let output = kept.lock().map(|mut kept| String::from_utf8_lossy(kept.make_contiguous()).into_owned());
    Ok((status, output.unwrap_or_default()))
}
