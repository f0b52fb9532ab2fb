//! A hub of a test's own, with the project `app`, and people to use it.

mod api;
mod mock;
mod node;
mod relay;

pub use api::{Api, Reply, send_unended};
#[cfg(feature = "clients")]
use leftoff_drill::postgres;
pub use mock::{Canned, Mock};
pub use node::{Node, Running, capped};
pub use relay::Relay;
use serde_json::{Value, json};

pub use crate::flows::wait_for;
use crate::support::Place;

/// For the tests that only need a database of their own.
#[cfg(feature = "clients")]
static SHARED: std::sync::LazyLock<postgres::Server> =
    std::sync::LazyLock::new(|| postgres::Server::start(|_| String::new()));

#[derive(Clone, Copy, PartialEq)]
pub enum Engine {
    Sqlite,
    #[cfg(feature = "clients")]
    Postgres,
}

pub struct Hub {
    pub node: Node,
    /// Homes reach the node through this, so its address outlasts the node.
    pub front: Relay,
    /// The machine that it runs on.
    pub place: Place,
    pub engine: Engine,
    pub admin: Api,
    database: String,
}

impl Hub {
    pub fn new(engine: Engine) -> Self {
        Self::with(engine, "")
    }

    pub fn with(engine: Engine, flags: &str) -> Self {
        let place = Place::plain();
        let database = match engine {
            Engine::Sqlite => place.store().join("hub/hub.db").display().to_string(),
            #[cfg(feature = "clients")]
            Engine::Postgres => SHARED.new_database(),
        };
        Self::on(engine, place, database, flags)
    }

    pub fn on(engine: Engine, place: Place, database: String, flags: &str) -> Self {
        let place = place.with_env("LEFTOFF_DATABASE", &database);
        let node = Node::start(&place, flags);
        let admin = Api::new(&node.url, text(&place.json("hub token create --user root --admin")["token"]));
        admin.post("/hub/project/create", json!({ "project": "app" })).data();
        Self { front: Relay::to(&node.url), node, place, engine, admin, database }
    }

    /// The project's address.
    pub fn url(&self) -> String {
        format!("{}/app", self.front.url)
    }

    /// `asked` are the fields of `token/create`.
    pub fn token(&self, asked: Value) -> Api {
        Api::new(&self.node.url, text(&self.admin.post("/hub/token/create", asked).data()["token"]))
    }

    pub fn member(&self, user: &str, role: &str) -> Api {
        let api = self.token(json!({ "user": user }));
        self.admin.post("/hub/member/set", json!({ "project": "app", "user": user, "role": role })).data();
        api
    }

    /// A checkout on the machine of a new member, who has signed in and done no more.
    pub fn newcomer(&self, user: &str, role: &str) -> Place {
        let place = Place::repo();
        place.sh(&format!("echo {} | leftoff remote login {}", self.member(user, role).token, self.url()));
        place
    }

    /// The same, with a clone of the project.
    pub fn home(&self, user: &str, role: &str) -> Place {
        let place = self.newcomer(user, role).with_env("LEFTOFF_ACTOR", user);
        place.ok(&format!("clone {}", self.url()));
        place
    }

    pub fn sql(&self, statement: &str) {
        match self.engine {
            Engine::Sqlite => {
                rusqlite::Connection::open(&self.database).unwrap().execute_batch(statement).unwrap();
            }
            #[cfg(feature = "clients")]
            Engine::Postgres => drop(postgres::psql(&self.database, statement)),
        }
    }

    /// Whether any file of the node's has `wanted` in it, or any row in PostgreSQL.
    pub fn holds(&self, wanted: &str) -> bool {
        #[cfg(feature = "clients")]
        if self.engine == Engine::Postgres && postgres::dump(&self.database).contains(wanted) {
            return true;
        }
        !self.place.try_sh(&format!("grep -rlF -e '{wanted}' \"$HOME\"")).stdout.is_empty()
    }

    /// Copies the database as an operator would, and gives the copy's address.
    pub fn back_up(&self) -> String {
        match self.engine {
            Engine::Sqlite => text(&self.place.json("hub backup copy.db")["file"]).to_owned(),
            #[cfg(feature = "clients")]
            Engine::Postgres => {
                let copy = SHARED.new_database();
                postgres::psql(&copy, &postgres::dump(&self.database));
                copy
            }
        }
    }

    /// Kills the node, and starts another on `database`, with the projections that the first one left.
    pub fn restart_on(&mut self, database: String) {
        self.node.kill();
        self.place = self.place.with_env("LEFTOFF_DATABASE", &database);
        (self.node, self.database) = (Node::start(&self.place, ""), database);
        self.admin = Api::new(&self.node.url, &self.admin.token);
        self.front.lead_to(Some(&self.node.url));
    }
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a text"))
}

/// One field of each item, sorted.
#[track_caller]
pub fn column(items: &[Value], field: &str) -> Vec<String> {
    let mut column: Vec<String> = items.iter().map(|item| text(&item[field]).to_owned()).collect();
    column.sort();
    column
}
