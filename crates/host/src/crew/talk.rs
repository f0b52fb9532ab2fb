//! Sending to an agent, reading its pane, and stopping its turn.

use std::process::Command;
use std::time::Duration;

use leftoff_ledger::{Answer, Id, Outcome, Result, Scope, Time};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::crew::{self, Life, Member, MemberSummary, State};
use leftoff_work::session::Client;
use leftoff_work::trace::{Happening, Turn};
use leftoff_work::{Named, text};
use schemars::JsonSchema;
use serde::Serialize;

use super::control::Control;
use super::{tmux, wait_until};
use crate::{Workspace, Write, codes, now};

/// A client takes an Enter that comes right behind a paste for part of it.
const PASTE_PAUSE: Duration = Duration::from_millis(300);
const LINES_MAX: usize = 100_000;

leftoff_work::named_enum! {
    /// What is asked of an agent. Only pi knows any but the first.
    pub enum Delivery {
        Steer = "steer",
        FollowUp = "follow_up",
        Fresh = "fresh",
        Reload = "reload",
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Told {
    pub name: String,
    /// False if there was no turn to stop.
    pub sent: bool,
}

fn life(member: &Member) -> Result<&Life> {
    member.life.as_ref().ok_or_else(|| gone(&member.name, "has not been started"))
}

fn gone(name: &str, why: &str) -> leftoff_ledger::Error {
    codes::AGENT_GONE
        .error(format!("agent {name} {why}"))
        .hint(format!("Bring it up: leftoff agent revive {name}"))
}

/// A control character could end the paste, and what follows would be keys.
fn message(text: &str, client: Option<Client>) -> Result<String> {
    let text = text::required("message", &text.replace("\r\n", "\n"))?;
    if text.chars().any(|character| character.is_control() && !"\n\t".contains(character)) {
        return Err(BAD_INPUT
            .error("the message holds a control character")
            .hint("Send plain text. `leftoff agent abort` stops a turn."));
    }
    if client.is_some_and(|client| client != Client::Pi) && text.starts_with(['/', '!']) {
        return Err(BAD_INPUT
            .error("the client would run a message that starts with / or ! as a command of its own")
            .hint("Put a word in front, or type it yourself after `leftoff agent attach`."));
    }
    Ok(text)
}

impl Workspace {
    fn require_running(&mut self, id: Id) -> Result<MemberSummary> {
        let agent = self.member_summary(id)?;
        if agent.state == State::Dead || agent.stage < crew::Stage::Launch {
            return Err(gone(&agent.name, "is not running"));
        }
        Ok(agent)
    }

    /// Keys would answer whatever the client is asking.
    fn require_listening(&mut self, id: Id) -> Result<()> {
        self.take_in_hooks()?;
        let MemberSummary { name, state, reason, client, .. } = self.require_running(id)?;
        // Gemini CLI has no hook that tells us of its permission prompt.
        if state == State::Idle || (state == State::Working && client != Some(Client::Gemini)) {
            return Ok(());
        }
        Err(codes::AGENT_BUSY
            .error(format!(
                "agent {name} may be at a prompt: {}",
                reason.as_deref().unwrap_or("it is in mid-turn")
            ))
            .hint(format!("Answer it there: leftoff agent attach {name}")))
    }

    /// A send is on record before it is made, so one request id never sends twice.
    pub fn send_to_agent(
        &mut self,
        name: &str,
        text: Option<&str>,
        delivery: Delivery,
        patience: Duration,
        request_id: Option<String>,
    ) -> Result<Answer<Told>> {
        let (_lock, member) = self.locked_member(name)?;
        let (client, life) = (member.program.client(), life(&member)?);
        let text = text.map(|text| message(text, client)).transpose()?;
        let (fields, told) = ((name, &text, delivery), Told { name: member.name.clone(), sent: true });
        let confirmation_id = request_id.as_ref().map(|id| Id::derive(&[id.as_bytes()]).to_string());
        let write = |request_id| Write { verb: "agent send", request_id, fields: &fields };
        let receipt = |workspace: &mut Self, id: &Option<String>| {
            workspace.read(|workspace, view| {
                view.receipt::<Time>(&workspace.request(view, &write(id.clone()), now())?)
            })
        };
        let note = |workspace: &mut Self, id: Option<String>| {
            workspace.write(write(id), |_, tx| {
                tx.keep_receipt(Scope::Local);
                Ok(tx.now())
            })
        };
        let (sent_at, outcome) = match receipt(self, &request_id)? {
            Some(_) if receipt(self, &confirmation_id)?.is_some() => {
                return Ok(Answer { data: told, outcome: Outcome::AlreadyApplied });
            }
            Some(earlier) => (earlier.data, Outcome::AlreadyApplied),
            None if client == Some(Client::Pi) => {
                self.require_running(member.id)?;
                let control = Control::open(name, life, &[delivery.name()])?;
                note(self, request_id.clone())?;
                control.ask(delivery.name(), text.as_deref())?;
                note(self, confirmation_id)?;
                return Ok(Answer::new(told));
            }
            None => {
                let text = text.as_deref().filter(|_| delivery == Delivery::Steer).ok_or_else(|| {
                    BAD_INPUT
                        .error(format!("only pi knows --{}", delivery.name().replace('_', "-")))
                        .hint("Send a plain message.")
                })?;
                self.require_listening(member.id)?;
                let at = note(self, request_id.clone())?.data;
                tmux::paste(life, text)?;
                std::thread::sleep(PASTE_PAUSE);
                // If a prompt has come up meanwhile, the text stays unsent, and so unconfirmed.
                if self.require_listening(member.id).is_ok() {
                    tmux::press(life, "Enter")?;
                }
                (at, Outcome::Ok)
            }
        };
        let patience = if client.is_some() && outcome == Outcome::Ok { patience } else { Duration::ZERO };
        if wait_until(patience, || self.was_prompted(name, text.as_deref().unwrap_or_default(), sent_at))? {
            note(self, confirmation_id)?;
            return Ok(Answer { data: told, outcome });
        }
        let why =
            if client.is_some() { "no hook has confirmed it" } else { "a plain command cannot confirm it" };
        Err(codes::AGENT_UNKNOWN
            .error(format!("the message to {name} was sent once, and {why}"))
            .hint(format!("Look before you send it again: leftoff agent read {name}")))
    }

    fn was_prompted(&mut self, name: &str, text: &str, since: Time) -> Result<bool> {
        let Happening::Prompted(recorded) = Happening::prompted(text) else { return Ok(false) };
        // Clients change tabs and line ends, and may join messages that waited.
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        self.take_in_hooks()?;
        self.read(|_, view| {
            let session = life(&Member::require(view, name)?.value)?.session;
            let turns = view.all::<Turn>(Turn::of_session(session).ascending().since(since))?;
            Ok(turns
                .iter()
                .filter_map(|turn| turn.prompt.as_deref())
                .any(|prompt| squeezed(prompt).contains(&squeezed(&recorded))))
        })
    }

    /// Stops the turn, and leaves the agent running.
    pub fn abort_agent(&mut self, name: &str) -> Result<Told> {
        let (_lock, member) = self.locked_member(name)?;
        let (agent, life) = (self.require_running(member.id)?, life(&member)?);
        let sent = match agent.client {
            Some(Client::Pi) => {
                let control = Control::open(name, life, &["status", "abort"])?;
                !control.ask("status", None)?.idle && control.ask("abort", None).map(|_| true)?
            }
            None => tmux::press(life, "C-c").map(|()| true)?,
            Some(_) if agent.state == State::Idle => false,
            Some(client) => {
                if life.session == life.id {
                    // At a trust prompt, Escape would quit.
                    self.require_listening(member.id)?;
                }
                tmux::press(life, "Escape")?;
                if client != Client::Codex {
                    let write = Write { verb: "agent abort", request_id: None, fields: &name };
                    self.write(write, |_, tx| crew::interrupt(tx, life.session))?;
                }
                true
            }
        };
        Ok(Told { name: agent.name, sent })
    }

    /// The last `lines` of its pane, which outlasts its process.
    pub fn read_agent(&mut self, name: &str, lines: usize) -> Result<String> {
        let lines = if lines == 0 { LINES_MAX } else { lines.min(LINES_MAX) };
        let screen = tmux::capture(life(&self.member(name)?.value)?, lines)?;
        let mut shown: Vec<&str> = screen.trim().lines().map(str::trim_end).collect();
        shown.dedup_by(|line, above| line.is_empty() && above.is_empty());
        Ok(text::inert(&shown[shown.len().saturating_sub(lines)..].join("\n")).into_owned())
    }

    /// The command that puts this terminal on its pane.
    pub fn attach_command(&mut self, name: &str) -> Result<Command> {
        tmux::attach(life(&self.member(name)?.value)?)
    }
}
