use super::titles;
use crate::support::{Agent, Place};

#[test]
fn any_text_is_a_query() {
    let place = Place::repo();
    let cases = [
        ("Fix foo-bar", "foo-bar"),
        ("Call a.b() once", "a.b()"),
        ("Café crème", "cafe"),
        ("Resume parser", "résumé"),
        ("修复数据库连接", "数据库"),
        ("Retrying payments", "retry"),
        ("Use --force-with-lease", "--force"),
        ("Left near right", "NEAR(left"),
        ("Say \"hello world\"", "\"hello"),
    ];
    for (title, _) in cases {
        place.ok(&format!("add goal -- '{title}'"));
    }
    for (title, query) in cases {
        let found = titles(&place, &format!("search -- '{query}'"));
        assert_eq!(found, if query == "NEAR(left" { vec![] } else { vec![title] }, "{query}");
    }
    for query in ["*", "\"", "AND", "title:x", "^(", "🙂", "\"world hello\"", "据连"] {
        assert!(titles(&place, &format!("search '{query}'")).is_empty(), "{query}");
    }
}

#[test]
fn it_ranks_titles_first_and_reaches_notes_checkpoints_and_prompts() {
    let place = Place::repo();
    let best = place.id("add goal Backoff");
    place.ok("add goal Other --body 'a long text that mentions backoff once among many other words'");
    assert_eq!(titles(&place, "search backoff"), ["Backoff", "Other"]);
    assert_eq!(place.json("search backoff unheard")["partial"], true);

    place.ok(&format!("note {best} jitter"));
    place.ok("closeout --outcome done --summary 'Added jitter' --next rest");
    Agent::start(&place, "one").prompt("Why jitter?");
    let mut found = titles(&place, "search jitter");
    found.sort();
    assert_eq!(found, ["Added jitter", "Backoff", "Why jitter?"]);

    place.ok(&format!("remove {best}"));
    assert_eq!(titles(&place, "search backoff"), ["Other"]);
}

#[test]
fn among_very_many_matches_a_title_still_comes_first() {
    let place = Place::repo();
    let issue =
        |number| format!("{{\"id\":\"a-{number}\",\"title\":\"Other\",\"description\":\"gateway\"}}\n");
    place.write("many.jsonl", (0..600).map(issue).collect::<String>()).ok("import many.jsonl");
    place.ok("add observation 'The gateway'");
    place.ok("add observation Newer --body gateway");
    let found = place.json("search gateway --limit 2");
    assert_eq!([&found["items"][0]["title"], &found["items"][1]["title"]], ["The gateway", "Newer"]);
    assert_eq!(found["newest_only"], true);
}
