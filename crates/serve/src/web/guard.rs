//! What keeps other sites and other users out: where a request may come from, and what a response may do.

use std::net::IpAddr;

use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, Uri, header};
use leftoff_ledger::{BlobId, Result};

use super::Options;
use crate::codes::FORBIDDEN;

pub const CSRF_HEADER: &str = "x-leftoff-token";

const HEADERS: &[(&str, &str)] = &[
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub fn harden(headers: &mut HeaderMap) {
    for (name, value) in HEADERS {
        headers.entry(HeaderName::from_static(name)).or_insert(HeaderValue::from_static(value));
    }
}

/// Digests are compared, so the time that it takes tells nothing of the secret.
pub fn is_same_secret(given: &str, known: &str) -> bool {
    BlobId::of(given.as_bytes()) == BlobId::of(known.as_bytes())
}

/// It follows from the secret, so no node has to remember it, and a page of one account cannot write as another.
pub fn token(secret: &str) -> String {
    BlobId::of(format!("form token of {secret}").as_bytes()).to_string()
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

pub fn check_token(headers: &HeaderMap, secret: &str) -> Result<()> {
    if text(headers, CSRF_HEADER).is_some_and(|given| is_same_secret(given, &token(secret))) {
        return Ok(());
    }
    Err(FORBIDDEN
        .error("the request did not come from a page of this sign-in")
        .hint("Reload the page, and send it again."))
}

impl Options {
    fn public(&self) -> Option<Uri> {
        self.public_url.as_ref()?.parse().ok()
    }

    pub(super) fn is_secure(&self) -> bool {
        self.public().is_some_and(|public| public.scheme_str() == Some("https"))
    }

    /// Another site can point a name of its own at this server, but not an address or `localhost`.
    fn answers_to(&self, host: &str) -> bool {
        let name =
            |authority: &str| authority.parse::<Authority>().ok().map(|found| found.host().to_lowercase());
        let Some(host) = name(host) else { return false };
        host == "localhost"
            || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || self
                .public()
                .is_some_and(|public| public.host().is_some_and(|own| own.eq_ignore_ascii_case(&host)))
            || self.hosts.iter().any(|own| name(own).as_ref() == Some(&host))
    }

    /// Ports count here: a server on another port of this host is another site.
    fn is_own_origin(&self, origin: &str, host: &str) -> bool {
        let parts = |uri: &Uri| {
            let usual_port = if uri.scheme_str()? == "https" { 443 } else { 80 };
            Some((
                uri.scheme_str()?.to_owned(),
                uri.host()?.to_lowercase(),
                uri.port_u16().unwrap_or(usual_port),
            ))
        };
        let own = self
            .public()
            .into_iter()
            .chain(format!("http://{host}").parse().ok().filter(|_| !self.is_secure()));
        let origin = origin.parse().ok().as_ref().and_then(parts);
        origin.is_some() && own.into_iter().any(|own| parts(&own) == origin)
    }
}

pub fn check_source(options: &Options, request: &Parts) -> Result<()> {
    let host = text(&request.headers, header::HOST.as_str()).unwrap_or_default();
    if !options.answers_to(host) {
        return Err(FORBIDDEN
            .error("this server does not answer to that host name")
            .hint("Use its address. A hub is given its name with --public-url."));
    }
    let is_own = match (&request.method, text(&request.headers, header::ORIGIN.as_str())) {
        (&Method::GET | &Method::HEAD, None) => true,
        (&Method::GET | &Method::HEAD | &Method::POST, Some(origin)) => options.is_own_origin(origin, host),
        _ => false,
    };
    if is_own {
        return Ok(());
    }
    Err(FORBIDDEN
        .error("the request did not come from one of this server's pages")
        .hint("Open the page itself. Behind a proxy, a hub needs --public-url."))
}
