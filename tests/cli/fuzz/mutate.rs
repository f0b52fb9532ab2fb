//! Changing an input a little: its bytes, or its JSON, which gets past the syntax to the meaning.

use fastrand::Rng;
use serde_json::{Value, json};

const FRAGMENTS: &[&str] = &[
    "\0",
    "\r\n",
    "\n",
    "\t",
    " ",
    "\u{feff}",
    "\u{1b}[2J",
    "\u{202e}",
    "\u{a0}",
    "\u{85}",
    "é",
    "İ",
    "日本",
    "🙂",
    "\\ud83d",
    "\"",
    "'",
    "\\",
    "`",
    "$(",
    "${",
    "(",
    ")",
    "{",
    "}",
    "[",
    "]",
    "{{",
    "}}",
    "<<",
    "<",
    ">",
    "|",
    "&",
    ";",
    "#",
    "*",
    "=",
    ",",
    ":",
    ".",
    "/",
    "-",
    "+",
    "%",
    "@/",
    "0",
    "-1",
    "60",
    "9999",
    "4294967296",
    "9223372036854775807",
    "99999999999999999999",
    "1e999",
    "null",
    "true",
    "password=",
    "Bearer ",
    "://",
    "-----BEGIN PRIVATE KEY-----",
];
const GROWN_BYTES_MAX: usize = 100_000;

pub fn bytes(rng: &mut Rng, input: &[u8]) -> Vec<u8> {
    let mut bytes = input.to_vec();
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=bytes.len());
        let end = bytes.len().min(start + rng.usize(..12));
        let (fragment, from) = (rng.choice(FRAGMENTS).unwrap().as_bytes(), rng.usize(..=input.len()));
        let (replaced, new) = match rng.u8(..16) {
            0..5 => (start..start, fragment.to_vec()),
            5..7 => (start..end, fragment.to_vec()),
            7..9 => (start..end, Vec::new()),
            9..11 => (start..end.min(start + 1), vec![rng.u8(..)]),
            11..13 => (start..start, input[from..input.len().min(from + rng.usize(..60))].to_vec()),
            13 => (start..bytes.len(), Vec::new()),
            // Deep nesting and long runs.
            14 => (start..start, fragment.repeat(1 << rng.u8(..13))),
            _ => (start..start, bytes[start..end].repeat(1 << rng.u8(..13))),
        };
        bytes.splice(replaced, new);
        bytes.truncate(GROWN_BYTES_MAX);
    }
    bytes
}

pub fn text(rng: &mut Rng, input: &str) -> String {
    String::from_utf8_lossy(&bytes(rng, input.as_bytes())).into_owned()
}

fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            items.iter().zip(0..).for_each(|(it, n)| pointers(it, format!("{at}/{n}"), found))
        }
        Value::Object(fields) => fields.iter().for_each(|(name, it)| {
            pointers(it, format!("{at}/{}", name.replace('~', "~0").replace('/', "~1")), found)
        }),
        _ => {}
    }
    found.push(at);
}

pub fn json(rng: &mut Rng, document: &mut Value) {
    let mut all = Vec::new();
    pointers(document, String::new(), &mut all);
    let other = document.pointer(rng.choice(&all).unwrap()).unwrap().clone();
    let odd = json!([
        null,
        true,
        0,
        -1,
        255,
        0.5,
        i64::MIN,
        i64::MAX,
        u64::MAX,
        "",
        " ",
        [],
        {},
        [[]],
        [null],
        "0000-01-01T00:00:00Z",
        "9999-12-30T00:00:00Z",
        "-009999-01-03T00:00:00Z"
    ]);
    match (document.pointer_mut(rng.choice(&all).unwrap()).unwrap(), rng.u8(..4)) {
        (Value::String(string), 0..2) => *string = text(rng, string),
        (Value::Array(items), 0) => items.extend(items.clone()),
        (Value::Array(items), 1) => rng.shuffle(items),
        (Value::Object(fields), 0..2) => fields.retain(|_, _| rng.u8(..4) > 0),
        (value, 2) => *value = other,
        (value, _) => *value = rng.choice(odd.as_array().unwrap()).unwrap().clone(),
    }
}

/// JSON Lines, or one document, changed in either way.
pub fn rows(rng: &mut Rng, rows: &[Value]) -> Vec<u8> {
    let lines = |rows: &[Value]| rows.iter().map(|row| format!("{row}\n")).collect::<String>().into_bytes();
    if rng.u8(..4) == 0 {
        return bytes(rng, &lines(rows));
    }
    let mut all = Value::from(rows);
    (0..rng.usize(1..4)).for_each(|_| json(rng, &mut all));
    lines(all.as_array().map_or(std::slice::from_ref(&all), Vec::as_slice))
}

/// The samples in a file of JSON Lines, with a blank line between them.
pub fn samples(text: &str) -> Vec<Vec<Value>> {
    let rows = |sample: &str| sample.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    text.split("\n\n").map(rows).collect()
}
