//! Exchanging a secret for a cookie. The cookie holds the secret itself, so a server keeps no session.

use askama::Template;
use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use leftoff_ledger::Result;

use super::address::Asked;
use super::pages::Page;
use super::{App, Visitor};
use crate::api::Reply;
use crate::api::http::read_body;
use crate::codes;

const FORM_BYTES_MAX: usize = 16 * 1024;
const COOKIES_TRIED_MAX: usize = 4;
const HUB_COOKIE_LIFE: Duration = Duration::days(30);

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    is_hub: bool,
    next: &'a str,
    problem: Option<&'a str>,
}

impl App {
    fn cookie_name(&self) -> &'static str {
        match self.backend.is_hub() {
            // Browsers let no other host, and no plain HTTP, set a cookie with this prefix.
            true if self.options.is_secure() => "__Host-leftoff",
            true => "leftoff-hub",
            false => "leftoff",
        }
    }

    /// `Lax` lets a link from elsewhere open a page, which changes nothing.
    fn cookie(&self, secret: &str, life: Option<Duration>) -> [(header::HeaderName, String); 1] {
        let mut cookie = Cookie::build((self.cookie_name(), super::address::escape(secret)))
            .path(format!("{}/", self.options.prefix))
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.options.is_secure())
            .build();
        cookie.set_max_age(life);
        [(header::SET_COOKIE, cookie.to_string())]
    }

    /// A server on another port can plant a cookie of the same name, which must not lock anyone out.
    pub(super) async fn visitor(&self, headers: &HeaderMap) -> Result<Visitor> {
        let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
        let cookies = lines
            .flat_map(Cookie::split_parse)
            .flatten()
            .filter(|cookie| cookie.name() == self.cookie_name());
        let secrets: Vec<String> =
            cookies.take(COOKIES_TRIED_MAX).map(|cookie| super::address::unescape(cookie.value())).collect();
        for secret in secrets {
            match self.backend.viewer(secret.clone()).await {
                Err(error) if error.code == codes::UNAUTHORIZED => {}
                viewer => return Ok(Visitor { secret, viewer: viewer? }),
            }
        }
        Err(codes::UNAUTHORIZED
            .error("you are signed out")
            .hint("Reload the page to sign in. A draft stays in this browser."))
    }

    pub(super) fn sign_in_page(&self, next: String, problem: Option<&str>) -> Response {
        let form = SignIn { is_hub: self.backend.is_hub(), next: &next, problem };
        self.frame(StatusCode::UNAUTHORIZED, None, None, Page::new("Sign in", "", &form))
    }

    /// With a hub's token.
    pub(super) async fn sign_in(&self, body: Body) -> Result<Response> {
        let form = Asked::parse("", &String::from_utf8_lossy(&read_body(body, FORM_BYTES_MAX).await?));
        let token = form.get("token").unwrap_or_default().trim();
        let is_own = |path: &&str| {
            path.starts_with('/')
                && !path.starts_with("//")
                && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
        };
        let next =
            form.get("next").filter(is_own).filter(|path| !path.starts_with("/-/")).unwrap_or("/").to_owned();
        match self.backend.viewer(token.to_owned()).await {
            Err(error) if error.code == codes::UNAUTHORIZED => {
                Ok(self.sign_in_page(next, Some("That token is unknown, expired or revoked.")))
            }
            viewer => viewer.map(|_| self.admit(token, Some(HUB_COOKIE_LIFE), next)),
        }
    }

    /// With the URL that `leftoff ui` printed. The secret then leaves the address bar.
    pub(super) async fn enter(&self, secret: &str, asked: &Asked) -> Result<Response> {
        self.backend.viewer(secret.to_owned()).await?;
        let next = match (asked.segments().first(), asked.get("lane")) {
            (Some(project), Some(lane)) => self.links(project).lane(lane),
            (Some(project), None) => self.links(project).project,
            (None, _) => format!("{}/", self.options.prefix),
        };
        Ok(self.admit(secret, None, next))
    }

    fn admit(&self, secret: &str, life: Option<Duration>, next: String) -> Response {
        (StatusCode::SEE_OTHER, self.cookie(secret, life), [(header::LOCATION, next)]).into_response()
    }

    pub(super) fn sign_out(&self) -> Result<Response> {
        Ok((self.cookie("", Some(Duration::ZERO)), Reply::ok(())?).into_response())
    }
}
