//! The packet's sections, most urgent first. Recorded text only ever appears quoted or as code.

use super::layout::{Beyond, Section};
use super::writer::{NAME_BYTES, Writer};
use super::{Aside, Standing};
use crate::session::PlanStatus;
use crate::text::{self, code, line, quote};
use crate::trace::{Evidence, UnknownCall};

const WHOLE: &str = "leftoff handoff";
const TAIL_LINES: usize = 6;

/// Where a command ran, if not at the top of the checkout.
fn place(dir: Option<&str>) -> String {
    dir.map(|dir| format!(" in {}", code(dir, NAME_BYTES))).unwrap_or_default()
}

impl Writer<'_> {
    pub fn sections(&self) -> Vec<Section> {
        let packet = self.packet;
        let account = packet.account.as_ref();
        let session = account.and_then(|account| account.session);
        let trace = session.map_or("leftoff session list".to_owned(), |session| {
            format!("leftoff session show {}", session.short())
        });
        let quoted = |text: &String| quote(text, "", self.room(text));
        let bullet = |text: &String| format!("- {}", quote(text, "  ", self.room(text)).trim_start());
        let as_code = |text: &String| format!("- {}", code(text, self.room(text)));

        let requests = packet.requests.iter().enumerate().map(|(index, prompt)| {
            // Without the blank line, Markdown would take our word into the quote above it.
            format!("{}{}", if index == 0 { "" } else { "\nThen:\n" }, quoted(prompt))
        });
        let plan = packet.plan.iter().map(|item| {
            let (mark, note) = match item.status {
                PlanStatus::Completed => ('x', ""),
                PlanStatus::InProgress => (' ', " (in progress)"),
                PlanStatus::Pending | PlanStatus::Deleted => (' ', ""),
            };
            format!("- [{mark}] {}{note}", code(&item.text, self.text_bytes))
        });
        let conflicts = packet.conflicts.iter().map(|conflict| {
            format!(
                "- {} {}: {}",
                line(&conflict.kind, 40),
                conflict.id.short(),
                line(&conflict.text, NAME_BYTES)
            )
        });
        let unwritten = account.is_some_and(|account| account.summary.is_none());
        let last_message = packet.last_message.iter().filter(|_| unwritten).map(|said| quoted(&said.text));
        let denied = packet
            .denied
            .iter()
            .map(|label| format!("- denied, did not run: {}", code(label, self.text_bytes)));
        let commands = packet.commands.iter().map(|run| self.command(run)).chain(denied);
        let failures = packet.commands.iter().filter(|run| run.failed).count();

        let mut sections = vec![
            self.effects(),
            Section::new("Uncommitted work was destroyed", "loss report", "leftoff review", self.losses())
                .essential(3),
            Section::new(
                "Outcome unknown: look before you repeat",
                "unknown call",
                WHOLE,
                packet.unknown.iter().map(|call| format!("- {}", self.unknown(call))).collect(),
            )
            .essential(5),
            Section::new("Gaps in the record", "gap", WHOLE, self.gaps()),
            Section::new(
                "Conflicts to decide (`leftoff reconcile`)",
                "conflict",
                "leftoff reconcile",
                conflicts.collect(),
            ),
            Section::new(
                "Other machines",
                "sync line",
                "leftoff remote list",
                packet.sync.iter().flat_map(|sync| sync.lines(|at| self.when(at), self.text_bytes)).collect(),
            )
            .essential(3),
            Section::new("Request", "prompt", &trace, requests.collect())
                .essential(4)
                .beyond(Beyond::Count(packet.requests_left_out)),
            self.next(),
            self.goal(),
            self.flows(),
            self.reviews(),
            Section::new(
                "Summary",
                "summary text",
                WHOLE,
                account.and_then(|account| account.summary.as_ref()).map(quoted).into_iter().collect(),
            ),
            Section::new(
                "Blockers",
                "blocker",
                WHOLE,
                account.iter().flat_map(|account| &account.blockers).map(bullet).collect(),
            )
            .essential(3),
        ];
        sections.extend(packet.checkout.as_ref().map(|report| self.checkout(report)));
        sections.extend([
            Section::new("Commands", "command", "leftoff check list", commands.collect())
                .essential(failures.clamp(3, 6))
                .beyond(if packet.more_commands { Beyond::Some } else { Beyond::Count(0) }),
            Section::new(
                "Still to check",
                "needed check",
                WHOLE,
                packet.needs_check.iter().map(as_code).collect(),
            )
            .essential(3),
            self.decisions(),
            self.tasks(),
            self.findings(),
            Section::new("At work now", "live session", "leftoff session list", self.peers()).essential(3),
            Section::new(
                "Also on this lane",
                "other account",
                "leftoff history",
                packet.also.iter().map(|aside| self.aside(aside, false)).collect(),
            )
            .essential(2),
            Section::new("Plan, as the agent left it", "plan item", WHOLE, plan.collect()).essential(6),
            Section::new("Last message", "last message", &trace, last_message.collect()),
            Section::new(
                "Other people",
                "teammate account",
                "leftoff history",
                packet.others.iter().map(|aside| self.aside(aside, true)).collect(),
            ),
        ]);
        sections
    }

    fn losses(&self) -> Vec<String> {
        let reports = self.packet.lost.iter().map(|report| {
            let loss = &report.loss;
            let names = text::some_of(&loss.paths, loss.paths.len(), 3);
            format!(
                "- {} ({names}); `{}`, or `leftoff review dismiss {}`",
                loss.describe(),
                report.command,
                loss.snapshot.short()
            )
        });
        reports.collect()
    }

    pub fn unknown(&self, call: &UnknownCall) -> String {
        let place = place(call.dir.as_deref());
        let what = match (call.awaiting_permission, call.background) {
            (true, _) => "was waiting for permission and gave no result, so it may not have run",
            (_, true) => "went on in the background and gave no result",
            _ => "began and gave no result",
        };
        let running = if call.pids.is_empty() {
            String::new()
        } else {
            format!(" It is still running ({}).", text::pids(&call.pids))
        };
        format!("{}{place} {what}.{running}", code(&call.command, self.room(&call.command)))
    }

    pub fn gaps(&self) -> Vec<String> {
        let packet = self.packet;
        let missed = packet.gaps.first().map(|gap| {
            format!(
                "- Hooks missed {}, the last {}: {}",
                text::count(packet.gaps.len(), "event"),
                self.when(gap.at),
                code(&gap.cause, NAME_BYTES)
            )
        });
        let waiting = (packet.spooled > 0).then(|| {
            format!("- Not in this account yet: {} that hooks could not write at once. `leftoff recover` takes them in.", text::count(packet.spooled, "event"))
        });
        let blind = packet
            .checkout_error
            .as_ref()
            .map(|error| format!("- The checkout could not be looked at: {}", code(error, NAME_BYTES)));
        missed.into_iter().chain(waiting).chain(blind).collect()
    }

    fn next(&self) -> Section {
        let next = self.packet.next.as_ref();
        let title = next.map(|next| {
            let by = next
                .by
                .as_ref()
                .map(|person| format!(" by {}", line(person, NAME_BYTES)))
                .unwrap_or_default();
            let account = self.packet.account.as_ref();
            let order = match account.and_then(|account| account.started_at) {
                Some(started_at) if next.earlier && next.at <= started_at => ", before that session",
                _ if next.earlier => ", in an earlier closeout",
                _ => "",
            };
            format!("Next (stated {}{by}{order})", self.when(next.at))
        });
        Section::new(
            title.unwrap_or_default(),
            "next step",
            WHOLE,
            next.map(|next| quote(&next.text, "", self.room(&next.text))).into_iter().collect(),
        )
    }

    fn command(&self, run: &Evidence) -> String {
        let place = place(run.dir.as_deref());
        let mut item = format!(
            "- {}, {}: {}{place}",
            run.describe_exit(),
            run.comparison.describe(),
            code(&run.command, self.text_bytes.min(400))
        );
        if let Some(tail) = run.tail.as_ref().filter(|_| run.failed || run.masked) {
            let mut lines: Vec<&str> = tail.lines().filter(|line| !line.trim().is_empty()).collect();
            lines.drain(..lines.len().saturating_sub(if run.failed { TAIL_LINES } else { 2 }));
            let tail = text::tail(&lines.join("\n"), (self.text_bytes / 2).min(2000));
            item.extend(["\n", &quote(&tail, "  ", usize::MAX)]);
        }
        item
    }

    pub fn peers(&self) -> Vec<String> {
        let peers = self.packet.peers.iter().map(|peer| {
            let place = if peer.here { "in this checkout" } else { "in another checkout" };
            let files = if peer.files.is_empty() {
                String::new()
            } else {
                format!("; changed {}", text::some_of(&peer.files, peer.files.len(), 5))
            };
            let request = peer
                .request
                .as_ref()
                .map(|request| format!("\n  > {}", line(request, NAME_BYTES)))
                .unwrap_or_default();
            format!(
                "- {} (session {}) is live {place}, active {}{files}{request}",
                line(&peer.actor, NAME_BYTES),
                peer.session.short(),
                self.when(peer.last_active_at)
            )
        });
        peers.collect()
    }

    fn aside(&self, aside: &Aside, named: bool) -> String {
        let account = &aside.account;
        let session =
            account.session.map(|session| format!(" (session {})", session.short())).unwrap_or_default();
        let mut lines = vec![format!("- {}{session}", self.headline(account, named))];
        let said = [
            ("Request", aside.request.as_ref().filter(|_| account.summary.is_none())),
            ("Summary", account.summary.as_ref()),
            ("Next", account.next.as_ref()),
        ];
        lines.extend(
            said.into_iter().filter_map(|(label, text)| {
                Some(format!("  > {label}: {}", line(text?, self.text_bytes / 2)))
            }),
        );
        let files = &account.code.files;
        lines.extend(
            (!files.is_empty()).then(|| format!("  Changed: {}", text::some_of(files, files.len(), 5))),
        );
        lines.join("\n")
    }

    pub fn references(&self) -> Section {
        let packet = self.packet;
        let account = packet.account.as_ref();
        let checkout = packet.checkout.as_ref().map(|report| &report.checkout);
        let recorded = account.map(|account| &account.code);
        let references = [
            (
                "Checkpoint",
                account
                    .filter(|account| account.standing == Standing::Stored)
                    .map(|account| account.id.short()),
            ),
            ("Goal", packet.graph.goal.as_ref().map(|goal| goal.id.short())),
            ("Current action", packet.graph.action.as_ref().map(|action| action.id.short())),
            ("Latest outcome", packet.graph.outcome.as_ref().map(|outcome| outcome.headline.id.short())),
            ("Remote", packet.remote.clone()),
            ("Session", account.and_then(|account| account.session).map(|id| id.short())),
            ("Snapshot", recorded.and_then(|code| code.snapshot).map(|id| id.short())),
            (
                "Branch",
                checkout.map_or(recorded.and_then(|code| code.branch.clone()), |checkout| {
                    checkout.branch.clone()
                }),
            ),
            (
                "Commit",
                checkout.map_or(recorded.and_then(|code| code.commit.clone()), |checkout| {
                    checkout.commit.clone()
                }),
            ),
        ];
        let items = references
            .into_iter()
            .filter_map(|(label, value)| Some(format!("- {label}: {}", code(&value?, 300))));
        Section::new("References", "reference", WHOLE, items.collect())
    }
}
