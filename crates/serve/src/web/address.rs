//! Reading and writing the pages' addresses.

use leftoff_ledger::{Id, Paging};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

pub fn unescape(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The path that exchanges the local secret for a cookie, and then opens a project or one of its lanes.
pub fn entrance(project: Option<&str>, lane: Option<&str>, secret: &str) -> String {
    match (project.map(|project| Links::new("", project)), lane) {
        (Some(links), Some(lane)) => format!("{}&secret={secret}", links.lane(lane)),
        (Some(links), None) => format!("{}?secret={secret}", links.project),
        (None, _) => format!("/?secret={secret}"),
    }
}

/// A path and its query, or a form's fields.
#[derive(Clone)]
pub struct Asked {
    segments: Vec<String>,
    query: Vec<(String, String)>,
}

impl Asked {
    pub fn parse(path: &str, query: &str) -> Self {
        let segments = path.split('/').filter(|segment| !segment.is_empty());
        Self {
            segments: segments.map(|segment| unescape(segment).trim().to_owned()).collect(),
            query: form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
        }
    }

    pub fn segments(&self) -> Vec<&str> {
        self.segments.iter().map(String::as_str).collect()
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.query
            .iter()
            .filter(move |(known, value)| known == name && !value.is_empty())
            .map(|(_, value)| value.as_str())
    }

    pub fn get<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.all(name).next()
    }

    pub fn paging(&self, limit: usize) -> Paging {
        Paging { limit: Some(limit), cursor: self.get("cursor").map(str::to_owned) }
    }

    /// The same query, with one parameter set.
    pub fn with(&self, name: &str, value: &str) -> String {
        let kept = self.query.iter().filter(|(known, _)| known != name);
        let kept: String =
            kept.map(|(known, value)| format!("{}={}&", escape(known), escape(value))).collect();
        format!("?{kept}{name}={}", escape(value))
    }
}

/// The addresses within one project.
#[derive(Clone)]
pub struct Links {
    pub project: String,
}

impl Links {
    pub fn new(prefix: &str, project: &str) -> Self {
        // Browsers resolve `.` and `..` even when they are escaped. No name starts with a space.
        let pad = if matches!(project, "." | "..") { "%20" } else { "" };
        Self { project: format!("{prefix}/{pad}{}", escape(project)) }
    }

    pub fn to(&self, page: &str) -> String {
        format!("{}/{page}", self.project)
    }

    pub fn lane(&self, name: &str) -> String {
        format!("{}/lane?lane={}", self.project, escape(name))
    }

    pub fn show(&self, id: &Id) -> String {
        format!("{}/show/{id}", self.project)
    }

    pub fn flow(&self, id: &Id) -> String {
        format!("{}/flows/{id}", self.project)
    }

    pub fn graph(&self, id: &Id) -> String {
        format!("{}/graph?focus={id}", self.project)
    }
}
