//! Commands' results, and whether they still hold.

use std::collections::HashSet;

use leftoff_ledger::{Id, Record, Result, Time, View};
use schemars::JsonSchema;
use serde::Serialize;

use super::Call;
use crate::shell::Impact;
use crate::snapshot::{Comparer, Comparison, Freshness};

/// How far back the packet looks, which keeps its cost flat.
const RECENT_COMMANDS: usize = 60;
const RECENT_FAILURES: usize = 20;
const RECENT_CHECKS: usize = 20;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Evidence {
    pub id: Id,
    pub version: Id,
    pub command: String,
    /// Where it ran, if not at the top of the checkout.
    pub dir: Option<String>,
    /// Absent where the client did not say, or a signal ended the command.
    pub exit_code: Option<i32>,
    pub failed: bool,
    /// The exit code may be that of the wrong part of a pipeline or a list.
    pub masked: bool,
    #[serde(flatten)]
    pub comparison: Comparison,
    /// Run by `leftoff check`, rather than seen by a hook.
    pub check: bool,
    pub paths: Vec<String>,
    pub at: Time,
    pub duration_ms: Option<u64>,
    pub tail: Option<String>,
    pub session: Option<Id>,
    pub snapshot: Option<Id>,
}

impl Evidence {
    pub fn of(comparer: &Comparer<'_>, call: Record<Call>) -> Result<Self> {
        let (comparison, failed) = (compare(comparer, &call)?, call.failed());
        let Call { start, result, .. } = call.value;
        Ok(Self {
            id: call.id,
            version: call.version,
            command: start.action.label(),
            dir: start.action.dir,
            exit_code: result.as_ref().and_then(|result| result.exit_code),
            failed,
            masked: start.action.masked,
            comparison,
            check: start.runner.is_some(),
            paths: start.globs,
            at: start.at,
            duration_ms: result
                .as_ref()
                .and_then(|result| Some(result.at?.since(start.at).as_millis() as u64)),
            tail: result.and_then(|result| result.tail),
            session: start.session,
            snapshot: start.snapshot,
        })
    }

    /// "exit 3". It never says that anything passed.
    pub fn describe_exit(&self) -> String {
        match self.exit_code {
            Some(code) if self.masked => format!("exit {code} (possibly masked)"),
            Some(code) => format!("exit {code}"),
            None if self.failed => "failed with no exit code".to_owned(),
            None => "no exit code".to_owned(),
        }
    }
}

fn compare(comparer: &Comparer<'_>, call: &Call) -> Result<Comparison> {
    let result = call.result.as_ref();
    let Some((before, after)) = call.start.snapshot.zip(result.and_then(|result| result.snapshot)) else {
        return Ok(Comparison::unknown("its tree was not recorded"));
    };
    let since = comparer.with_present(after, &call.start.globs)?;
    Ok(if since.freshness != Freshness::Fresh {
        since
    } else if comparer.between(before, after, &call.start.globs)?.freshness != Freshness::Fresh {
        Comparison::unknown("files changed while it ran")
    } else if result.is_none_or(|result| result.exit_code.is_none()) {
        Comparison::unknown("it gave no exit code")
    } else {
        since
    })
}

/// The latest run of each check that the packet and the gates look at.
pub fn latest_checks(view: &View<'_>, lane: Id) -> Result<Vec<Record<Call>>> {
    let (mut checks, mut seen) =
        (view.list::<Call>(Call::checks_on(lane).descending(), RECENT_CHECKS)?, HashSet::new());
    checks.retain(|call| seen.insert(call.start.action.identity()));
    Ok(checks)
}

/// The latest run of each command worth reporting, failures first, and whether older ones were not looked at.
///
/// That is whatever `session` ran on `lanes`, every check, and each failure since `failures_since`
/// that no later run has answered. `apart` are sessions with an account of their own.
pub fn latest_runs(
    view: &View<'_>,
    lanes: &[Id],
    session: Option<(Id, Time)>,
    failures_since: Time,
    apart: &[Id],
) -> Result<(Vec<Record<Call>>, bool)> {
    let own = |call: &Call| session.is_some_and(|(session, _)| call.start.session == Some(session));
    let is_apart = |call: &Call| call.start.session.is_some_and(|session| apart.contains(&session));
    let (mut calls, mut cut) = (Vec::<Record<Call>>::new(), false);
    for &lane in lanes {
        if let Some((_, started_at)) = session {
            let recent =
                view.list::<Call>(Call::commands_on(lane).descending().since(started_at), RECENT_COMMANDS)?;
            cut |= recent.len() == RECENT_COMMANDS;
            calls.extend(recent.into_iter().filter(|call| !is_apart(call)));
        }
        let since = session.map_or(failures_since, |(_, started_at)| started_at.min(failures_since));
        let failures =
            view.list::<Call>(Call::failures_on(lane).descending().since(since), RECENT_FAILURES)?;
        for call in failures {
            if (own(&call) || call.start.at >= failures_since) && !is_apart(&call) && !call.ran_later(view)? {
                calls.push(call);
            }
        }
    }
    if let Some(&lane) = lanes.first() {
        calls.extend(latest_checks(view, lane)?);
    }
    calls.sort_by_key(|call| std::cmp::Reverse(call.start.at));
    let mut seen = HashSet::new();
    calls.retain(|call| seen.insert(call.start.action.identity()));
    calls.sort_by_key(|call| {
        (!call.failed(), call.start.runner.is_none(), call.start.action.impact == Impact::Edits)
    });
    Ok((calls, cut))
}
