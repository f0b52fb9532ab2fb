//! Listing the crew, with one call to tmux.

use std::collections::BTreeMap;

use leftoff_ledger::Result;
use leftoff_work::Named;
use leftoff_work::crew::{self, Member, MemberSummary, State};
use leftoff_work::session::{Client, Run, Session, Status};
use schemars::JsonSchema;
use serde::Serialize;

use super::tmux::{Listed, Tmux};
use crate::{Workspace, now, process};

const RUNS_LOOKED_AT_MAX: usize = 200;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Crew {
    /// By name.
    pub items: Vec<MemberSummary>,
    /// Of the dead whose pane is still there, by name.
    pub exit_codes: BTreeMap<String, i32>,
    pub orphans: Vec<Orphan>,
}

/// A pane in this project with an agent that leftoff did not start.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Orphan {
    pub pane: String,
    pub client: Client,
    pub dir: String,
}

impl Workspace {
    pub fn crew(&mut self) -> Result<Crew> {
        let tmux = Tmux::find()?;
        let listing = std::thread::spawn(move || tmux.panes());
        self.follow_generation();
        self.read(|workspace, view| {
            let (members, lane, now) = (Member::all(view)?, workspace.lane_filter(view)?, now());
            let mut listed = Vec::new();
            for member in &members {
                if lane.is_none() || member.life.as_ref().map(|life| life.lane_id) == lane {
                    listed.push((member, crew::summarize(view, &workspace.machine(), member, now)?));
                }
            }
            let panes = listing.join().unwrap_or_default();
            let is_of = |pane: &Listed, member: &Member| {
                member
                    .life
                    .as_ref()
                    .is_some_and(|life| Some(life.id) == pane.life && life.pane.process.pid == pane.pid)
            };
            let mut crew = Crew { items: Vec::new(), exit_codes: BTreeMap::new(), orphans: Vec::new() };
            for (member, mut agent) in listed {
                let pane = panes.iter().find(|pane| is_of(pane, member));
                if agent.state == State::Dead {
                    agent.pane = agent.pane.filter(|_| pane.is_some());
                    if let Some(code) = pane.and_then(|pane| pane.exit_code) {
                        agent.reason = Some(format!("it exited with code {code}"));
                        crew.exit_codes.insert(agent.name.clone(), code);
                    }
                }
                crew.items.push(agent);
            }
            let mut strangers = panes;
            strangers.retain(|pane| !pane.is_dead && !members.iter().any(|member| is_of(pane, member)));
            crew.orphans = workspace.orphans(view, strangers)?;
            Ok(crew)
        })
    }

    /// An agent is known by its hooks, or else by its program's name.
    fn orphans(&self, view: &leftoff_ledger::View<'_>, panes: Vec<Listed>) -> Result<Vec<Orphan>> {
        if panes.is_empty() {
            return Ok(Vec::new());
        }
        let mut hooked = Vec::new();
        for run in
            Run::unsettled(view, RUNS_LOOKED_AT_MAX, |run| run.status(&self.machine()) == Status::Live)?
        {
            let agent = view.get::<Session>(run.session)?.and_then(|session| session.value.agent);
            hooked.extend(
                agent
                    .zip(run.process)
                    .map(|(agent, process)| (agent.client, process::lineage_of(process.pid))),
            );
        }
        let worktrees = self.worktrees_dir();
        let roots = [self.project.dir.as_ref(), worktrees.as_path()];
        let roots: Vec<_> = roots.into_iter().chain(self.site.as_ref().map(|site| site.root())).collect();
        let orphan = |pane: Listed| {
            let by_hooks =
                hooked.iter().find(|(_, lineage)| lineage.contains(&pane.pid)).map(|(client, _)| *client);
            let by_name =
                Client::parse(&pane.command).filter(|_| roots.iter().any(|root| pane.dir.starts_with(root)));
            Some(Orphan {
                client: by_hooks.or(by_name)?,
                pane: pane.id,
                dir: pane.dir.to_string_lossy().into_owned(),
            })
        };
        Ok(panes.into_iter().filter_map(orphan).collect())
    }
}
