//! Ordinary work raises no alarm, in a session or outside one.

use super::{DIVERGE, lines, lost, repo};
use crate::support::Agent;

const REWRITE: &str = "sed s/edited/formatted/ long.txt > ../new && mv ../new long.txt";

/// Runs the steps on a dirty tree three ways: a call each, as one call, and unseen by hooks.
#[track_caller]
fn raises_no_alarm(steps: &[&str]) {
    let steps: Vec<String> = steps.iter().map(|step| step.replace("REWRITE", REWRITE)).collect();
    for (calls, is_seen) in [(steps.clone(), true), (vec![steps.join(" && ")], true), (steps, false)] {
        let place = repo();
        place.sh(DIVERGE);
        place.write("long.txt", lines(&[(30, "ahead")]));
        place.sh("git checkout -qb ahead && GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git commit -qam ahead && git checkout -q main");
        let agent = Agent::start(&place, "worker");
        agent.edit("long.txt", &lines(&[(1, "edited")]));
        agent.edit("new.txt", "new\n");
        for call in &calls {
            let checked = format!("{call} && touch ../ran");
            if is_seen {
                assert_eq!(agent.bash(&checked), "", "{call}");
            } else {
                place.sh(&checked);
            }
            place.sh("rm ../ran");
            assert_eq!(lost(&place), [""; 0], "{call}, seen: {is_seen}");
        }
    }
}

#[test]
fn editing_and_formatting() {
    raises_no_alarm(&["REWRITE", "mv new.txt renamed.txt"]);
    raises_no_alarm(&["git show HEAD:long.txt > long.txt"]);
}

#[test]
fn discarding_something_else_beside_an_edit() {
    raises_no_alarm(&["REWRITE", "git checkout -- a.txt", "git clean -fdq src", "git branch -qD other"]);
}

#[test]
fn formatting_and_committing_beside_a_removal() {
    raises_no_alarm(&["REWRITE", "git commit -qam work", "rm -f nothing", "git branch -qD other"]);
}

#[test]
fn stashing() {
    raises_no_alarm(&[
        "git stash -qu",
        "git stash pop -q",
        "git stash -q",
        "git stash apply -q",
        "git stash drop -q",
    ]);
}

#[test]
fn a_stash_that_is_applied_on_newer_commits_and_then_dropped() {
    raises_no_alarm(&[
        "git stash -q",
        "git merge -q ahead",
        "git stash apply -q",
        "git commit -qam work",
        "git stash drop -q",
    ]);
}

#[test]
fn switching_branch() {
    raises_no_alarm(&[
        "git switch -qc topic",
        "git add .",
        "git commit -qm work",
        "git checkout -q other",
        "git checkout -q --detach topic",
    ]);
}

#[test]
fn amending() {
    raises_no_alarm(&[
        "git commit -qam work",
        "git add .",
        "git commit -q --amend -m again",
        "git reset -q --soft HEAD~",
        "git reset -q",
    ]);
}

#[test]
fn rebasing() {
    raises_no_alarm(&[
        "git rebase -q --autostash ahead",
        "! git rebase --autostash other",
        "git rebase --abort",
    ]);
}

#[test]
fn finishing_a_conflicted_rebase() {
    raises_no_alarm(&[
        "! git rebase --autostash other",
        "echo both > a.txt",
        "git add a.txt",
        "GIT_EDITOR=true git rebase --continue",
    ]);
}

#[test]
fn aborting_a_merge() {
    raises_no_alarm(&["! git merge other", "git checkout --theirs a.txt", "git merge --abort"]);
}

#[test]
fn squash_merging() {
    raises_no_alarm(&[
        "git switch -qc topic",
        "git add .",
        "git commit -qm work",
        "git switch -q ahead",
        "git merge -q --squash topic",
        "git commit -qm squashed",
        "git branch -qD topic",
    ]);
}

#[test]
fn ignoring_a_file() {
    raises_no_alarm(&["echo new.txt > .gitignore"]);
}

#[test]
fn an_agent_that_clears_up_after_itself() {
    let place = repo();
    let agent = Agent::start(&place, "worker");
    agent.edit("scratch.py", "print(1)\n");
    agent.edit("build.sh", "mkdir out; echo built > out/program\n");
    agent.bash("sh build.sh");
    assert_eq!(agent.bash("rm -r scratch.py out"), "");
    assert_eq!(agent.edit("build.sh", ""), "");
    assert_eq!(lost(&place), [""; 0]);
}
