//! Telling watchers of each op, in order and with no gap. A project's new events are read and written out
//! once on each node, however many watch it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Bytes;
use futures_util::Stream;
use leftoff_host::hub::wire::Cursor;
use leftoff_host::now;
use leftoff_ledger::{Id, Result};
use leftoff_work::role::Role;
use tokio::sync::{broadcast, watch};

use super::access::Caller;
use super::batch::Turn;
use super::desk::Need;
use super::{Hub, Limits, log};
use crate::codes;
use crate::runtime::held;

const NODE_STREAMS_MAX: usize = 10_000;
const PAGE_EVENTS_MAX: usize = 1000;
/// A watcher that falls further behind reads for itself.
const PAGES_KEPT: usize = 16;
/// Lets a busy project's events gather, so that each watcher is woken less often.
const PAGE_INTERVAL: Duration = Duration::from_millis(10);
/// Keeps proxies from closing a quiet stream, and shows both ends when it is dead.
const HEARTBEAT: Duration = Duration::from_secs(15);

/// Events that follow each other.
pub(super) struct Page {
    /// Each cursor that a watcher can go on from, with where the text after it starts. None, after a reset.
    starts: Vec<(Cursor, usize)>,
    through: Cursor,
    is_last: bool,
    /// The database's when it was read. A watcher that was checked at another must be checked again.
    epoch: Arc<str>,
    /// The op at its end.
    pub latest: Id,
    /// As server-sent events.
    pub text: Bytes,
}

impl Page {
    /// What is left of it for a watcher at `cursor`. `None` if the page does not tell.
    fn after(&self, cursor: Cursor) -> Option<Self> {
        let place = self.starts.binary_search_by_key(&cursor.seq, |(start, _)| start.seq).ok();
        let (_, start) = place.map(|place| self.starts[place]).filter(|(start, _)| *start == cursor)?;
        Some(self.with_text(self.text.slice(start..)))
    }

    fn with_text(&self, text: Bytes) -> Self {
        Self { starts: Vec::new(), is_last: true, epoch: self.epoch.clone(), text, ..*self }
    }
}

struct Feed {
    /// Where the log is known to end. `None` if the project is gone.
    head: watch::Sender<Option<Cursor>>,
    pages: broadcast::Sender<Arc<Page>>,
}

#[derive(Default)]
pub(super) struct Feeds {
    by_project: Mutex<HashMap<String, Feed>>,
    /// How many streams each token has open.
    open: Arc<Mutex<HashMap<Id, usize>>>,
}

/// One of a token's streams, until it is dropped.
pub(super) struct Place(Arc<Mutex<HashMap<Id, usize>>>, Id);

impl Drop for Place {
    fn drop(&mut self) {
        let mut open = held(&self.0);
        if open.get_mut(&self.1).map(|count| std::mem::replace(count, *count - 1)) == Some(1) {
            open.remove(&self.1);
        }
    }
}

impl Feeds {
    pub fn streams(&self) -> usize {
        held(&self.open).values().sum()
    }

    pub fn take_place(&self, caller: &Caller, limits: &Limits) -> Result<Place> {
        let (token, mut open) =
            (caller.token.as_ref().map(|token| token.id).unwrap_or_default(), held(&self.open));
        if open.get(&token).is_some_and(|count| *count >= limits.streams)
            || open.values().sum::<usize>() >= NODE_STREAMS_MAX
        {
            return Err(codes::RATE_LIMITED
                .error(format!(
                    "a token can have {} streams open, and a node {}",
                    limits.streams, NODE_STREAMS_MAX
                ))
                .hint("Close one, and try again."));
        }
        *open.entry(token).or_default() += 1;
        Ok(Place(self.open.clone(), token))
    }

    /// Forgets the feeds that nobody watches any more, which ends their pumps.
    pub fn watched(&self) -> Vec<String> {
        let mut feeds = held(&self.by_project);
        feeds.retain(|_, feed| feed.pages.receiver_count() > 0);
        feeds.keys().cloned().collect()
    }

    pub fn tell(&self, project: &str, cursor: Option<Cursor>) {
        let mut feeds = held(&self.by_project);
        match feeds.get(project) {
            Some(_) if cursor.is_none() => drop(feeds.remove(project)),
            Some(feed) => drop(feed.head.send_if_modified(|head| std::mem::replace(head, cursor) != cursor)),
            None => {}
        }
    }
}

impl Turn<'_> {
    /// With no cursor, it starts at the log's end. With one that the log does not hold, it says so and starts over.
    fn page(&mut self, after: Option<Cursor>, is_first: bool) -> Result<Page> {
        let asked = after.unwrap_or(self.head.cursor);
        let (mut through, mut text) = (asked, String::new());
        let (is_held, mut starts) = (self.head.holds(self.db, asked)?, vec![(asked, 0)]);
        if !is_held {
            (through, text) = (Cursor::default(), "event: reset\nid: 0\ndata: {}\n\n".to_owned());
        } else if is_first {
            text = format!("event: ready\nid: {asked}\ndata: {{\"cursor\":\"{asked}\"}}\n\n");
        }
        let events = self.workspace.events_after(through.seq, PAGE_EVENTS_MAX)?;
        if let Some((first, last)) = events.first().zip(events.last()) {
            let senders = self.head.senders(self.db, first.seq..=last.seq)?;
            for (mut event, (cursor, sender)) in events.into_iter().zip(senders) {
                (event.cursor, event.sender, through) = (cursor, Some(sender), cursor);
                text += &format!("event: op\nid: {cursor}\ndata: {}\n\n", serde_json::to_string(&event)?);
                starts.push((cursor, text.len()));
            }
        }
        let latest = self.workspace.hosted_ledger().read(|view| view.op_at(through.seq))?;
        let latest = latest.map(|logged| logged.op.header.key).unwrap_or_default();
        starts.retain(|_| is_held);
        let (is_last, epoch) = (through == self.head.cursor, self.head.epoch.as_str().into());
        Ok(Page { starts, through, is_last, epoch, latest, text: text.into() })
    }
}

struct Watcher {
    hub: Arc<Hub>,
    caller: Arc<Caller>,
    project: String,
    pages: broadcast::Receiver<Arc<Page>>,
    epoch: watch::Receiver<String>,
    last: Arc<Page>,
    _place: Place,
}

impl Watcher {
    async fn read(&self) -> Option<Arc<Page>> {
        self.hub.page(self.caller.clone(), &self.project, Some(self.last.through), false).await.ok()
    }

    /// `None` ends the stream. A client then reconnects, and is told why if it may not.
    async fn next(&mut self) -> Option<Arc<Page>> {
        if !self.last.is_last {
            return self.read().await;
        }
        let mut stopping = self.hub.stopping.subscribe();
        loop {
            let left = self.caller.expires_at().map_or(HEARTBEAT, |expiry| expiry.since(now()));
            tokio::select! {
                biased;
                _ = stopping.wait_for(|stopping| *stopping) => return None,
                _ = self.epoch.changed() => {}
                page = self.pages.recv() => match page {
                    Ok(_) if left.is_zero() => return None,
                    Ok(page) if page.epoch != self.last.epoch => {}
                    Ok(page) => match page.after(self.last.through) {
                        Some(rest) if rest.text.is_empty() => continue,
                        Some(rest) => return Some(Arc::new(rest)),
                        // The watcher has read further by itself.
                        None if page.through.seq < self.last.through.seq && !page.starts.is_empty() => continue,
                        None => {}
                    },
                    Err(broadcast::error::RecvError::Closed) => return None,
                    _ => {}
                },
                () = tokio::time::sleep(left.min(HEARTBEAT)) => if left > HEARTBEAT || self.caller.expires_at().is_none() {
                    return Some(Arc::new(self.last.with_text(Bytes::from_static(b":\n\n"))));
                },
            }
            // This also checks that the caller may still read.
            let page = self.read().await?;
            if !page.text.is_empty() {
                return Some(page);
            }
            self.last = page;
        }
    }
}

impl Hub {
    async fn page(
        self: &Arc<Self>,
        caller: Arc<Caller>,
        project: &str,
        after: Option<Cursor>,
        is_first: bool,
    ) -> Result<Arc<Page>> {
        self.visit(project, Need::new(caller, Role::Reader), move |turn| {
            turn.page(after, is_first).map(Arc::new)
        })
        .await
    }

    /// Reads each new page once, for all of a project's watchers.
    async fn pump(
        self: Arc<Self>,
        project: String,
        mut head: watch::Receiver<Option<Cursor>>,
        pages: broadcast::WeakSender<Arc<Page>>,
    ) {
        let mut cursor = None;
        loop {
            let Ok(page) = self.page(Caller::operator(), &project, cursor, false).await else {
                return self.feeds.tell(&project, None);
            };
            let is_last = page.is_last;
            if cursor.replace(page.through) != Some(page.through) {
                pages.upgrade().map(|pages| pages.send(page));
            }
            tokio::time::sleep(PAGE_INTERVAL).await;
            if head.has_changed().is_err() || (is_last && head.changed().await.is_err()) {
                return;
            }
        }
    }

    pub(super) async fn watch(
        self: &Arc<Self>,
        caller: Arc<Caller>,
        project: &str,
        after: Option<Cursor>,
    ) -> Result<impl Stream<Item = Arc<Page>> + use<>> {
        let (_place, epoch) = (self.feeds.take_place(&caller, &self.limits)?, self.epoch.subscribe());
        // It listens before it reads, so that nothing falls between the two.
        let start = || {
            let feed = Feed { head: watch::Sender::new(None), pages: broadcast::Sender::new(PAGES_KEPT) };
            tokio::spawn(self.clone().pump(
                project.to_owned(),
                feed.head.subscribe(),
                feed.pages.downgrade(),
            ));
            feed
        };
        let pages =
            held(&self.feeds.by_project).entry(project.to_owned()).or_insert_with(start).pages.subscribe();
        let first = self.page(caller.clone(), project, after, true).await?;
        let watcher = Watcher {
            hub: self.clone(),
            caller,
            project: project.to_owned(),
            pages,
            epoch,
            last: first.clone(),
            _place,
        };
        let rest = futures_util::stream::unfold(watcher, async |mut watcher| {
            watcher.last = watcher.next().await?;
            Some((watcher.last.clone(), watcher))
        });
        Ok(futures_util::StreamExt::chain(futures_util::stream::iter([first]), rest))
    }

    /// Learns what other nodes have written to the projects that are watched here.
    pub(super) async fn poll_watched(self: &Arc<Self>, watched: Vec<String>) -> Result<()> {
        self.ask(move |hub, db| {
            let cursors: HashMap<String, Cursor> = log::cursors(db, &watched)?.into_iter().collect();
            watched.iter().for_each(|name| hub.feeds.tell(name, cursors.get(name).copied()));
            Ok(())
        })
        .await
    }
}
