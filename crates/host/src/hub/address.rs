//! A hub's address: `http(s)://HOST/PROJECT`.

use std::fmt;
use std::net::IpAddr;

use leftoff_ledger::Result;
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::text;
use ureq::http::Uri;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// The scheme, the host and the port.
    pub hub: String,
    pub project: Option<String>,
}

pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

impl Address {
    /// Refuses an address at which a token would cross a network in clear text.
    pub fn parse(typed: &str) -> Result<Self> {
        let bad = |why: &str| {
            BAD_INPUT.error(why).hint(
                "A hub's address is https://HOST/PROJECT, or on this machine http://127.0.0.1:PORT/PROJECT.",
            )
        };
        let uri: Uri =
            typed.trim().to_ascii_lowercase().parse().map_err(|_| bad("that is not the address of a hub"))?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) = (uri.scheme_str(), uri.authority()) else {
            return Err(bad("that is not the address of a hub"));
        };
        if authority.as_str().contains('@') || uri.query().is_some() {
            return Err(bad("the address holds more than a host and a project")
                .hint("Leave any token out of it. `leftoff remote login` keeps that private."));
        }
        if scheme == "http" && !is_loopback(authority.host()) {
            return Err(BAD_INPUT
                .error(format!("a token would go to {} in clear text", text::line(authority.host(), 200)))
                .hint("Use https://, or reach the hub through a tunnel to 127.0.0.1."));
        }
        let project = uri.path().trim_matches('/');
        if project.contains('/') {
            return Err(bad("a project's name has no slash"));
        }
        Ok(Self {
            hub: format!("{scheme}://{authority}"),
            project: (!project.is_empty()).then(|| project.to_owned()),
        })
    }

    pub fn require_project(&self) -> Result<&str> {
        self.project.as_deref().ok_or_else(|| {
            BAD_INPUT
                .error("the address names no project")
                .hint(format!("Add its name: {}/PROJECT", self.hub))
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.hub)?;
        self.project.iter().try_for_each(|project| write!(formatter, "/{project}"))
    }
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn clear_text_stays_on_this_machine() {
        for good in [
            "http://127.0.0.1:1/app",
            "HTTP://LocalHost/App/",
            "http://[::1]:1/app",
            "https://hub.example/app",
        ] {
            assert_eq!(Address::parse(good).unwrap().project.as_deref(), Some("app"), "{good}");
        }
        for bad in [
            "http://hub.example/app",
            "http://localhost.example/app",
            "http://localhost@hub.example/app",
            "https://a/b/c",
            "hub",
        ] {
            assert!(Address::parse(bad).is_err(), "{bad}");
        }
    }
}
