//! The style and the script, which are part of the binary.

use axum::http::header;
use axum::response::{IntoResponse, Response};
use leftoff_ledger::Id;

macro_rules! assets {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("assets/", $name)))),*] };
}

const ASSETS: &[(&str, &str)] = assets![
    "base.css",
    "parts.css",
    "pages.css",
    "drawing.css",
    "icon.svg",
    "app.js",
    "closeout.js",
    "forms.js",
    "graph.js",
    "keys.js",
    "live.js",
    "page.js"
];

/// It names their content, so that browsers can keep them for good.
pub fn path() -> String {
    let contents: Vec<&[u8]> = ASSETS.iter().map(|(_, content)| content.as_bytes()).collect();
    format!("/-/assets/{}/", Id::derive(&contents).short())
}

pub fn serve(name: &str) -> Option<Response> {
    let (_, content) = ASSETS.iter().find(|(known, _)| *known == name)?;
    let kind = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        _ => "image/svg+xml",
    };
    Some(
        ([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=31536000, immutable")], *content)
            .into_response(),
    )
}
