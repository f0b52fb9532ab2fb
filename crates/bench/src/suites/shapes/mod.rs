//! Every command, hook, tool, page and API action on stores of odd shapes, by its ratio to the floor.

mod hub;
mod names;
mod steps;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use self::hub::Hub;
use self::names::{Names, id_in};
use self::steps::Steps;
use super::{mcp, web};
use crate::Bench;
use crate::fill::shapes::{SESSION, Shape};
use crate::floors::Floors;
use crate::report::{READ, WRITE, header, row, thousands};
use crate::stage::{Stage, fill, output, source_path};
use crate::timing::{Sample, measure, median, time_call, time_process};

const FILES: usize = 100;
const ROUNDS_MAX: usize = 7;
/// No new round of a surface begins after this long on one shape.
const PATIENCE: Duration = Duration::from_millis(1500);
const LABEL_CHARACTERS_MAX: usize = 44;

/// A step, on one shape.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Timed {
    surface: &'static str,
    step: &'static str,
    writes: bool,
    shape: usize,
}

#[derive(Default)]
struct Results {
    milliseconds: BTreeMap<Timed, Vec<f64>>,
    /// By shape, and whether it is the write floor. They are timed between the rounds, since a machine drifts.
    floors: BTreeMap<(usize, bool), Vec<f64>>,
    failures: Vec<String>,
}

struct Trial<'a> {
    shape: usize,
    names: Names,
    floors: &'a Floors,
    results: &'a mut Results,
}

impl Trial<'_> {
    /// A step that fails ends its surface, and the others go on.
    fn time(
        &mut self,
        (surface, steps, rounds): (&'static str, &Steps, usize),
        mut run: impl FnMut(&mut Names, &str, bool) -> Result<Sample>,
    ) {
        let started = Instant::now();
        for _ in (0..rounds).take_while(|_| started.elapsed() < PATIENCE) {
            self.names.begin_round();
            match measure(vec![self.floors.read(), self.floors.write()], 1) {
                Ok(floors) => [(false, READ), (true, WRITE)].into_iter().for_each(|(writes, name)| {
                    self.results.floors.entry((self.shape, writes)).or_default().push(floors[name].ms)
                }),
                Err(error) => return self.results.failures.push(format!("a floor: {error:#}")),
            }
            let (reads, writes) = (
                steps.reads.iter().map(|step| (*step, false)),
                steps.writes.iter().map(|step| (*step, true)),
            );
            for (step, writes) in reads.chain(writes) {
                let timed = Timed { surface, step, writes, shape: self.shape };
                match run(&mut self.names, step, writes) {
                    Ok(sample) => self.results.milliseconds.entry(timed).or_default().push(sample.ms),
                    Err(error) => {
                        return self
                            .results
                            .failures
                            .push(format!("{surface} {step}, on {}: {error:#}", Shape::ALL[self.shape].1));
                    }
                }
            }
        }
    }
}

/// A step's first word, and the JSON after it.
fn with_fields(step: &str) -> Result<(String, Value)> {
    let (name, fields) = step.split_once(' ').context("the step has no fields")?;
    Ok((name.to_owned(), serde_json::from_str(fields)?))
}

/// The step as it is sent, once the stage holds what it names.
fn prepare(stage: &Stage, names: &mut Names, step: &str) -> Result<String> {
    if names.lacks_task(step) {
        names.set("$task", id_in(&stage.json("task add Prepare")?)?);
    }
    if step.contains("$op") {
        names.set("$op", id_in(&stage.json("log --limit 1")?)?);
    }
    if step.contains("$started") {
        names.set("$started", id_in(&stage.json("session list")?)?);
    }
    if step.contains("$step") {
        let gated = stage.json("flow show")?["steps"][0].take();
        names.set("$step", id_in(&gated)?);
        names.set("$digest", gated["proposal"]["digest"].as_str().context("nothing is proposed")?.to_owned());
    }
    if step.contains("$edited") {
        stage.write(&source_path(1), &names.fill_in("// $run $text\n"))?;
    }
    Ok(names.fill_in(step))
}

fn ask_hub(hub: &Hub, names: &mut Names, step: &str, writes: bool) -> Result<Sample> {
    let id_from = |body: &str| id_in(&serde_json::from_str::<Value>(body)?["data"]);
    if names.lacks_task(step) {
        names.set("$task", id_from(&hub.call("add", &json!({ "kind": "task", "title": "Prepare" }), true)?)?);
    }
    if step.contains("$op") {
        names.set("$op", id_from(&hub.call("log", &json!({}), false)?)?);
    }
    let ((action, fields), mut body) = (with_fields(&names.fill_in(step))?, String::new());
    let sample = time_call(|| hub.call(&action, &fields, writes).map(|answer| body = answer))?;
    id_from(&body).into_iter().for_each(|id| names.set("$answered", id));
    Ok(sample)
}

fn add_projects(stage: &Stage, count: usize) -> Result<()> {
    for number in 1..count {
        let other = Stage { home: stage.home.clone(), repo: stage.home.join(format!("app-{number}")) };
        other.write("README.md", &number.to_string())?;
        output(other.command("sh").args(["-c", "git init -qb main && git add . && git commit -qm start"]))?;
        fill("small", &stage.home.join("store/projects").join(id_in(&other.json("init")?)?), 0)?;
    }
    Ok(())
}

fn time_shape(bench: &Bench, place: usize, results: &mut Results) -> Result<()> {
    let (shape, name, size) = Shape::ALL[place];
    let (size, rounds) = (size.min(bench.largest), bench.runs.min(ROUNDS_MAX));
    let stage = Stage::new(bench, name, size, FILES)?;
    if shape == Shape::Projects {
        add_projects(&stage, size)?;
    }
    let mut trial = Trial { shape: place, names: Names::of(&stage, shape)?, floors: &bench.floors, results };
    let command = |names: &mut Names, step: &str, _: bool| {
        time_process(&mut stage.leftoff(&prepare(&stage, names, step)?))
    };
    let hook = |names: &mut Names, step: &str, _: bool| {
        let (event, mut payload) = with_fields(&prepare(&stage, names, step)?)?;
        payload["session_id"] = SESSION.into();
        time_process(&mut stage.hook(&event, payload)?)
    };

    let hub = Hub::start(&stage)?;
    trial.time(("command", &Steps { reads: &[], writes: &["publish"] }, 1), |_, _, _| hub.publish(&stage));
    trial.time(("with a hub,", &steps::WITH_HUB, rounds), |names, step, writes| match step.split_once(' ') {
        Some(("hook", step)) => hook(names, step, writes),
        Some(("API", step)) => {
            prepare(&stage, names, step).and_then(|step| ask_hub(&hub, names, &step, writes))
        }
        _ => command(names, step, writes),
    });
    // From here on, the stage's own writes ask nobody.
    stage.json("remote remove hub")?;
    trial.time(("API", &steps::ACTIONS, rounds), |names, step, writes| ask_hub(&hub, names, step, writes));
    drop(hub);

    let pages = web::Server::start(&stage)?;
    trial.time(("page", &steps::PAGES, rounds), |names, step, _| {
        let path = names.fill_in(step);
        time_call(|| pages.get(&path))
    });
    drop(pages);

    trial.time(("command", &steps::COMMANDS, rounds), command);
    trial.time(("hook", &steps::HOOKS, rounds), hook);
    let tools = mcp::Server::start(&stage)?;
    trial.time(("MCP", &steps::TOOLS, rounds), |names, step, _| {
        let (tool, arguments) = with_fields(&prepare(&stage, names, step)?)?;
        time_call(|| tools.borrow_mut().call(&tool, &arguments))
    });
    drop(tools);
    trial.time(("command", &steps::WHOLE, 1), command);
    trial.time(("syncing hook", &steps::SYNCING_HOOKS, rounds), hook);
    Ok(())
}

fn label(Timed { surface, step, .. }: &Timed) -> String {
    let short: String =
        step.chars().filter(|character| !"\"{}'".contains(*character)).take(LABEL_CHARACTERS_MAX).collect();
    format!("{surface} `{}`", if short.is_empty() { "/" } else { short.trim_end() })
}

/// A row for each step, with its ratio on each shape, and the worst first.
fn print(results: &Results, largest: usize) {
    println!(
        "\nMedians as ratios to the read floor, or for writes to the write floor, as timed beside each shape.\n"
    );
    let mut steps = BTreeMap::<Timed, ([Option<f64>; Shape::ALL.len()], f64)>::new();
    for (timed, milliseconds) in &results.milliseconds {
        let (ratios, slowest) = steps.entry(Timed { shape: 0, ..*timed }).or_default();
        ratios[timed.shape] =
            Some(median(milliseconds) / median(&results.floors[&(timed.shape, timed.writes)]));
        *slowest = milliseconds.iter().copied().fold(*slowest, f64::max);
    }
    let worst = |ratios: &[Option<f64>]| ratios.iter().flatten().copied().fold(0.0, f64::max);
    let mut steps: Vec<_> = steps.into_iter().collect();
    steps.sort_by(|(_, (a, _)), (_, (b, _))| worst(b).total_cmp(&worst(a)));
    let shapes = Shape::ALL.map(|(shape, name, size)| match shape {
        Shape::Small => name.to_owned(),
        _ => format!("{} {name}", thousands(size.min(largest))),
    });
    header(&[&["Case".to_owned()], &shapes[..], &["Slowest run".to_owned()]].concat());
    for (timed, (ratios, slowest)) in steps {
        let cells = ratios.map(|ratio| ratio.map(|ratio| format!("{ratio:.1}")).unwrap_or_default());
        row([label(&timed)].into_iter().chain(cells).chain([format!("{slowest:.0} ms")]));
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    let mut results = Results::default();
    for (place, (_, name, _)) in Shape::ALL.iter().enumerate() {
        if place == 0 || bench.shapes.is_empty() || bench.shapes.iter().any(|wanted| wanted == name) {
            let started = Instant::now();
            time_shape(bench, place, &mut results)?;
            eprintln!("{name}: {:.0} s", started.elapsed().as_secs_f64());
        }
    }
    print(&results, bench.largest);
    ensure!(results.failures.is_empty(), "some steps failed:\n{}", results.failures.join("\n"));
    Ok(())
}
