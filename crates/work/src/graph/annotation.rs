//! What is attached to a node: notes, labels and files.

use leftoff_ledger::{BlobId, Id, Key, Kind, Record, Result, Scope, Text, Time, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Node;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    pub node: Id,
    pub text: String,
    pub at: Time,
    pub actor: String,
}

impl Kind for Note {
    const NAME: &'static str = "note";
    const SCOPE: Scope = Scope::Shared;

    fn index(note: &Record<Self>) -> Vec<Key> {
        vec![Self::on(note.node).time(note.at)]
    }

    fn text(&self) -> Option<Text> {
        Some(Text { title: String::new(), body: self.text.clone() })
    }
}

impl Note {
    pub fn on(node: Id) -> Key {
        Key::new("an").id(node)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Attachment {
    pub node: Id,
    pub name: String,
    pub blob: BlobId,
    pub size: u64,
    pub at: Time,
    pub actor: String,
}

impl Kind for Attachment {
    const NAME: &'static str = "attachment";
    const SCOPE: Scope = Scope::Shared;

    fn index(attachment: &Record<Self>) -> Vec<Key> {
        vec![Self::on(attachment.node).time(attachment.at)]
    }
}

impl Attachment {
    pub fn on(node: Id) -> Key {
        Key::new("af").id(node)
    }
}

/// One member of a node's set of labels.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    pub node: Id,
    pub name: String,
}

impl Kind for Label {
    const NAME: &'static str = "label";
    const SCOPE: Scope = Scope::Shared;

    fn index(label: &Record<Self>) -> Vec<Key> {
        vec![Self::on(label.node).text(&label.name)]
    }

    fn dependents(
        _: &View<'_>,
        old: Option<&Record<Self>>,
        new: Option<&Record<Self>>,
    ) -> Result<Vec<(&'static str, Id)>> {
        Ok(old.into_iter().chain(new).map(|label| (Node::NAME, label.node)).collect())
    }
}

impl Label {
    pub fn id(&self) -> Id {
        Id::derive(&[self.node.as_bytes(), b"label", self.name.as_bytes()])
    }

    pub fn on(node: Id) -> Key {
        Key::new("al").id(node)
    }
}
