//! Every command that a hint, a message or a help text names in the source is one that the parser takes.

use std::path::{Path, PathBuf};

use super::manual::is_fault;
use super::{commands, parse};

fn sources(dir: &Path, found: &mut Vec<PathBuf>) {
    for path in dir.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() && !["tests", "reference", "bench", "drill"].iter().any(|name| path.ends_with(name))
        {
            sources(&path, found);
        } else if path.extension().is_some_and(|it| it == "rs" || it == "html") && !path.ends_with("tests.rs")
        {
            found.push(path);
        }
    }
}

/// The words of the command at the start of `text`. What is filled in, or left to the reader, becomes `X`.
fn words(text: &str) -> Vec<String> {
    let ends = ["`", "\"", ". ", ", ", "; ", ")", "\\", "<", " >", " |", " [", ":*"];
    let end = ends.iter().filter_map(|end| text.find(end)).min().unwrap_or(text.len());
    let text = text[..end].replace("{scope}", "").replace("{{ ", "{").replace(" }}", "}");
    let word = |word: &str| match word.trim_end_matches('.').split(['|', '{']).next() {
        Some("" | "COMMAND") | None => "X".to_owned(),
        Some(word) => word.to_owned(),
    };
    let words = shlex::split(&text).unwrap_or_else(|| text.split_whitespace().map(str::to_owned).collect());
    words.iter().map(|it| word(it)).collect()
}

/// Each command that a line of source names, without `leftoff`.
fn named(line: &str, is_command: impl Fn(&str) -> bool) -> Vec<Vec<String>> {
    let after = |marks: &'static [&'static str]| {
        marks
            .iter()
            .flat_map(move |mark| line.match_indices(mark).map(|(at, _)| words(&line[at + mark.len()..])))
    };
    let surely = after(&[
        "`leftoff ",
        ": leftoff ",
        "(leftoff ",
        "<code>leftoff ",
        ".command(\"",
        ".command(&format!(\"",
    ]);
    // A sentence can start with the program's name too, and a short form such as `task done` leaves it out.
    let at_start = after(&["\"leftoff "]).filter(|words| words.first().is_some_and(|word| is_command(word)));
    let short = line
        .split('`')
        .skip(1)
        .step_by(2)
        .map(words)
        .filter(|words| words.len() > 1 && is_command(&words[0]));
    surely.chain(at_start).chain(short).collect()
}

#[test]
fn every_command_that_the_source_names_parses() {
    let (root, mut files, commands) = (Path::new(env!("CARGO_MANIFEST_DIR")), Vec::new(), commands());
    ["src", "crates"].iter().for_each(|dir| sources(&root.join(dir), &mut files));
    let (mut faults, mut seen) = (Vec::new(), 0);
    for path in files {
        let source = std::fs::read_to_string(&path).unwrap();
        for line in source.lines().take_while(|line| *line != "mod tests {" && *line != "#[test]") {
            for words in named(line, |word| commands.contains_key(word)) {
                seen += 1;
                let words = [vec!["leftoff".to_owned()], words].concat();
                // A command that is itself filled in cannot be told from here.
                let fault = parse(&words)
                    .err()
                    .filter(|error| is_fault(error, true) && !error.to_string().contains("'X'"));
                faults.extend(fault.map(|error| {
                    format!(
                        "{}: {}\n{}",
                        path.display(),
                        line.trim(),
                        error.to_string().lines().next().unwrap()
                    )
                }));
            }
        }
    }
    assert!(faults.is_empty() && seen > 200, "of {seen} commands:\n{}", faults.join("\n"));
}

#[test]
fn a_wrong_flag_or_subcommand_in_a_hint_is_found() {
    let hint =
        r#".hint(format!("See `leftoff task shw {id}`, `store prune --old`, or: leftoff sync {} --all"))"#;
    let found = named(hint, |word| word == "store");
    assert_eq!(found, [["task", "shw", "X"], ["sync", "X", "--all"], ["store", "prune", "--old"]]);
    for words in found {
        assert!(is_fault(&parse(&[vec!["leftoff".to_owned()], words].concat()).unwrap_err(), true));
    }
}
