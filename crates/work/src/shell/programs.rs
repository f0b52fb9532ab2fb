//! What each known program does with its arguments.

use super::arguments::{has_flag, is_one_of, may_have_flag, operands, skip_flags};
use super::{Impact, git, sed, wrappers};

/// No argument makes these write.
const READERS: &str = ": [ [[ basename cat cd cksum cmp column comm cut df diff dirname du echo egrep exit \
    expr false fgrep fold free grep head hexdump id jq ls lsof md5sum nl nproc od paste pgrep popd printenv \
    printf ps pushd pwd read readlink realpath rev seq set sha1sum sha256sum sha512sum shasum sleep stat \
    strings tac tail test tr true type uname uptime wc whereis which whoami";
const EDITORS: &str = "apply_patch chmod cp dos2unix ln mkdir mv patch sd touch";
const FORMATTERS: &str =
    "autopep8 black clang-format gofmt gofumpt goimports isort prettier rustfmt shfmt stylua yapf";
const REMOVERS: &str = "rimraf rm rmdir shred truncate unlink";
const SYSTEM_FOLDERS: &str = "/bin /usr/bin /usr/local/bin /opt/homebrew/bin";

/// With `has_unseen_arguments`, an expansion or xargs could supply any flag.
pub(super) fn impact(program: &str, arguments: &[&str], has_unseen_arguments: bool) -> Impact {
    let name = file_name(program);
    let impact = match name {
        "leftoff" => return leftoff(arguments),
        "export" => reads_unless(arguments.iter().any(|argument| wrappers::redirects_programs(argument))),
        _ if is_one_of(name, READERS) => Impact::ReadOnly,
        _ => match impact_by_arguments(name, arguments) {
            Impact::ReadOnly => reads_unless(has_unseen_arguments),
            impact => impact,
        },
    };
    // `./ls` could be anything.
    if impact == Impact::ReadOnly { reads_unless(system_name(program).is_none()) } else { impact }
}

/// The name of a program that is found by the `PATH` or in a system folder.
pub(super) fn system_name(program: &str) -> Option<&str> {
    program
        .rsplit_once('/')
        .map_or(Some(program), |(folder, name)| is_one_of(folder, SYSTEM_FOLDERS).then_some(name))
}

pub(super) fn reads_unless(may_write: bool) -> Impact {
    if may_write { Impact::Runs } else { Impact::ReadOnly }
}

pub(super) fn edits_if(writes: bool) -> Impact {
    if writes { Impact::Edits } else { Impact::ReadOnly }
}

fn file_name(program: &str) -> &str {
    program.rsplit_once('/').map_or(program, |(_, name)| name)
}

fn impact_by_arguments(name: &str, arguments: &[&str]) -> Impact {
    let may_have = |flags| may_have_flag(arguments, flags);
    match name {
        "git" => git::impact(arguments),
        "sed" | "gsed" => sed::impact(arguments),
        "find" => find(arguments),
        "awk" | "gawk" => awk(arguments),
        "rg" => reads_unless(has_flag(arguments, "--pre --hostname-bin")),
        "fd" | "fdfind" => reads_unless(has_flag(arguments, "-x -X --exec --exec-batch")),
        "file" => reads_unless(may_have("-C --compile")),
        "tree" => edits_if(may_have("-o -R")),
        "sort" if may_have("--compress-program") => Impact::Runs,
        "sort" => edits_if(may_have("-o --output")),
        "uniq" => edits_if(operands(arguments, "-f -s -w").len() > 1),
        "tee" => edits_if(operands(arguments, "").iter().any(|&file| file != "/dev/null")),
        "date" => reads_unless(
            may_have("--set")
                || arguments.iter().any(|argument| argument.starts_with("-s"))
                || operands(arguments, "-d -r").iter().any(|format| !format.starts_with('+')),
        ),
        "env" | "hostname" => reads_unless(!arguments.is_empty()),
        "command" => reads_unless(!has_flag(arguments, "-v -V")),
        "perl" if arguments.iter().any(|argument| edits_in_place(argument)) => Impact::Edits,
        "rsync"
            if arguments.iter().any(|flag| flag.starts_with("--del") || *flag == "--remove-source-files") =>
        {
            Impact::Removes
        }
        _ => {
            let (name, arguments) = skip_launcher(name, arguments);
            if is_one_of(name, REMOVERS) {
                Impact::Removes
            } else if is_one_of(name, EDITORS) || formats(name, arguments) {
                Impact::Edits
            } else {
                Impact::Runs
            }
        }
    }
}

fn leftoff(arguments: &[&str]) -> Impact {
    let own =
        arguments.iter().position(|&argument| argument == "--").map_or(&[][..], |end| &arguments[..end]);
    let runs_command = own.contains(&"check") || own.windows(2).any(|pair| pair == ["effect", "run"]);
    if runs_command { Impact::SelfRecorded } else { Impact::ReadOnly }
}

fn find(arguments: &[&str]) -> Impact {
    let mut greatest = Impact::ReadOnly;
    let mut arguments = arguments.iter().copied();
    while let Some(argument) = arguments.next() {
        greatest = greatest.max(match argument {
            "-delete" => Impact::Removes,
            "-fls" | "-fprint" | "-fprint0" | "-fprintf" => Impact::Edits,
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let command: Vec<&str> =
                    arguments.by_ref().take_while(|word| !matches!(*word, ";" | "+")).collect();
                match command[..] {
                    [program, ref rest @ ..] if file_name(program) != "find" => {
                        match impact(program, rest, true) {
                            Impact::ReadOnly => Impact::Runs,
                            impact => impact,
                        }
                    }
                    _ => Impact::Runs,
                }
            }
            _ => Impact::ReadOnly,
        });
    }
    greatest
}

/// An awk program writes only through a redirection, a pipe, `system` or an extension.
fn awk(arguments: &[&str]) -> Impact {
    let rest = skip_flags(arguments, "-F -v");
    let is_plain_flag =
        |flag: &&str| !flag.starts_with('-') || flag.starts_with("-F") || flag.starts_with("-v");
    let is_plain = |program: &&str| !program.contains(['>', '|', '@']) && !program.contains("system");
    reads_unless(!(arguments.iter().all(is_plain_flag) && rest.first().is_some_and(is_plain)))
}

/// Whether this is perl's `-i`, alone or after other switches as in `-0pi`.
fn edits_in_place(argument: &str) -> bool {
    let is_switch = |letter: char| letter.is_ascii_digit() || "aplnw".contains(letter);
    argument.strip_prefix('-').is_some_and(|cluster| cluster.trim_start_matches(is_switch).starts_with('i'))
}

/// Turns `npx prettier` or `python -m black` into the tool that it starts.
fn skip_launcher<'a>(name: &'a str, arguments: &'a [&'a str]) -> (&'a str, &'a [&'a str]) {
    let launched = match (name, arguments) {
        ("npx" | "bunx" | "uvx", rest)
        | ("npm" | "pnpm" | "yarn" | "bundle", ["exec" | "dlx", rest @ ..])
        | ("uv" | "poetry" | "pipx", ["run", rest @ ..])
        | ("python" | "python3", ["-m", rest @ ..]) => skip_flags(rest, "-p --package --with"),
        _ => &[],
    };
    launched
        .split_first()
        .map_or((name, arguments), |(tool, rest)| (tool.split('@').next().unwrap_or(tool), rest))
}

/// A formatter that only checks is run for its exit code, like a test.
fn formats(name: &str, arguments: &[&str]) -> bool {
    let mut operands = operands(arguments, "");
    operands.retain(|operand| !operand.starts_with('+'));
    let is_formatter = match (name, &operands[..]) {
        ("npm" | "pnpm" | "yarn" | "bun", ["run", script, ..] | [script, ..])
        | ("make" | "just", [script]) => is_one_of(script, "fmt format format:fix format:write prettier"),
        ("cargo" | "go" | "deno" | "dprint" | "terraform" | "zig", ["fmt", ..]) => true,
        ("ruff" | "biome" | "dart" | "dotnet" | "mix", ["format", ..]) => true,
        _ => is_one_of(name, FORMATTERS),
    };
    is_formatter
        && !arguments.iter().any(|argument| is_one_of(argument, "--check -check --check-only --dry-run"))
}
