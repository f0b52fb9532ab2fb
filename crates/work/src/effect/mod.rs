//! Effects: keyed actions on the outside world, each stored as unknown before it starts.

mod decide;
mod report;

pub use decide::{Begin, Move, Settle, Start, begin, end, next_move, settle, settle_run, unknown_error};
use leftoff_ledger::{Id, Key, Kind, Record, Result, Scope, Time, View, looks_purged};
pub use report::{EffectDetail, EffectReport, RunReport, list, report, show, unknown, unknown_of_task};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::machine::Process;
use crate::text;

crate::named_enum! {
    pub enum EffectStatus {
        Unknown = "unknown",
        Succeeded = "succeeded",
        Failed = "failed",
        NotRun = "not_run",
    }
}

/// A key, and the run that counts for it. Two machines that each run the key write two values here.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Effect {
    pub key: String,
    pub run: Id,
}

/// One try at an effect. Each is a record of its own, so neither a retry nor a merge loses one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EffectRun {
    /// The id that its key gave, which a purged key no longer does.
    pub effect: Id,
    pub key: String,
    pub command: String,
    pub lane_id: Id,
    /// The step of a flow that it belongs to.
    pub task: Option<Id>,
    pub at: Time,
    pub actor: String,
    pub session: Option<Id>,
    /// It began without asking the project's hub, so it may have run elsewhere too.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub offline: bool,
    /// `None` while the outcome is unknown.
    pub result: Option<RunResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunResult {
    pub status: EffectStatus,
    pub at: Time,
    pub actor: String,
    pub exit_code: Option<i32>,
    /// For a run that was settled: what showed how it ended.
    pub evidence: Option<String>,
}

/// What only the machine that ran it knows of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Witness {
    /// The leftoff process that waits for the command.
    pub runner: Process,
    pub child: Process,
    pub output: Option<Output>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Output {
    pub tail: Option<String>,
    /// SHA-256 of all its standard output, in hex.
    pub digest: Option<String>,
    /// The signal or timeout that ended the command.
    pub cut_short: Option<String>,
}

impl Kind for Effect {
    const NAME: &'static str = "effect";
    const SCOPE: Scope = Scope::Shared;

    fn index(effect: &Record<Self>) -> Vec<Key> {
        looks_purged(&effect.key).then(|| Self::blanked(&effect.key)).into_iter().collect()
    }
}

impl Kind for EffectRun {
    const NAME: &'static str = "effect_run";
    const SCOPE: Scope = Scope::Shared;

    fn index(run: &Record<Self>) -> Vec<Key> {
        let mut keys = vec![Self::everywhere(), Self::of_effect(run.effect)];
        if status(run) == EffectStatus::Unknown {
            keys.push(Self::unknown());
            keys.extend(run.task.map(Self::unknown_of_task));
        }
        keys.into_iter().map(|key| key.time(run.at)).collect()
    }
}

impl Kind for Witness {
    const NAME: &'static str = "witness";
    const SCOPE: Scope = Scope::Local;
}

/// A run that two machines settled differently is unknown again.
fn status(run: &Record<EffectRun>) -> EffectStatus {
    let agreed = run.result.as_ref().filter(|_| run.conflicts.is_empty());
    agreed.map_or(EffectStatus::Unknown, |result| result.status)
}

impl Effect {
    fn id(key: &str) -> Id {
        Id::derive(&[b"effect", key.as_bytes()])
    }

    fn blanked(key: &str) -> Key {
        Key::new("ep").text(key)
    }

    /// By the key that it was begun under, or by what a purge has left of that.
    pub fn keyed(view: &View<'_>, key: &str) -> Result<Option<Record<Self>>> {
        let key = key.trim();
        if !looks_purged(key) {
            return view.get(Self::id(key));
        }
        let mut found = view.all::<Self>(Self::blanked(key).ascending())?;
        if found.len() <= 1 {
            return Ok(found.pop());
        }
        let ids = Vec::from_iter(found.iter().map(|effect| effect.id.short()));
        Err(leftoff_ledger::codes::AMBIGUOUS_ID
            .error(format!("since a purge, several effects have the key {}", text::code(key, 200)))
            .hint(format!(
                "Give its original key. `effect show` and `effect settle` also take an id: {}",
                text::some_of(&ids, ids.len(), 10)
            )))
    }
}

impl EffectRun {
    fn everywhere() -> Key {
        Key::new("ef")
    }

    fn of_effect(effect: Id) -> Key {
        Key::new("ek").id(effect)
    }

    fn unknown() -> Key {
        Key::new("eu")
    }

    fn unknown_of_task(task: Id) -> Key {
        Key::new("et").id(task)
    }
}

impl Witness {
    fn id(run: Id) -> Id {
        run.child(Self::NAME)
    }
}

/// A key as it is stored. Redacting one could make two keys into one, so such a key is refused.
pub fn checked_key(key: &str) -> Result<String> {
    let stored = text::name("key", key)?;
    if stored != key.trim() {
        return Err(crate::codes::BAD_INPUT
            .error("the key looks as if it holds a secret")
            .hint("Name the action instead, such as deploy-v1.4.2."));
    }
    Ok(stored)
}

/// What hints call an effect. A purge can make two keys look alike.
pub fn handle(effect: &EffectReport) -> String {
    if looks_purged(&effect.key) { effect.id.short() } else { effect.key.clone() }
}

pub(crate) fn show_command(key: &str) -> String {
    format!("leftoff effect show {}", text::shell_word(key))
}

pub fn settle_command(key: &str) -> String {
    format!("leftoff effect settle {} --as succeeded|failed|not-run --evidence TEXT", text::shell_word(key))
}
