//! Whether git may store other bytes than a file has. Where it cannot, the file's blob id needs no git process.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::environment::path_variable;
use crate::site::Site;

/// The attributes that rewrite content. Those about line ends only ever take carriage returns out.
const REWRITING: [&str; 3] = ["filter", "ident", "working-tree-encoding"];

pub(super) struct Conversions<'a> {
    site: &'a Site,
    everywhere: Option<bool>,
    by_folder: HashMap<PathBuf, bool>,
}

/// Patterns are not matched: any mention leaves the question to git, as does a link.
fn may_rewrite(attributes: &Path) -> bool {
    match super::content::read(attributes, false) {
        Ok(text) => REWRITING.iter().any(|name| text.contains_str(name)),
        Err(error) => error.kind() != ErrorKind::NotFound,
    }
}

fn may_rewrite_everywhere(site: &Site) -> bool {
    let user_dir = path_variable("XDG_CONFIG_HOME").or_else(|| Some(std::env::home_dir()?.join(".config")));
    let files = [
        site.repository.as_ref().map(|repository| repository.common_dir.join("info/attributes")),
        user_dir.map(|dir| dir.join("git/attributes")),
        Some("/etc/gitattributes".into()),
    ];
    ["core.attributesFile", "attr.tree"].iter().any(|key| site.config().text(key).is_some())
        || ["GIT_ATTR_SOURCE", "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"]
            .iter()
            .any(|name| path_variable(name).is_some())
        || files.iter().flatten().any(|file| may_rewrite(file))
}

impl<'a> Conversions<'a> {
    pub fn of(site: &'a Site) -> Self {
        Self { site, everywhere: None, by_folder: HashMap::new() }
    }

    pub fn may_change(&mut self, path: &Path, content: &[u8]) -> bool {
        let site = self.site;
        let mut folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(site.root()));
        content.contains(&b'\r')
            || *self.everywhere.get_or_insert_with(|| may_rewrite_everywhere(site))
            || folders.any(|folder| {
                *self
                    .by_folder
                    .entry(folder.to_owned())
                    .or_insert_with(|| may_rewrite(&folder.join(".gitattributes")))
            })
    }
}
