//! The man pages and completions of a release archive. Making them here keeps their generator out of the binary.
//!
//! `LEFTOFF_WRITE_SHARE=DIR` keeps them, laid out as under `/usr/local/share`.

use std::path::{Path, PathBuf};

use clap::CommandFactory;
use clap_complete::Shell;

use super::commands;

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions/leftoff"),
    (Shell::Fish, "fish/vendor_completions.d/leftoff.fish"),
    (Shell::Zsh, "zsh/site-functions/_leftoff"),
];

fn write(path: &Path, content: &[u8]) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

fn man_page(command: clap::Command) -> String {
    let source = concat!("leftoff ", env!("CARGO_PKG_VERSION"));
    let mut page = Vec::new();
    clap_mangen::Man::new(command.mut_subcommands(|below| {
        let is_hidden = below.is_hide_set() || below.get_name() == "help";
        below.hide(is_hidden)
    }))
    .source(source)
    .render(&mut page)
    .unwrap();
    // The notes are laid out already, and filling them would run the examples together.
    String::from_utf8(page).unwrap().replace(".SH EXTRA\n", ".SH NOTES\n.nf\n")
}

#[test]
fn every_command_gets_a_man_page_and_completions() {
    let scratch = tempfile::tempdir().unwrap();
    let dir = std::env::var_os("LEFTOFF_WRITE_SHARE").map_or(scratch.path().to_owned(), PathBuf::from);
    write(&dir.join("man/man1/leftoff.1"), man_page(crate::help::documented()).as_bytes());
    for (path, command) in commands() {
        let page = man_page(command);
        assert!(page.contains(".nf\n") && page.contains("Examples:"), "{page}");
        write(&dir.join(format!("man/man1/leftoff-{}.1", path.replace(' ', "-"))), page.as_bytes());
    }
    for (shell, file) in COMPLETIONS {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut crate::cli::Cli::command(), "leftoff", &mut script);
        assert!(String::from_utf8_lossy(&script).contains("needs-check"), "{shell} lacks a command's flags");
        write(&dir.join(file), &script);
    }
}
