use serde_json::json;

use super::{field, follow_hint, text, titles};
use crate::support::{Place, assert_has};

#[test]
fn ready_goes_by_priority_and_leaves_out_what_waits() {
    let place = Place::repo();
    let first = place.id("task add Later --priority 3");
    let blocked = place.id(&format!("task add Blocked --priority 0 --after {first}"));
    place.ok(&format!("task add Part --parent {blocked}"));
    place.ok("task add Sooner --priority 1 --label ui");
    assert_eq!(titles(&place, "task ready"), ["Sooner", "Later"]);
    assert_eq!(titles(&place, "task ready --label ui"), ["Sooner"]);
    assert_eq!(titles(&place, "task tree"), ["Blocked", "Part", "Sooner", "Later"]);
    assert_has(text(&place.fails(7, &format!("task claim {blocked}"))["message"]), "`Later` (open)");
    place.ok(&format!("task skip {first}"));
    assert_eq!(titles(&place, "task ready"), ["Blocked", "Sooner", "Part"]);
}

#[test]
fn a_page_of_the_tree_starts_as_the_whole_tree_does() {
    for count in [6, 300] {
        let place = Place::repo();
        let issue = |number: usize| {
            let at = format!("2026-01-01T00:{:02}:{:02}Z", number / 60, number % 60);
            let priority = if number == count - 3 { 0 } else { 2 };
            let (id, title) = (format!("t-{number}"), format!("T{number}"));
            json!({ "id": id, "title": title, "status": "open", "issue_type": "task", "priority": priority, "created_at": at })
        };
        place.write("../file", String::from_iter((0..count).map(|number| format!("{}\n", issue(number)))));
        place.ok("import ../file");
        assert_eq!(titles(&place, "task tree --limit 3"), [&format!("T{}", count - 3), "T0", "T1"]);
    }
}

#[test]
fn only_a_claim_is_offered_an_early_start() {
    let place = Place::repo();
    let first = place.id("task add First");
    let second = place.id(&format!("task add Second --after {first}"));
    for (verb, is_offered) in [("claim", true), ("done", false)] {
        let refusal = place.fails(7, &format!("task {verb} {second}"));
        assert_eq!(text(&refusal["hint"]).contains("--out-of-order"), is_offered);
    }
}

#[test]
fn a_cycle_is_refused_and_printed_even_through_a_parent() {
    let place = Place::repo();
    let a = place.id("task add A");
    let b = place.id(&format!("task add B --after {a}"));
    let part = place.id(&format!("task add Part --parent {b}"));
    let message = format!("that would make a cycle: {0} `A` blocks {1} `B` blocks {0} `A`", &a[..8], &b[..8]);
    assert_eq!(place.fails(2, &format!("link {b} {a} --as blocks"))["message"], message);
    place.fails(2, &format!("link {a} {b} --as requires"));
    assert_has(text(&place.fails(2, &format!("link {part} {a} --as blocks"))["message"]), "`Part`");
    place.fails(2, &format!("edit {b} --parent {part}"));

    let before = place.id("task add Before");
    place.ok(&format!("link {before} {a} --as blocks"));
    place.fails(2, &format!("edit {before} --parent {b}"));
    // A whole may wait for its own part.
    place.ok(&format!("link {part} {b} --as blocks"));
}

#[test]
fn an_open_task_is_not_superseded_while_it_would_be_handed_out() {
    let place = Place::repo();
    let add = format!("add task New --supersedes {}", place.id("task add Old"));
    follow_hint(&place, &place.fails(4, &add));
    place.ok(&add);
    assert_eq!(titles(&place, "task ready"), ["New"]);
}

#[test]
fn reopening_makes_dependants_stale_until_each_is_done_again_in_order() {
    let place = Place::repo();
    let mut chain = vec![place.id("task add A")];
    for title in ["B", "C", "D"] {
        chain.push(place.id(&format!("task add {title} --after {}", chain.last().unwrap())));
    }
    let statuses = || chain.iter().map(|id| field(&place, id, "status")).collect::<Vec<_>>();
    let [a, b, c, _] = &chain[..] else { unreachable!() };
    place.ok(&format!("task done {a}"));
    place.ok(&format!("task done {b} --note 'first result'"));
    place.ok(&format!("task claim {c}"));
    place.ok(&format!("task reopen {a} --why 'the schema changed'"));
    assert_eq!(statuses(), ["open", "stale", "stale", "open"]);
    assert_eq!(field(&place, c, "stale_reason"), format!("{} was reopened: the schema changed", &a[..8]));
    place.fails(7, &format!("task done {b}"));

    place.ok(&format!("task done {a}"));
    assert_eq!(statuses(), ["done", "stale", "stale", "open"]);
    assert_eq!(titles(&place, "task ready"), ["B"]);
    place.fails(7, &format!("task done {c}"));
    place.ok(&format!("task done {b} --note 'second result'"));
    assert_eq!(statuses(), ["done", "done", "stale", "open"]);
    place.ok(&format!("task done {c}"));
    assert_eq!(titles(&place, "task ready"), ["D"]);
    assert_has(&place.ok(&format!("show {b}")), "done: first result");
}

#[test]
fn staleness_crosses_a_long_chain_into_a_task_that_waits_for_all_of_it() {
    const LENGTH: usize = 600;
    let issue = |number: usize| {
        let after = if number == LENGTH { 0..LENGTH } else { number.saturating_sub(1)..number };
        let after: Vec<_> = after.map(|before| json!({ "depends_on_id": format!("t-{before}") })).collect();
        format!(
            "{}\n",
            json!({ "id": format!("t-{number}"), "title": "T", "status": "closed", "dependencies": after })
        )
    };
    let place = Place::repo();
    place.write("chain.jsonl", (0..=LENGTH).map(issue).collect::<String>()).ok("import chain.jsonl");
    place.ok("task reopen t-0 --why again");
    assert_eq!(place.items("list --status stale --limit 0").len(), LENGTH);
    assert_has(&place.ok("list --status stale --limit 0"), "waits for 100+");
    assert_eq!(place.items("task ready").len(), 1);
}
