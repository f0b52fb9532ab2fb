//! Accounts, tokens, projects and roles. The API and the `hub` commands run these same chores.

mod accounts;
mod projects;

pub use accounts::{Account, Issued, NewToken, TokenSummary};
use accounts::{Identity, OneToken, OneUser};
use leftoff_ledger::{Page, Result};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::text;
pub(super) use projects::projects;
use projects::{Grant, OneProject};
pub use projects::{Member, Pause, ProjectSummary};
use schemars::JsonSchema;
use serde_json::{Map, Value};

use super::access::{Caller, TOKEN_PREFIX, new_epoch};
use super::database::{Database, Db, Row};
use crate::api::{Nothing, Shape, parse, whole};

const NAME_BYTES_MAX: usize = 64;

pub(super) struct Chore {
    pub name: &'static str,
    pub summary: &'static str,
    pub writes: bool,
    pub input: Shape,
    pub output: Shape,
    work: fn(&mut dyn Db, &Caller, &Map<String, Value>) -> Result<Value>,
}

macro_rules! chores {
    ($($name:literal, writes: $writes:literal, $module:ident::$work:ident($input:ty) -> $output:ty, $summary:literal;)*) => {
        pub(super) const CHORES: &[Chore] = &[$(Chore {
            name: $name,
            summary: $summary,
            writes: $writes,
            input: <$input>::json_schema,
            output: |generator| generator.subschema_for::<$output>(),
            work: |db, caller, fields| Ok(serde_json::to_value::<$output>($module::$work(db, caller, parse(fields)?)?)?),
        }),*];
    };
}

chores! {
    "whoami", writes: false, accounts::whoami(Nothing) -> Identity, "The token's account";
    "token/create", writes: true, accounts::create_token(NewToken) -> Issued, "Make a token for yourself; an admin can for anyone, which creates the account";
    "token/list", writes: false, accounts::list_tokens(Nothing) -> Page<TokenSummary>, "Your tokens; for an admin, all";
    "token/revoke", writes: true, accounts::revoke_token(OneToken) -> TokenSummary, "Revoke a token of yours, or as an admin any, and end its streams";
    "account/list", writes: false, accounts::list_accounts(Nothing) -> Page<Account>, "For an admin: the accounts";
    "account/delete", writes: true, accounts::delete_account(OneUser) -> Account, "Erase your account, or as an admin any, with its tokens, roles and retained requests";
    "project/list", writes: false, projects::list_projects(Nothing) -> Page<ProjectSummary>, "The projects in which you have a role";
    "project/create", writes: true, projects::create_project(OneProject) -> ProjectSummary, "Create a project and become its owner, unless you can already write to it";
    "project/delete", writes: true, projects::delete_project(OneProject) -> ProjectSummary, "For an owner: erase a project with all its history";
    "member/list", writes: false, projects::list_members(OneProject) -> Page<Member>, "Who has which role in a project";
    "member/set", writes: true, projects::set_member(Grant) -> Member, "For an owner: give an account a role, or with none, take it away";
    "pause", writes: true, projects::pause(Pause) -> Pause, "Hold or release hosted writes: an owner for a project, an admin for the hub";
}

impl Chore {
    pub fn run(&self, db: &mut dyn Db, caller: &Caller, fields: &Map<String, Value>) -> Result<Value> {
        if !self.writes {
            return (self.work)(db, caller, fields);
        }
        caller.require_person()?;
        let done = db.transaction(|db| {
            (self.work)(db, caller, fields).and_then(|done| new_epoch(db).map(|()| done))
        })?;
        if self.name.ends_with("/delete") { db.scrub().map(|()| done) } else { Ok(done) }
    }
}

impl Database {
    /// Whoever can open the database is the hub's admin.
    pub fn manage(&self, chore: &str, fields: Map<String, Value>) -> Result<Value> {
        let chore = CHORES
            .iter()
            .find(|known| known.name == chore)
            .expect("the commands name only chores that exist");
        self.with(|db| chore.run(db, &Caller::operator(), &fields))
    }
}

/// Names go into URLs and logs as they are, so a token that was pasted in the wrong place is none. They have
/// one letter case, so that none can pass for another.
pub(super) fn is_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_.@".contains(&byte);
    name.len() <= NAME_BYTES_MAX
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(is_plain)
        && !name.contains(TOKEN_PREFIX)
}

fn name(what: &str, typed: &str) -> Result<String> {
    Some(typed.trim().to_ascii_lowercase()).filter(|name| is_name(name)).ok_or_else(|| {
        BAD_INPUT
            .error(format!("{} cannot be the name of {what}", text::code(typed, 80)))
            .hint("Use up to 64 letters, digits, dashes, underscores, dots and @, starting with a letter or a digit.")
    })
}

fn page<T>(rows: Vec<Row>, read: impl Fn(&mut Row) -> Result<T>) -> Result<Page<T>> {
    rows.into_iter().map(|mut row| read(&mut row)).collect::<Result<_>>().map(whole)
}
