use leftoff_host::actions::Reach;
use leftoff_ledger::Result;
use leftoff_work::graph::draw::Graph;
use leftoff_work::text;
use serde::Serialize;

use crate::context::Context;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only what is connected to this node
    id: Option<String>,
    /// What to print
    #[arg(long, value_enum, ignore_case = true, default_value = "mermaid")]
    format: Format,
    /// With a node: how many links to follow at most
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// How many nodes at most; 0 for all [default: 1000]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Dot,
    Mermaid,
    Json,
}

#[derive(Serialize)]
struct Drawn<'a> {
    #[serde(flatten)]
    graph: &'a Graph,
    text: Option<String>,
}

pub fn run(Arguments { id, format, depth, limit }: Arguments, context: &mut Context) -> Result<()> {
    let graph = context.reader()?.graph(id.as_deref(), Reach { depth, limit })?;
    let text = match format {
        Format::Dot => Some(graph.dot()),
        Format::Mermaid => Some(graph.mermaid()),
        Format::Json if context.global.json => None,
        Format::Json => {
            return context
                .output
                .print_bytes((text::json(&graph)? + "\n").as_bytes())
                .inspect(|()| remark(&graph, context));
        }
    };
    context
        .output
        .data(&Drawn { graph: &graph, text }, |drawn| drawn.text.clone().unwrap_or_default())
        .inspect(|()| remark(&graph, context))
}

fn remark(graph: &Graph, context: &Context) {
    if graph.truncated {
        context.output.note(&format!(
            "That is {}, and there are more: raise --limit or --depth.",
            text::count(graph.nodes.len(), "node")
        ));
    }
}
