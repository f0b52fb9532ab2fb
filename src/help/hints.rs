//! Making a hint's commands work from where the failed command was typed.

use crate::commands::Command;

const PROGRAM: &str = "leftoff ";
/// To these, `-p` and `-C` mean nothing, or something else.
const UNAIMED: [&str; 5] = ["demo", "hub", "project", "setup", "update"];

/// Puts `scope` in each command that `hint` names. Without it they would go to the project at hand.
pub fn aimed(hint: &str, scope: &str) -> String {
    let mut aimed = String::new();
    for piece in hint.split_inclusive(PROGRAM) {
        let word = piece.split(|letter: char| !letter.is_ascii_lowercase()).next().unwrap_or_default();
        let starts_command = aimed
            .strip_suffix(PROGRAM)
            .is_some_and(|before| before.is_empty() || before.ends_with('`') || before.ends_with(": "));
        if starts_command && !UNAIMED.contains(&word) && Command::parser(word).is_some() {
            aimed += scope;
        }
        aimed += piece;
    }
    aimed
}

#[test]
fn only_commands_about_a_project_are_aimed() {
    let hint =
        "Upgrade leftoff first (`leftoff update`), see `leftoff -p b log`, `leftoff list` or: leftoff sync";
    assert_eq!(
        aimed(hint, "-p a "),
        "Upgrade leftoff first (`leftoff update`), see `leftoff -p b log`, `leftoff -p a list` or: leftoff -p a sync"
    );
}
