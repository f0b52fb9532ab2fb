//! Dropping old traces and snapshots, when asked or by the retention setting.

use std::path::PathBuf;
use std::time::Duration;

use leftoff_ledger::{Access, IoContext, Progress, Result, Time};
use leftoff_work::retention::{Plan, Rule};
use leftoff_work::snapshot::Snapshot;
use serde::Serialize;

use crate::files::bytes_under;
use crate::{Workspace, now};

/// The git setting that turns retention on.
pub(crate) const KEEP_DAYS: &str = "leftoff.keepDays";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// The sessions and the snapshots that one step of retention drops at most.
const STEP_MAX: (usize, usize) = (100, 10_000);
/// Its time is that of retention's last step.
const STEP_MARK: &str = "retention";

#[derive(Clone, Debug, Serialize)]
pub struct Pruned {
    #[serde(flatten)]
    pub plan: Plan,
    /// Old generations and stray files, which go too.
    pub leftovers: Vec<PathBuf>,
    pub bytes_before: u64,
    /// Absent in a preview.
    pub bytes_after: Option<u64>,
}

impl Pruned {
    pub fn is_empty(&self) -> bool {
        self.plan.pruning.records.is_empty() && self.leftovers.is_empty()
    }
}

fn days_ago(days: u64) -> Time {
    let micros = i64::try_from(u128::from(days) * DAY.as_micros()).unwrap_or(i64::MAX);
    Time::from_micros(now().micros().saturating_sub(micros))
}

impl Workspace {
    pub fn keep_days(&self) -> Option<u64> {
        self.site.as_ref()?.config().number(KEEP_DAYS)
    }

    /// With no `days`, only the named snapshots and the leftovers go.
    pub fn preview_prune(&mut self, days: Option<u64>, snapshots: &[String]) -> Result<Pruned> {
        let ledger = self.own_ledger(Access::Read)?;
        let plan = ledger.read(|view| {
            let find = |id: &String| Ok(view.find::<Snapshot>(id, "leftoff snapshot list")?.id);
            let named = snapshots.iter().map(find).collect::<Result<_>>()?;
            let before = days.map_or(Time::from_micros(i64::MIN), days_ago);
            Plan::new(view, &self.machine(), &Rule { before, named, at_most: None })
        })?;
        // A writer stores a large file before the op that names it, so a young one may be about to be used.
        let is_stale = |path: &PathBuf| path.is_dir() || is_older_than_a_day(path);
        let leftovers = ledger.leftovers()?.into_iter().filter(is_stale).collect();
        Ok(Pruned { plan, leftovers, bytes_before: bytes_under(&self.store_dir()), bytes_after: None })
    }

    pub fn prune(&mut self, mut preview: Pruned, progress: &Progress) -> Result<Pruned> {
        self.environment.require_person("prune a store")?;
        let mut ledger = self.own_ledger(Access::Write)?;
        self.require_sound_log(progress)?;
        ledger.prune(&self.audit_request("store prune")?, &preview.plan.pruning, progress)?;
        for stray in
            ledger.leftovers()?.iter().filter(|path| path.is_file() && preview.leftovers.contains(path))
        {
            std::fs::remove_file(stray).in_store("delete", stray)?;
        }
        self.follow_generation();
        preview.bytes_after = Some(bytes_under(&self.store_dir()));
        Ok(preview)
    }

    /// Takes one step a day, if the setting is on. A failure is only a warning, as the command has done its own work.
    pub fn apply_retention(&mut self) {
        let mark = self.store_dir().join(STEP_MARK);
        let Some(days) =
            self.keep_days().filter(|_| self.exists() && (!mark.exists() || is_older_than_a_day(&mark)))
        else {
            return;
        };
        let step = || {
            std::fs::write(&mark, now().to_string()).in_store("write", &mark)?;
            let (mut ledger, progress) = (self.own_ledger(Access::Write)?, Progress::default());
            let rule = Rule { before: days_ago(days), named: Vec::new(), at_most: Some(STEP_MAX) };
            let plan = ledger.read(|view| Plan::new(view, &self.machine(), &rule))?;
            if !plan.pruning.records.is_empty() {
                self.require_sound_log(&progress)?;
                ledger.prune(&self.audit_request("retention")?, &plan.pruning, &progress)?;
            }
            Ok::<(), leftoff_ledger::Error>(())
        };
        if let Err(error) = step() {
            self.warnings.push(format!("old traces were not pruned ({KEEP_DAYS}): {error}"));
        }
        self.follow_generation();
    }
}

fn is_older_than_a_day(path: &std::path::Path) -> bool {
    path.metadata().and_then(|file| file.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|age| age > DAY))
}
