//! What each `$name` in a step stands for.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::fill::shapes::{FOREIGN_BYTES, FOREIGN_WORD, LEAF, ROOT, Shape, foreign};
use crate::fill::{sentence, word};
use crate::stage::{Stage, source_path};

pub struct Names {
    values: HashMap<&'static str, String>,
    rounds: usize,
}

/// A record's id, or that of a list's first.
pub fn id_in(data: &Value) -> Result<String> {
    let id = data["id"].as_str().or(data["items"][0]["id"].as_str());
    Ok(id.with_context(|| format!("there is no id in {data}"))?.to_owned())
}

impl Names {
    /// It also gives the store a snapshot, a secret, flows, an effect and a lane that is younger than all else.
    pub fn of(stage: &Stage, shape: Shape) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(1);
        let (text, word) = match shape {
            Shape::Foreign => (foreign(&mut random, FOREIGN_BYTES), FOREIGN_WORD.to_owned()),
            _ => (sentence(&mut random, 25), word(3)),
        };
        let id = |line: &str| id_in(&stage.json(line)?);
        let file = stage.repo.join(source_path(1)).display().to_string();
        stage.write(&source_path(2), "// not committed\n")?;
        stage.write("../secret", "a secret that the store holds")?;
        stage.write("../quick.toml", "name = 'quick'\n[[step]]\nname = 'only'\nrun = 'true'\n")?;
        let gated = format!("[[step]]\nname = 'plan'\nartifacts = ['{}']\napproval = true\n", source_path(3));
        stage.write("../gated.toml", &format!("name = 'gated'\n{gated}"))?;
        stage.json("add observation 'Here is a secret that the store holds'")?;
        let values = HashMap::from([
            ("$snapshot", id("snapshot save")?),
            ("$root", id(&format!("list --label {ROOT}"))?),
            ("$leaf", id(&format!("list --label {LEAF}"))?),
            ("$session", id("session list")?),
            ("$checkpoint", id("history")?),
            ("$flow", id("flow start feature --name first")?),
            ("$query", word.bytes().map(|byte| format!("%{byte:02X}")).collect()),
            ("$word", word),
            ("$text", text),
            ("$edited", file.clone()),
            ("$file", file),
        ]);
        stage.json("flow cancel first --why measured")?;
        stage.json("effect run --key first -- true")?;
        stage.json("lane create young")?;
        Ok(Self { values, rounds: 0 })
    }

    pub fn begin_round(&mut self) {
        self.rounds += 1;
        self.values.insert("$run", self.rounds.to_string());
        self.values.remove("$task");
    }

    pub fn set(&mut self, name: &'static str, value: String) {
        self.values.insert(name, value);
    }

    /// Whether `step` needs the round's own task, and none was made yet.
    pub fn lacks_task(&self, step: &str) -> bool {
        step.contains("$task") && !self.values.contains_key("$task")
    }

    pub fn fill_in(&self, step: &str) -> String {
        self.values.iter().fold(step.to_owned(), |step, (name, value)| step.replace(name, value))
    }
}
