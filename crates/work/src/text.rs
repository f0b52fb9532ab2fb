//! Limits on text, and showing recorded text so that it stays text.

use std::borrow::Cow;

use leftoff_ledger::Result;
use leftoff_ledger::redact::redact;

use crate::codes;

pub const FIELD_BYTES_MAX: usize = 64 * 1024;
pub const NAME_BYTES_MAX: usize = 200;
pub const LIST_ITEMS_MAX: usize = 100;
/// How far past a cut to look, so that a secret which the cut would split is still recognised.
const SECRET_MARGIN_BYTES: usize = 8 * 1024;

/// A typed answer, trimmed, with plain line ends. `None` if it is blank.
pub fn field(name: &str, text: Option<&str>) -> Result<Option<String>> {
    let Some(text) = text.map(str::trim).filter(|text| !text.is_empty()) else { return Ok(None) };
    if text.len() > FIELD_BYTES_MAX {
        return Err(leftoff_ledger::codes::TOO_LARGE
            .error(format!("the {name} has {} bytes, and the limit is {FIELD_BYTES_MAX}", text.len()))
            .hint("Shorten it. Long material belongs in a file that the text names."));
    }
    Ok(Some(text.replace("\r\n", "\n")))
}

pub fn required(name: &str, text: &str) -> Result<String> {
    field(name, Some(text))?.ok_or_else(|| {
        codes::BAD_INPUT.error(format!("the {name} is blank")).hint(format!("Give the {name} some text."))
    })
}

pub fn fields(name: &str, texts: &[String]) -> Result<Vec<String>> {
    if texts.len() > LIST_ITEMS_MAX {
        return Err(leftoff_ledger::codes::TOO_LARGE
            .error(format!("{name} is given {} times, and the limit is {LIST_ITEMS_MAX}", texts.len()))
            .hint("Keep the ones that matter most."));
    }
    texts.iter().filter_map(|text| field(name, Some(text)).transpose()).collect()
}

/// The name of a lane or a project.
pub fn name(what: &str, name: &str) -> Result<String> {
    let name = name.trim();
    if name.is_empty() || name.len() > NAME_BYTES_MAX || name.starts_with('-') || name.chars().any(is_unsafe)
    {
        return Err(codes::BAD_INPUT.error(format!("{} is not a valid {what} name", code(name, 60))).hint(
            format!("A name is one line of 1 to {NAME_BYTES_MAX} bytes that does not start with a dash."),
        ));
    }
    Ok(redact(name).into_owned())
}

/// At most `bytes_max` bytes from the start, with an ellipsis if more followed.
pub fn clip(text: &str, bytes_max: usize) -> Cow<'_, str> {
    if text.len() <= bytes_max {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes_max.saturating_sub('…'.len_utf8()))]).into()
}

/// The start of observed text, for storing. It is redacted before it is cut.
pub fn head(text: &str, bytes_max: usize) -> String {
    let text = text.trim();
    clip(&redact(&text[..text.floor_char_boundary(bytes_max + SECRET_MARGIN_BYTES)]), bytes_max).into_owned()
}

/// The end of a command's output, for storing. It is redacted before it is cut.
pub fn tail(text: &str, bytes_max: usize) -> String {
    let last = |text: &str, bytes: usize| text.ceil_char_boundary(text.len().saturating_sub(bytes));
    let text = text.trim_end();
    let plain =
        anstream::adapter::strip_str(&text[last(text, bytes_max + SECRET_MARGIN_BYTES)..]).to_string();
    let plain = redact(&plain);
    match last(&plain, bytes_max) {
        0 => plain.trim().to_owned(),
        start => format!("…{}", &plain[start..]),
    }
}

/// Characters that move a terminal's cursor, start a line, or reorder what a reader sees.
fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text with every control character but newline and tab spelled out.
pub fn inert(text: &str) -> Cow<'_, str> {
    let harmful = |character: char| is_unsafe(character) && !matches!(character, '\n' | '\t');
    if !text.contains(harmful) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.replace("\r\n", "\n").chars() {
        if harmful(character) { shown.extend(character.escape_default()) } else { shown.push(character) }
    }
    shown.into()
}

/// A value as one line of JSON, with escapes for the unsafe characters that JSON itself would let through.
pub fn json(value: &impl serde::Serialize) -> Result<String> {
    let json = serde_json::to_string(value)?;
    let mut shown = String::new();
    let mut copied = 0;
    for (at, character) in json.char_indices().filter(|(_, character)| is_unsafe(*character)) {
        shown += &json[copied..at];
        shown += &format!("\\u{:04x}", u32::from(character));
        copied = at + character.len_utf8();
    }
    Ok(if copied == 0 { json } else { shown + &json[copied..] })
}

/// Text as one inert line of bounded length.
pub fn line(text: &str, bytes_max: usize) -> String {
    let text = inert(&clip(text, bytes_max)).replace('\n', " ⏎ ").replace('\t', " ");
    clip(&text, bytes_max).into_owned()
}

/// Text as a Markdown code span that it cannot close.
pub fn code(text: &str, bytes_max: usize) -> String {
    let text = line(text, bytes_max);
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// Text as a Markdown quote, so that none of its lines can pass for one of ours.
pub fn quote(text: &str, indent: &str, bytes_max: usize) -> String {
    let text = inert(&clip(text, bytes_max)).into_owned();
    let lines: Vec<String> =
        text.lines().map(|line| format!("{indent}> {line}").trim_end().to_owned()).collect();
    lines.join("\n")
}

/// A word that is safe to paste into a shell, for the commands in hints. It is one inert line, so
/// `printf` spells out what cannot be shown: not every `sh` knows `$'…'`.
pub fn shell_word(text: &str) -> String {
    if !text.contains(is_unsafe) {
        return shlex::try_quote(text).unwrap_or_default().into_owned();
    }
    let (body, mut word) = (text.trim_end_matches('\n'), String::from("\"$(printf %b '"));
    for character in body.chars() {
        match character {
            '\n' => word += r"\n",
            '\t' => word += r"\t",
            '\\' => word += r"\\",
            '\'' => word += r"'\''",
            // Between double quotes, some shells look for `!` in their history.
            _ if is_unsafe(character) || character == '!' => {
                word.extend(character.to_string().bytes().map(|byte| format!("\\0{byte:03o}")));
            }
            _ => word.push(character),
        }
    }
    // A substitution drops the newlines at its end.
    word + "')\"" + &r"$'\n'".repeat(text.len() - body.len())
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b and 3 more", where `total` counts the names that are not given too.
pub fn some_of(names: &[String], total: usize, shown_max: usize) -> String {
    let shown: Vec<String> = names.iter().take(shown_max).map(|name| line(name, 120)).collect();
    match total.saturating_sub(shown.len()) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// "pid 4182, 4190".
pub(crate) fn pids(pids: &[u32]) -> String {
    let pids: Vec<String> = pids.iter().map(u32::to_string).collect();
    format!("pid {}", some_of(&pids, pids.len(), 4))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recorded_text_cannot_leave_its_quote_or_drive_a_terminal() {
        assert_eq!(
            quote("a\r\n## Next\r\u{1b}[2J\u{2028}b", "", 99),
            "> a\n> ## Next\\r\\u{1b}[2J\\u{2028}b"
        );
        assert_eq!(code("echo `id`\n# x", 99), "`` echo `id` ⏎ # x ``");
    }

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(clip("日本語のテキスト", 10), "日本…");
        assert_eq!(tail("日本語のテキスト", 7), "…スト");
    }

    #[test]
    fn a_cut_does_not_expose_half_a_secret() {
        let secret = ["ghp_", &"a1B2".repeat(9)].concat();
        assert!(!head(&format!("use {secret} now"), 24).contains("a1B2"));
        assert!(!tail(&format!("use {secret} now"), 24).contains("a1B2"));
    }

    #[test]
    fn output_loses_its_colour_codes() {
        assert_eq!(tail("\u{1b}[31mFAIL\u{1b}[0m one\n", 99), "FAIL one");
    }
}
