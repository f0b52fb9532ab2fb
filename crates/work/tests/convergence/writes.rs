//! The workload: every kind of write that there is. A feature adds its own to [`WRITES`].

use leftoff_ledger::{Id, NewBlobs, Result, Scope, Tx};
use leftoff_work::checkpoint::{self, Answers, Checkpoint, Closeout, Draft, Timing};
use leftoff_work::crew::{self, Birth, Member, Pane, Program, Stage};
use leftoff_work::dismissal::Dismissal;
use leftoff_work::gap::Gap;
use leftoff_work::graph::edit::{self, Add, Decide, Edit, Setting};
use leftoff_work::graph::{self, Attachment, Link, LinkType, Node, NodeKind, undo};
use leftoff_work::session::{self, AgentSession, Arrival, Client, Seat, Session};
use leftoff_work::shell::Impact;
use leftoff_work::snapshot::{self, Capture, Moment, Present, Snapshot, Tree};
use leftoff_work::task::{self, ClaimTask, Finish};
use leftoff_work::trace::{self, Action, CallKey, CallOutcome, Event, Happening, Observed, Report};
use leftoff_work::{exchange, lane};
use serde_json::json;

use crate::flows;
use crate::scene::{Computer, Dice, Scene};

pub struct Write {
    pub verb: &'static str,
    /// How often it is chosen, against the others.
    pub weight: usize,
    pub run: fn(&mut Scene<'_, '_>) -> Result<()>,
}

const fn write(verb: &'static str, weight: usize, run: fn(&mut Scene<'_, '_>) -> Result<()>) -> Write {
    Write { verb, weight, run }
}

pub const WRITES: &[Write] = &[
    write("lane create", 1, |scene| scene.send(|tx, dice| lane::create(tx, &(dice.word() + "-2")))),
    write("lane rename", 1, |scene| {
        scene.send(|tx, dice| lane::rename(tx, &dice.lane(), &(dice.word() + "-3"), None))
    }),
    write("lane close", 1, |scene| scene.send(|tx, dice| lane::close(tx, &dice.lane(), None))),
    write("session start", 2, |scene| scene.send(start_session)),
    write("session end", 1, |scene| {
        scene.send(|tx, dice| session::end(tx, &tx.require(dice.record(tx, |_: &Session| true))?))
    }),
    write("agent spawn", 2, |scene| scene.send(enlist_agent)),
    write("agent revive", 2, |scene| scene.send(start_agent)),
    write("agent abort", 1, |scene| {
        scene.send(|tx, dice| crew::interrupt(tx, dice.record(tx, |_: &Session| true)))
    }),
    write("agent close", 1, |scene| scene.send(close_agent)),
    write("hook", 6, |scene| scene.send(hook)),
    write("snapshot save", 3, |scene| scene.send(save_snapshot)),
    write("check", 1, |scene| scene.send(check)),
    write("missed hook", 1, |scene| {
        scene.send(|tx, dice| tx.create(&Gap { at: tx.now(), cause: dice.word() }))
    }),
    write("closeout", 2, |scene| scene.send(closeout)),
    write("closeout answer", 1, |scene| scene.send(draft)),
    write("recover", 2, |Scene { batch, request, .. }| {
        checkpoint::recover(batch, &Computer, &request.author, request.at).map(drop)
    }),
    write("review dismiss", 1, |scene| {
        scene.send(|tx, dice| Dismissal::record(tx, dice.record(tx, |_: &Checkpoint| true)))
    }),
    write("add", 2, |scene| scene.send(|tx, dice| add(tx, dice.one_of(), dice))),
    write("task add", 4, |scene| scene.send(|tx, dice| add(tx, NodeKind::Task, dice))),
    write("lease", 1, |scene| {
        scene.send(|tx, dice| {
            let task = tx.require::<Node>(dice.record(tx, |task: &Node| task.claim().is_some()))?;
            let fence = task.claim().expect("the task is claimed").fence;
            task::Lapse::set(tx, fence, !task::Lapse::stands(tx, fence)?)
        })
    }),
    write("decide", 1, |scene| scene.send(decide)),
    write("edit", 5, |scene| scene.send(edit)),
    write("confirm", 1, |scene| scene.send(|tx, dice| edit::confirm(tx, &dice.node(tx), None))),
    write("remove", 2, |scene| {
        scene.send(|tx, dice| edit::remove(tx, &leftoff_work::machine::Nowhere, &dice.node(tx), None))
    }),
    write("note", 1, |scene| scene.send(|tx, dice| edit::note(tx, &dice.node(tx), &dice.word()))),
    write("attach", 1, |scene| scene.send(attach)),
    write("link", 3, |scene| {
        scene.send(|tx, dice| {
            edit::link(tx, &dice.node(tx), &dice.node(tx), dice.one_of(), dice.maybe(Dice::word).as_deref())
        })
    }),
    write("link", 4, |scene| {
        scene.send(|tx, dice| {
            let link_type = if dice.0.bool() { LinkType::Blocks } else { LinkType::Requires };
            edit::link(tx, &dice.task(tx, |_| true), &dice.task(tx, |_| true), link_type, None)
        })
    }),
    write("unlink", 2, |scene| {
        scene.send(|tx, dice| {
            let link = tx.require::<Link>(dice.record(tx, |_: &Link| true))?;
            edit::unlink(tx, &link.from.to_string(), &link.to.to_string(), None)
        })
    }),
    write("undo", 5, |scene| scene.send(undo_recent)),
    write("task claim", 4, |scene| scene.send(claim)),
    write("task done", 8, |scene| scene.send(|tx, dice| task::done(tx, &dice.caller(), &finish(tx, dice)))),
    write("task skip", 1, |scene| scene.send(|tx, dice| task::skip(tx, &dice.caller(), &finish(tx, dice)))),
    write("task release", 3, |scene| {
        scene.send(|tx, dice| task::release(tx, &dice.caller(), &finish(tx, dice)))
    }),
    write("task reopen", 4, |scene| {
        scene.send(|tx, dice| task::reopen(tx, &dice.task(tx, Node::is_finished), &dice.word(), None))
    }),
    write("effect run", 4, |scene| scene.send(flows::run_effect)),
    write("effect settle", 4, |scene| scene.send(flows::settle_effect)),
    write("flow start", 2, |scene| scene.send(flows::start)),
    write("flow cancel", 1, |scene| scene.send(flows::cancel)),
    write("task review", 3, |scene| scene.send(flows::consent)),
    write(exchange::VERB, 2, |scene| scene.send(|tx, dice| import(tx, &beads_file(dice), dice))),
    write(exchange::VERB, 1, |scene| scene.send(|tx, dice| import(tx, &export_file(tx, dice)?, dice))),
];

fn start_session(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<()> {
    let (id, lane_id) = (tx.author().session.unwrap_or_else(|| tx.new_id()), dice.lane().ensure(tx)?);
    session::ensure(tx, Arrival { id, agent: None, lane_id, seat: None, process: Some(dice.process()) })
        .map(drop)
}

fn enlist_agent(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<()> {
    let member = Member {
        name: dice.word(),
        program: Program::Client { client: Client::Claude, arguments: Vec::new() },
        prompt: None,
        task: tx.get::<Node>(dice.record(tx, Node::is_task))?.map(|task| task.id),
        dir: "/app".to_owned(),
        branch: None,
        stage: Stage::Worktree,
        restoring: None,
        life: None,
    };
    crew::enlist(tx, &dice.caller(), &member).map(drop)
}

fn start_agent(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<()> {
    let member = dice.record(tx, |member: &Member| member.stage != Stage::Closed);
    let pane =
        Pane { socket: dice.word(), id: dice.word(), process: dice.process(), private_dir: dice.word() };
    let seat = Seat { worktree: Id::default(), dir: "/app".to_owned() };
    let birth = Birth { id: tx.new_id(), pane, seat, lane_id: dice.lane().ensure(tx)? };
    crew::begin(tx, &dice.caller(), member, birth).map(drop)
}

fn close_agent(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<()> {
    let member = tx.require::<Member>(dice.record(tx, |_: &Member| true))?;
    crew::end(tx, &member)?;
    tx.update(member.id, |member: &mut Member| member.stage = Stage::Closed).map(drop)
}

fn hook(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<()> {
    let (key, action) = (CallKey::id(&dice.word()), Action::shell("Bash", "make test"));
    let report = Report::new(CallOutcome::Finished, Some(dice.0.i32(0..2)), &dice.word());
    let happening = match dice.0.u8(..8) {
        0 => Happening::Started(trace::StartSource::Startup),
        1 => Happening::prompted(&dice.word()),
        2 => Happening::CallBegan { key, action },
        3 => Happening::CallEnded { key, action, report, plan: None },
        4 => Happening::PermissionAsked(action),
        5 => Happening::CallsReported(vec![(key, report)]),
        6 => Happening::turn_ended(Some(&dice.word()), dice.0.bool()),
        _ => Happening::Ended { reason: dice.word() },
    };
    let agent = AgentSession::new(Client::Claude, dice.word())?;
    let event = Event { agent, process: Some(dice.process()), transcript: None, happening };
    let observed =
        Observed { lane_id: dice.lane().ensure(tx)?, seat: None, snapshot: None, files: vec![dice.word()] };
    trace::record(tx, &event, observed)
}

/// A checkout whose one new file comes and goes, which is a loss.
fn save_snapshot(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<Id> {
    let (worktree, mut blobs, mut tree) = (Id::default(), NewBlobs::default(), Tree::default());
    if dice.0.bool() {
        let blob = blobs.add(tx, dice.word().as_bytes())?;
        let saved =
            json!({ "mode": 0o100644, "permissions": 0o644, "blob": blob, "size": 5, "secret": false });
        let maker = json!({ "session": Id::default(), "edited": true });
        tree.entries.push(serde_json::from_value(json!({
            "path": "a.txt", "status": "untracked", "work": { "Saved": saved }, "unpushed": false, "maker": maker,
        }))?);
    }
    let previous =
        Snapshot::latest(tx, worktree)?.map(|old| old.tree(tx).map(|tree| (old, tree))).transpose()?;
    let action = if tree.entries.is_empty() {
        Action::shell("Bash", "git clean -fd")
    } else {
        Action::tool("Write", Impact::Edits, ["a.txt".to_owned()])
    };
    let when = (Seat { worktree, dir: "/app".to_owned() }, Some(Id::default()), Moment::After(&action));
    let capture = Capture::new(tx, &Computer, when, Present { worktree, tree, previous }, blobs)?;
    let lane = dice.lane().ensure(tx)?;
    Ok(snapshot::store(tx, lane, capture)?.snapshot)
}

fn check(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<()> {
    let (lane_id, action) = (dice.lane().ensure(tx)?, Action::shell("check", "make test"));
    let check =
        trace::check::NewCheck { lane_id, action, globs: Vec::new(), snapshot: None, runner: dice.process() };
    let id = trace::check::begin(tx, check)?;
    trace::check::finish(tx, id, Report::new(CallOutcome::Finished, Some(1), &dice.word()), None)
}

fn answers(dice: &mut Dice) -> Answers {
    Answers { summary: Some(dice.word()), next: dice.maybe(Dice::word), ..Answers::default() }
}

fn closeout(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<()> {
    let session = dice.maybe(|dice| dice.record(tx, |_: &Session| true).to_string());
    let retroactive = session.is_some();
    let timing = if retroactive { Timing::Retroactive { at: None } } else { Timing::Live { snapshot: None } };
    let request =
        Closeout { answers: answers(dice), degraded: true, retroactive, session, ..Closeout::default() };
    checkpoint::closeout(tx, &request, &dice.lane(), timing).map(drop)
}

fn draft(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<Id> {
    let (lane_id, author) = (dice.lane().ensure(tx)?, tx.author());
    let draft = Draft {
        lane_id,
        session: author.session,
        actor: author.actor.clone(),
        person: author.person.clone(),
        process: dice.process(),
        at: tx.now(),
        snapshot: None,
        answers: answers(dice),
    };
    Ok(tx.create(&draft)?.id)
}

fn setting(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<Setting> {
    let code = checkpoint::CodeState { files: vec![dice.word()], ..Default::default() };
    Ok(Setting { lane_id: dice.lane().ensure(tx)?, code, by_agent: dice.0.u8(..4) > 0 })
}

fn add(tx: &mut Tx<'_>, kind: NodeKind, dice: &mut Dice) -> Result<Id> {
    let mut add = Add::new(kind, dice.word());
    add.parent = dice.maybe(|dice| dice.node(tx));
    add.labels.extend(dice.maybe(Dice::word));
    let related = if kind == NodeKind::Task { &mut add.after } else { &mut add.took_from };
    related.extend(dice.maybe(|dice| dice.task(tx, |_| true)));
    let setting = setting(tx, dice)?;
    Ok(edit::add(tx, &add, &setting)?.id)
}

fn decide(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<Id> {
    let old = dice.maybe(|dice| dice.record(tx, |node: &Node| !node.is_task()));
    let decide: Decide = serde_json::from_value(json!({
        "title": dice.word(), "chose": dice.word(), "rejected": [dice.word()], "supersedes": old.as_slice(),
    }))?;
    let setting = setting(tx, dice)?;
    Ok(edit::decide(tx, &decide, &setting)?.id)
}

fn edit(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<Id> {
    let mut edit = Edit { id: dice.node(tx), ..Edit::default() };
    match dice.0.u8(..7) {
        0 => edit.title = Some(dice.word()),
        1 => edit.body = Some(dice.maybe(Dice::word).unwrap_or_default()),
        2 => edit.status = Some(dice.one_of()),
        3 => edit.priority = Some(dice.0.u8(..3)),
        4 => edit.parent = Some(dice.node(tx)),
        5 => edit.labels.push(dice.word()),
        _ => edit.unlabels.push(dice.word()),
    }
    Ok(edit::edit(tx, &edit, &dice.caller())?.id)
}

fn attach(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<Id> {
    let (node, name, mut blobs) = (graph::find(tx, &dice.node(tx))?.id, dice.word(), NewBlobs::default());
    let (blob, size) = (blobs.add(tx, name.as_bytes())?, name.len() as u64);
    tx.attach(Scope::Shared, blobs);
    Ok(tx.create(&Attachment { node, name, blob, size, at: tx.now(), actor: tx.author().actor.clone() })?.id)
}

fn undo_recent(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<undo::Undone> {
    let mut keys = Vec::new();
    tx.each_op_after(tx.op_count()? - 6, |logged| {
        keys.push(logged.op.header.key);
        Ok(())
    })?;
    undo::undo(tx, &dice.0.choice(keys).unwrap_or_default().to_string())
}

fn claim(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<task::Claimed> {
    let id = dice.maybe(|dice| dice.task(tx, |task| !task.is_finished()));
    let request = ClaimTask { id, take_over: dice.maybe(Dice::word), ..ClaimTask::default() };
    task::claim(tx, &dice.caller(), &request, None)
}

fn finish(tx: &Tx<'_>, dice: &mut Dice) -> Finish {
    let id = dice.task(tx, |task| !task.is_finished() && task.derived.waiting_for == 0);
    let fence = task::find(tx, &id).ok().and_then(|task| Some(task.claim()?.fence.to_string()));
    Finish { id, fence, note: dice.maybe(Dice::word), ..Finish::default() }
}

fn import(tx: &mut Tx<'_>, file: &str, dice: &mut Dice) -> Result<exchange::Report> {
    let parsed = exchange::parse(file)?;
    let (lane, blobs) = (dice.lane().ensure(tx)?, parsed.blobs(tx)?);
    parsed.import(tx, lane, blobs)
}

/// Some version of one tracker's four issues, with cycles and dangling links.
fn beads_file(dice: &mut Dice) -> String {
    let issue = |number: u8| {
        let statuses = ["open", "in_progress", "closed", "closed", "tombstone"];
        let issue = json!({
            "id": format!("bd-{number}"), "title": dice.word(), "status": dice.0.choice(statuses),
            "updated_at": format!("2026-01-0{}", dice.0.u8(1..9)), "labels": [dice.word()],
            "comments": [{ "text": dice.word() }],
            "dependencies": [{ "depends_on_id": format!("bd-{}", dice.0.u8(..5)), "type": "blocks" }],
        });
        format!("{issue}\n")
    };
    (0..4).map(issue).collect()
}

/// The replica's own export, as another machine that changed a word would have written it.
fn export_file(tx: &Tx<'_>, dice: &mut Dice) -> Result<String> {
    let mut file = Vec::new();
    exchange::native::export(tx, Id::default(), tx.now(), &mut file)?;
    let [old, new] = [dice.word(), dice.word()].map(|word| format!("\"title\":\"{word}\""));
    Ok(String::from_utf8_lossy(&file).replace(&old, &new))
}
