//! The hub, through its API and the commands. Each scenario runs on SQLite and on PostgreSQL.

macro_rules! on_each_database {
    ($($scenario:ident),* $(,)?) => {$(
        mod $scenario {
            use crate::hub::rig::Engine;
            #[test] fn sqlite() { super::$scenario(Engine::Sqlite) }
            #[cfg(feature = "clients")]
            #[test] fn postgres() { super::$scenario(Engine::Postgres) }
        }
    )*};
}

mod access;
mod claims;
mod erasing;
mod events;
#[cfg(feature = "clients")]
mod failures;
mod hints;
mod limits;
mod operating;
#[cfg(feature = "clients")]
mod outside;
mod refusals;
mod requests;
pub mod rig;
mod syncing;
