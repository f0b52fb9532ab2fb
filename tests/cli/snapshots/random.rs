//! Random edits, random destruction, and every byte back.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::{files, offered, repo};
use crate::support::{Agent, Place};

const PATHS: &[&str] =
    &["a.txt", "long.txt", "src/b.txt", "src", "new", "new/inner", "src/d/e f.txt", "-é\n\"*"];
const DESTROYERS: &[&str] = &[
    "git reset -q --hard",
    "git checkout -q .",
    "git clean -fdxq",
    "git reset -q --hard && git clean -fdxq",
    "git stash -qu && git stash drop -q",
    "rm -rf ./*",
];

fn edit(place: &Place, random: &mut fastrand::Rng) {
    let [path, other] = [(); 2].map(|()| place.dir.join(random.choice(PATHS).unwrap()));
    for folder in path.ancestors().skip(1).take_while(|folder| *folder != place.dir) {
        if folder.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            std::fs::remove_file(folder).unwrap();
        }
    }
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let is_file = path.symlink_metadata().is_ok_and(|found| found.is_file());
    let clear = || std::fs::remove_file(&path).or_else(|_| std::fs::remove_dir_all(&path)).is_ok();
    match random.u8(..8) {
        0 => drop(clear()),
        1 if is_file => std::fs::set_permissions(&path, PermissionsExt::from_mode(0o700)).unwrap(),
        2 if is_file && other.parent() == Some(&place.dir) && !other.is_dir() => {
            std::fs::rename(&path, other).unwrap()
        }
        3 => {
            clear();
            symlink(format!("nowhere-{}", random.u8(..)), &path).unwrap();
        }
        4 => drop(place.sh("git add -A")),
        _ => {
            if !is_file {
                clear();
            }
            let length = random.choice([0, 1, 40, 20_000]).unwrap();
            std::fs::write(&path, (0..length).map(|_| random.u8(..)).collect::<Vec<u8>>()).unwrap();
        }
    }
}

#[test]
fn every_byte_comes_back_and_the_restore_can_be_undone() {
    for seed in 0..24 {
        let (place, mut random) = (repo(), fastrand::Rng::with_seed(seed));
        let agent = Agent::start(&place, "worker");
        for _ in 0..random.usize(1..12) {
            edit(&place, &mut random);
            if random.u8(..4) == 0 {
                agent.stop("so far");
            }
        }
        let (mut wanted, id) = (files(&place.dir), place.id("snapshot save"));
        place.sh("mkdir ../index && git checkout-index -a --prefix=../index/");
        agent.bash(DESTROYERS[seed as usize % DESTROYERS.len()]);
        let destroyed = files(&place.dir);

        let restored = place.json(&format!("snapshot restore {id} --delete"));
        let mut now = files(&place.dir);
        let path = |name: &serde_json::Value| std::path::PathBuf::from(name.as_str().unwrap());
        let staged = files(&place.at("../index").dir);
        for path in restored["from_staged"].as_array().unwrap().iter().map(path) {
            assert_eq!(now.remove(&path).unwrap().1, staged[&path].1, "seed {seed}: {path:?}");
            wanted.remove(&path);
        }
        // `rm` also takes clean files. They are git's to bring back, and it keeps no exact permissions.
        let covered = place.json(&format!("snapshot show {id} --stat"))["files"].take();
        let is_covered = |name: &std::path::Path| {
            covered.as_array().unwrap().iter().any(|file| path(&file["path"]) == name)
        };
        for (name, file) in wanted.iter().filter(|(name, _)| !is_covered(name)) {
            let committed = place.sh(&format!("git show HEAD:{}", name.display()));
            assert_eq!(committed.as_bytes().escape_ascii().to_string(), file.1, "seed {seed}: {name:?}");
            now.insert(name.clone(), file.clone());
        }
        assert_eq!(now, wanted, "seed {seed}");
        if let Some(undo) = restored["undo"].as_str() {
            place.sh(offered(undo));
        }
        assert_eq!(files(&place.dir), destroyed, "seed {seed}");
    }
}
