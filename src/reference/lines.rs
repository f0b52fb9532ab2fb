//! Finding the `leftoff` commands in shell text, and parsing them with the real parser.

use std::collections::BTreeMap;

use clap::Command;

/// Every command and subcommand that help shows, by its path, such as `task add`.
pub fn commands() -> BTreeMap<String, Command> {
    let (mut found, mut pending) = (BTreeMap::new(), vec![(String::new(), crate::help::documented())]);
    while let Some((path, parent)) = pending.pop() {
        for command in parent.get_subcommands().filter(|it| it.get_name() != "help" && !it.is_hide_set()) {
            let path = format!("{path} {}", command.get_name()).trim_start().to_owned();
            found.insert(path.clone(), command.clone());
            pending.push((path, command.clone()));
        }
    }
    found
}

/// The words of each `leftoff` command in a script. Lines may start with a prompt.
pub fn invocations(script: &str) -> Vec<Vec<String>> {
    let script = script.replace("\\\n", " ").replace("$$", "1");
    let mut found = Vec::new();
    for line in script.lines().map(|line| line.trim().trim_start_matches("$ ")) {
        let substituted = line.split_once("$(").and_then(|(_, rest)| rest.rsplit_once(')'));
        let line = substituted.map_or(line, |(inner, _)| inner);
        let words = shlex::split(line);
        assert!(words.is_some() || !line.starts_with("leftoff "), "a quote is not closed in: {line}");
        for command in
            words.unwrap_or_default().split(|word| ["|", "&&", "||", "&", ";"].contains(&word.as_str()))
        {
            let is_start = |at: &usize| {
                command[*at] == "leftoff"
                    && (command[..*at].iter().all(|word| word.contains('=')) || command[at - 1] == "--")
            };
            if let Some(start) = (0..command.len()).find(is_start) {
                let is_redirection = |word: &&String| word.trim_start_matches('2').starts_with(['<', '>']);
                found.push(
                    command[start..].iter().take_while(|word| !is_redirection(word)).cloned().collect(),
                );
            }
        }
    }
    found
}

/// The path of the command that the words run.
pub fn parse(words: &[String]) -> Result<String, clap::Error> {
    let matches = <crate::cli::Cli as clap::CommandFactory>::command().try_get_matches_from(words)?;
    let path = std::iter::successors(matches.subcommand(), |(_, below)| below.subcommand());
    Ok(path.map(|(name, _)| name).collect::<Vec<_>>().join(" "))
}

#[test]
fn commands_are_found_wherever_a_shell_would_run_them() {
    let script =
        "$ A=1 leftoff a 'b c' > out # no\nX=$(leftoff d)\ncat leftoff | leftoff e \\\n f\nleftoff: said";
    assert_eq!(
        invocations(script),
        [vec!["leftoff", "a", "b c"], vec!["leftoff", "d"], vec!["leftoff", "e", "f"]]
    );
}
