//! The closeout's questions, on a real terminal.

use std::time::{Duration, Instant};

use super::column;
use crate::support::{Place, assert_has};

/// A shell in a tmux server of its own.
struct Terminal(Place);

impl Terminal {
    fn open(place: &Place) -> Self {
        let terminal = Self(place.clone());
        terminal.tmux("-f /dev/null new-session -d -x 200 -y 50 sh");
        terminal
    }

    fn tmux(&self, arguments: &str) -> String {
        self.0.sh(&format!("tmux -S ../tmux {arguments}"))
    }

    #[track_caller]
    fn wait_for(&self, wanted: &str) -> &Self {
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            let screen = self.tmux("capture-pane -p");
            if screen.contains(wanted) {
                return self;
            }
            assert!(Instant::now() < deadline, "expected {wanted:?} in:\n{screen}");
            std::thread::sleep(Duration::from_millis(30));
        }
    }

    fn enter(&self, keys: &str) -> &Self {
        self.tmux(&format!("send-keys {keys} Enter"));
        self
    }

    /// Gives two answers, and kills the closeout at the third question.
    fn die_halfway(&self) {
        self.enter(
            r#"'sh -c "echo \$\$ > ../pid; exec leftoff closeout"; stty sane; clear; echo exit-$((1 + 1))'"#,
        );
        self.wait_for("Changed: a.txt").wait_for("How does the work stand?").enter("Down");
        self.wait_for("What was done?").enter("'Half of it'").wait_for("What comes next?");
        self.0.sh("kill -9 $(cat ../pid)");
        self.wait_for("exit-2");
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.0.try_sh("tmux -S ../tmux kill-server");
    }
}

#[test]
fn a_killed_closeout_is_recovered_with_the_answers_that_it_had() {
    let place = Place::repo();
    Terminal::open(place.write("a.txt", "changed")).die_halfway();
    assert_has(&place.ok("resume"), "did not finish it: partial. The account is DEGRADED (missing: next).");
    assert_eq!(column(&place, "recover", "summary"), ["Half of it"]);
    assert!(place.items("recover").is_empty());
}

#[test]
fn a_killed_closeout_can_be_finished() {
    let place = Place::repo();
    let terminal = Terminal::open(place.write("a.txt", "changed"));
    terminal.die_halfway();
    terminal.enter("'leftoff closeout'").wait_for("Go on with the closeout").enter("");
    terminal
        .wait_for("What comes next?")
        .enter("'The rest'")
        .wait_for("A blocker?")
        .enter("")
        .wait_for("Checkpoint");
    assert!(place.items("recover").is_empty());
    assert_eq!(column(&place, "history", "summary"), ["Half of it"]);
    assert_eq!(column(&place, "history", "quality"), ["complete"]);
}
