//! The real clients, pinned from npm, against a scripted model.

macro_rules! for_each_client {
    ($($scenario:ident),* $(,)?) => {$(
        mod $scenario {
            use leftoff_drill::Client;
            #[test] fn claude() { super::$scenario(Client::Claude) }
            #[test] fn codex() { super::$scenario(Client::Codex) }
            #[test] fn gemini() { super::$scenario(Client::Gemini) }
            #[test] fn pi() { super::$scenario(Client::Pi) }
        }
    )*};
}

mod crash_drill;
mod sessions;
mod tools;

use std::path::Path;

use leftoff_drill::{Agent, Client, Home};

use crate::support::{LEFTOFF, Place};

/// A repository, and a user who has run `setup`.
struct Bench {
    home: Home,
    place: Place,
}

impl Bench {
    fn new(setup: &str) -> Self {
        let (mut home, place) = (Home::new(), Place::repo());
        home.set_env("LEFTOFF_HOME", place.store()).prepend_path(Path::new(LEFTOFF).parent().unwrap());
        home.write(".gitconfig", &place.read("../.gitconfig"));
        let place = place.with_env("HOME", home.path().display());
        place.write("test.sh", "echo FAIL TestRefundRetry; exit 3\n");
        place.write("migrate.sh", "#!/bin/sh\necho $$ > began.tmp; mv began.tmp began; sleep 600\n");
        place.write(".gitignore", "began*\n").sh("chmod +x *.sh && git add . && git commit -qm scripts");
        place.ok(setup);
        Self { home, place }
    }

    fn agent(&self, client: Client) -> Agent<'_> {
        self.home.agent(client, &self.place.dir)
    }
}
