//! Crews, each test on a tmux server of its own.

mod closing;
mod real;
mod reviving;
mod spawning;
mod talking;

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::Place;

const PATIENCE: Duration = Duration::from_secs(120);

struct Crew(Place);

impl Crew {
    fn new() -> Self {
        let place = Place::repo();
        let home = place.home();
        Self(
            place
                .with_env("LEFTOFF_TMUX_SOCKET", home.join("tmux").display())
                .with_env("TMPDIR", home.display()),
        )
    }

    fn tmux(&self, arguments: &str) -> String {
        self.sh(&format!("tmux -S \"$LEFTOFF_TMUX_SOCKET\" {arguments}"))
    }

    /// As a crash would: with no goodbye to anyone.
    fn kill_server(&self) {
        self.sh(&format!("kill -9 {}", self.tmux("display-message -p '#{pid}'")));
        self.until("every agent is dead", || {
            self.items("agent list").iter().all(|agent| agent["state"] == "dead")
        });
    }

    fn agent(&self, name: &str) -> Value {
        self.items("agent list").into_iter().find(|agent| agent["name"] == name).unwrap()
    }

    fn dir_of(&self, name: &str) -> Place {
        self.at(self.agent(name)["dir"].as_str().unwrap())
    }

    #[track_caller]
    fn until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        let started = Instant::now();
        while !holds() {
            if started.elapsed() > PATIENCE {
                let read = |agent: &Value| self.run(&format!("agent read {}", agent["name"])).stdout;
                let screens: Vec<String> = self.items("agent list").iter().map(read).collect();
                panic!("never true: {what}\n{}\n{}", self.ok("agent list"), screens.join("\n-----\n"));
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    #[track_caller]
    fn until_state(&self, name: &str, state: &str) {
        self.until(&format!("{name} is {state}"), || self.agent(name)["state"] == state);
    }

    #[track_caller]
    fn until_shown(&self, name: &str, text: &str) {
        self.until(&format!("{name} shows {text}"), || self.ok(&format!("agent read {name}")).contains(text));
    }

    /// Nothing, until the pane's shell has made the file.
    fn written(&self, path: &str) -> String {
        std::fs::read_to_string(self.dir.join(path)).unwrap_or_default()
    }

    /// The same place, with a script first on PATH.
    fn with_program(&self, name: &str, script: &str) -> Place {
        let bin = self.home().join("bin");
        self.write(bin.join(name), format!("#!/bin/sh\n{script}\n")).sh("chmod +x ../bin/*");
        self.with_env("PATH", format!("{}:{}", bin.display(), self.sh("printf %s \"$PATH\"")))
    }
}

impl std::ops::Deref for Crew {
    type Target = Place;

    fn deref(&self) -> &Place {
        &self.0
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.try_sh("tmux -S \"$LEFTOFF_TMUX_SOCKET\" kill-server");
    }
}
