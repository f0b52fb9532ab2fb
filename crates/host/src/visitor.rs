//! Finding the session of an agent that calls through a server, which outlives `/clear` and changes of folder.

use std::path::Path;

use leftoff_ledger::{Access, Result, View};
use leftoff_work::session::{AgentSession, Client, Run, Session, Status};
use leftoff_work::text;

use crate::{Environment, Target, Workspace};

const RUNS_LOOKED_AT_MAX: usize = 16;

/// What a server knows of its caller.
pub struct Visitor<'a> {
    /// What the client calls itself.
    pub name: Option<String>,
    /// Codex names its session in each call, since one process of it serves several.
    pub codex_session: Option<String>,
    /// The server's own process and those above it, nearest first.
    pub lineage: &'a [u32],
}

impl Workspace {
    /// The workspace for one call. With `follows_session`, it is in the checkout where hooks last saw the
    /// caller. `earlier` only lends its open database.
    pub fn visit(
        mut environment: Environment,
        target: &Target,
        visitor: &Visitor<'_>,
        follows_session: bool,
        earlier: Option<Self>,
    ) -> Result<Self> {
        if let Some(id) = &visitor.codex_session {
            environment.agents = vec![AgentSession::new(Client::Codex, id.clone())?];
        }
        let mut workspace = Self::open(environment, target, Access::Read)?;
        earlier.into_iter().for_each(|earlier| workspace.inherit(earlier));
        if let Some((agent, run)) =
            workspace.read(|workspace, view| workspace.hooked_session(view, visitor))?
        {
            workspace.environment.agents = vec![agent];
            let here = workspace.site.as_ref().map(|site| site.id);
            if let Some(seat) = run.seat.filter(|seat| {
                follows_session && Some(seat.worktree) != here && Path::new(&seat.dir).is_dir()
            }) {
                let target = Target { dir: Some(seat.dir.into()), ..target.clone() };
                let moved = Self::open(workspace.environment.clone(), &target, Access::Read)?;
                let earlier = std::mem::replace(&mut workspace, moved);
                workspace.inherit(earlier);
            }
        }
        workspace.visiting_agent = Some(text::line(visitor.name.as_deref().unwrap_or("an agent"), 100));
        Ok(workspace)
    }

    /// The live session of the nearest process above the server. The environment's session is only the
    /// one that the server was started in.
    fn hooked_session(&self, view: &View<'_>, visitor: &Visitor<'_>) -> Result<Option<(AgentSession, Run)>> {
        let run = match (&visitor.codex_session, self.environment.agents.first()) {
            (Some(_), Some(agent)) => Run::of(view, agent.id())?,
            _ => {
                let distance = |run: &Run| {
                    visitor
                        .lineage
                        .iter()
                        .position(|pid| run.process.as_ref().is_some_and(|process| process.pid == *pid))
                };
                let is_above =
                    |run: &Run| distance(run).is_some() && run.status(&self.machine()) == Status::Live;
                Run::unsettled(view, RUNS_LOOKED_AT_MAX, is_above)?.into_iter().min_by_key(distance)
            }
        };
        let session = view.follow::<Session>(run.as_ref().map(|run| run.session))?;
        Ok(session.and_then(|session| session.value.agent).zip(run))
    }
}
