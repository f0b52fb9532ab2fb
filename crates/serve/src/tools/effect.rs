//! The tool for an action on the outside world that the agent performs itself.

use leftoff_host::Workspace;
use leftoff_ledger::{Answer, Result};
use leftoff_work::effect::{Begin, EffectStatus, Settle};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Action, data, json, needed, paging};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum EffectAction {
    Begin,
    Settle,
    Show,
    List,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Effect {
    action: EffectAction,
    /// Names the action, such as deploy-v1.4.2
    key: Option<String>,
    /// What you are about to do
    command: Option<String>,
    /// Begin again after a failure
    #[serde(default)]
    retry: bool,
    status: Option<EffectStatus>,
    /// What shows how it ended
    evidence: Option<String>,
    cursor: Option<String>,
}

impl Action for Effect {
    const NAME: &'static str = "effect";
    const DESCRIPTION: &'static str = "For what must not happen twice (a deploy, a migration, a message): begin, then do it yourself only if the outcome is ok, then settle.";
    const READ_ONLY: bool = false;

    fn run(self, workspace: &mut Workspace, request_id: Option<String>) -> Result<Answer<Value>> {
        let Self { action, key, command, retry, status, evidence, cursor } = self;
        let key = needed(key, "key", "name the effect");
        match action {
            // The key is the guard here. A replayed answer would tell a retry to go ahead a second time.
            EffectAction::Begin => json(workspace.begin_effect(&Begin {
                key: key?,
                command: needed(command, "command", "begin an effect")?,
                retry,
            })?),
            EffectAction::Settle => {
                let (status, evidence) = (
                    needed(status, "status", "settle an effect")?,
                    needed(evidence, "evidence", "settle an effect")?,
                );
                json(workspace.settle_effect(&Settle { key: key?, status, evidence }, request_id)?)
            }
            EffectAction::Show => data(workspace.effect(&key?)?),
            EffectAction::List => data(workspace.effects(status, &paging(None, cursor))?),
        }
    }
}
