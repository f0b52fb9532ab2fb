//! Turning recorded text into markup in which it stays text.

use std::fmt::{self, Write};

use askama::filters::{Escaper, Html, Safe};
use leftoff_ledger::Time;
use leftoff_work::{text, when};
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

/// The escaper of every template. It also spells out the characters that reorder or hide what a reader sees.
#[derive(Clone, Copy)]
pub struct Inert;

impl Escaper for Inert {
    fn write_escaped_str<W: Write>(&self, mut output: W, text: &str) -> fmt::Result {
        write_inert(&mut output, text)
    }
}

fn write_inert(output: &mut dyn Write, text: &str) -> fmt::Result {
    Html.write_escaped_str(output, &text::inert(text))
}

pub fn escaped(text: &str) -> String {
    let mut output = String::with_capacity(text.len());
    let _ = write_inert(&mut output, text);
    output
}

pub fn ago(at: &Time) -> Safe<String> {
    let (exact, words) =
        (at.timestamp().strftime("%Y-%m-%dT%H:%M:%SZ"), when::ago(at.millis(), leftoff_host::now().millis()));
    Safe(format!(r#"<time datetime="{exact}">{words}</time>"#))
}

/// A state, in the colour that it has on every page.
pub fn badge(state: &str) -> Safe<String> {
    Safe(format!(r#"<span class="badge {}">{}</span>"#, tone(state), escaped(&state.replace('_', " "))))
}

pub fn tone(state: &str) -> &'static str {
    match state {
        "done" | "succeeded" | "live" | "fresh" | "pass" | "completed" | "approved" | "exit 0" => "good",
        "in_progress" | "active" | "running" | "next" | "ready" | "approval" | "retroactive" => "busy",
        "interrupted" | "degraded" | "stale" | "blocked" | "unseen" | "holder gone" | "no longer holds"
        | "no result" => "warn",
        "unknown" | "failed" | "fail" | "conflict" | "lost work" | "unreadable" | "removed" => "bad",
        exit if exit.starts_with("exit ") => "bad",
        _ => "plain",
    }
}

/// One of our own sentences, in which `text::code` has quoted whatever was recorded.
pub fn spans(sentence: &str) -> Safe<String> {
    Safe(spans_with(sentence, &escaped))
}

/// `words` makes the markup of what lies between the spans.
pub fn spans_with(mut rest: &str, words: &dyn Fn(&str) -> String) -> String {
    let mut output = String::new();
    while let Some(start) = rest.find('`') {
        let inner = rest[start..].trim_start_matches('`');
        let fence = &rest[start..rest.len() - inner.len()];
        let Some((code, after)) = inner.split_once(fence) else { break };
        let code = if fence.len() > 1 { code.trim_matches(' ') } else { code };
        let _ = write!(output, "{}<code>{}</code>", words(&rest[..start]), escaped(code));
        rest = after;
    }
    output + &words(rest)
}

/// HTML in it is shown as typed, an image is never fetched, and only web links are links.
pub fn markdown(source: &str) -> Safe<String> {
    let source = text::inert(source);
    // For each open link or image: its address, if that is to be spelled out.
    let mut spelled = Vec::new();
    let events =
        Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES).map(|event| {
            match event {
                Event::Html(markup) | Event::InlineHtml(markup) => Event::Text(markup),
                Event::Text(words) => Event::Text(text::inert(&words).into_owned().into()),
                Event::SoftBreak => Event::HardBreak,
                Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => Event::Html("<pre>".into()),
                Event::End(TagEnd::HtmlBlock | TagEnd::CodeBlock) => Event::Html("</pre>".into()),
                // Alignment would be an inline style, which the pages forbid.
                Event::Start(Tag::Table(_)) => Event::Start(Tag::Table(Vec::new())),
                Event::Start(Tag::Heading { .. }) => Event::Html("<h4>".into()),
                Event::End(TagEnd::Heading(_)) => Event::End(TagEnd::Heading(HeadingLevel::H4)),
                Event::Start(Tag::Link { dest_url, .. })
                    if ["https://", "http://"].iter().any(|web| dest_url.starts_with(web)) =>
                {
                    spelled.push(None);
                    Event::InlineHtml(
                        format!(r#"<a rel="noreferrer nofollow" href="{}">"#, escaped(&dest_url)).into(),
                    )
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    spelled.push(Some(dest_url));
                    Event::Text("".into())
                }
                Event::End(TagEnd::Link | TagEnd::Image) => match spelled.pop().flatten() {
                    Some(address) => Event::Text(format!(" ({})", text::inert(&address)).into()),
                    None => Event::InlineHtml("</a>".into()),
                },
                event => event,
            }
        });
    let mut output = String::new();
    pulldown_cmark::html::push_html(&mut output, events);
    Safe(output)
}
