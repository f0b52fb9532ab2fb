//! Snapshots, rescue and checks.

mod check;
mod coverage;
mod diff;
mod freshness;
mod limits;
mod quiet;
mod random;
mod rescue;
mod restore;
mod untouched;

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::support::Place;

/// Each file's mode and bytes. A symlink's bytes are its target.
type Files = BTreeMap<PathBuf, (u32, String)>;

/// Every file under `dir`, but for git's own.
fn files(dir: &Path) -> Files {
    let (mut found, mut pending) = (Files::new(), vec![dir.to_owned()]);
    while let Some(folder) = pending.pop() {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = path.symlink_metadata().unwrap();
            let content = match () {
                () if path.ends_with(".git") => continue,
                () if metadata.is_dir() => {
                    pending.push(path);
                    continue;
                }
                () if metadata.is_symlink() => {
                    path.read_link().unwrap().into_os_string().into_encoded_bytes()
                }
                () => std::fs::read(&path).unwrap(),
            };
            let file = (metadata.permissions().mode(), content.escape_ascii().to_string());
            found.insert(path.strip_prefix(dir).unwrap().to_owned(), file);
        }
    }
    found
}

/// The first `leftoff snapshot restore` command that `text` offers.
#[track_caller]
fn offered(text: &str) -> &str {
    let start = text.find("leftoff snapshot restore").unwrap_or_else(|| panic!("no restore in:\n{text}"));
    text[start..].split(['`', '\n']).next().unwrap()
}

/// Thirty numbered lines, with some of them replaced.
fn lines(replaced: &[(usize, &str)]) -> String {
    let line = |number| {
        replaced
            .iter()
            .find(|(at, _)| *at == number)
            .map_or(format!("line {number}"), |(_, text)| (*text).to_owned())
    };
    (1..=30).map(|number| line(number) + "\n").collect()
}

/// A repository that also has `long.txt`, which is long enough to merge.
fn repo() -> Place {
    let place = Place::repo();
    place.write("long.txt", lines(&[])).sh("git add . && git commit -qm long");
    place
}

fn with_remote(place: &Place) {
    place.sh("git init -q --bare ../origin.git && git remote add origin \"$HOME/origin.git\" && git push -qu origin main");
}

/// The paths that the packet reports as destroyed.
fn lost(place: &Place) -> Vec<String> {
    let reports = place.json("resume")["lost"].as_array().cloned().unwrap_or_default();
    let paths = reports.iter().flat_map(|report| report["paths"].as_array().unwrap());
    paths.map(|path| path.as_str().unwrap().to_owned()).collect()
}

/// Leaves `main` and `other` with conflicting commits to `a.txt`. `other` also adds `theirs.txt`.
const DIVERGE: &str = "git checkout -qb other && echo other > a.txt && echo theirs > theirs.txt && git add . \
    && GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git commit -qm other && git checkout -q main \
    && echo main > a.txt && GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git commit -qam main";
