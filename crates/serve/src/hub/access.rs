//! Who a token belongs to, and what it may do.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use leftoff_host::{Guest, now};
use leftoff_ledger::{Error, Id, Result, Time};
use leftoff_work::role::Role;
use leftoff_work::{Named, text};
use sha2::{Digest, Sha256};

use super::database::{Db, values};
use crate::codes;
use crate::runtime::held;

pub(super) const TOKEN_PREFIX: &str = "lohub_";
/// No account can have this name.
const HUB_ACCOUNT: &str = "(hub)";

/// All that is stored of a token. A token has 240 random bits, so a quick hash is enough.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct TokenHash(pub [u8; 32]);

impl TokenHash {
    pub fn of(token: &str) -> Self {
        Self(Sha256::digest(token.trim()).into())
    }
}

pub(super) fn new_token() -> String {
    format!("{TOKEN_PREFIX}{}{}{}", Id::random(), Id::random(), Id::random())
}

#[derive(Clone)]
pub(super) struct Token {
    pub id: Id,
    pub hash: TokenHash,
    pub label: String,
    pub is_agents: bool,
    pub expires_at: Option<Time>,
}

#[derive(Clone)]
pub(super) struct Caller {
    pub account: String,
    /// `None` for the hub itself, and for whoever runs commands on its database.
    pub token: Option<Token>,
    is_admin: bool,
    /// By the project's name.
    roles: BTreeMap<String, Role>,
    epoch: String,
}

pub(super) fn unauthorized(why: &str) -> Error {
    codes::UNAUTHORIZED
        .error(why)
        .hint("Get a token from the hub's admin, and send it as `Authorization: Bearer TOKEN`, or give it to `leftoff remote login`.")
}

impl Caller {
    pub fn operator() -> Arc<Self> {
        let (roles, epoch) = Default::default();
        Arc::new(Self { account: HUB_ACCOUNT.to_owned(), token: None, is_admin: true, roles, epoch })
    }

    pub fn is_agent(&self) -> bool {
        self.token.as_ref().is_some_and(|token| token.is_agents)
    }

    pub fn is_admin(&self) -> bool {
        self.is_admin && !self.is_agent()
    }

    pub fn expires_at(&self) -> Option<Time> {
        self.token.as_ref()?.expires_at
    }

    /// An admin owns every project. An agent's token is at most a writer.
    pub fn role(&self, project: &str) -> Option<Role> {
        let role = if self.is_admin { Role::Owner } else { *self.roles.get(project)? };
        Some(if self.is_agent() { role.min(Role::Writer) } else { role })
    }

    /// Whether the project exists is not told to someone who has no role in it.
    pub fn require(&self, project: &str, needed: Role) -> Result<()> {
        let (account, shown) = (&self.account, text::line(project, 80));
        let why = match self.role(project) {
            Some(role) if role >= needed => return Ok(()),
            Some(_) if self.is_agent() && needed > Role::Writer => return self.require_person(),
            Some(role) => format!(
                "this needs the role {} in {shown}, and {account} has the role {}",
                needed.name(),
                role.name()
            ),
            None => format!("{account} has no role in a project called {shown}"),
        };
        let grant = format!("leftoff hub grant {account} {} -p {}", needed.name(), text::shell_word(&shown));
        let ask = if self.role(project).is_some() { "Ask" } else { "Check the project's name, or ask" };
        Err(codes::FORBIDDEN.error(why).hint(format!("{ask} an owner to run: {grant}")))
    }

    pub fn require_person(&self) -> Result<()> {
        if self.is_agent() {
            return Err(codes::FORBIDDEN
                .error("an agent's token cannot do this")
                .hint("Ask a person to do it."));
        }
        Ok(())
    }

    pub fn require_admin(&self) -> Result<()> {
        self.require_person()?;
        if !self.is_admin {
            return Err(codes::FORBIDDEN.error("only an admin may do this").hint("Ask the hub's admin."));
        }
        Ok(())
    }

    /// Whatever calls through MCP is an agent, whichever token it has. It can only read until it is given a role.
    pub fn guest(&self, lane: Option<String>, through_mcp: bool) -> Guest {
        let token = self.token.as_ref().filter(|token| token.is_agents || through_mcp);
        let agent = token.map(|token| format!("{}/{}", self.account, token.label));
        Guest { account: self.account.clone(), agent, lane, role: Role::Reader }
    }

    fn unless_expired(self: Arc<Self>) -> Result<Arc<Self>> {
        match self.expires_at() {
            Some(expiry) if expiry <= now() => Err(unauthorized("the token has expired")),
            _ => Ok(self),
        }
    }
}

/// The callers that this node has seen. What is here only turns a request away early: before one is
/// served, its caller is held against the database's epoch.
#[derive(Default)]
pub(super) struct Callers(Mutex<HashMap<TokenHash, Arc<Caller>>>);

impl Callers {
    pub fn remembered(&self, hash: TokenHash) -> Option<Arc<Caller>> {
        held(&self.0).get(&hash).cloned()?.unless_expired().ok()
    }

    /// `caller` as the database has it at `epoch`.
    pub fn at(&self, db: &mut dyn Db, caller: &Arc<Caller>, epoch: &str) -> Result<Arc<Caller>> {
        let Some(token) = &caller.token else { return Ok(caller.clone()) };
        let known = if caller.epoch == epoch { Some(caller.clone()) } else { self.remembered(token.hash) };
        known
            .filter(|known| known.epoch == epoch)
            .map_or_else(|| self.load(db, token.hash), Caller::unless_expired)
    }

    pub fn load(&self, db: &mut dyn Db, hash: TokenHash) -> Result<Arc<Caller>> {
        let sql = "SELECT tokens.id, label, agent, expires_at, accounts.name, admin, epoch FROM tokens
                   JOIN accounts ON accounts.name = account CROSS JOIN hub WHERE hash = $1 AND deleted = 0";
        let Some(mut row) = db.first(sql, values![hash.0.to_vec()])? else {
            held(&self.0).remove(&hash);
            return Err(unauthorized("the token is unknown, or was revoked"));
        };
        let token = Token {
            id: row.take()?,
            hash,
            label: row.take()?,
            is_agents: row.take()?,
            expires_at: row.take()?,
        };
        let (account, is_admin, epoch): (String, _, _) = (row.take()?, row.take()?, row.take()?);
        let sql = "SELECT name, role FROM members JOIN projects ON id = project WHERE account = $1";
        let roles =
            db.query(sql, values![&*account])?.into_iter().map(|mut row| Ok((row.take()?, row.take()?)));
        let caller = Arc::new(Caller {
            account,
            token: Some(token),
            is_admin,
            roles: roles.collect::<Result<_>>()?,
            epoch,
        });
        held(&self.0).insert(hash, caller.clone());
        caller.unless_expired()
    }
}

/// Makes every node forget what it knows of callers, once the transaction commits.
pub(super) fn new_epoch(db: &mut dyn Db) -> Result<()> {
    db.execute("UPDATE hub SET epoch = $1", values![Id::random()]).map(drop)
}

pub(super) fn epoch(db: &mut dyn Db) -> Result<String> {
    db.first("SELECT epoch FROM hub", &[])?.map_or(Ok(String::new()), |mut row| row.take())
}
