//! The written pages of the manual name only commands, flags and pages that exist. `tests/cli/manual.rs` runs them.

use std::path::{Path, PathBuf};

use clap::error::{ContextKind, ErrorKind};

use super::{invocations, parse};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<(PathBuf, String)> {
    let dirs = [PathBuf::from(ROOT), Path::new(ROOT).join("docs")];
    let files = dirs.into_iter().flat_map(|dir| dir.read_dir().unwrap()).map(|entry| entry.unwrap().path());
    let is_written =
        |path: &PathBuf| path.extension().is_some_and(|it| it == "md") && !path.ends_with("commands.md");
    files.filter(is_written).map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// A block holds whole commands. A sentence may name one without its arguments.
pub fn is_fault(error: &clap::Error, in_sentence: bool) -> bool {
    let value = error.get(ContextKind::InvalidValue).map(ToString::to_string).unwrap_or_default();
    match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => false,
        ErrorKind::InvalidValue | ErrorKind::ValueValidation if value.is_empty() => !in_sentence,
        // A word in capitals stands for a value.
        ErrorKind::InvalidValue | ErrorKind::ValueValidation => !value.chars().all(char::is_uppercase),
        ErrorKind::MissingRequiredArgument
        | ErrorKind::MissingSubcommand
        | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => !in_sentence,
        _ => true,
    }
}

#[test]
fn every_command_in_the_manual_parses() {
    let (mut faults, mut seen) = (Vec::new(), 0);
    for (path, page) in pages() {
        let mut scripts = Vec::new();
        for (index, part) in page.split("```").enumerate() {
            match index % 2 {
                0 => scripts
                    .extend(part.split('`').skip(1).step_by(2).map(|span| (span.replace('\n', " "), true))),
                _ => scripts.push((part.to_owned(), false)),
            }
        }
        for (script, in_sentence) in scripts {
            for mut words in invocations(&script) {
                seen += 1;
                words.retain(|word| !word.starts_with('[') && !word.ends_with(']') && word != "COMMAND");
                let fault = parse(&words).err().filter(|error| is_fault(error, in_sentence));
                faults.extend(fault.map(|error| format!("{}: {}\n{error}", path.display(), words.join(" "))));
            }
        }
    }
    assert!(faults.is_empty() && seen > 100, "of {seen} commands:\n{}", faults.join("\n"));
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    for (path, page) in pages() {
        let prose: String =
            page.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2)).collect();
        for link in prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            let leads_somewhere =
                link.is_empty() || link.contains("://") || path.with_file_name(link).exists();
            assert!(leads_somewhere, "{} links to {link}", path.display());
        }
    }
    let readme = std::fs::read_to_string(Path::new(ROOT).join("README.md")).unwrap();
    for entry in Path::new(ROOT).join("docs").read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(
            !name.ends_with(".md") || readme.contains(&format!("(docs/{name})")),
            "README.md lacks {name}"
        );
    }
}
