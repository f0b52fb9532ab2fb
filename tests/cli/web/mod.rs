//! The web app: its guards over plain HTTP, and its pages in a real browser.

#[cfg(feature = "clients")]
mod browser;
mod guards;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crate::hub::rig::capped;
use crate::support::Place;

const UI: &str = "ui --no-open --listen 127.0.0.1:0";

/// A server that runs until it is dropped.
struct Served {
    child: Child,
    /// The first line that it printed.
    url: String,
}

impl Served {
    fn start(place: &Place, line: &str) -> Self {
        Self::of(place.leftoff(line))
    }

    fn of(mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let url = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { child, url }
    }

    fn ui(place: &Place) -> Self {
        Self::of(capped(place, UI))
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Starts a flow whose first step needs `plan.md` approved, and gives that step.
fn awaiting_approval(place: &Place) -> String {
    let file = "name = 'ship'\n[[step]]\nname = 'plan'\nartifacts = ['plan.md']\napproval = true\n[[step]]\nname = 'go'\nrun = 'true'";
    place.write("ship.toml", file).write("plan.md", "one\n");
    place.json("flow start ship.toml")["steps"][0]["id"].as_str().unwrap().to_owned()
}
