//! The flow file: reading it, checking it, and filling in its settings.

use std::collections::BTreeMap;
use std::ops::Range;

use leftoff_ledger::redact::redact_json;
use leftoff_ledger::{BlobId, Error, Result};
use serde::Deserialize;
use toml::Spanned;

use super::{FOLDER_PREFIX, Plan, StepPlan, check_words};
use crate::{codes, snapshot, text};

pub const FILE_BYTES_MAX: u64 = 1 << 20;
const STEPS_MAX: usize = 100;
const NAME_BYTES_MAX: usize = 60;
const BUILT_IN: [&str; 2] = ["id", "name"];

/// The flows that come with leftoff, by name.
pub const SHIPPED: &[(&str, &str)] =
    &[("feature", include_str!("shipped/feature.toml")), ("repair", include_str!("shipped/repair.toml"))];

type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    name: Text,
    #[serde(rename = "description")]
    _description: Option<String>,
    #[serde(default)]
    requires: Vec<Text>,
    #[serde(default)]
    settings: BTreeMap<Text, String>,
    #[serde(default, alias = "steps")]
    step: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(alias = "id")]
    name: Text,
    title: Option<Text>,
    body: Option<Text>,
    after: Option<Vec<Text>>,
    #[serde(default)]
    optional: bool,
    #[serde(default)]
    artifacts: Vec<Text>,
    #[serde(default)]
    leftovers: Vec<Text>,
    #[serde(default)]
    checks: Vec<Text>,
    #[serde(default)]
    review: bool,
    #[serde(default)]
    approval: bool,
    run: Option<Text>,
    probe: Option<Text>,
    dir: Option<Text>,
}

pub struct FlowFile {
    /// What errors call it.
    source: String,
    text: String,
    document: Document,
}

fn bad(source: &str, text: &str, span: Range<usize>, why: impl std::fmt::Display) -> Error {
    let line = 1 + text.bytes().take(span.start).filter(|byte| *byte == b'\n').count();
    codes::BAD_FLOW
        .error(format!("{source}, line {line}: {why}"))
        .hint("Fix that line. `leftoff flow template feature` prints an example.")
        .data(serde_json::json!({ "line": line }))
}

/// Replaces each `{{setting}}`. Other braces stay, since commands have their own uses for them.
fn fill(text: &str, values: &BTreeMap<String, String>) -> String {
    let mut parts = text.split("{{");
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once("}}").and_then(|(name, rest)| Some([values.get(name.trim())?, rest])) {
            Some(pieces) => filled.extend(pieces),
            None => filled.extend(["{{", part]),
        }
        // What is past the limit is refused, so there is no need to build the rest.
        if filled.len() > 2 * text::FIELD_BYTES_MAX {
            break;
        }
    }
    filled
}

impl FlowFile {
    pub fn parse(source: &str, text: &str) -> Result<Self> {
        let text = text.replace("\r\n", "\n");
        let document = toml::from_str(&text)
            .map_err(|error| bad(source, &text, error.span().unwrap_or_default(), error.message()))?;
        Ok(Self { source: source.to_owned(), text, document })
    }

    pub fn name(&self) -> &str {
        self.document.name.get_ref()
    }

    fn bad(&self, at: &Text, why: impl std::fmt::Display) -> Error {
        bad(&self.source, &self.text, at.span(), why)
    }

    fn checked_name(&self, name: &Text, allowed: &str) -> Result<String> {
        let word = name.get_ref();
        let fits = |character: char| character.is_ascii_alphanumeric() || allowed.contains(character);
        if word.is_empty() || word.len() > NAME_BYTES_MAX || word.starts_with('-') || !word.chars().all(fits)
        {
            let word = text::code(word, 80);
            return Err(
                self.bad(name, format!("{word} is not 1 to {NAME_BYTES_MAX} letters, digits or `{allowed}`"))
            );
        }
        Ok(word.clone())
    }

    fn settings(
        &self,
        given: &BTreeMap<String, String>,
        built_in: &BTreeMap<String, String>,
    ) -> Result<BTreeMap<String, String>> {
        let Document { settings: defaults, requires, .. } = &self.document;
        let mut settings = BTreeMap::new();
        for (name, default) in defaults
            .iter()
            .map(|(name, value)| (name, &**value))
            .chain(requires.iter().map(|name| (name, "")))
        {
            let word = self.checked_name(name, "_")?;
            if BUILT_IN.contains(&word.as_str()) || word != word.to_lowercase() {
                return Err(
                    self.bad(name, "a setting's name is in lower case, and is neither `id` nor `name`")
                );
            }
            let value = given.get(&word).cloned().unwrap_or_else(|| fill(default, built_in));
            settings.entry(word).or_insert(text::field("setting", Some(&value))?.unwrap_or_default());
        }
        if let Some(name) = given.keys().find(|name| !settings.contains_key(*name)) {
            let known: Vec<&str> = settings.keys().map(String::as_str).collect();
            return Err(codes::BAD_INPUT
                .error(format!("flow {} has no setting {}", self.name(), text::code(name, 80)))
                .hint(if known.is_empty() {
                    "It has none.".to_owned()
                } else {
                    format!("It has: {}.", known.join(", "))
                }));
        }
        if let Some(name) = requires.iter().map(Text::get_ref).find(|name| settings[*name].is_empty()) {
            return Err(codes::BAD_INPUT
                .error(format!("flow {} needs the setting {name}", self.name()))
                .hint(format!("Add --set {name}=VALUE")));
        }
        Ok(settings)
    }

    pub(super) fn plan(&self, given: &BTreeMap<String, String>, id: &str, instance: &str) -> Result<Plan> {
        let name = self.checked_name(&self.document.name, "-_")?;
        let entries = &self.document.step;
        if entries.is_empty() || entries.len() > STEPS_MAX {
            return Err(self.bad(&self.document.name, format!("a flow has 1 to {STEPS_MAX} [[step]] tables")));
        }
        let mut values: BTreeMap<_, _> =
            BUILT_IN.map(str::to_owned).into_iter().zip([id, instance].map(str::to_owned)).collect();
        let settings = self.settings(given, &values)?;
        if let Some((name, _)) =
            settings.iter().find(|(name, value)| holds_secret(serde_json::json!({ *name: value })))
        {
            return Err(codes::BAD_INPUT.error(format!("the setting {name} {SECRET}")).hint(SECRET_HINT));
        }
        values.extend(settings.clone());
        let mut steps = Vec::new();
        for entry in entries {
            steps.push(self.step(entry, &steps, &values)?);
        }
        Ok(Plan { name, digest: BlobId::of(self.text.as_bytes()), settings, steps })
    }

    fn step(
        &self,
        entry: &Entry,
        earlier: &[StepPlan],
        values: &BTreeMap<String, String>,
    ) -> Result<StepPlan> {
        let name = self.checked_name(&entry.name, "-_")?;
        let is_earlier = |name: &str| earlier.iter().any(|step| step.name == name);
        if is_earlier(&name) {
            return Err(self.bad(&entry.name, format!("there is already a step {name}")));
        }
        if let Some(unknown) = entry.after.iter().flatten().find(|name| !is_earlier(name.get_ref())) {
            let shown = text::code(unknown.get_ref(), 80);
            return Err(self.bad(unknown, format!("{shown} is not a step above this one")));
        }
        if let Some(probe) = entry.probe.as_ref().filter(|_| entry.run.is_none()) {
            return Err(self.bad(probe, "a probe needs a `run`"));
        }
        // Blank text counts as absent, so a setting that is left empty turns a gate or a command off.
        let all = |texts: &[Text], check: fn(&str) -> Result<(), String>| {
            let mut filled = Vec::new();
            for raw in texts {
                let text = text::field("text", Some(&fill(raw.get_ref(), values)))
                    .map_err(|error| self.bad(raw, error))?;
                let Some(text) = text else { continue };
                if holds_secret(text.as_str().into()) {
                    return Err(self.bad(raw, format!("this {SECRET}")).hint(SECRET_HINT));
                }
                check(&text).map_err(|why| self.bad(raw, why))?;
                filled.push(text);
                if filled.len() > text::LIST_ITEMS_MAX {
                    return Err(self.bad(raw, format!("a list has at most {} items", text::LIST_ITEMS_MAX)));
                }
            }
            Ok(filled)
        };
        let one = |text: &Option<Text>, check| all(text.as_slice(), check).map(|mut texts| texts.pop());
        let paths = |texts: &[Text]| {
            all(texts, check_path)
                .map(|paths| paths.iter().map(|path| path.trim_start_matches("./").to_owned()).collect())
        };
        Ok(StepPlan {
            title: one(&entry.title, |_| Ok(()))?
                .map_or_else(|| name.clone(), |title| text::line(&title, 1000)),
            name,
            body: one(&entry.body, |_| Ok(()))?,
            after: match &entry.after {
                Some(names) => names.iter().map(|name| name.get_ref().clone()).collect(),
                None => earlier.last().map(|step| step.name.clone()).into_iter().collect(),
            },
            optional: entry.optional,
            artifacts: paths(&entry.artifacts)?,
            leftovers: paths(&entry.leftovers)?,
            checks: all(&entry.checks, |check| {
                check_words(check).map(drop).ok_or("a quote is not closed".to_owned())
            })?,
            review: entry.review,
            approval: entry.approval,
            run: one(&entry.run, |_| Ok(()))?,
            probe: one(&entry.probe, |_| Ok(()))?,
            dir: one(&entry.dir, check_path)?,
        })
    }
}

const SECRET: &str = "looks as if it holds a secret, and a flow is stored and shared";
const SECRET_HINT: &str = "Keep the secret in an environment variable, and let the command read it.";

/// The store would redact it, and another command than the one that was written would run.
fn holds_secret(value: serde_json::Value) -> bool {
    let mut redacted = value.clone();
    redact_json(&mut redacted);
    redacted != value
}

fn check_path(path: &str) -> Result<(), String> {
    let inside = path.strip_prefix(FOLDER_PREFIX).unwrap_or(path);
    if inside.starts_with('/') || inside.split('/').any(|part| part == "..") {
        return Err(format!("{} leads outside the checkout", text::code(path, 200)));
    }
    snapshot::globs(&[inside.to_owned()]).map(drop).map_err(|error| error.message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(text: &str) -> Result<Plan> {
        FlowFile::parse("f.toml", text)?.plan(&BTreeMap::new(), "k7m2qd4x", "one")
    }

    #[test]
    fn each_fault_is_reported_with_its_line() {
        let secret = format!("run = 'deploy ghp_{}'", "a1B2".repeat(9));
        for fault in [
            "aproval = true",
            "review = 'yes'",
            "after = ['b']",
            "after = ['nowhere']",
            "artifacts = ['../x']",
            "leftovers = ['[']",
            "checks = ['echo \"']",
            "probe = 'true'",
            "run = ",
            &secret,
        ] {
            let error = plan(&format!("name = 'f'\n[[step]]\nname = 'a'\n[[step]]\nname = 'b'\n{fault}\n"))
                .unwrap_err();
            assert!(error.message.starts_with("f.toml, line 6: "), "{fault}: {error}");
        }
    }

    #[test]
    fn settings_are_filled_in_once_and_line_ends_do_not_count() {
        let text =
            "name = 'f'\n[settings]\nto = 'out/{{name}}'\n[[step]]\nname = 'a'\nrun = 'x {{to}} {{.Id}}'\n";
        let (unix, windows) = (plan(text).unwrap(), plan(&text.replace('\n', "\r\n")).unwrap());
        assert_eq!((unix.steps[0].run.as_deref(), unix.digest), (Some("x out/one {{.Id}}"), windows.digest));
    }
}
