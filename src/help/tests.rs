use std::collections::BTreeSet;

use super::*;
use crate::reference::{commands, invocations, parse};

#[test]
fn the_first_screen_names_every_command_once_and_fits() {
    let mut grouped: Vec<&str> = GROUPS.iter().flat_map(|(_, names)| names.split(' ')).collect();
    grouped.extend(EVERY_DAY);
    grouped.sort_unstable();
    let top: BTreeSet<String> = commands().into_keys().filter(|path| !path.contains(' ')).collect();
    assert_eq!(grouped, Vec::from_iter(&top), "each command needs one place in GROUPS");

    let screen =
        command().term_width(100).try_get_matches_from(["leftoff", "--help"]).unwrap_err().to_string();
    assert!(screen.lines().count() <= 40 && screen.lines().all(|line| line.len() <= 100), "{screen}");
}

#[test]
fn every_command_shows_an_example_of_itself_that_parses() {
    for path in commands().into_keys() {
        let shown = command().try_get_matches_from(format!("leftoff help {path}").split(' ')).unwrap_err();
        let shown = shown.to_string();
        assert_eq!(shown.matches("Example").count(), 1, "examples belong in examples.txt:\n{shown}");
        let (_, lines) = shown.split_once("Examples:").expect(&shown);
        let used: Vec<String> = invocations(lines)
            .iter()
            .map(|words| parse(words).unwrap_or_else(|error| panic!("{words:?}: {error}")))
            .collect();
        let is_own = |used: &String| format!("{used} ").starts_with(&format!("{path} "));
        assert!(used.iter().any(is_own), "src/help/examples.txt needs an example under [{path}]");
        assert!(lines.lines().all(|line| line.len() <= 100), "{lines}");
    }
}

#[test]
fn every_argument_says_what_it_is() {
    let mut silent = Vec::new();
    for (path, command) in commands() {
        let shown = command.get_arguments().filter(|it| !it.is_hide_set() && it.get_help().is_none());
        silent.extend(shown.map(|argument| format!("{path}: {}", argument.get_id())));
    }
    assert!(silent.is_empty(), "these need a doc comment: {silent:?}");
}

#[test]
fn every_example_belongs_to_one_command() {
    let mut headings: Vec<&str> =
        EXAMPLES.lines().filter_map(|line| line.strip_prefix('[')?.strip_suffix(']')).collect();
    headings.sort_unstable();
    assert_eq!(headings, Vec::from_iter(commands().keys()));
}
