//! What each server needs of its process: threads, locks, descriptors and signals.

use std::sync::{Mutex, MutexGuard, PoisonError};

use leftoff_ledger::codes::INTERNAL;
use leftoff_ledger::{Error, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use crate::codes::CANNOT_LISTEN;

/// The most that macOS allows, though it states no limit.
const OPEN_FILES_UNSTATED_MAX: u64 = 10_240;

/// What these locks guard is sound after any panic, so one request's fault does not end the server.
pub fn held<T>(lock: &Mutex<T>) -> MutexGuard<'_, T> {
    lock.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn panicked() -> Error {
    INTERNAL.error("leftoff panicked")
}

/// Runs `work` off the async threads.
pub async fn blocking<R: Send + 'static>(work: impl FnOnce() -> Result<R> + Send + 'static) -> Result<R> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| Err(panicked()))
}

/// Raises the limit on open files as far as it goes, and returns it.
pub fn allow_open_files() -> u64 {
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit { current: files.maximum.or(Some(OPEN_FILES_UNSTATED_MAX)), ..files },
    );
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

pub fn cannot_listen(error: std::io::Error) -> Error {
    CANNOT_LISTEN.error(format!("cannot listen: {error}"))
}

pub fn accepting(listener: std::net::TcpListener) -> Result<TcpListener> {
    listener.set_nonblocking(true).and_then(|()| TcpListener::from_std(listener)).map_err(cannot_listen)
}

/// From now on, SIGINT and SIGTERM end the future that this returns, rather than the process.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt()).map_err(cannot_listen)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(cannot_listen)?;
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}
