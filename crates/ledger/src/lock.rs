//! An exclusive file lock, which the system releases when its holder dies.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use crate::{IoContext, Result, codes};

pub struct Lock {
    file: File,
}

impl Lock {
    pub fn acquire(path: &Path, patience: Duration) -> Result<Self> {
        let file = File::options().append(true).create(true).open(path).in_store("open", path)?;
        match file.try_lock() {
            Ok(()) => return Ok(Self { file }),
            Err(TryLockError::Error(error)) => return Err(error).in_store("lock", path),
            Err(TryLockError::WouldBlock) => {}
        }
        // A blocking lock queues fairly, which polling does not, but it has no timeout. So a thread
        // waits, and drops the lock if it comes too late.
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(file.lock().map(|()| Self { file })).is_ok());
        match receiver.recv_timeout(patience) {
            Ok(locked) => locked.in_store("lock", path),
            Err(_) => Err(codes::STORE_BUSY
                .error(format!("another process has held {} for over {patience:?}", path.display()))
                .hint("Wait for that leftoff process, or end it if it is stopped or stuck.")),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread is just forking shares the descriptor.
        let _ = self.file.unlock();
    }
}
