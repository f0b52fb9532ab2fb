//! The graph for drawing tools. Titles stay text in each format.

use std::collections::HashSet;
use std::fmt::Write;

use leftoff_ledger::{Id, Record, Result, View};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Link, NodeKind, NodeSummary};
use crate::{Named, text};

const TITLE_BYTES: usize = 120;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Graph {
    pub nodes: Vec<NodeSummary>,
    /// Every link between two of the nodes.
    pub links: Vec<Record<Link>>,
    /// There are more nodes than the limit.
    pub truncated: bool,
}

impl Graph {
    pub fn of(view: &View<'_>, nodes: Vec<NodeSummary>, truncated: bool) -> Result<Self> {
        let ids: HashSet<Id> = nodes.iter().map(|node| node.id).collect();
        let mut links = Vec::new();
        for node in &nodes {
            let inside = |link: Record<Link>| Ok(ids.contains(&link.to).then_some(link));
            links.extend(view.pick(Link::out_of(node.id).ascending(), usize::MAX, inside)?);
        }
        Ok(Self { nodes, links, truncated })
    }

    pub fn dot(&self) -> String {
        let mut dot = String::from("digraph leftoff {\n  rankdir=LR;\n  node [shape=box, style=rounded];\n");
        for node in &self.nodes {
            let title = text::line(&node.title, TITLE_BYTES)
                .replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('&', "&amp;");
            let look = match node.kind {
                _ if node.status.is_discarded() => ", style=\"rounded,dashed\", color=gray, fontcolor=gray",
                NodeKind::Goal | NodeKind::Decision => ", style=\"rounded,bold\"",
                _ => "",
            };
            let (kind, status) = (node.kind.name(), node.status.name());
            let _ = writeln!(
                dot,
                "  \"{}\" [label=\"{kind} {} ({status})\\n{title}\"{look}];",
                node.id,
                node.id.short()
            );
        }
        for link in &self.links {
            let _ = writeln!(
                dot,
                "  \"{}\" -> \"{}\" [label=\"{}\"];",
                link.from,
                link.to,
                link.link_type.name()
            );
        }
        dot + "}\n"
    }

    pub fn mermaid(&self) -> String {
        let mut chart = String::from("flowchart LR\n  classDef discarded stroke-dasharray: 4 4,color:#888\n");
        for node in &self.nodes {
            let escape = |character: char| match character {
                '"' | '#' | '&' | '<' | '>' | '`' | '*' | '_' | '%' | '\\' | '$' | '{' | '}' | '[' | ']'
                | ';' => format!("#{};", character as u32),
                _ => character.to_string(),
            };
            let title: String = text::line(&node.title, TITLE_BYTES).chars().map(escape).collect();
            let class = if node.status.is_discarded() { ":::discarded" } else { "" };
            let _ = writeln!(
                chart,
                "  n{}[\"{} {} ({})<br>{title}\"]{class}",
                node.id,
                node.kind.name(),
                node.id.short(),
                node.status.name()
            );
        }
        for link in &self.links {
            let _ = writeln!(chart, "  n{} -->|{}| n{}", link.from, link.link_type.name(), link.to);
        }
        chart
    }
}
