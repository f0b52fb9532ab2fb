//! Following a log as it grows: this machine's, or a hub's.

use std::io::{BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::time::Duration;

use leftoff_ledger::{Result, View};

use super::Client;
use super::client::ANSWER_BYTES_MAX;
use super::wire::{Cursor, Event};
use crate::actions::log::entry;
use crate::{Workspace, codes};

const LOOK_INTERVAL: Duration = Duration::from_millis(40);
const RECONNECT_INTERVAL: Duration = Duration::from_millis(500);
const EVENTS_AT_ONCE: usize = 1000;

pub enum Heard {
    /// Nothing after this cursor will be missed.
    Ready(Cursor),
    Op(Event),
    /// The log no longer holds the cursor, so the ops that follow are all of it, from the start.
    Reset,
    /// The stream is down, for this reason, and is being opened again.
    Down(String),
}

/// Watching ends when it breaks off.
pub type Listener<'a> = &'a mut dyn FnMut(Heard) -> ControlFlow<()>;

/// Here an op's mark is its own identity.
fn cursor_at(view: &View<'_>, seq: i64) -> Result<Cursor> {
    Ok(view.op_at(seq)?.map_or_else(Cursor::default, |logged| Cursor { seq, mark: logged.op.identity() }))
}

impl Workspace {
    /// The ops after `seq`, oldest first.
    pub fn events_after(&mut self, seq: i64, limit: usize) -> Result<Vec<Event>> {
        self.read(|_, view| {
            let mut events = Vec::new();
            let _ =
                view.each_op_in(seq.saturating_add(1)..=seq.saturating_add(limit as i64), true, |logged| {
                    let cursor = Cursor { seq: logged.seq, mark: logged.op.identity() };
                    events.push(Event { seq: logged.seq, cursor, sender: None, op: entry(logged.op, false) });
                    Ok(ControlFlow::Continue(()))
                })?;
            Ok(events)
        })
    }

    /// With no cursor, from now on.
    pub fn watch(&mut self, after: Option<Cursor>, listener: Listener<'_>) -> Result<()> {
        let mut cursor = after.map_or_else(|| self.read(|_, view| cursor_at(view, view.op_count()?)), Ok)?;
        let mut heard = vec![Heard::Ready(cursor)];
        while heard.drain(..).try_for_each(&mut *listener).is_continue() {
            self.follow_birth();
            self.follow_generation();
            if self.read(|_, view| cursor_at(view, cursor.seq))? != cursor {
                cursor = Cursor::default();
                heard.push(Heard::Reset);
            }
            let events = self.events_after(cursor.seq, EVENTS_AT_ONCE)?;
            match events.last() {
                Some(last) => cursor = last.cursor,
                None => std::thread::sleep(LOOK_INTERVAL),
            }
            heard.extend(events.into_iter().map(Heard::Op));
        }
        Ok(())
    }
}

impl Client {
    /// Opens the stream again whenever it ends, from the last event, unless the hub refuses that.
    pub fn watch(&self, mut after: Option<Cursor>, listener: Listener<'_>) -> Result<()> {
        let (mut has_connected, mut is_down) = (false, false);
        loop {
            let why = match self.events(after) {
                Ok(stream) => {
                    (has_connected, is_down) = (true, false);
                    if self.read_events(BufReader::new(stream), &mut after, listener)?.is_break() {
                        return Ok(());
                    }
                    self.unreachable("the stream ended").message
                }
                Err(error)
                    if has_connected
                        && [codes::REMOTE_UNREACHABLE, codes::RATE_LIMITED].contains(&error.code) =>
                {
                    error.message
                }
                Err(error) => return Err(error),
            };
            if !std::mem::replace(&mut is_down, true) && listener(Heard::Down(why)).is_break() {
                return Ok(());
            }
            std::thread::sleep(RECONNECT_INTERVAL);
        }
    }

    /// The hub writes each event as its name, its id and one line of data.
    fn read_events(
        &self,
        mut stream: impl BufRead,
        after: &mut Option<Cursor>,
        listener: Listener<'_>,
    ) -> Result<ControlFlow<()>> {
        let (mut name, mut cursor) = (String::new(), Cursor::default());
        while let Some(line) = self.next_line(&mut stream)? {
            let heard = match line.trim_end().split_once(": ") {
                Some(("event", given)) => {
                    name = given.to_owned();
                    continue;
                }
                Some(("id", id)) => {
                    cursor = id.parse().map_err(|error| self.stranger(error))?;
                    continue;
                }
                Some(("data", data)) => match name.as_str() {
                    "ready" => Heard::Ready(cursor),
                    "reset" => Heard::Reset,
                    "op" => Heard::Op(serde_json::from_str(data).map_err(|error| self.stranger(error))?),
                    _ => continue,
                },
                _ => continue,
            };
            *after = Some(cursor);
            if listener(heard).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// `None` where the stream breaks off. A line that was cut comes again with the next connection.
    fn next_line(&self, stream: &mut impl BufRead) -> Result<Option<String>> {
        let mut line = Vec::new();
        match stream.take(ANSWER_BYTES_MAX).read_until(b'\n', &mut line) {
            Ok(_) if line.ends_with(b"\n") => {
                String::from_utf8(line).map(Some).map_err(|error| self.stranger(error))
            }
            Ok(read) if read as u64 == ANSWER_BYTES_MAX => {
                Err(self.stranger(format!("it sent an event of over {} MiB", ANSWER_BYTES_MAX >> 20)))
            }
            _ => Ok(None),
        }
    }
}
