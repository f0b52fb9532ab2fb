//! Recording leaves the repository byte for byte as it was.

use serde_json::json;

use super::{DIVERGE, files, repo};
use crate::support::{Agent, Place};

#[track_caller]
fn is_left_alone(place: &Place, hooks_in: &Place) {
    // The first write names the project with a marker in git's folder.
    place.ok("snapshot save");
    place.write("long.txt", "dirty\n").write("new.txt", "new\n").sh("touch -t 202001010000 src/b.txt");
    let state = || {
        let status = place.sh("git --no-optional-locks status --porcelain=v2 --branch");
        (files(&place.dir), files(&place.dir.join(".git")), status)
    };
    let before = state();
    let agent = Agent::start(hooks_in, "worker");
    assert_eq!(state(), before);
    let shell =
        json!({ "tool_name": "Bash", "tool_input": { "command": "git reset --hard" }, "tool_use_id": "1" });
    let edit = json!({ "tool_name": "Write", "tool_input": { "file_path": place.dir.join("new.txt") }, "tool_use_id": "2" });
    for (event, payload) in [
        ("UserPromptSubmit", json!({ "prompt": "go" })),
        ("PreToolUse", shell.clone()),
        ("PostToolUse", shell),
        ("PreToolUse", edit.clone()),
        ("PostToolUse", edit),
        ("Stop", json!({})),
        ("SessionEnd", json!({ "reason": "other" })),
    ] {
        agent.hook(event, payload);
        assert_eq!(state(), before, "{event}");
    }
    let id = place.items("snapshot list")[0]["id"].as_str().unwrap().to_owned();
    for command in ["resume", "check -- true", &format!("snapshot show {id}"), &format!("snapshot diff {id}")]
    {
        hooks_in.ok(command);
        assert_eq!(state(), before, "{command}");
    }
    place.ok(&format!("snapshot restore {id} --to ../out"));
    assert_eq!([place.read("../out/long.txt"), place.read("../out/new.txt")], ["dirty\n", "new\n"]);
}

#[test]
fn at_rest_and_in_the_middle_of_an_operation() {
    for operation in ["git stash list", "! git merge other", "! git rebase other", "! git cherry-pick other"]
    {
        let place = repo();
        place.sh(&format!("{DIVERGE} && {operation}"));
        is_left_alone(&place, &place);
    }
}

#[test]
fn with_git_variables_inherited() {
    let (place, other) = (repo(), Place::repo());
    let (git_dir, before) = (other.dir.join(".git"), files(&other.dir.join(".git")));
    let inheriting = place
        .with_env("GIT_DIR", git_dir.display())
        .with_env("GIT_INDEX_FILE", git_dir.join("next").display());
    is_left_alone(&place, &inheriting);
    assert_eq!(files(&git_dir), before);
}

#[test]
fn the_first_hook_adds_only_the_marker() {
    let place = repo();
    let before = files(&place.dir.join(".git"));
    Agent::start(&place, "worker");
    let mut after = files(&place.dir.join(".git"));
    after.retain(|path, _| !path.to_string_lossy().starts_with("leftoff"));
    assert_eq!(after, before);
}
