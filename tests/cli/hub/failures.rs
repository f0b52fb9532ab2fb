//! Two nodes on one PostgreSQL, while each part fails in turn.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use leftoff_drill::postgres::{Server, psql};
use serde_json::{Value, json};

use super::rig::{Api, Engine, Hub, Node, Relay, column, text, wait_for};
use crate::support::Place;

const WRITERS: usize = 32;
/// How many writes are acknowledged between one failure and the next.
const WRITES_PER_STAGE: usize = 100;
const WRITES_PER_TASK: usize = 20;
const LAST_VERB: &str = "decide";

/// The same token at both nodes.
struct Caller([Api; 2]);

impl Caller {
    /// Sends the request to each node in turn, until one decides it.
    fn insist(&self, first: usize, path: &str, fields: &Value) -> (u16, Value) {
        let (mut nodes, mut decided) = (self.0.iter().cycle().skip(first % 2), None);
        wait_for(|| {
            decided = nodes.next().unwrap().try_post(path, fields).filter(|reply| reply.status != 503);
            decided.is_some()
        });
        decided.map(|reply| (reply.status, reply.body)).unwrap()
    }

    /// The ops up to the last, over however many connections that takes.
    fn watch(&self, first: usize) -> Vec<Value> {
        let (mut seen, mut nodes) = (Vec::<Value>::new(), self.0.iter().cycle().skip(first));
        wait_for(|| {
            let stream =
                nodes.next().unwrap().events(Some(seen.last().map_or("0", |op| text(&op["cursor"]))));
            stream.into_iter().flatten().filter(|event| event.name != "ready").any(|event| {
                assert_eq!(event.data["seq"], seen.len() + 1, "{event:?}");
                seen.push(event.data);
                seen[seen.len() - 1]["verb"] == LAST_VERB
            })
        });
        seen
    }
}

#[derive(Default)]
struct Acknowledged {
    /// Titles, by the node's id.
    goals: BTreeMap<String, String>,
    /// Each writer that was told that it holds the task.
    holders: BTreeMap<String, BTreeSet<usize>>,
    replays: usize,
}

fn write(
    number: usize,
    caller: &Caller,
    tasks: &[String],
    noted: &Mutex<Acknowledged>,
    is_over: &AtomicBool,
) {
    let mut tried = BTreeSet::new();
    for round in (0..).take_while(|_| !is_over.load(Ordering::SeqCst)) {
        let title = format!("{number}-{round}");
        let (status, answer) =
            caller.insist(number, "add", &json!({ "kind": "goal", "title": title, "request_id": title }));
        assert_eq!(status, 200, "{answer}");
        let task = {
            let mut noted = noted.lock().unwrap();
            noted.replays += usize::from(answer["outcome"] == "already_applied");
            noted.goals.insert(text(&answer["data"]["id"]).to_owned(), title);
            &tasks[(noted.goals.len() / WRITES_PER_TASK).min(tasks.len() - 1)]
        };
        if tried.insert(task) {
            let (status, answer) =
                caller.insist(number, "task/claim", &json!({ "id": task, "request_id": task }));
            assert!([200, 409].contains(&status), "{answer}");
            noted
                .lock()
                .unwrap()
                .holders
                .entry(task.clone())
                .or_default()
                .extend((status == 200).then_some(number));
        }
    }
}

/// Lets the writers end when the test does, even by a panic.
struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

#[test]
fn every_acknowledged_write_is_stored_once_through_a_kill_a_restart_and_lost_answers() {
    let server = Server::start(|_| String::new());
    let database = server.new_database();
    let hub = Hub::on(Engine::Postgres, Place::plain(), database.clone(), "");
    let mut second = Node::start(&hub.place, "");
    let second_front = Relay::to(&second.url);
    let fronts = [&hub.front, &second_front];
    for (seed, front) in (0..).zip(fronts) {
        let mut random = fastrand::Rng::with_seed(seed);
        front.lose_answers(move |request| request.starts_with("POST") && random.usize(..10) == 0);
    }
    let caller = |api: &Api| Caller(fronts.map(|front| Api::new(&front.url, &api.token)));
    let writers =
        Vec::from_iter((0..WRITERS).map(|number| caller(&hub.member(&format!("w{number}"), "writer"))));
    let tasks = Vec::from_iter((0..30).map(|number| hub.admin.add("task", &format!("Task {number}"))));
    let (admin, noted, is_over) =
        (&caller(&hub.admin), &Mutex::<Acknowledged>::default(), &AtomicBool::new(false));
    let progress = || {
        let wanted = noted.lock().unwrap().goals.len() + WRITES_PER_STAGE;
        wait_for(|| noted.lock().unwrap().goals.len() >= wanted);
    };

    let watched = std::thread::scope(|scope| {
        let (ending, tasks) = (Ending(is_over), &tasks);
        let watchers = [0, 1, 0, 1].map(|first| scope.spawn(move || admin.watch(first)));
        let start = |(number, caller)| scope.spawn(move || write(number, caller, tasks, noted, is_over));
        let writing: Vec<_> = writers.iter().enumerate().map(start).collect();
        progress();
        second_front.lead_to(None);
        second.kill();
        progress();
        second = Node::start(&hub.place, "");
        second_front.lead_to(Some(&second.url));
        progress();
        server.crash();
        assert_eq!([hub.admin.get("//livez").status, hub.admin.get("//readyz").status], [200, 503]);
        server.resume();
        progress();
        drop(ending);
        writing.into_iter().for_each(|writer| writer.join().unwrap());
        admin.insist(0, LAST_VERB, &json!({ "title": "End", "chose": "Now", "request_id": "last" }));
        watchers.map(|watcher| watcher.join().unwrap())
    });

    let Acknowledged { goals, holders, replays } = std::mem::take(&mut *noted.lock().unwrap());
    assert!(replays > 0 && holders.values().all(|holders| holders.len() == 1), "{replays} {holders:?}");
    let ops = tasks.len() + goals.len() + holders.len() + 1;
    assert_eq!(psql(&database, "SELECT count(*), max(seq) FROM log").trim(), format!("{ops}|{ops}"));
    assert!(watched.iter().all(|seen| seen.len() == ops && *seen == watched[0]));
    for url in [&hub.node.url, &second.url] {
        let (api, mut stored, mut path) = (Api::new(url, &hub.admin.token), Vec::new(), String::new());
        loop {
            let page = api.get(&format!("list?kind=goal&limit=0{path}")).data();
            stored.extend(page["items"].as_array().unwrap().iter().cloned());
            let Some(next) = page["next"].as_str() else { break };
            path = format!("&cursor={next}");
        }
        assert_eq!(column(&stored, "id"), Vec::from_iter(goals.keys().cloned()));
        assert_eq!(column(&stored, "title"), Vec::from_iter(BTreeSet::from_iter(goals.values().cloned())));
        assert_eq!(
            column(&api.items("list?status=in_progress&limit=0"), "id"),
            Vec::from_iter(holders.keys().cloned())
        );
        assert!(api.items("conflicts").is_empty());
    }
}
