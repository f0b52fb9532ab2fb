//! A node's own copy of a project, as a ledger. It can be deleted at any time that the node is stopped.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use leftoff_host::Workspace;
use leftoff_host::hub::wire::Cursor;
use leftoff_ledger::{Access, Id, IoContext, Ledger, Result};
use leftoff_work::SCHEMA;

use super::database::Db;
use super::log::Head;

pub(super) struct Projection {
    pub workspace: Workspace,
    pub dir: PathBuf,
    pub cursor: Cursor,
    edition: Id,
}

impl Projection {
    fn open(cache: &Path, name: &str, head: &Head) -> Result<Self> {
        let dir = cache.join(head.edition.to_string());
        let ledger = Ledger::projection(&dir, SCHEMA, Access::Write)?;
        let cursor =
            Cursor { seq: ledger.read(|view| view.op_count())?, mark: ledger.mark()?.unwrap_or_default() };
        let workspace = Workspace::hosted(ledger, &dir, head.project, name);
        Ok(Self { workspace, dir, cursor, edition: head.edition })
    }

    /// Brings `kept` to `head`. One that is damaged, or holds what the log does not, is built again.
    pub fn at<'a>(
        kept: &'a mut Option<Self>,
        db: &mut dyn Db,
        cache: &Path,
        name: &str,
        head: &Head,
    ) -> Result<&'a mut Self> {
        let open = kept.take().filter(|open| open.edition == head.edition);
        let projection = match open.map_or_else(|| Self::open(cache, name, head), Ok) {
            Ok(open) if head.holds(db, open.cursor)? => open,
            unfit => {
                drop(unfit);
                discard(&cache.join(head.edition.to_string()))?;
                Self::open(cache, name, head)?
            }
        };
        let projection = kept.insert(projection);
        while projection.cursor.seq < head.cursor.seq {
            let (entries, cursor) = head.entries_after(db, projection.cursor.seq)?;
            projection.ledger().begin_group()?;
            let replayed = projection.ledger().write(|batch| batch.replay(entries.iter().map(Vec::as_slice)));
            let noted = replayed.and_then(|()| projection.workspace.note_cycles_after(projection.cursor.seq));
            projection.end_group(noted.map(|()| cursor))?;
        }
        Ok(projection)
    }

    pub fn ledger(&mut self) -> &mut Ledger {
        self.workspace.hosted_ledger()
    }

    /// Commits the open group as ending at `cursor`, or takes it back.
    pub fn end_group(&mut self, cursor: Result<Cursor>) -> Result<()> {
        let ended =
            cursor.and_then(|cursor| self.ledger().commit_group(cursor.mark).map(|()| self.cursor = cursor));
        self.ledger().abandon_group().and(ended)
    }
}

pub(super) fn discard(dir: &Path) -> Result<()> {
    if dir.exists() { std::fs::remove_dir_all(dir).in_store("delete", dir) } else { Ok(()) }
}

/// Deletes the copies of projects that were deleted or purged since.
pub(super) fn tidy(db: &mut dyn Db, cache: &Path) -> Result<()> {
    // Listed first, so that a project which is created meanwhile is not taken for a deleted one.
    let names = std::fs::read_dir(cache).in_store("list", cache)?.flatten().map(|entry| entry.file_name());
    let kept: Vec<Id> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    let editions = db.query("SELECT edition FROM projects", &[])?.into_iter().map(|mut row| row.take());
    let editions: HashSet<Id> = editions.collect::<Result<_>>()?;
    kept.iter()
        .filter(|edition| !editions.contains(edition))
        .try_for_each(|gone| discard(&cache.join(gone.to_string())))
}
