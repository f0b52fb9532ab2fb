//! Checks: commands that leftoff runs itself, so that it sees their exit code and their tree.

use leftoff_ledger::{Id, Page, Paging, Result, Tx, View};

use super::{Action, Call, CallResult, CallStart, Evidence, Report};
use crate::machine::Process;
use crate::session::Run;
use crate::shell::Impact;
use crate::snapshot::Comparer;

pub struct NewCheck {
    pub lane_id: Id,
    pub action: Action,
    pub globs: Vec<String>,
    pub snapshot: Option<Id>,
    pub runner: Process,
}

/// Stored before the command starts, so that a kill leaves it unknown rather than absent.
pub fn begin(tx: &mut Tx<'_>, check: NewCheck) -> Result<Id> {
    let NewCheck { lane_id, mut action, globs, snapshot, runner } = check;
    // Someone asked for this result, so it is listed even if the command only reads.
    action.impact = action.impact.max(Impact::Runs);
    let session = tx.author().session;
    if let Some(mut run) = Run::follow(tx, session)? {
        run.worked = true;
        run.save(tx)?;
    }
    let start = CallStart {
        session,
        lane_id,
        at: tx.now(),
        action,
        snapshot,
        runner: Some(runner),
        globs,
        pairing: None,
    };
    Ok(tx.create(&Call { start, asked: false, result: None })?.id)
}

pub fn finish(tx: &mut Tx<'_>, id: Id, report: Report, snapshot: Option<Id>) -> Result<()> {
    let Report { outcome, exit_code, tail } = report;
    let result = CallResult { outcome, at: Some(tx.now()), exit_code, tail, snapshot };
    tx.update(id, |call: &mut Call| call.result = Some(result)).map(drop)
}

/// Every check and every command seen by a hook that came to an end on the lane, newest first.
pub fn list(view: &View<'_>, comparer: &Comparer<'_>, lane: Id, paging: &Paging) -> Result<Page<Evidence>> {
    let page = view.page(Call::commands_on(lane).descending(), paging, |call| Ok(Some(call)))?;
    page.try_map(|call| Evidence::of(comparer, call))
}
