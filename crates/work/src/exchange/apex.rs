//! APEX session state: a goal, with its steps as tasks, its decisions and its open findings.

use leftoff_ledger::{Id, Result, Time};
use serde_json::Value;

use super::fields::{Fields, text_of};
use super::foreign::{Edge, Entry, Graph};
use crate::graph::{Link, LinkType, NodeKind, Status};
use crate::named::normalized;

const FORMAT: &str = "apex";
/// Each step's prerequisite. Step 3 is optional, so nothing waits for it.
const FOLLOWS: &[(&str, &str)] =
    &[("2", "1"), ("3", "2"), ("3_5", "2"), ("4", "3_5"), ("5", "4"), ("6", "5"), ("7", "6")];

struct Reader {
    graph: Graph,
    project: String,
    updated_at: Option<Time>,
    branch: Option<String>,
}

pub(super) fn parse(document: Value) -> Result<Graph> {
    let mut fields = Fields::of(document, || "the file".to_owned())?;
    let project = fields.text("project").unwrap_or_else(|| "APEX session".to_owned());
    let mut reader = Reader {
        graph: Graph::new(FORMAT),
        project,
        updated_at: fields.time("updated"),
        branch: fields.text("branch"),
    };
    reader.steps(fields.members("steps"))?;
    for (name, value) in fields.members("decisions") {
        match text_of(&value).or_else(|| (!value.is_null() && !value.is_string()).then(|| value.to_string()))
        {
            Some(choice) => reader.add(Entry {
                status: Status::Active,
                ..reader.entry(&format!("decision {name}"), NodeKind::Decision, format!("{name}: {choice}"))
            }),
            None => reader.graph.report.warn(format!("the decision {name} is blank, and is not imported")),
        }
    }
    fields.members("decision_log").into_iter().for_each(|(_, logged)| reader.logged_decision(logged));
    fields.members("open_findings").into_iter().for_each(|(_, finding)| reader.finding(finding));

    let mut goal = reader.entry("", NodeKind::Goal, reader.project.clone());
    (goal.status, goal.created_at, goal.imported.aliases) =
        (Status::Active, fields.time("created"), vec![reader.project.clone()]);
    goal.imported.extra = fields.rest();
    reader.graph.nodes.push(goal);
    Ok(reader.graph)
}

impl Reader {
    fn id(&self, key: &str) -> Id {
        Id::derive(&[
            FORMAT.as_bytes(),
            self.project.as_bytes(),
            leftoff_ledger::redact::redact(key).as_bytes(),
        ])
    }

    fn entry(&self, key: &str, kind: NodeKind, title: String) -> Entry {
        let mut entry = Entry::new(FORMAT, self.id(key), None, kind, title);
        (entry.imported.updated_at, entry.code.branch) = (self.updated_at, self.branch.clone());
        entry
    }

    fn link(&mut self, from: Id, link_type: LinkType, to: Id) {
        self.graph.links.push(Edge {
            link: Link::new(from, link_type, to),
            names: (from.short(), to.short()),
            deleted: false,
        });
    }

    /// Adds a node that the goal leads to.
    fn add(&mut self, entry: Entry) {
        self.link(self.id(""), LinkType::LeadsTo, entry.id);
        self.graph.nodes.push(entry);
    }

    fn steps(&mut self, steps: Vec<(String, Value)>) -> Result<()> {
        let numbers: Vec<String> = steps.iter().map(|(number, _)| number.replace('.', "_")).collect();
        let step_id = |reader: &Self, number: &str| reader.id(&format!("step {number}"));
        for ((key, step), number) in steps.into_iter().zip(&numbers) {
            let mut fields = Fields::of(step, || format!("step {key}"))?;
            let title = format!(
                "Step {}{}",
                number.replace('_', "."),
                fields.text("name").map(|name| format!(": {name}")).unwrap_or_default()
            );
            let mut entry = self.entry(&format!("step {number}"), NodeKind::Task, title);
            entry.imported.aliases.push(format!("{}/{number}", self.project));
            let status = fields.text("status").unwrap_or_else(|| "pending".to_owned());
            entry.status = match normalized(&status).as_str() {
                "pending" => Status::Open,
                "in_progress" => Status::InProgress,
                "complete" | "completed" => Status::Done,
                "skipped" => Status::Skipped,
                other => {
                    self.graph.report.warn(format!(
                        "step {key} has the status {status}; it is open here, with that as a label"
                    ));
                    entry.labels.push(other.to_owned());
                    Status::Open
                }
            };
            entry.labels.extend((number == "3").then(|| "optional".to_owned()));
            (entry.created_at, entry.moved_at, entry.assignee) =
                (fields.time("started"), fields.time("completed"), fields.0.get("agent").and_then(text_of));
            (entry.code.files, entry.parent) = (fields.texts("artifacts"), Some(self.id("")));
            entry.imported.extra = fields.rest();

            // A version without some step goes on from the one before it.
            let before =
                |number: &str| FOLLOWS.iter().find(|(step, _)| *step == number).map(|(_, before)| *before);
            match std::iter::successors(before(number), |number| before(number))
                .find(|before| numbers.iter().any(|number| number == before))
            {
                Some(before) => self.link(step_id(self, before), LinkType::Blocks, entry.id),
                None if before(number).is_none() && number != "1" => {
                    self.graph.report.warn(format!("step {key} is not a known step, so it waits for none"))
                }
                None => {}
            }
            self.add(entry);
        }
        Ok(())
    }

    /// An entry whose words are a bare string, or one of `names` in an object.
    fn worded(&self, value: Value, kind: NodeKind, names: &[&str]) -> (Entry, Fields) {
        let bare = text_of(&value).unwrap_or_else(|| value.to_string());
        let mut fields = Fields(if let Value::Object(fields) = value { fields } else { Default::default() });
        let title = names.iter().find_map(|name| fields.text(name)).unwrap_or(bare);
        let alias = fields.text("id");
        let mut entry = self.entry(&format!("{kind:?} {}", alias.as_ref().unwrap_or(&title)), kind, title);
        entry.imported.aliases.extend(alias);
        (entry.created_at, entry.actor) = (fields.time("timestamp"), fields.text("agent"));
        (entry, fields)
    }

    fn logged_decision(&mut self, logged: Value) {
        let (mut entry, mut fields) = self.worded(logged, NodeKind::Decision, &["title", "decision"]);
        (entry.status, entry.body) = (Status::Active, fields.text("rationale"));
        let chosen = fields.text("choice").map(|choice| (choice, Status::Completed, LinkType::Chosen));
        let rejected = fields
            .texts("alternatives")
            .into_iter()
            .map(|option| (option, Status::Rejected, LinkType::Rejected));
        for (title, status, link_type) in chosen.into_iter().chain(rejected) {
            let option = Entry {
                status,
                created_at: entry.created_at,
                ..self.entry(&format!("option {} {title}", entry.id), NodeKind::Option, title)
            };
            self.link(entry.id, link_type, option.id);
            self.graph.nodes.push(option);
        }
        entry.imported.extra = fields.rest();
        self.add(entry);
    }

    fn finding(&mut self, finding: Value) {
        let (mut entry, fields) =
            self.worded(finding, NodeKind::Observation, &["description", "title", "finding"]);
        let is_resolved =
            fields.0.get("status").and_then(text_of).is_some_and(|status| normalized(&status) == "resolved");
        entry.status = if is_resolved { Status::Completed } else { Status::Active };
        entry.imported.extra = fields.rest();
        self.add(entry);
    }
}
