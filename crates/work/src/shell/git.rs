//! What a `git` command does to the work in a repository.

use std::collections::HashSet;

use super::Impact;
use super::arguments::{has_flag, is_one_of, may_have_flag, operands, skip_flags};
use super::programs::reads_unless;

const GLOBAL_VALUED_FLAGS: &str = "-C -c --git-dir --work-tree --namespace --config-env";
const READERS: &str = "blame cat-file check-attr check-ignore cherry count-objects describe diff diff-files \
    diff-index diff-tree for-each-ref grep log ls-files ls-tree merge-base name-rev range-diff rev-list \
    rev-parse shortlog show show-branch show-ref status version whatchanged";
/// These put `branch` and `tag` in their listing mode, where an operand is a pattern or a commit.
const LISTING_FLAGS: &str = "-l --list --contains --no-contains --merged --no-merged --points-at";
const REF_WRITING_FLAGS: &str = "-c -C -d -D -f -m -M -u --copy --delete --edit-description --force --move \
    --set-upstream-to --unset-upstream";
/// Files that a name with no extension is likely to mean.
const BARE_FILE_NAMES: &str = "Dockerfile Gemfile LICENSE Makefile README app crates lib src tests";

pub(super) fn impact(arguments: &[&str]) -> Impact {
    let command = skip_flags(arguments, GLOBAL_VALUED_FLAGS);
    let Some((name, rest)) = command.split_first() else { return reads_unless(arguments != ["--version"]) };
    match subcommand(name, rest) {
        Impact::ReadOnly => {
            reads_unless(may_configure_a_program(&arguments[..arguments.len() - command.len()]))
        }
        impact => impact,
    }
}

/// Which of the checkout's files a discarding command can touch.
#[derive(Debug, PartialEq, Eq)]
pub enum Reach {
    Everything,
    Untracked,
    /// Files of these names, and whatever is in folders of these names.
    Named(HashSet<String>),
    /// Everything, if a merge or the like was under way. What was there before that is put back.
    Operation,
    /// None: it drops a branch, a stash or another worktree.
    Elsewhere,
}

/// `None` unless `words`, one of [`super::Analysis::commands`], have git throw work away.
pub fn reach(words: &[String]) -> Option<Reach> {
    let (program, arguments) = words.split_first()?;
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    if program.rsplit('/').next() != Some("git") || impact(&arguments) != Impact::Discards {
        return None;
    }
    let (name, rest) = skip_flags(&arguments, GLOBAL_VALUED_FLAGS).split_first()?;
    let plain_name = |operand: &&str| {
        let name = operand.trim_end_matches('/').rsplit('/').next()?;
        let is_plain =
            !matches!(name, "" | "." | "..") && !operand.contains(['*', '?', '[', '{', '$', '`', ':']);
        is_plain.then(|| name.to_owned())
    };
    Some(match *name {
        "branch" | "stash" | "worktree" => Reach::Elsewhere,
        "clean" => Reach::Untracked,
        "merge" | "rebase" | "cherry-pick" | "revert" | "am" => Reach::Operation,
        "checkout" | "restore" if !may_have_flag(rest, "-f --force --pathspec-from-file") => {
            let names: Option<HashSet<String>> =
                operands(rest, "-s --source").iter().map(plain_name).collect();
            names.filter(|names| !names.is_empty()).map_or(Reach::Everything, Reach::Named)
        }
        _ => Reach::Everything,
    })
}

/// Many settings name a program to run, so only those that change the display are let through.
fn may_configure_a_program(globals: &[&str]) -> bool {
    let is_display = |setting: &str| {
        setting == "core.pager=cat"
            || ["color.", "core.quote", "log.date"].iter().any(|key| setting.starts_with(key))
    };
    has_flag(globals, "--config-env --exec-path")
        || globals.windows(2).any(|pair| pair[0] == "-c" && !is_display(pair[1]))
}

fn subcommand(name: &str, arguments: &[&str]) -> Impact {
    let has = |flags| has_flag(arguments, flags);
    let may_have = |flags| may_have_flag(arguments, flags);
    let operands = operands(arguments, "-b -B --orphan --format --sort");
    match (name, operands.first().copied()) {
        _ if may_have("--output") => Impact::Runs,
        ("reset", _) if may_have("--hard --merge") => Impact::Discards,
        ("checkout", _) if checkout_overwrites(arguments, &operands) => Impact::Discards,
        ("restore", _) if has("-S --staged") && !may_have("-W --worktree") => Impact::Edits,
        ("switch", _) if may_have("-f --force --discard-changes") => Impact::Discards,
        ("clean", _) if is_dry_clean(arguments) => Impact::ReadOnly,
        ("restore" | "clean", _) | ("stash", Some("drop" | "clear")) | ("worktree", Some("remove")) => {
            Impact::Discards
        }
        ("merge" | "rebase" | "cherry-pick" | "revert" | "am", _) if may_have("--abort --skip") => {
            Impact::Discards
        }
        ("read-tree", _) if has("-u") && has("--reset") => Impact::Discards,
        ("checkout-index" | "submodule", _) if may_have("-f --force") => Impact::Discards,
        ("branch", _) if has("-D") || (has("-d --delete") && has("-f --force")) => Impact::Discards,
        ("rm", _) => Impact::Removes,
        ("add" | "apply" | "mv", _) => Impact::Edits,
        ("branch" | "tag", operand) => {
            reads_unless(may_have(REF_WRITING_FLAGS) || (operand.is_some() && !has(LISTING_FLAGS)))
        }
        ("stash", _) => reads_unless(!matches!(arguments, ["list" | "show", ..])),
        ("config", Some("get" | "list")) | ("worktree", Some("list")) | ("submodule", Some("status")) => {
            Impact::ReadOnly
        }
        ("config", _) => reads_unless(!has("-l --list --get --get-all --get-regexp")),
        ("remote", None | Some("get-url")) | ("reflog", None | Some("show")) => Impact::ReadOnly,
        ("grep", _) => reads_unless(may_have("-O --open-files-in-pager")),
        _ => reads_unless(!is_one_of(name, READERS)),
    }
}

fn is_dry_clean(arguments: &[&str]) -> bool {
    // The `n` of `-enode_modules` belongs to a pattern.
    let flags: Vec<&str> = arguments.iter().filter_map(|flag| flag.split('e').next()).collect();
    has_flag(&flags, "-n --dry-run")
}

fn checkout_overwrites(arguments: &[&str], operands: &[&str]) -> bool {
    let names_paths = arguments.iter().rev().skip(1).any(|&argument| argument == "--");
    let creates_branch = has_flag(arguments, "-b -B -t --orphan --track");
    names_paths
        || may_have_flag(arguments, "-f -p --force --patch --ours --theirs --pathspec-from-file")
        || (!creates_branch
            && (operands.len() > 1 || operands.iter().any(|operand| looks_like_path(operand))))
}

/// `src/main.rs` is a path, while `feature/login` and `v1.2` are refs.
fn looks_like_path(operand: &str) -> bool {
    let has_extension = operand.rsplit_once('.').is_some_and(|(_, extension)| {
        extension != "x" && extension.starts_with(char::is_alphabetic) && !extension.contains('/')
    });
    has_extension
        || operand.starts_with(['.', '/', ':', '~'])
        || operand.ends_with('/')
        || operand.contains(['*', '?'])
        || operand.split('/').next().is_some_and(|first| is_one_of(first, BARE_FILE_NAMES))
}
