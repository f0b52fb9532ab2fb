//! The one rule for staleness: a result holds while the content that it ran on is the same.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use bstr::{BStr, ByteSlice};
use globset::{GlobBuilder, GlobSet};
use leftoff_ledger::{Id, Record, Result, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tree::Content;
use super::{Snapshot, Tree};
use crate::checkpoint::CodeState;
use crate::machine::{BaseChange, Machine};
use crate::{codes, text};

const NAMED_MAX: usize = 20;
const NO_SNAPSHOT: &str = "its snapshot was pruned, or is on another machine";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Freshness {
    Fresh,
    Stale,
    Unknown,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    pub freshness: Freshness,
    /// The first few files that changed since.
    pub changed: Vec<String>,
    pub changed_count: usize,
    /// Why the freshness is unknown.
    pub unknown_because: Option<String>,
}

impl Comparison {
    fn new(freshness: Freshness) -> Self {
        Self { freshness, changed: Vec::new(), changed_count: 0, unknown_because: None }
    }

    pub fn unknown(because: impl Into<String>) -> Self {
        Self { unknown_because: Some(because.into()), ..Self::new(Freshness::Unknown) }
    }

    /// "fresh", or "stale (a.rs changed since)".
    pub fn describe(&self) -> String {
        match self.freshness {
            Freshness::Fresh => "fresh".to_owned(),
            Freshness::Stale if self.changed.is_empty() => "stale (files changed since)".to_owned(),
            Freshness::Stale => {
                format!("stale ({} changed since)", text::some_of(&self.changed, self.changed_count, 3))
            }
            Freshness::Unknown => {
                format!("freshness unknown ({})", self.unknown_because.as_deref().unwrap_or_default())
            }
        }
    }
}

/// Compiles globs that are relative to the top of the checkout. A folder stands for all that is in it.
pub fn globs(patterns: &[String]) -> Result<GlobSet> {
    let bad = |error: globset::Error| {
        codes::BAD_INPUT
            .error(error.to_string())
            .hint("Give a folder, a file, or a pattern such as 'src/**/*.rs'.")
    };
    let mut set = GlobSet::builder();
    for pattern in patterns {
        // `app/[id]` is as likely to be a folder's name as a pattern.
        for pattern in [pattern.clone(), globset::escape(pattern)] {
            for pattern in [format!("{}/**", pattern.trim_end_matches('/')), pattern].iter().rev() {
                set.add(GlobBuilder::new(pattern).build().map_err(bad)?);
            }
        }
    }
    set.build().map_err(bad)
}

type Commits = (Option<String>, Option<String>);

/// Compares snapshots with each other and with the checkout, and remembers what it had to load or ask.
pub struct Comparer<'a> {
    view: &'a View<'a>,
    machine: &'a dyn Machine,
    present: Option<(&'a Tree, Id)>,
    trees: RefCell<HashMap<Id, Rc<Tree>>>,
    base_changes: RefCell<HashMap<Commits, Option<Rc<Vec<BaseChange>>>>>,
}

impl<'a> Comparer<'a> {
    pub fn new(view: &'a View<'a>, machine: &'a dyn Machine, present: Option<&'a Tree>) -> Self {
        let present = present.map(|tree| (tree, tree.digest()));
        Self { view, machine, present, trees: RefCell::default(), base_changes: RefCell::default() }
    }

    pub fn with_present(&self, snapshot: Id, patterns: &[String]) -> Result<Comparison> {
        let Some((present, digest)) = self.present else {
            return Ok(Comparison::unknown("there is no checkout here"));
        };
        let Some(snapshot) = self.view.get::<Snapshot>(snapshot)? else {
            return Ok(Comparison::unknown(NO_SNAPSHOT));
        };
        if (&snapshot.checkout.commit, snapshot.digest) == (&present.checkout.commit, digest) {
            return Ok(Comparison::new(Freshness::Fresh));
        }
        self.trees_compared(&*self.tree(&snapshot)?, present, patterns)
    }

    pub fn between(&self, old: Id, new: Id, patterns: &[String]) -> Result<Comparison> {
        if old == new {
            return Ok(Comparison::new(Freshness::Fresh));
        }
        match (self.view.get(old)?, self.view.get(new)?) {
            (Some(old), Some(new)) => self.trees_compared(&*self.tree(&old)?, &*self.tree(&new)?, patterns),
            _ => Ok(Comparison::unknown(NO_SNAPSHOT)),
        }
    }

    /// For a shared record, whose snapshot may be on another machine.
    pub fn code_with_present(&self, code: &CodeState) -> Result<Comparison> {
        if let Some(snapshot) = self.view.follow::<Snapshot>(code.snapshot)? {
            return self.with_present(snapshot.id, &[]);
        }
        let Some((present, digest)) = self.present else {
            return Ok(Comparison::unknown("there is no checkout here"));
        };
        match code.tree {
            None => Ok(Comparison::unknown("its tree was not recorded")),
            Some(tree) if code.commit == present.checkout.commit => {
                Ok(Comparison::new(if tree == digest { Freshness::Fresh } else { Freshness::Stale }))
            }
            Some(tree) if tree == Tree::default().digest() => {
                let mut clean = Tree::default();
                clean.checkout.commit.clone_from(&code.commit);
                self.trees_compared(&clean, present, &[])
            }
            Some(_) => Ok(Comparison::unknown(NO_SNAPSHOT)),
        }
    }

    fn tree(&self, snapshot: &Record<Snapshot>) -> Result<Rc<Tree>> {
        if let Some(tree) = self.trees.borrow().get(&snapshot.id) {
            return Ok(tree.clone());
        }
        let tree = Rc::new(snapshot.tree(self.view)?);
        self.trees.borrow_mut().insert(snapshot.id, tree.clone());
        Ok(tree)
    }

    fn base_changes(&self, old: &Tree, new: &Tree) -> Option<Rc<Vec<BaseChange>>> {
        let (from, to) = (&old.checkout.commit, &new.checkout.commit);
        if from == to {
            return Some(Rc::default());
        }
        let ask = || self.machine.base_changes(from.as_deref(), to.as_deref()).map(Rc::new);
        self.base_changes.borrow_mut().entry((from.clone(), to.clone())).or_insert_with(ask).clone()
    }

    fn trees_compared(&self, old: &Tree, new: &Tree, patterns: &[String]) -> Result<Comparison> {
        let Some(base_changes) = self.base_changes(old, new) else {
            return Ok(Comparison::unknown("its commit is not in this repository"));
        };
        let narrowed = (!patterns.is_empty()).then(|| globs(patterns)).transpose()?;
        let base_changes: HashMap<&BStr, &BaseChange> =
            base_changes.iter().map(|change| (change.path.as_bstr(), change)).collect();
        let listed = old.entries.iter().chain(&new.entries).map(|entry| entry.path.as_bstr());
        let paths: BTreeSet<&BStr> = listed.chain(base_changes.keys().copied()).collect();

        let (mut changed, mut unseen) = (Vec::new(), None);
        for path in paths
            .into_iter()
            .filter(|path| narrowed.as_ref().is_none_or(|set| set.is_match(path.to_path_lossy())))
        {
            let [old_entry, new_entry] =
                [old, new].map(|tree| tree.entry(path).filter(|entry| entry.is_seen_by_git()));
            let (old_base, new_base) = match base_changes.get(path) {
                Some(change) => (change.old.as_ref(), change.new.as_ref()),
                None => [old_entry.or(new_entry).and_then(|entry| entry.base.as_ref()); 2].into(),
            };
            let before = old_entry.map_or(Content::of(old_base), |entry| entry.content());
            let after = new_entry.map_or(Content::of(new_base), |entry| entry.content());
            let same_bytes = || {
                old_entry.zip(new_entry).is_some_and(|(old, new)| old.saved().is_some() && old.same_work(new))
            };
            match (before, after) {
                (Content::Unseen, _) | (_, Content::Unseen) => unseen = Some(path),
                _ if before == after || same_bytes() => {}
                (Content::Absent, _) | (_, Content::Absent) => changed.push(path),
                _ if std::mem::discriminant(&before) == std::mem::discriminant(&after) => changed.push(path),
                _ => unseen = Some(path),
            }
        }
        Ok(match unseen {
            _ if !changed.is_empty() => Comparison {
                changed_count: changed.len(),
                changed: changed
                    .iter()
                    .take(NAMED_MAX)
                    .map(|path| path.to_str_lossy().into_owned())
                    .collect(),
                ..Comparison::new(Freshness::Stale)
            },
            Some(path) => {
                Comparison::unknown(format!("{} cannot be compared", text::line(&path.to_str_lossy(), 120)))
            }
            None => Comparison::new(Freshness::Fresh),
        })
    }
}
