//! The tokens that this user has given for hubs: a private file each, which no backup or sync holds.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use leftoff_ledger::{Id, IoContext, Result, create_private_dir};
use serde_json::Value;

use super::{Address, Client};
use crate::codes;
use crate::environment::variable;

fn file(home: &Path, address: &Address) -> PathBuf {
    home.join("tokens").join(Id::derive(&[address.hub.as_bytes()]).to_string())
}

pub(super) fn token(home: &Path, address: &Address) -> Result<String> {
    variable("LEFTOFF_TOKEN").or_else(|| std::fs::read_to_string(file(home, address)).ok()).ok_or_else(|| {
        codes::UNAUTHORIZED.error(format!("there is no token for {}", address.hub)).hint(format!(
            "Get one from its admin. Then run `leftoff remote login {}`, or set LEFTOFF_TOKEN.",
            address.hub
        ))
    })
}

/// Keeps the token once the hub has accepted it. Returns whose it is.
pub fn login(home: &Path, address: &Address, token: &str) -> Result<Value> {
    let identity =
        Client::with_token(address.clone(), token, None)?.manage("whoami", Value::Null).map_err(|error| {
            match error.code == codes::UNAUTHORIZED {
                true => {
                    error.hint("Check that you gave the whole token, or get a new one from the hub's admin.")
                }
                false => error,
            }
        })?;
    let path = file(home, address);
    let dir = path.parent().unwrap_or(home);
    create_private_dir(dir)?;
    let write = || {
        let mut staged = tempfile::NamedTempFile::new_in(dir)?;
        staged.write_all(token.trim().as_bytes())?;
        staged.as_file().sync_all()?;
        Ok(staged.persist(&path).map(drop)?)
    };
    write().in_store("write", &path).map(|()| identity)
}

/// Returns whether there was a token to forget.
pub fn logout(home: &Path, address: &Address) -> Result<bool> {
    let path = file(home, address);
    match std::fs::remove_file(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        removed => removed.in_store("delete", &path).map(|()| true),
    }
}
