//! The packet's own words, as a page. It is not read as Markdown, which would take `__init__.py` for emphasis.

use askama::filters::Safe;
use leftoff_ledger::Id;
use leftoff_work::packet::Packet;

use super::address::Links;
use super::html::{escaped, spans_with};

const BUDGET_BYTES: usize = 32 * 1024;
const URGENT: &[&str] =
    &["Effects", "Uncommitted work was destroyed", "Outcome unknown", "Conflicts", "Gaps"];

pub struct Section {
    /// The head and the closing line have none.
    pub title: Option<Safe<String>>,
    pub is_urgent: bool,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub class: &'static str,
    pub depth: usize,
    pub markup: String,
}

/// The ids in the packet that have a page.
fn ids(packet: &Packet) -> Vec<Id> {
    let graph = &packet.graph;
    let headlines =
        graph.goal.iter().chain(&graph.action).chain(graph.outcome.iter().map(|outcome| &outcome.headline));
    let mut ids: Vec<Id> = headlines.map(|headline| headline.id).collect();
    ids.extend(graph.decisions.iter().map(|decision| decision.headline.id));
    ids.extend(graph.tasks.iter().map(|task| task.headline.id));
    ids.extend(graph.findings.iter().map(|finding| finding.headline.id));
    ids.extend(packet.flows.iter().flat_map(|flow| &flow.steps).map(|step| step.id));
    ids.extend(packet.peers.iter().map(|peer| peer.session));
    ids.extend(packet.also.iter().chain(&packet.others).filter_map(|aside| aside.account.session));
    ids.extend(packet.checkout.as_ref().and_then(|checkout| checkout.same_as_snapshot));
    ids
}

pub fn sections(packet: &Packet, links: &Links) -> Vec<Section> {
    let pages = ids(packet).into_iter().map(|id| (id.short(), links.show(&id)));
    let pages: Vec<_> = pages
        .chain(packet.flows.iter().map(|flow| (flow.summary.id.short(), links.flow(&flow.summary.id))))
        .collect();
    let linked = |words: &str| -> String {
        let link = |piece: &str| {
            let word = piece.trim_end_matches(|last: char| !last.is_alphanumeric());
            match pages.iter().find(|(id, _)| id == word) {
                Some((_, page)) => {
                    format!(r#"<a class="id" href="{page}">{word}</a>{}"#, escaped(&piece[word.len()..]))
                }
                None => escaped(piece),
            }
        };
        words.split_inclusive(|next: char| !next.is_alphanumeric()).map(link).collect()
    };
    let untitled = |is_urgent| Section { title: None, is_urgent, lines: Vec::new() };
    let text = packet.text_for_people(BUDGET_BYTES);
    let mut sections = vec![untitled(text.lines().take(3).any(|line| line.starts_with("INTERRUPTED")))];
    let mut lists_files = false;
    for line in text.lines().skip(1).filter(|line| !line.is_empty() && !line.starts_with("Quoted lines are"))
    {
        if let Some(title) = line.strip_prefix("## ") {
            lists_files = title.starts_with("Checkout");
            let is_urgent = URGENT.iter().any(|urgent| title.starts_with(urgent));
            sections.push(Section { title: Some(Safe(spans_with(title, &linked))), ..untitled(is_urgent) });
            continue;
        }
        if line.starts_with("Left out: ") {
            sections.push(untitled(false));
        }
        let Some(Section { lines, .. }) = sections.last_mut() else { continue };
        let unindented = line.trim_start();
        let (depth, item) = ((line.len() - unindented.len()) / 2, unindented.strip_prefix("- "));
        let Some(quote) = item.unwrap_or(unindented).strip_prefix('>') else {
            lines.push(match item {
                Some(item) => Line { class: "item", depth, markup: spans_with(item, &linked) },
                None if lists_files
                    && line.split(' ').next().is_some_and(|status| status.len() == 1)
                    && !line.ends_with("progress.") =>
                {
                    Line { class: "file", depth, markup: escaped(line) }
                }
                None => Line { class: "words", depth, markup: spans_with(unindented, &linked) },
            });
            continue;
        };
        let markup = escaped(quote.strip_prefix(' ').unwrap_or(quote));
        match lines.last_mut().filter(|last| last.class == "quote" && item.is_none()) {
            Some(last) => last.markup.extend(["\n", &markup]),
            None => lines.push(Line { class: "quote", depth, markup }),
        }
    }
    sections
}
