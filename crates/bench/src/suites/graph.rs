//! The work graph, and deciduous beside it where `DECIDUOUS` names that program.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::Bench;
use crate::fill::{COMMON_WORD, sentence, word};
use crate::report::{READ, Target, WRITE, header, row, sized, table, thousands, verdict};
use crate::stage::{Stage, output};
use crate::timing::{Case, measure, time_process};

fn id_of(item: &Value) -> Result<&str> {
    item["id"].as_str().context("the store lacks a node that the benchmark needs")
}

/// The newest goal that has its full tree.
pub fn full_goal(stage: &Stage) -> Result<String> {
    Ok(id_of(&stage.json("list goal")?["items"][1])?.to_owned())
}

pub fn run(bench: &Bench) -> Result<()> {
    let sizes = bench.sizes(&[10_000]);
    let stages =
        sizes.iter().map(|size| Stage::new(bench, "nodes", *size, 1000)).collect::<Result<Vec<_>>>()?;
    let (mut cases, mut rows) = (vec![bench.floors.read(), bench.floors.write()], Vec::new());
    for (stage, &size) in stages.iter().zip(&sizes) {
        let goal = full_goal(stage)?;
        ensure!(
            stage.json(&format!("trace {goal} --down"))?["items"]
                .as_array()
                .is_some_and(|items| items.len() == 100),
            "the trace is short"
        );
        let decision = id_of(&stage.json("list decision --until '1 hour ago'")?["items"][19])?.to_owned();
        let lines = [
            ("`show`", format!("show {decision}"), Target::times(1.5, READ)),
            ("`list`", "list".to_owned(), Target::times(1.5, READ)),
            ("`list task --status done`", "list task --status done".to_owned(), Target::times(1.5, READ)),
            ("`task ready`", "task ready".to_owned(), Target::times(1.5, READ)),
            ("`trace`, 100 nodes", format!("trace {goal} --down"), Target::times(4.0, READ)),
            ("`search`", format!("search {}", word(3000)), Target::times(4.0, READ)),
            ("`search`, a word in most nodes", format!("search {COMMON_WORD}"), Target::times(15.0, READ)),
            (
                "`add observation --parent`",
                format!("add observation 'The gateway times out, {{run}}' --parent {goal}"),
                Target::times(2.0, WRITE),
            ),
            (
                "`add decision`",
                "add decision 'Retry in the worker, {run}'".to_owned(),
                Target::times(2.0, WRITE),
            ),
            ("`task add`", "task add 'Add backoff, {run}'".to_owned(), Target::times(2.0, WRITE)),
            ("`task claim --next`", "task claim --next".to_owned(), Target::times(2.0, WRITE)),
        ];
        rows = lines.iter().map(|(name, _, target)| (*name, *target)).collect();
        cases.extend(lines.map(|(name, line, _)| stage.case(sized(name, size), line)));
    }
    table(&measure(cases, bench.runs)?, "nodes", &sizes, &rows);
    match std::env::var_os("DECIDUOUS") {
        Some(program) => beside_deciduous(bench, program.as_ref()),
        None => {
            println!("\nNot compared with deciduous: DECIDUOUS does not name its program.");
            Ok(())
        }
    }
}

/// A graph in the shape of `.deciduous/graph.json`, which both programs load.
fn shared_graph(nodes: usize) -> Value {
    let mut random = fastrand::Rng::with_seed(1);
    let (at, id) =
        ("2026-01-01T00:00:00+00:00", |number: usize| format!("00000000-0000-4000-8000-{number:012}"));
    let mut graph = json!({ "version": 1, "nodes": {}, "edges": {} });
    for number in 0..nodes {
        let (title, description) = (sentence(&mut random, 6), sentence(&mut random, 20));
        graph["nodes"][id(number)] = json!({
            "change_id": id(number), "node_type": "observation", "title": title, "description": description,
            "status": "pending", "created_at": at, "updated_at": at,
        });
        if number > 0 {
            let edge = format!("{number:020x}");
            graph["edges"][&edge] = json!({
                "edge_id": edge, "from_change_id": id(random.usize(..number)), "to_change_id": id(number),
                "edge_type": "leads_to", "created_at": at,
            });
        }
    }
    graph
}

fn beside_deciduous(bench: &Bench, program: &std::path::Path) -> Result<()> {
    println!();
    header(&["Case", "leftoff", "deciduous", "Faster by", "Target", ""]);
    for (nodes, target) in [(100, 4.0), (10_000, 30.0)] {
        let stage = Stage::new(bench, "ops", 0, 10)?;
        let deciduous = |arguments: &[&str]| {
            let mut command = stage.command(program);
            command.args(arguments).env("DECIDUOUS_NO_SERVER", "1");
            command
        };
        output(&mut deciduous(&["init", "--no-auto-update"]))?;
        output(stage.command("sh").args(["-c", "git add . && git commit -qm 'Set up deciduous'"]))?;
        stage.write(".deciduous/graph.json", &shared_graph(nodes).to_string())?;
        let loads = (
            time_process(&mut stage.leftoff("import .deciduous/graph.json"))?.ms,
            time_process(&mut deciduous(&["sync"]))?.ms,
        );
        ensure!(
            output(&mut deciduous(&["show", &nodes.to_string()]))?.contains("observation"),
            "deciduous did not load the graph"
        );
        let shown = id_of(&stage.json("list")?["items"][9])?.to_owned();
        let cases = vec![
            stage.case("add".to_owned(), "add observation 'The gateway times out, {run}'"),
            stage.case("show".to_owned(), format!("show {shown}")),
            Case::process("their add", |run| {
                Ok(deciduous(&["add", "observation", &format!("The gateway times out, {run}")]))
            }),
            Case::process("their show", |_| Ok(deciduous(&["show", "50"]))),
        ];
        let timings = measure(cases, bench.runs / 4)?;
        let pair = |name: &str| (timings[name].ms, timings[&format!("their {name}")].ms);
        for (name, (ours, theirs), target) in [
            ("`add`", pair("add"), target),
            ("`show`", pair("show"), target),
            ("loading (one run)", loads, 3.0),
        ] {
            let (case, faster) = (format!("{name}, {} nodes", thousands(nodes)), theirs / ours);
            row([
                case,
                format!("{ours:.1} ms"),
                format!("{theirs:.1} ms"),
                format!("{faster:.1}x"),
                format!("{target}x"),
                verdict(faster >= target).to_owned(),
            ]);
        }
    }
    Ok(())
}
