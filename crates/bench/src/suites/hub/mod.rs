//! A hub under load on loopback, on each database. The clients, the hub and PostgreSQL share the machine.

mod client;
mod postgres;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use client::Connection;
pub(super) use client::Node;
use postgres::Postgres;
use serde_json::{Value, json};

use crate::Bench;
use crate::fill::word;
use crate::report::{header, row, thousands, verdict};
use crate::stage::Stage;

const CLIENTS: usize = 32;
const SECONDS: u64 = 5;
const WATCHERS: usize = 1000;
const WATCHED_WRITES: usize = 20;
const PROJECTS: usize = 1000;
const OPS_PER_PROJECT: usize = 20;

struct Load {
    requests: usize,
    per_second: f64,
    p99_ms: f64,
}

/// Runs `work` on a connection for each client, at once.
fn on_each<R: Send>(node: &Node, work: impl Fn(usize, Connection) -> Result<R> + Sync) -> Result<Vec<R>> {
    std::thread::scope(|scope| {
        let work = &work;
        let clients =
            Vec::from_iter((0..CLIENTS).map(|client| scope.spawn(move || work(client, node.connect()?))));
        clients.into_iter().map(|client| client.join().expect("a client does not panic")).collect()
    })
}

/// Each client sends its next request as soon as it has an answer. `request` is given a number that no other has.
fn load(node: &Node, request: impl Fn(usize) -> (String, String) + Sync) -> Result<Load> {
    let started = Instant::now();
    let times = on_each(node, |client, mut connection| {
        let mut times = Vec::new();
        while started.elapsed() < Duration::from_secs(SECONDS) {
            let ((path, body), sent) = (request(times.len() * CLIENTS + client), Instant::now());
            connection.ask(&path, &body)?;
            times.push(sent.elapsed());
        }
        Ok(times)
    })?;
    let (seconds, mut times) = (started.elapsed().as_secs_f64(), times.concat());
    times.sort();
    let p99_ms = times[times.len() * 99 / 100].as_secs_f64() * 1000.0;
    Ok(Load { requests: times.len(), per_second: times.len() as f64 / seconds, p99_ms })
}

fn observation(project: &str, number: usize) -> (String, String) {
    let title = format!("{} {} {} {number}", word(number % 997), word(number % 31), word(number % 7));
    (
        format!("projects/{project}/add"),
        json!({ "kind": "observation", "title": title, "request_id": format!("r{number}") }).to_string(),
    )
}

fn data(connection: &mut Connection, path: &str, body: &str) -> Result<Value> {
    Ok(serde_json::from_str::<Value>(&connection.ask(path, body)?)?["data"].take())
}

fn create(connection: &mut Connection, project: &str) -> Result<Value> {
    data(connection, "hub/project/create", &json!({ "project": project }).to_string())
}

/// The longest time from sending a write until the last watcher has its event.
fn watch(writing: &Node, watched: &Node) -> Result<f64> {
    let mut writer = writing.connect()?;
    create(&mut writer, "watched")?;
    let open = |_| {
        let mut watcher = watched.connect()?;
        watcher.send("projects/watched/events", "")?;
        watcher.skip_to("event: ready").map(|_| watcher)
    };
    let (mut watchers, mut worst) = ((0..WATCHERS).map(open).collect::<Result<Vec<_>>>()?, Duration::ZERO);
    for number in 1..=WATCHED_WRITES {
        let ((path, body), sent) = (observation("watched", number), Instant::now());
        writer.ask(&path, &body)?;
        watchers.iter_mut().try_for_each(|watcher| watcher.skip_to(&format!("id: {number}-")).map(drop))?;
        worst = worst.max(sent.elapsed());
    }
    Ok(worst.as_secs_f64() * 1000.0)
}

fn fill_projects(node: &Node) -> Result<f64> {
    let mut connection = node.connect()?;
    (0..PROJECTS).try_for_each(|project| create(&mut connection, &format!("p{project}")).map(drop))?;
    on_each(node, |client, mut connection| {
        for project in (client..PROJECTS).step_by(CLIENTS) {
            for (path, body) in (0..OPS_PER_PROJECT).map(|number| observation(&format!("p{project}"), number))
            {
                connection.ask(&path, &body)?;
            }
            connection.ask(&format!("projects/p{project}/resume"), "")?;
        }
        Ok(())
    })?;
    node.megabytes()
}

/// Each figure as text, with whether it meets its target.
fn measure(stage: &Stage, database: &str, postgres: &Postgres) -> Result<Vec<(String, bool)>> {
    let node = Node::start(stage, database)?;
    let mut connection = node.connect()?;
    create(&mut connection, "load")?;
    let floor = postgres.pgbench(CLIENTS, SECONDS)?;
    let writes = load(&node, |number| observation("load", number))?;
    ensure!(
        create(&mut connection, "load")?["ops"] == writes.requests,
        "not every acknowledged write is in the log"
    );
    let nodes = data(&mut connection, "projects/load/list?limit=1000", "")?["items"].take();
    let ids = Vec::from_iter(nodes.as_array().into_iter().flatten().filter_map(|node| node["id"].as_str()));
    let reads =
        load(&node, |number| (format!("projects/load/show?id={}", ids[number % ids.len()]), String::new()))?;
    let lists = load(&node, |_| ("projects/load/list".to_owned(), String::new()))?;
    let other = (database == postgres.url).then(|| Node::start(stage, database)).transpose()?;
    let watch_ms = watch(&node, other.as_ref().unwrap_or(&node))?;
    let megabytes = fill_projects(&node)?;
    let rate = |load: &Load| thousands(load.per_second as usize);
    let p99 = |load: &Load| (format!("{:.1} ms", load.p99_ms), load.p99_ms < 25.0);
    Ok(vec![
        (
            format!(
                "{} (1/{:.1} of {})",
                rate(&writes),
                floor / writes.per_second,
                thousands(floor as usize)
            ),
            writes.per_second * 6.0 >= floor,
        ),
        p99(&writes),
        (rate(&reads), reads.per_second >= 10_000.0),
        p99(&reads),
        (rate(&lists), lists.per_second >= 10_000.0),
        (format!("{watch_ms:.0} ms"), watch_ms <= 100.0),
        (format!("{megabytes:.0} MB"), megabytes < 500.0),
    ])
}

pub fn run(bench: &Bench) -> Result<()> {
    let (stage, postgres) = (Stage::new(bench, "ops", 0, 1)?, Postgres::start()?);
    let on_sqlite = measure(&stage, &stage.home.join("hub.db").to_string_lossy(), &postgres)?;
    let on_postgres = measure(&stage, &postgres.url, &postgres)?;
    let cases = [
        ("Durable writes a second", "1/6 of pgbench"),
        ("Their p99", "25 ms"),
        ("`show` a second", "10,000"),
        ("Its p99", "25 ms"),
        ("`list` of 20 a second", "10,000"),
        ("A write to the last of 1,000 watchers, worst of 20", "100 ms"),
        ("Memory with 1,000 projects", "500 MB"),
    ];
    println!();
    header(&["Case", "SQLite", "PostgreSQL", "Target", ""]);
    for (((name, target), sqlite), postgres) in cases.into_iter().zip(on_sqlite).zip(on_postgres) {
        row([name, &sqlite.0, &postgres.0, target, verdict(sqlite.1 && postgres.1)]);
    }
    Ok(())
}
