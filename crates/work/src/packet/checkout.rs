//! The packet's section on the checkout: what is uncommitted, and what has moved since the account.

use super::CheckoutReport;
use super::layout::Section;
use super::writer::{NAME_BYTES, Writer};
use crate::machine::Ancestry;
use crate::snapshot::Freshness;
use crate::text::{self, line};

fn short_commit(commit: &str) -> String {
    line(&commit.chars().take(7).collect::<String>(), 7)
}

impl Writer<'_> {
    pub fn checkout(&self, report: &CheckoutReport) -> Section {
        let checkout = &report.checkout;
        let mut title = match (&checkout.branch, &checkout.commit) {
            (Some(branch), Some(commit)) => {
                format!("Checkout: {} at {}", line(branch, NAME_BYTES), short_commit(commit))
            }
            (Some(branch), None) => format!("Checkout: {}, no commits yet", line(branch, NAME_BYTES)),
            (None, Some(commit)) => format!("Checkout: detached at {}", short_commit(commit)),
            (None, None) => "Folder".to_owned(),
        };
        if let Some(snapshot) = report.same_as_snapshot.filter(|_| !report.files.is_empty()) {
            title.push_str(&format!(", same as snapshot {}", snapshot.short()));
        }
        let mut items = self.checkout_notes(report);
        let essential = items.len() + 8;
        // With peers in the checkout, say whose each change is. One made while calls overlapped is nobody's.
        let peers = self.packet.peers.iter().map(|peer| peer.session);
        let apart: Vec<_> =
            peers.chain(self.packet.also.iter().filter_map(|aside| aside.account.session)).collect();
        let own = self.packet.account.as_ref().and_then(|account| account.session);
        let mut files: Vec<_> = report.files.iter().collect();
        files.sort_by_key(|file| {
            (
                file.session.is_none() || file.session != own,
                file.status == crate::snapshot::FileStatus::Untracked,
            )
        });
        items.extend(files.into_iter().map(|file| {
            let by = file
                .session
                .filter(|session| apart.contains(session))
                .map(|session| format!(" (session {})", session.short()));
            let secret = if file.secret { " (looks secret)" } else { "" };
            format!(
                "{}{} {}{secret}{}",
                if self.dated { "- " } else { "" },
                file.status.letter(),
                line(&file.path, 300),
                by.unwrap_or_default()
            )
        }));
        if report.files.is_empty() {
            items.push("No uncommitted changes.".to_owned());
        }
        Section::new(title, "file", "git status", items).essential(essential)
    }

    /// How the checkout differs from what the account saw, and what snapshots do not cover.
    fn checkout_notes(&self, report: &CheckoutReport) -> Vec<String> {
        let mut notes = Vec::new();
        notes.extend(
            report
                .checkout
                .operation
                .as_ref()
                .map(|operation| format!("A {} is in progress.", line(operation, 40))),
        );
        if let Some(recorded) = self.packet.account.as_ref().map(|account| &account.code) {
            if let Some(branch) =
                recorded.branch.as_ref().filter(|branch| report.checkout.branch.as_ref() != Some(*branch))
            {
                notes.push(format!("That account was on another branch: {}.", line(branch, NAME_BYTES)));
            }
            let commit = short_commit(recorded.commit.as_deref().unwrap_or_default());
            notes.extend(report.ancestry.map(|ancestry| match ancestry {
                Ancestry::Ahead { commits } => format!("{} since that account's {commit}.", text::count(commits, "new commit")),
                Ancestry::Behind { commits } => format!("The checkout is {} behind that account's {commit}.", text::count(commits, "commit")),
                Ancestry::Diverged => format!("That account's commit {commit} is not in this branch's history: it was rewritten or left behind."),
                Ancestry::Missing => format!("That account's commit {commit} is missing from this repository."),
            }));
            if let Some(since) =
                report.since_account.as_ref().filter(|since| since.freshness == Freshness::Stale)
            {
                let names = if since.changed.is_empty() {
                    "some files, which this machine cannot name".to_owned()
                } else {
                    text::some_of(&since.changed, since.changed_count, 5)
                };
                let held = recorded
                    .snapshot
                    .filter(|_| !since.changed.is_empty())
                    .map(|id| format!(" (its tree is snapshot {})", id.short()));
                notes.push(format!("Changed since that account: {names}{}.", held.unwrap_or_default()));
            }
            let dirty: std::collections::HashSet<&String> =
                report.files.iter().map(|file| &file.path).collect();
            let settled: Vec<String> =
                recorded.files.iter().filter(|path| !dirty.contains(path)).cloned().collect();
            if !settled.is_empty() {
                notes.push(format!(
                    "In that account, and not uncommitted here: {}.",
                    text::some_of(&settled, settled.len(), if self.dated { usize::MAX } else { 8 })
                ));
            }
        }
        let skipped: Vec<String> = report.checkout.skipped.iter().map(|skip| skip.describe()).collect();
        if !skipped.is_empty() {
            notes.push(format!("Not in snapshots: {}.", text::some_of(&skipped, skipped.len(), 5)));
        }
        if report.slow {
            notes.push("Scans are slow here, so snapshots are taken only at turn boundaries, for edits and around destructive commands.".to_owned());
        }
        notes
    }
}
