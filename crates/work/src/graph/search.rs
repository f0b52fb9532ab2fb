//! Ranked search over nodes, notes, checkpoints and prompts.

use std::collections::HashSet;

use leftoff_ledger::{Found, Id, Page, Paging, Result, Time, View};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Node, Note, Status};
use crate::checkpoint::Checkpoint;
use crate::lane::{LaneNames, OnLane};
use crate::session::Session;
use crate::trace::Turn;
use crate::{Named, text};

const EXCERPT_BYTES: usize = 160;
const LEAD_BYTES: usize = 40;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Hit {
    /// What to pass to `show`: a node, a checkpoint, or a prompt's session.
    pub id: Id,
    /// A node's kind, `checkpoint` or `prompt`.
    pub kind: &'static str,
    pub title: String,
    pub status: Option<Status>,
    /// Where the words are, if not in the title.
    pub excerpt: Option<String>,
    pub at: Time,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Results {
    #[serde(flatten)]
    pub page: Page<OnLane<Hit>>,
    /// There are very many matches, and only the newest were ranked.
    pub newest_only: bool,
    /// Nothing holds every word, so these hold some.
    pub partial: bool,
}

pub fn search(view: &View<'_>, query: &str, lane: Option<Id>, paging: &Paging) -> Result<Results> {
    let query = text::required("query", query)?;
    let matches = view.search(&query)?;
    let words: Vec<String> = query
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_ascii_lowercase)
        .collect();
    let (mut hits, mut seen, mut lanes) = (Vec::new(), HashSet::new(), LaneNames::default());
    let wanted = paging.slice_end()?.saturating_add(1);
    for found in matches.load(view) {
        if let Some((lane_id, hit)) = hit(view, &found?, &words)?
            && lane.is_none_or(|lane| lane == lane_id)
            && seen.insert((hit.id, hit.at))
        {
            hits.push(lanes.label(view, lane_id, hit)?);
        }
        if hits.len() == wanted {
            break;
        }
    }
    Ok(Results { page: paging.slice(hits)?, newest_only: matches.cut, partial: matches.partial })
}

fn hit(view: &View<'_>, found: &Found, words: &[String]) -> Result<Option<(Id, Hit)>> {
    if let Some(checkpoint) = found.get::<Checkpoint>() {
        let words_of = leftoff_ledger::Kind::text(&checkpoint.value);
        let (title, body) = words_of.map(|text| (text.title, text.body)).unwrap_or_default();
        let excerpt =
            excerpt(&body, words).or_else(|| excerpt(&title, words).filter(|_| title.len() > EXCERPT_BYTES));
        let hit = Hit {
            id: checkpoint.id,
            kind: "checkpoint",
            title: text::clip(&title, EXCERPT_BYTES).into_owned(),
            status: None,
            excerpt,
            at: checkpoint.at,
        };
        return Ok(Some((checkpoint.lane_id, hit)));
    }
    if let Some(turn) = found.get::<Turn>() {
        let prompt = turn.prompt.as_deref().unwrap_or_default();
        let title = excerpt(prompt, words).unwrap_or_else(|| text::clip(prompt, EXCERPT_BYTES).into_owned());
        let hit = Hit { id: turn.session, kind: "prompt", title, status: None, excerpt: None, at: turn.at };
        return Ok(view.get::<Session>(turn.session)?.map(|session| (session.lane_id, hit)));
    }
    let note = found.get::<Note>();
    let Some(node) = found.get::<Node>().or(view.follow(note.as_ref().map(|note| note.node))?) else {
        return Ok(None);
    };
    let excerpt =
        note.as_ref().map(|note| &note.text).or(node.body.as_ref()).and_then(|body| excerpt(body, words));
    let (lane, status) = (node.lane_id, Some(node.shown_status()));
    Ok(Some((
        lane,
        Hit {
            id: node.id,
            kind: node.kind.name(),
            at: node.made.at,
            title: node.value.title,
            status,
            excerpt,
        },
    )))
}

/// The text around the first of the words, if one stands in it as it was typed.
fn excerpt(body: &str, words: &[String]) -> Option<String> {
    let lowered = body.to_ascii_lowercase();
    let at = words.iter().filter_map(|word| lowered.find(word)).min()?;
    let start = body.ceil_char_boundary(at.saturating_sub(LEAD_BYTES));
    Some(format!("{}{}", if start > 0 { "…" } else { "" }, text::clip(&body[start..], EXCERPT_BYTES)))
}
