//! Gathering a packet. Every lookup is bounded, so its cost does not grow with the store.

use leftoff_ledger::{Id, Record, Result, Time, View};

use super::account::RUNS_MAX;
use super::{
    Account, Accounts, Aside, ChangedFile, CheckoutReport, Conflicted, Next, Packet, Peer, Standing,
};
use crate::Machine;
use crate::checkpoint::{Checkpoint, Draft};
use crate::gap::Gap;
use crate::graph::outline::{Focus, outline};
use crate::lane::{Lane, LaneRef};
use crate::session::{Run, Session, Status};
use crate::snapshot::{self, Comparer, Freshness, Present, Worktree};
use crate::trace::{self, Call, Evidence, Turn};

const LATEST_PROMPTS: usize = 3;
const COMMANDS_MAX: usize = 20;
const ASIDES_MAX: usize = 4;
const CONFLICTS_MAX: usize = 20;
const REVIEWS_MAX: usize = 10;
const DENIED_MAX: usize = 5;
const COUNT_MAX: usize = 1000;

/// Who reads the packet, and what their machine sees.
pub struct Reader<'a> {
    pub project: &'a str,
    pub person: &'a str,
    pub session: Option<Id>,
    /// The reader has lost its own context, so its own session's account comes first.
    pub own_account: bool,
    pub now: Time,
    pub machine: &'a dyn Machine,
    /// The checkout, if the reader is in one.
    pub present: Option<&'a Present>,
    /// Why the checkout could not be looked at.
    pub blind: Option<String>,
    pub spooled: usize,
}

pub fn build(view: &View<'_>, reader: &Reader<'_>, lane_ref: &LaneRef) -> Result<Packet> {
    let machine = reader.machine;
    let lane = lane_ref.find(view)?;
    let effects = crate::effect::unknown(view, machine, super::effects::EFFECTS_MAX)?;
    let mut packet = Packet {
        project: reader.project.to_owned(),
        lane: lane.as_ref().map_or_else(|| lane_ref.label(), |lane| lane.name.clone()),
        at: reader.now,
        spooled: reader.spooled,
        checkout_error: reader.blind.clone(),
        effects: effects.into_iter().map(|(_, effect)| effect).collect(),
        reviews: crate::flow::review::unfinished(view, REVIEWS_MAX)?,
        lost: snapshot::losses(view, machine, reader.present)?,
        conflicts: view.conflicts(CONFLICTS_MAX)?.into_iter().map(conflicted).collect(),
        ..Packet::default()
    };
    let comparer = Comparer::new(view, machine, reader.present.map(|present| &present.tree));
    let drafts = Draft::abandoned(view, machine)?;
    let accounts_of = |lane: Id| {
        let runs = Run::unsettled(view, RUNS_MAX, |run| run.lane_id == lane)?;
        Accounts::of(view, machine, lane, runs, &drafts, reader.session.filter(|_| reader.own_account))
    };

    let mut source = lane
        .as_ref()
        .map(|lane| Ok::<_, leftoff_ledger::Error>((lane.id, accounts_of(lane.id)?)))
        .transpose()?;
    if let Some((lane, accounts)) = &source {
        packet.peers = peers(view, reader, accounts)?;
        packet.unknown = trace::unknown_calls(view, machine, *lane, &accounts.runs)?;
    }
    if source.as_ref().is_none_or(|(_, accounts)| accounts.list.is_empty()) {
        let left_for = lane.as_ref().map(|lane| lane_left_for(view, lane.id)).transpose()?.flatten();
        let onward = left_for.as_ref().map(|lane| lane.id);
        for parent in left_for.into_iter().chain(parent_lanes(view, machine, lane_ref, lane.as_ref())?) {
            let accounts = accounts_of(parent.id)?;
            if !accounts.list.is_empty() {
                packet.unknown.extend(trace::unknown_calls(view, machine, parent.id, &accounts.runs)?);
                packet.went_on = onward == Some(parent.id);
                (packet.from_lane, source) = (Some(parent.value.name), Some((parent.id, accounts)));
                break;
            }
        }
    }
    if let Some((source_lane, accounts)) = &source {
        packet.choose_accounts(view, reader, accounts)?;
        packet.next = next(view, *source_lane, &packet)?;
        let traced = packet.traced_session(accounts);
        packet.add_trace(view, *source_lane, traced)?;
        let lanes = lane.iter().map(|lane| lane.id).chain([*source_lane]).chain(traced_lane(view, traced)?);
        packet.add_commands(view, &comparer, lanes.collect(), traced)?;
    }
    let since = packet.account.as_ref().map(|account| account.started_at.unwrap_or(account.at));
    packet.gaps = Gap::since(view, since.unwrap_or_default())?;
    packet.checkout = reader
        .present
        .map(|present| checkout(view, machine, &comparer, present, packet.account.as_ref()))
        .transpose()?;
    let mut lanes: Vec<Id> = lane.iter().map(|lane| lane.id).chain(source.map(|(lane, _)| lane)).collect();
    lanes.dedup();
    let changed = packet.checkout.iter().flat_map(|checkout| &checkout.files).map(|file| file.path.as_str());
    let account = packet.account.as_ref().and_then(|account| account.session);
    let focus =
        Focus { lanes: &lanes, changed_files: &changed.collect::<Vec<_>>(), reader: reader.session, account };
    packet.graph = outline(view, machine, &comparer, &focus)?;
    Ok(packet)
}

fn conflicted(record: Record<String>) -> Conflicted {
    let text = crate::reconcile::in_short(&record.conflicts);
    let fields = record.conflicts.into_iter().map(|conflict| conflict.field).collect();
    Conflicted { id: record.id, kind: record.value, text, fields }
}

/// A session's account is on the lane where it ended. This is that lane, for the last one to run a command here.
fn lane_left_for(view: &View<'_>, lane: Id) -> Result<Option<Record<Lane>>> {
    let last = view.first::<Call>(Call::commands_on(lane).descending())?;
    let run = Run::follow(view, last.and_then(|call| call.start.session))?;
    view.follow(run.map(|run| run.lane_id).filter(|other| *other != lane))
}

fn parent_lanes(
    view: &View<'_>,
    machine: &dyn Machine,
    lane_ref: &LaneRef,
    lane: Option<&Record<Lane>>,
) -> Result<Vec<Record<Lane>>> {
    let unrecorded = if let LaneRef::Branch(branch) = lane_ref { Some(branch) } else { None };
    let Some(branch) = lane.and_then(|lane| lane.branch.as_ref()).or(unrecorded) else {
        return Ok(Vec::new());
    };
    let parents = machine.parent_branches(branch).into_iter().filter(|parent| parent != branch);
    parents.filter_map(|parent| LaneRef::Branch(parent).find(view).transpose()).collect()
}

/// The lane that a session began on, since it may have made its branch after its first commands.
fn traced_lane(view: &View<'_>, traced: Option<(Id, Time)>) -> Result<Option<Id>> {
    Ok(view.follow::<Session>(traced.map(|(session, _)| session))?.map(|session| session.lane_id))
}

fn peers(view: &View<'_>, reader: &Reader<'_>, accounts: &Accounts) -> Result<Vec<Peer>> {
    let mut peers = Vec::new();
    for (run, _) in accounts
        .runs
        .iter()
        .filter(|(run, status)| *status == Status::Live && Some(run.session) != reader.session)
    {
        peers.push(Peer {
            session: run.session,
            actor: view.get::<Session>(run.session)?.map(|session| session.value.actor).unwrap_or_default(),
            last_active_at: run.last_active(view)?,
            here: reader.present.is_some_and(|present| run.worktree() == Some(present.worktree)),
            request: Turn::first_prompt(view, run.session)?,
            files: run.files.clone(),
        });
    }
    Ok(peers)
}

impl Packet {
    fn choose_accounts(&mut self, view: &View<'_>, reader: &Reader<'_>, accounts: &Accounts) -> Result<()> {
        let any_mine = accounts.list.iter().any(|account| account.person == reader.person);
        let Some(person) = (if any_mine {
            Some(reader.person)
        } else {
            accounts.list.first().map(|account| account.person.as_str())
        }) else {
            return Ok(());
        };
        let (mine, theirs): (Vec<&Account>, Vec<&Account>) =
            accounts.list.iter().partition(|account| account.person == person);
        let mut open = Vec::new();
        for account in &mine {
            open.extend(accounts.is_open(view, account)?.then_some(*account));
        }
        let own = mine.iter().find(|account| account.standing == Standing::Own);
        let main = *own.or(open.first()).unwrap_or(&mine[0]);

        let aside = |account: &Account| {
            let request =
                account.session.map(|session| Turn::first_prompt(view, session)).transpose()?.flatten();
            let mut account = account.clone();
            // A checkpoint names every uncommitted file, and some of those are its neighbours' work.
            if let Some(run) = Run::follow(view, account.session)? {
                account.checkpoint.code.files = run.files;
            }
            Ok(Aside { account, request })
        };
        // Work that ran beside the main account's is not taken up by it, and so keeps its own place.
        let stands_apart = |account: &Account| {
            let taken_up = mine.iter().any(|later| later.follows(account));
            account.id != main.id
                && (open.iter().any(|open| open.id == account.id) || (!taken_up && !main.follows(account)))
        };
        self.also = mine
            .iter()
            .copied()
            .filter(|account| stands_apart(account))
            .take(ASIDES_MAX)
            .map(aside)
            .collect::<Result<_>>()?;
        let mut people = std::collections::HashSet::new();
        let latest_of_each = theirs.into_iter().filter(|account| people.insert(account.person.as_str()));
        self.others = latest_of_each.take(ASIDES_MAX).map(aside).collect::<Result<_>>()?;
        self.recovered = accounts.behind.iter().find(|account| account.session == main.session).cloned();
        self.account = Some(main.clone());
        self.yours = any_mine;
        self.settled = main.is_cut_short() && open.is_empty();
        Ok(())
    }

    /// The session whose trace is shown: the account's, or the last one before a closeout that had no session.
    fn traced_session(&self, accounts: &Accounts) -> Option<(Id, Time)> {
        let main = self.account.as_ref()?;
        let just_before =
            accounts.list.iter().find(|account| account.person == main.person && main.follows(account));
        let traced = if main.session.is_some() { main } else { just_before? };
        traced.session.zip(traced.started_at)
    }

    fn add_trace(&mut self, view: &View<'_>, lane: Id, traced: Option<(Id, Time)>) -> Result<()> {
        let Some((session, started_at)) = traced else { return Ok(()) };
        self.reconstructed = view.get::<Session>(session)?.is_some_and(|session| session.reconstructed);
        let turns = || Turn::of_session(session);
        let latest = view.list::<Turn>(turns().descending(), LATEST_PROMPTS)?;
        self.last_message = latest.first().and_then(|turn| turn.reply.clone());
        let first = view
            .first::<Turn>(turns().ascending())?
            .filter(|first| latest.iter().all(|turn| turn.id != first.id));
        if first.is_some() {
            self.requests_left_out = view.count(turns().ascending(), COUNT_MAX)? - latest.len() - 1;
        }
        self.requests =
            first.into_iter().chain(latest.into_iter().rev()).filter_map(|turn| turn.value.prompt).collect();
        self.plan = Run::of(view, session)?.map(|run| run.plan).unwrap_or_default();
        for call in view.list::<Call>(Call::denied_on(lane).descending().since(started_at), DENIED_MAX)? {
            let label = call.start.action.label();
            if call.start.session == Some(session)
                && !self.denied.contains(&label)
                && !call.ran_later(view)?
            {
                self.denied.push(label);
            }
        }
        Ok(())
    }

    fn add_commands(
        &mut self,
        view: &View<'_>,
        comparer: &Comparer<'_>,
        mut lanes: Vec<Id>,
        traced: Option<(Id, Time)>,
    ) -> Result<()> {
        let mut seen = std::collections::HashSet::new();
        lanes.retain(|lane| seen.insert(*lane));
        let asides = self.also.iter().chain(&self.others).filter_map(|aside| aside.account.session);
        let peers = self.peers.iter().map(|peer| peer.session);
        let apart: Vec<Id> = asides
            .chain(peers)
            .filter(|session| Some(*session) != traced.map(|(traced, _)| traced))
            .collect();
        let account_lane = self.account.as_ref().map_or(lanes[0], |account| account.lane_id);
        let closed_at = view.last_time(Checkpoint::written_on(account_lane))?.unwrap_or_default();
        let (calls, cut) = trace::latest_runs(view, &lanes, traced, closed_at, &apart)?;
        self.more_commands = cut || calls.len() > COMMANDS_MAX;
        self.commands = calls
            .into_iter()
            .take(COMMANDS_MAX)
            .map(|call| Evidence::of(comparer, call))
            .collect::<Result<_>>()?;

        let asking = match self.next.as_ref().filter(|next| next.earlier) {
            Some(next) => view.get::<Checkpoint>(next.checkpoint)?.map(|checkpoint| checkpoint.value),
            None => self.account.as_ref().map(|account| account.checkpoint.clone()),
        };
        let passed = |command: &String| {
            let fresh_pass = |run: &Evidence| {
                run.exit_code == Some(0) && !run.masked && run.comparison.freshness == Freshness::Fresh
            };
            self.commands.iter().any(|run| run.command == *command && fresh_pass(run))
        };
        self.needs_check = asking
            .into_iter()
            .flat_map(|checkpoint| checkpoint.needs_check)
            .filter(|command| !passed(command))
            .collect();
        Ok(())
    }
}

/// The account's own next step, or else the newest one that no other shown account claims.
fn next(view: &View<'_>, lane: Id, packet: &Packet) -> Result<Option<Next>> {
    let Some(main) = &packet.account else { return Ok(None) };
    let stated = |account: &Account, earlier: bool| {
        let by = (account.person != main.person).then(|| account.person.clone());
        Some(Next { text: account.next.clone()?, at: account.at, checkpoint: account.id, earlier, by })
    };
    if main.next.is_some() {
        return Ok(stated(main, false));
    }
    let candidates: Vec<Account> =
        Checkpoint::stating_next(view, lane, 2 * ASIDES_MAX + 2)?.into_iter().map(Account::from).collect();
    if let Some(own) =
        candidates.iter().find(|account| main.session.is_some() && account.session == main.session)
    {
        return Ok(stated(own, true));
    }
    let shown_apart = |account: &Account| {
        let same = |aside: &Aside| aside.account.id == account.id;
        packet.also.iter().chain(&packet.others).any(same)
    };
    Ok(candidates.iter().find(|account| !shown_apart(account)).and_then(|account| stated(account, true)))
}

fn checkout(
    view: &View<'_>,
    machine: &dyn Machine,
    comparer: &Comparer<'_>,
    present: &Present,
    account: Option<&Account>,
) -> Result<CheckoutReport> {
    let Present { tree, previous, worktree } = present;
    let files = tree.dirty().map(|entry| {
        let seen = previous
            .as_ref()
            .and_then(|(_, old)| old.entry(entry.path.as_ref()))
            .filter(|old| old.same_work(entry));
        ChangedFile {
            path: entry.name(),
            status: entry.status,
            secret: entry.saved().is_some_and(|saved| saved.secret),
            session: seen.and_then(|old| old.maker).map(|maker| maker.session),
        }
    });
    let code = account.map(|account| &account.code).filter(|code| code.tree.is_some());
    let commits = code.and_then(|code| code.commit.as_deref()).zip(tree.checkout.commit.as_deref());
    Ok(CheckoutReport {
        checkout: tree.checkout.clone(),
        files: files.collect(),
        same_as_snapshot: previous
            .as_ref()
            .filter(|(_, old)| tree.same_as(old))
            .map(|(snapshot, _)| snapshot.id),
        since_account: code.map(|code| comparer.code_with_present(code)).transpose()?,
        ancestry: commits
            .filter(|(recorded, now)| recorded != now)
            .map(|(recorded, now)| machine.ancestry(recorded, now)),
        slow: view.get::<Worktree>(*worktree)?.is_some_and(|worktree| worktree.is_slow()),
    })
}
