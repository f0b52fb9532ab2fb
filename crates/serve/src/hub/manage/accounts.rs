//! Accounts and their tokens.

use std::num::NonZeroU64;

use leftoff_host::now;
use leftoff_ledger::{Id, Page, Result, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{name, page};
use crate::api::Nothing;
use crate::hub::access::{Caller, TOKEN_PREFIX, TokenHash, new_token};
use crate::hub::database::{Db, values};

const LIFETIME_SECONDS_MAX: u64 = 100 * 366 * 86_400;

#[derive(Deserialize, JsonSchema)]
pub(super) struct OneToken {
    /// Its id, or the token itself.
    id: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct OneUser {
    user: String,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NewToken {
    /// By default, yourself.
    pub user: Option<String>,
    /// Make the account an admin.
    pub admin: bool,
    /// It is at most a writer, so it can never approve.
    pub agent: bool,
    /// What it is for.
    pub name: Option<String>,
    pub lifetime_seconds: Option<NonZeroU64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    pub user: String,
    pub admin: bool,
    pub agent: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TokenSummary {
    pub id: Id,
    pub user: String,
    pub name: String,
    pub agent: bool,
    pub created_at: Time,
    pub expires_at: Option<Time>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Issued {
    /// It is shown only now.
    pub token: String,
    #[serde(flatten)]
    pub summary: TokenSummary,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Account {
    pub user: String,
    pub admin: bool,
}

pub(super) fn whoami(_: &mut dyn Db, caller: &Caller, _: Nothing) -> Result<Identity> {
    Ok(Identity { user: caller.account.clone(), admin: caller.is_admin(), agent: caller.is_agent() })
}

pub(super) fn create_token(db: &mut dyn Db, caller: &Caller, asked: NewToken) -> Result<Issued> {
    let user = name("an account", asked.user.as_deref().unwrap_or(&caller.account))?;
    if asked.admin || user != caller.account {
        caller.require_admin()?;
    }
    let sql = "INSERT INTO accounts VALUES ($1, $2, 0) ON CONFLICT (name)
               DO UPDATE SET admin = accounts.admin | $2 WHERE accounts.deleted = 0";
    if db.execute(sql, values![&*user, asked.admin])? == 0 {
        return Err(leftoff_work::codes::NAME_TAKEN
            .error(format!("the account {user} was deleted, and the history still knows it by that name"))
            .hint("Choose another name."));
    }
    let label = asked.name.as_deref().map(|label| name("a token", label)).transpose()?;
    let (id, token, created_at) = (Id::random(), new_token(), now());
    let lifetime =
        asked.lifetime_seconds.map(|seconds| seconds.get().min(LIFETIME_SECONDS_MAX) as i64 * 1_000_000);
    // A token that expires must not be a way to one that does not.
    let own_expiry = caller.expires_at().filter(|_| user == caller.account);
    let expires_at = lifetime
        .map(|micros| Time::from_micros(created_at.micros() + micros))
        .into_iter()
        .chain(own_expiry)
        .min();
    let summary = TokenSummary {
        id,
        user,
        name: label.unwrap_or_else(|| id.short()),
        agent: asked.agent,
        created_at,
        expires_at,
    };
    let row = values![
        id,
        TokenHash::of(&token).0.to_vec(),
        &*summary.user,
        &*summary.name,
        asked.agent,
        created_at,
        expires_at
    ];
    db.execute("INSERT INTO tokens VALUES ($1, $2, $3, $4, $5, $6, $7)", row)?;
    Ok(Issued { token, summary })
}

pub(super) fn list_tokens(db: &mut dyn Db, caller: &Caller, _: Nothing) -> Result<Page<TokenSummary>> {
    let sql = "SELECT id, account, label, agent, created_at, expires_at FROM tokens
               WHERE account = $1 OR CAST($2 AS BIGINT) = 1 ORDER BY created_at DESC";
    page(db.query(sql, values![&*caller.account, caller.is_admin()])?, |row| {
        let (id, user, name, agent) = (row.take()?, row.take()?, row.take()?, row.take()?);
        Ok(TokenSummary { id, user, name, agent, created_at: row.take()?, expires_at: row.take()? })
    })
}

pub(super) fn revoke_token(db: &mut dyn Db, caller: &Caller, mut asked: OneToken) -> Result<TokenSummary> {
    // Whoever finds a token that has leaked knows only its secret.
    if asked.id.contains(TOKEN_PREFIX) {
        let found =
            db.first("SELECT id FROM tokens WHERE hash = $1", values![TokenHash::of(&asked.id).0.to_vec()])?;
        let unknown = || {
            leftoff_ledger::codes::NOT_FOUND
                .error("that token is unknown, or was revoked")
                .hint("List them: leftoff hub token list")
        };
        asked.id = found.ok_or_else(unknown)?.take()?;
    }
    Id::bounds(&asked.id)?;
    let mut tokens = list_tokens(db, caller, Nothing {})?.items;
    tokens.retain(|token| token.id.starts_with(&asked.id));
    let token = leftoff_ledger::only(&asked.id, tokens, |token| token.id)?.ok_or_else(|| {
        leftoff_ledger::codes::NOT_FOUND
            .error(format!("there is no token {}", asked.id))
            .hint("List them: leftoff hub token list")
    })?;
    db.execute("DELETE FROM tokens WHERE id = $1", values![token.id]).map(|_| token)
}

pub(super) fn account(db: &mut dyn Db, user: &str) -> Result<Account> {
    let row = db.first("SELECT admin FROM accounts WHERE name = $1 AND deleted = 0", values![user])?;
    let mut row = row.ok_or_else(|| {
        leftoff_ledger::codes::NOT_FOUND
            .error(format!("there is no account {user}"))
            .hint(format!("An admin creates it with its first token: leftoff hub token create --user {user}"))
    })?;
    Ok(Account { user: user.to_owned(), admin: row.take()? })
}

pub(super) fn list_accounts(db: &mut dyn Db, caller: &Caller, _: Nothing) -> Result<Page<Account>> {
    caller.require_admin()?;
    let rows = db.query("SELECT name, admin FROM accounts WHERE deleted = 0 ORDER BY name", &[])?;
    page(rows, |row| Ok(Account { user: row.take()?, admin: row.take()? }))
}

pub(super) fn delete_account(db: &mut dyn Db, caller: &Caller, asked: OneUser) -> Result<Account> {
    let user = name("an account", &asked.user)?;
    if user != caller.account {
        caller.require_admin()?;
    }
    let deleted = account(db, &user)?;
    for table in ["tokens", "members", "requests"] {
        db.execute(&format!("DELETE FROM {table} WHERE account = $1"), values![&*user])?;
    }
    db.execute("UPDATE accounts SET deleted = 1, admin = 0 WHERE name = $1", values![user]).map(|_| deleted)
}
