//! Running a user's command, for a check or an effect.

mod held;
mod relay;

use std::ffi::OsString;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use bstr::ByteSlice;
pub(crate) use held::{Ended, Held};
use leftoff_ledger::{Error, Result};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::text;
pub(crate) use relay::{Ran, run};

use crate::codes;

const FIRST_LINE_BYTES_MAX: u64 = 256;

pub(crate) fn shell(script: &str) -> Vec<OsString> {
    ["sh", "-c", script].map(OsString::from).into()
}

/// The words as they are recorded, and as a shell would take them.
pub(crate) fn line(words: &[OsString]) -> Result<String> {
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    shlex::try_join(words.iter().map(|word| &**word)).map_err(|error| BAD_INPUT.error(error.to_string()))
}

/// Fails now if there is no such program, so that nothing is recorded of it.
pub(crate) fn in_dir(words: &[OsString], dir: &Path) -> Result<Command> {
    let (first, arguments) = words
        .split_first()
        .ok_or_else(|| BAD_INPUT.error("there is no command to run").hint("Put it after `--`."))?;
    let program = which::which_in(first, std::env::var_os("PATH"), dir)
        .map_err(|_| cannot_run(&first.to_string_lossy(), dir, "there is no such program"))?;
    if let Some((why, hint)) = first_line_fault(&program, dir) {
        return Err(cannot_run(&first.to_string_lossy(), dir, why).hint(format!("Nothing ran. {hint}")));
    }
    let mut command = Command::new(program);
    command.arg0(first).args(arguments).current_dir(dir);
    Ok(command)
}

/// Why a script's `#!` line cannot work, and what to do. The system would say only "No such file or directory".
fn first_line_fault(program: &Path, dir: &Path) -> Option<(String, &'static str)> {
    let mut start = Vec::new();
    std::fs::File::open(program).ok()?.take(FIRST_LINE_BYTES_MAX).read_to_end(&mut start).ok()?;
    let (line, _) = start.strip_prefix(b"#!")?.split_once_str("\n")?;
    let words = Vec::from_iter(line.to_str().ok()?.split([' ', '\t']).filter(|word| !word.is_empty()));
    // A carriage return does no harm after an argument that is not a program's name.
    let named = if let [env, name] = words[..]
        && env.ends_with("/env")
    {
        name
    } else {
        words.first()?
    };
    if named.ends_with('\r') {
        return Some(("its first line ends in CRLF".to_owned(), "Give the script LF line ends."));
    }
    let why = format!("its interpreter {} does not exist", text::code(words[0], 200));
    (!dir.join(words[0]).exists()).then_some((why, "Install that, or correct the script's first line."))
}

pub(crate) fn cannot_run(line: &str, dir: &Path, why: impl std::fmt::Display) -> Error {
    codes::CANNOT_RUN
        .error(format!("cannot run {} in {}: {why}", text::code(line, 200), dir.display()))
        .hint("Nothing ran. Give the program and each argument as separate words, or use: -- sh -c '…'")
}
