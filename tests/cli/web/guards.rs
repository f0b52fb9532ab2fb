//! The pages over plain HTTP: what they let in, and what they give.

use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request};

use super::{Served, UI, awaiting_approval};
use crate::hub::rig::send_unended;
use crate::support::{Agent, Place, assert_has, assert_lacks};

struct Reply {
    status: u16,
    headers: HeaderMap,
    body: String,
}

impl Reply {
    fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    fn code(&self) -> Value {
        serde_json::from_str::<Value>(&self.body).unwrap()["error"]["code"].take()
    }
}

fn send(url: &str, headers: &[(&str, &str)], body: Option<&Value>) -> Reply {
    send_text(url, headers, body.map(Value::to_string))
}

fn send_text(url: &str, headers: &[(&str, &str)], body: Option<String>) -> Reply {
    let request = Request::builder().uri(url).method(if body.is_some() { "POST" } else { "GET" });
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let agent =
        ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None).build();
    let response = agent.new_agent().run(request.body(body.unwrap_or_default()).unwrap());
    let (parts, mut body) = response.unwrap().into_parts();
    Reply { status: parts.status.as_u16(), headers: parts.headers, body: body.read_to_string().unwrap() }
}

/// What a browser knows once it has opened the printed URL.
struct Tab {
    served: Served,
    origin: String,
    project: String,
    cookie: String,
    token: String,
}

impl Tab {
    fn open(place: &Place) -> Self {
        Self::on(Served::ui(place))
    }

    fn on(served: Served) -> Self {
        let origin = served.url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/");
        let entered = send(&served.url, &[], None);
        let cookie = entered.header("set-cookie").split(';').next().unwrap().to_owned();
        let project = format!("{origin}{}", entered.header("location"));
        let page = send(&project, &[("cookie", &cookie)], None).body;
        let token = page.split("data-token=\"").nth(1).unwrap().split('"').next().unwrap().to_owned();
        Self { served, origin, project, cookie, token }
    }

    fn get(&self, page: &str) -> Reply {
        send(&format!("{}{page}", self.project), &[("cookie", &self.cookie)], None)
    }

    fn headers(&self) -> [(&str, &str); 3] {
        [("cookie", &self.cookie), ("origin", &self.origin), ("x-leftoff-token", &self.token)]
    }

    fn call(&self, action: &str, request_id: &str, fields: &Value) -> Reply {
        let call = json!({ "action": action, "request_id": request_id, "fields": fields });
        send(&format!("{}/call", self.project), &self.headers(), Some(&call))
    }
}

fn recorded() -> Place {
    let place = Place::repo();
    place.ok("closeout --outcome partial --summary Private --next Backoff");
    place
}

#[test]
fn nothing_is_shown_without_the_secret_and_the_cookie_goes_to_no_other_server() {
    let place = recorded();
    let tab = Tab::open(&place);
    let prefix = tab.project.split('/').nth(3).unwrap();
    let entered = send(&tab.served.url, &[], None);
    for attribute in ["HttpOnly", "SameSite=Lax", &format!("Path=/{prefix}/")] {
        assert_has(entered.header("set-cookie"), attribute);
    }
    assert_lacks(entered.header("location"), "secret");
    for path in [
        "/",
        "/app",
        "/app/lane",
        "/app/events",
        "/-/events",
        "/app?secret=wrong",
        "/app?secret=",
        &format!("/{prefix}/app/lane"),
    ] {
        let reply = send(&format!("{}{path}", tab.origin), &[("cookie", "leftoff=wrong")], None);
        assert_eq!(reply.status, 401, "{path}");
        assert_lacks(&format!("{} {:?}", reply.body, reply.headers), prefix);
        assert_lacks(&reply.body, "Private");
    }
    let crowded = format!("leftoff=planted; {}", tab.cookie);
    let page = send(&format!("{}/lane", tab.project), &[("cookie", &crowded)], None);
    assert_has(&page.body, "Private");
    assert_has(page.header("content-security-policy"), "default-src 'none'; script-src 'self'");
    assert_eq!(page.header("cache-control"), "no-store");
    assert_ne!(Tab::open(&place).cookie, tab.cookie);
}

#[test]
fn a_write_needs_this_host_this_origin_and_the_pages_token() {
    let place = recorded();
    let tab = Tab::open(&place);
    let (url, ops) = (format!("{}/call", tab.project), place.items("log").len());
    let call = json!({ "action": "add", "request_id": "one", "fields": { "kind": "goal", "title": "Ship" } });
    let [cookie, origin, token] = tab.headers();
    let refused: [&[(&str, &str)]; 7] = [
        &[cookie, origin],
        &[cookie, token],
        &[cookie, origin, ("x-leftoff-token", "wrong")],
        &[cookie, token, ("origin", "http://127.0.0.1:1")],
        &[cookie, token, ("origin", "null")],
        &[cookie, token, ("origin", "http://other.example"), ("host", "other.example")],
        &[cookie, token, ("origin", "https://other.example")],
    ];
    for headers in refused {
        assert_eq!(send(&url, headers, Some(&call)).status, 403, "{headers:?}");
    }
    assert_eq!(send(&url, &[origin, token], Some(&call)).status, 401);
    assert_eq!(send(&tab.project, &[cookie, ("host", "other.example")], None).status, 403);
    assert_eq!(send(&url, &tab.headers(), Some(&json!({ "action": "add", "fields": {} }))).status, 400);
    for page in [
        "",
        "/lane",
        "/closeout",
        "/graph",
        "/tasks",
        "/nodes",
        "/flows",
        "/effects",
        "/conflicts",
        "/search?q=private",
    ] {
        assert_eq!(tab.get(page).status, 200, "{page}");
    }
    for page in ["/call", "/show/zzzzzzzz", "/lane?lane=none", "/flows/zzzzzzzz", "/files/zzzzzzzz", "x"] {
        assert_eq!(tab.get(page).status, 404, "{page}");
    }
    assert_eq!(tab.get("/lane?cursor=%FF.x").status, 400);
    assert_eq!(place.items("log").len(), ops);
    assert_eq!(send(&url, &tab.headers(), Some(&call)).status, 200);
    assert_eq!(place.items("list goal").len(), 1);
}

#[test]
fn it_listens_only_on_loopback_and_keeps_the_secret_out_of_the_browsers_arguments() {
    let place = recorded();
    assert_has(
        place.fails(2, "ui --no-open --listen 0.0.0.0:0")["message"].as_str().unwrap(),
        "not a loopback",
    );
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    assert_eq!(
        place.fails(1, &format!("ui --listen {}", taken.local_addr().unwrap()))["code"],
        "cannot_listen"
    );
    // Only there does `BROWSER` say which browser to start.
    if cfg!(target_os = "linux") {
        place
            .write("../browser", "#!/bin/sh\necho \"$1\" > ../opened\n")
            .sh("chmod +x ../browser && mkfifo ../opened");
        let place = place
            .with_env("BROWSER", place.home().join("browser").display())
            .with_env("TMPDIR", place.home().display());
        let served = Served::start(&place, "ui --listen localhost:0");
        let opened = place.sh("timeout 60 cat ../opened");
        let file = opened.trim().strip_prefix("file://").unwrap();
        assert_has(&place.read(file), &served.url);
        assert_eq!(place.sh(&format!("stat -c %a {file}")), "600\n");
    }
}

#[test]
fn an_attachment_is_only_ever_a_download() {
    let place = recorded();
    let (goal, picture) =
        (place.id("add goal Ship"), "<svg xmlns='http://www.w3.org/2000/svg' onload='alert(1)'/>");
    let file = place.write("a\"b.svg", picture).id(&format!("attach {goal} 'a\"b.svg'"));
    let reply = Tab::open(&place).get(&format!("/files/{file}"));
    assert_eq!(reply.body, picture);
    assert_eq!(reply.header("content-type"), "application/octet-stream");
    assert_eq!(reply.header("content-disposition"), "attachment; filename*=UTF-8''a%22b.svg");
    assert_eq!(reply.header("x-content-type-options"), "nosniff");
}

#[test]
fn any_name_of_a_project_has_a_page() {
    let place = recorded();
    for name in ["..", "a/b?c#d %2F", "événements"] {
        place.ok(&format!("init '{name}'"));
        assert_has(&Tab::open(&place).get("/lane").body, "Private");
    }
}

#[test]
fn only_a_person_approves_and_only_the_digest_that_was_shown() {
    let place = recorded();
    let step = awaiting_approval(&place);
    let shown = || {
        let proposal = place.json("flow show")["steps"][0]["proposal"].take();
        json!({ "id": step, "digest": proposal["digest"], "round": proposal["round"] })
    };
    let (first, tab) = (shown(), Tab::open(&place));
    assert_eq!(
        Tab::open(&place.with_env("CLAUDECODE", 1)).call("task/approve", "a", &first).code(),
        "person_only"
    );
    place.write("plan.md", "two\n");
    assert_eq!(tab.call("task/approve", "b", &first).code(), "review_outdated");
    let second = shown();
    assert_eq!(tab.call("task/approve", "c", &second).status, 200);
    assert_has(&tab.call("task/approve", "c", &second).body, "already_applied");
    place.ok(&format!("task done {step}"));
    place.ok(&format!("task reopen {step} --why again"));
    assert_eq!(tab.call("task/approve", "d", &second).code(), "review_outdated");
}

#[test]
fn with_no_checkout_a_flow_is_shown_and_what_was_submitted_is_approved() {
    let place = recorded();
    let step = awaiting_approval(&place);
    let (away, gone) = (place.at(".."), |place: &Place| drop(place.sh("mv app gone")));
    let proposal = || away.json("-p app flow show")["steps"][0]["proposal"].take();
    gone(&away);
    assert_has(&away.ok("-p app flow show"), "files and checks were not looked at");
    assert_eq!(
        (proposal(), away.json(&format!("-p app show {step}"))["status"].take()),
        (Value::Null, json!("open"))
    );
    away.sh("mv gone app");
    place.fails(7, "flow run");
    let submitted = place.json(&format!("task submit {step}"));
    assert_eq!(place.items("log").iter().filter(|op| op["verb"] == "task submit").count(), 1);
    gone(&away);
    assert_eq!(proposal()["digest"], submitted["digest"]);
    let mut tab = Tab::open(&away);
    tab.project.push_str("app");
    assert_eq!(
        tab.call("task/approve", "a", &json!({ "id": step, "digest": submitted["digest"] })).status,
        200
    );
    assert_eq!(away.fails(2, &format!("-p app task done {step}"))["code"], "no_checkout");
    away.sh("mv gone app");
    assert_has(&place.write("plan.md", "two\n").run("flow run").stderr, "superseded: plan.md changed");
    place.write("plan.md", "one\n").ok("flow run");
}

#[test]
fn a_lane_is_seen_from_its_own_worktree() {
    let place = recorded();
    place.sh("git worktree add -q ../side -b side");
    place.at("../side").write("only-here.txt", "x").ok("snapshot save");
    let tab = Tab::open(&place);
    assert_has(&tab.get("/lane?lane=side").body, "A only-here.txt");
    assert_lacks(&tab.get("/lane").body, "only-here.txt");
}

#[test]
fn the_timeline_gives_each_checkpoint_and_session_once_across_its_pages() {
    let place = Place::repo();
    let mut reader = Agent::start(&place, "reader");
    reader.prompt("entry reader.").stop("Read it.");
    reader.kill();
    place.sh("for n in $(seq 23); do leftoff closeout --retroactive --degraded --blocker x --summary \"entry $n.\"; done");
    let tab = Tab::open(&place);
    let timeline = |query: &str| {
        tab.get(&format!("/lane{query}")).body.split("id=\"timeline\"").nth(1).unwrap().to_owned()
    };
    let first = timeline("");
    let earlier = first.split("class=\"more\" href=\"").nth(1).unwrap().split('"').next().unwrap();
    let both = format!("{first}{}", timeline(earlier));
    let entries: Vec<&str> =
        both.split("entry ").skip(1).map(|rest| rest.split('.').next().unwrap()).collect();
    let wanted: Vec<String> =
        (1..=23).rev().map(|number| number.to_string()).chain(["reader".to_owned()]).collect();
    assert_eq!(entries, wanted);
}

#[test]
fn behind_tls_a_hubs_cookie_is_secure_and_signing_in_leads_nowhere_else() {
    let place = Place::plain();
    let token = place.json("hub token create --user owner")["token"].as_str().unwrap().to_owned();
    let hub = Served::start(&place, "hub serve --listen 127.0.0.1:0 --public-url https://hub.example");
    let sign_in = |origin: &str, next: &str| {
        let (url, headers) =
            (format!("{}/-/sign-in", hub.url), [("host", "hub.example"), ("origin", origin)]);
        send_text(&url, &headers, Some(format!("token={token}&next={next}")))
    };
    let signed_in = sign_in("https://hub.example", "%2Fapp%2Flane%3Flane%3Da");
    assert_eq!(signed_in.header("location"), "/app/lane?lane=a");
    assert_has(signed_in.header("set-cookie"), "__Host-leftoff=");
    assert_has(signed_in.header("set-cookie"), "HttpOnly; SameSite=Lax; Secure; Path=/;");
    for next in ["//other.example", "/%5Cother.example", "/%09/other.example", "https://other.example"] {
        assert_eq!(sign_in("https://hub.example", next).header("location"), "/");
    }
    for origin in ["http://hub.example", "https://hub.example:8443", "https://other.example"] {
        assert_eq!(sign_in(origin, "/").status, 403, "{origin}");
    }
    assert_eq!(send(&format!("{}/?secret={token}", hub.url), &[], None).status, 401);
}

#[test]
fn a_form_past_its_limit_is_refused() {
    let tab = Tab::open(&recorded());
    let url = format!("{}/call", tab.project);
    let answer = send_unended(&url, &tab.headers(), (4 << 20) + 1);
    assert!(answer.starts_with("HTTP/1.1 413") && answer.contains("4 MiB"), "{answer}");
    let deep = format!(r#"{{"action": "add", "fields": {{"title": {}"#, "[".repeat(1 << 20));
    assert_eq!(send_text(&url, &tab.headers(), Some(deep)).code(), "bad_input");
}

#[test]
fn all_projects_are_shown_with_few_open_files_and_git_runs_only_where_it_tells_something() {
    let place = recorded();
    place.sh("set -e; for number in $(seq 30); do mkdir ../p$number; leftoff -C ../p$number init; done
        for name in clean dirty side; do
            git clone -q . ../$name; cd ../$name; git remote remove origin
            [ $name != side ] || { git checkout -qb side; git commit -q --allow-empty -m more; }
            [ $name != dirty ] || echo precious > new.txt
            leftoff closeout --outcome done --summary S --next N; cd ../app
        done
        for number in $(seq 30); do leftoff -C ../p$number add goal Goal; done
        rm ../dirty/new.txt");
    let traced = place.with_env("GIT_TRACE2_EVENT", place.home().join("trace").display());
    let mut ui = traced.command("sh");
    ui.args(["-c", &format!("ulimit -n 100; exec leftoff {UI}")]);
    let tab = Tab::on(Served::of(ui));
    let home = tab.project.trim_end_matches("app");
    let page = send(home, &[("cookie", &tab.cookie)], None).body;
    assert_eq!(page.matches("Nothing needs attention").count(), 31, "{page}");
    assert!(page.contains("lost work") && page.contains("not merged"), "{page}");

    let each =
        ["dirty", "app", "side"].map(|name| place.items(&format!("-p {name} review"))[0]["id"].clone());
    assert_eq!(Vec::from_iter(traced.items("review --all").iter().map(|item| item["id"].clone())), each);
    let trace = place.read("../trace");
    let ran_in =
        |name: &str| trace.contains(&format!(r#""worktree":"{}""#, place.home().join(name).display()));
    assert_eq!(["dirty", "side", "clean", "app", "p1"].map(ran_in), [true, true, false, false, false]);
    assert_eq!(trace.matches(r#""name":"status""#).count(), 2);
}
