use super::{close, column, killed};
use crate::support::{Agent, Place, assert_has};

#[test]
fn finished_work_needs_attention_only_until_its_branch_is_merged_or_deleted() {
    let place = Place::repo();
    for branch in ["merged", "deleted", "waiting"] {
        place.sh(&format!(
            "git checkout -qb {branch} main && touch {branch} && git add . && git commit -qm {branch}"
        ));
        close(&place, "done", "Merge");
    }
    assert_eq!(place.items("review").len(), 3);
    place.sh("git checkout -q main && git merge -q merged && git branch -qD deleted");
    assert_eq!(column(&place, "review", "lane"), ["waiting"]);
    place.ok("lane close waiting");
    assert!(place.items("review").is_empty());
}

#[test]
fn a_dismissal_outlasts_recovery_and_quiets_the_next_session() {
    let place = Place::repo();
    killed(&place, "dead");
    assert_eq!(column(&place, "review", "kind"), ["unknown_outcome", "interrupted"]);
    for id in column(&place, "review", "id") {
        place.ok(&format!("review dismiss {id}"));
    }
    assert!(Agent::start(&place, "next").told.lines().count() <= 5);
    assert!(place.items("review").is_empty());
}

#[test]
fn each_command_works_from_where_the_reader_is() {
    let place = Place::repo();
    place.ok("lane create 'my notes'");
    place.ok("--lane 'my notes' closeout --outcome partial --summary s --next 'Write more'");
    let outside = place.at("..");
    for review in ["", "review --all", "review -p app", "review -C app"] {
        assert_has(&outside.sh(&column(&outside, review, "command")[0]), "> Write more");
    }
    assert!(outside.items("review --all --lane main").is_empty());
}
