//! Pages of a running `leftoff ui`, from the request's first byte to the response's last.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use anyhow::{Context, Result, ensure};

use super::ledger::interrupt;
use crate::Bench;
use crate::fill::{COMMON_WORD, word};
use crate::report::{READ, Target, sized, table};
use crate::stage::Stage;
use crate::timing::{Case, measure};

const TARGET: Target = Target::times(20.0, READ);
const NODES_MAX: usize = 100_000;

/// Each page's name in the table, and its path within the project.
type Pages = Vec<(&'static str, String)>;

pub(super) struct Server {
    child: Child,
    client: ureq::Agent,
    project: String,
    cookie: String,
}

impl Server {
    pub(super) fn start(stage: &Stage) -> Result<Self> {
        let mut child = stage
            .leftoff("ui --no-open --listen 127.0.0.1:0")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let url =
            BufReader::new(child.stdout.as_mut().context("no pipe")?).lines().next().context("no URL")??;
        let client = ureq::Agent::config_builder().max_redirects(0).proxy(None).build().new_agent();
        let mut server = Self { child, client, project: String::new(), cookie: String::new() };
        let entered = server.client.get(&url).call()?;
        let header = |name: &str| anyhow::Ok(entered.headers().get(name).context("no sign-in")?.to_str()?);
        server.project = format!("{}{}", url.split("/app?").next().unwrap_or_default(), header("location")?);
        server.cookie = header("set-cookie")?.split(';').next().unwrap_or_default().to_owned();
        Ok(server)
    }

    pub(super) fn get(&self, path: &str) -> Result<()> {
        let url = path
            .strip_prefix("..")
            .map_or_else(|| format!("{}{path}", self.project), |_| self.project.replace("/app", "/"));
        let page = self.client.get(url).header("cookie", &self.cookie).call()?.body_mut().read_to_string()?;
        ensure!(page.contains("data-events"), "{path} is not a page");
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn shown(stage: &Stage, listing: &str, place: usize) -> Result<String> {
    let items = stage.json(listing)?["items"].take();
    Ok(format!("/show/{}", items[place]["id"].as_str().with_context(|| format!("`{listing}` is short"))?))
}

fn pages_of_sessions(stage: &Stage) -> Result<Pages> {
    let recorded = shown(stage, "session list", 0)?;
    interrupt(stage)?;
    let name = std::process::id();
    let flow = stage.json(&format!("flow start feature --name web-{name}"))?["id"].take();
    stage.json(&format!("effect run --key web-{name} -- true"))?;
    let fixed = [
        ("All projects", ".."),
        ("Overview", ""),
        ("Lane", "/lane"),
        ("Closeout", "/closeout"),
        ("Flows", "/flows"),
        ("Effects", "/effects"),
        ("Conflicts", "/conflicts"),
    ];
    let found = [
        ("Flow", format!("/flows/{}", flow.as_str().unwrap_or_default())),
        ("Session", recorded),
        ("Snapshot of 5 files", shown(stage, "snapshot list", 0)?),
        ("Checkpoint", shown(stage, "history", 0)?),
        ("Search", format!("/search?q={}", word(3))),
    ];
    Ok(fixed.into_iter().map(|(name, path)| (name, path.to_owned())).chain(found).collect())
}

fn pages_of_nodes(stage: &Stage) -> Result<Pages> {
    Ok(vec![
        ("Graph", "/graph".to_owned()),
        ("Graph, widest", "/graph?reach=widest".to_owned()),
        ("Tasks", "/tasks".to_owned()),
        ("Node", shown(stage, "list goal", 0)?),
        ("Overview", String::new()),
        ("Lane", "/lane".to_owned()),
        ("Search", format!("/search?q={COMMON_WORD}")),
    ])
}

fn time(bench: &Bench, content: &str, sizes: &[usize], pages: fn(&Stage) -> Result<Pages>) -> Result<()> {
    let mut served = Vec::new();
    for &size in sizes {
        let stage = Stage::new(bench, content, size, 1000)?;
        served.push((size, pages(&stage)?, Server::start(&stage)?, stage));
    }
    let mut cases = vec![bench.floors.read(), bench.floors.write()];
    for (size, pages, server, _) in &served {
        cases.extend(
            pages.iter().map(|(name, path)| Case::call(sized(name, *size), move |_| server.get(path))),
        );
    }
    let rows: Vec<_> = served[0].1.iter().map(|(name, _)| (*name, TARGET)).collect();
    table(&measure(cases, bench.runs)?, content, sizes, &rows);
    // A store that is kept for another run must not gather live flows.
    for (.., stage) in served.iter().filter(|_| content == "ops") {
        stage.json(&format!("flow cancel web-{} --why measured", std::process::id()))?;
    }
    Ok(())
}

pub fn run(bench: &Bench) -> Result<()> {
    time(bench, "ops", &bench.sizes(&[10_000]), pages_of_sessions)?;
    let mut sizes = vec![bench.largest.min(1000), bench.largest.min(NODES_MAX)];
    sizes.dedup();
    time(bench, "nodes", &sizes, pages_of_nodes)
}
