//! A git repository as a remote. The files are the tree of one ref of our own, which is fetched into a
//! private bare repository, so the user's clone and branches are never touched.

use std::path::PathBuf;
use std::sync::RwLock;
use std::time::{Duration, Instant};

use leftoff_ledger::redact::redact;
use leftoff_ledger::{IoContext, Progress, Result, create_private_dir};

use super::Transport;
use crate::git::Git;
use crate::{codes, now};

pub(super) const REF: &str = "refs/leftoff/sync";
/// Git cannot resume a fetch, so a long history is fetched in steps. Numbered refs here mark where they end.
const STEPS: &str = "refs/leftoff/steps";
const STEP_BYTES: u64 = 8 << 20;
/// A file that is there while the latest fetch is known to have finished.
const FETCHED: &str = "fetched";
/// A commit that the remote has not accepted yet.
const OUTGOING: &str = "refs/outgoing";
const PUSHES_MAX: u32 = 20;
/// A transfer has no size ceiling, so this only ends one that has stalled for good.
const PATIENCE: Duration = Duration::from_secs(6 * 3600);

/// Shared by the gits that run under a deadline.
static HURRIED: RwLock<()> = RwLock::new(());

/// Returns once those have ended, which each does at its deadline. None starts after its deadline.
pub(super) fn await_hurried() {
    drop(HURRIED.write());
}

pub(super) struct GitRemote {
    dir: PathBuf,
    url: String,
    deadline: Option<Instant>,
    /// The remote's ref as last seen.
    tip: Option<String>,
}

impl GitRemote {
    /// The caller holds the remote's lock.
    pub fn open(dir: PathBuf, url: &str, deadline: Option<Instant>) -> Result<Self> {
        let remote = Self { dir, url: url.to_owned(), deadline, tip: None };
        if !remote.dir.join("objects").exists() {
            create_private_dir(&remote.dir)?;
            remote.run(&["init", "--quiet", "--bare", "--template="], None)?;
        }
        // A git that ran out of time leaves these.
        for name in [REF, OUTGOING, "packed-refs"] {
            let _ = std::fs::remove_file(remote.dir.join(format!("{name}.lock")));
        }
        Ok(remote)
    }

    fn run(&self, arguments: &[&str], input: Option<Vec<u8>>) -> Result<Vec<u8>> {
        let _running = self.deadline.map(|_| HURRIED.read());
        let patience =
            self.deadline.map_or(PATIENCE, |deadline| deadline.saturating_duration_since(Instant::now()));
        let late = || {
            codes::REMOTE_UNREACHABLE
                .error(format!("{} did not answer in time", self.url))
                .hint("Run `leftoff sync`.")
        };
        if patience.is_zero() {
            return Err(late());
        }
        let git = Git { root: self.dir.clone(), stand_in: None, patience };
        let options = ["--git-dir=.", "-c", "core.hooksPath=/dev/null"];
        let unattended = ["-c", "credential.interactive=false", "-c", "maintenance.auto=false"];
        let job = match self.deadline {
            Some(_) => git.start_unattended(options.iter().chain(&unattended).chain(arguments), input),
            None => git.start(options.iter().chain(arguments), input),
        };
        job?.finish().map_err(|error| {
            if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return late();
            }
            let why = error.message.split_once(" failed: ").map_or(error.message.as_str(), |(_, why)| why);
            let why = why.split("\n\n").next().unwrap_or_default().replace('\n', " ");
            codes::REMOTE_UNREACHABLE
                .error(redact(&format!("git {} failed for {}: {}", arguments[0], self.url, why.trim())))
                .hint("Nothing here is lost. Check the address, the network and your git credentials, then run `leftoff sync`.")
        })
    }

    fn commit_at(&self, name: &str) -> Result<Option<String>> {
        let output = self.run(&["for-each-ref", "--format=%(objectname)", name], None)?;
        Ok(String::from_utf8_lossy(&output).lines().next().map(str::to_owned))
    }

    /// The remote's refs that match `pattern`, each as its commit and its name.
    fn remote_refs(&self, pattern: &str) -> Result<Vec<(String, String)>> {
        let output = self.run(&["ls-remote", "--refs", "--", &self.url, pattern], None)?;
        let parse = |line: &str| line.split_once('\t').map(|(commit, name)| (commit.into(), name.into()));
        Ok(String::from_utf8_lossy(&output).lines().filter_map(parse).collect())
    }

    fn fetch_refs(&self, refspec: &str) -> Result<()> {
        let options = ["fetch", "--quiet", "--no-tags", "--prune", "--no-recurse-submodules", "--"];
        self.run(&[&options[..], &[&self.url, refspec]].concat(), None).map(drop)
    }

    fn fetch(&mut self) -> Result<()> {
        let fetched = self.dir.join(FETCHED);
        let _ = std::fs::remove_file(&fetched);
        // With a pattern, a remote that lacks the ref is no error.
        self.fetch_refs(&format!("+{REF}*:{REF}*"))?;
        self.tip = self.commit_at(REF)?;
        std::fs::write(&fetched, "").in_store("write", &fetched)
    }

    /// Each commit's subject counts the bytes that were added up to it.
    fn bytes_at_tip(&self) -> Result<u64> {
        let Some(tip) = &self.tip else { return Ok(0) };
        // It prints `commit ID`, and then the subject.
        let subject = self.run(&["rev-list", "--max-count=1", "--format=%s", tip], None)?;
        Ok(String::from_utf8_lossy(&subject)
            .split(' ')
            .nth(2)
            .and_then(|bytes| bytes.parse().ok())
            .unwrap_or(0))
    }

    fn push(&self, refspecs: &[String]) -> Result<()> {
        let options = [
            "push",
            "--quiet",
            "--no-follow-tags",
            "--no-signed",
            "--recurse-submodules=no",
            "--",
            &self.url,
        ];
        self.run(&Vec::from_iter(options.into_iter().chain(refspecs.iter().map(String::as_str))), None)
            .map(drop)
    }

    /// It also deletes the steps from before the ref was deleted or rolled back, which would keep that history.
    fn mark_step(&self, number: u64) -> Result<()> {
        let step = format!("{STEPS}/{number:08}");
        let is_stale = |(_, name): &(String, String)| *name > step || (self.tip.is_none() && *name != step);
        let stale = self.remote_refs(&format!("{STEPS}/*"))?.into_iter().filter(is_stale);
        let mut refspecs = Vec::from_iter(stale.map(|(_, name)| format!(":{name}")));
        refspecs.extend((number > 0).then(|| format!("+{OUTGOING}:{step}")));
        if refspecs.is_empty() { Ok(()) } else { self.push(&refspecs) }
    }

    /// Commits `changes`, in the words of `git fast-import`, and pushes. If another push won, it starts from that one.
    fn publish(&mut self, changes: &[u8]) -> Result<()> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let parent = self.tip.as_ref().map(|tip| format!("from {tip}\n")).unwrap_or_default();
            let seconds = now().millis() / 1000;
            let before = self.bytes_at_tip()?;
            let after = before.saturating_add(changes.len() as u64);
            let subject = format!("Sync, {after} bytes in all\n");
            let commit = format!(
                "commit {OUTGOING}\ncommitter leftoff <leftoff@localhost> {seconds} +0000\ndata {}\n{subject}{parent}",
                subject.len()
            );
            self.run(&["fast-import", "--quiet", "--force"], Some([commit.as_bytes(), changes].concat()))?;
            let Err(error) = self.push(&[format!("{OUTGOING}:{REF}")]) else {
                if self.tip.is_none() || after / STEP_BYTES > before / STEP_BYTES {
                    // Without a step, a fetch is only longer.
                    let _ = self.mark_step(after / STEP_BYTES);
                }
                self.tip = self.commit_at(OUTGOING)?;
                return Ok(());
            };
            let old_tip = self.tip.clone();
            // Racers that wait unequally do not meet again.
            std::thread::sleep(Duration::from_micros(now().micros().unsigned_abs() % 20_000) * attempt);
            if self.fetch().is_err() || attempt == PUSHES_MAX || (self.tip == old_tip && attempt > 1) {
                return Err(error);
            }
        }
    }
}

impl Transport for GitRemote {
    fn holds_a_record(&mut self) -> Result<bool> {
        Ok(!self.remote_refs(REF)?.is_empty())
    }

    fn prefetch(&mut self, progress: &Progress) -> Result<()> {
        if self.dir.join(FETCHED).exists() {
            return Ok(());
        }
        let steps = self.remote_refs(&format!("{STEPS}/*"))?;
        for (done, (commit, name)) in (0..).zip(&steps) {
            let holders = self.run(&["for-each-ref", &format!("--contains={commit}")], None);
            if holders.unwrap_or_default().is_empty() {
                progress.report("fetching", done, steps.len() as u64);
                self.fetch_refs(&format!("+{name}:{REF}"))?;
            }
        }
        Ok(())
    }

    fn list(&mut self) -> Result<Vec<(String, u64)>> {
        self.fetch()?;
        let Some(tip) = &self.tip else { return Ok(Vec::new()) };
        let tree = self.run(&["ls-tree", "-l", "-z", tip], None)?;
        let file = |entry: &str| {
            let (facts, name) = entry.split_once('\t')?;
            Some((name.to_owned(), facts.split_whitespace().nth(3)?.parse().ok()?))
        };
        Ok(String::from_utf8_lossy(&tree).split('\0').filter_map(file).collect())
    }

    fn get(&mut self, name: &str, _listed_bytes: u64) -> Result<Vec<u8>> {
        let object = format!("{}:{name}", self.tip.as_deref().unwrap_or(REF));
        self.run(&["cat-file", "blob", &object], None).map_err(|error| match self.deadline {
            Some(deadline) if Instant::now() >= deadline => error,
            _ => leftoff_ledger::codes::BAD_BUNDLE.error(error.message),
        })
    }

    fn put(&mut self, name: &str, content: &[u8]) -> Result<()> {
        self.publish(
            &[format!("M 100644 inline {name}\ndata {}\n", content.len()).as_bytes(), content].concat(),
        )
    }

    fn remove(&mut self, names: &[String]) -> Result<()> {
        self.publish(names.iter().map(|name| format!("D {name}\n")).collect::<String>().as_bytes())
    }
}
