//! Tokens that are known by their own shape, wherever they appear.

use std::sync::OnceLock;

use regex_lite::Regex;

use super::Secret;

struct Pattern {
    kind: &'static str,
    /// Each has at least two bytes.
    prefixes: &'static [&'static str],
    /// What follows the prefix. To keep the scan linear, it must not fail after an unbounded repeat that
    /// can hold the start of another token with the same prefix.
    shape: &'static str,
    /// Pieces to join, in which a number stands for that many filler characters.
    #[cfg(test)]
    sample: &'static str,
}

macro_rules! patterns {
    ($($kind:literal, $prefixes:expr, $shape:literal, $sample:literal;)*) => {
        &[$(Pattern { kind: $kind, prefixes: &$prefixes, shape: $shape, #[cfg(test)] sample: $sample }),*]
    };
}

const PATTERNS: &[Pattern] = patterns! {
    "age-key", ["AGE-SECRET-KEY-1"], r"[A-Z0-9]{50,}", "AGE-SECRET-KEY-1 58";
    "anthropic-key", ["sk-ant-"], r"[\w-]{20,}", "sk-ant-api03- 93";
    "atlassian-token", ["ATATT3"], r"[\w=-]{40,}", "ATATT3 180";
    "aws-access-key", ["AKIA", "ASIA", "ABIA", "ACCA"], r"[A-Z0-9]{16}\b", "AKIA 16";
    "crates-io-token", ["cio"], r"[A-Za-z0-9]{32}\b", "cio 32";
    "databricks-token", ["dapi"], r"[[:xdigit:]]{32,}(?:-\d)?", "dapi 32";
    "digitalocean-token", ["dop_v1_", "doo_v1_", "dor_v1_"], r"[[:xdigit:]]{64,}", "dop_v1_ 64";
    "discord-webhook", ["discord.com/api/webhooks/"], r"\d+/[\w-]{30,}", "discord.com/api/webhooks/12/ 68";
    "docker-token", ["dckr_pat_", "dckr_oat_"], r"[\w-]{20,}", "dckr_pat_ 27";
    "doppler-token", ["dp.pt.", "dp.st.", "dp.sa.", "dp.ct."], r"[\w.-]{40,}", "dp.pt. 43";
    "github-token", ["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], r"\w{20,}(?:\.[\w-]{10,})*", "ghp_ 36";
    "github-token", ["github_pat_"], r"\w{22,}", "github_pat_ 22 _ 59";
    "gitlab-token", ["glpat-", "gldt-", "glrt-", "glptt-", "glcbt-"], r"[\w-]{20,}(?:\.\w+)*", "glpat- 20";
    "google-api-key", ["AIza"], r"[\w-]{35,}", "AIza 35";
    "google-client-secret", ["GOCSPX-"], r"[\w-]{24,}", "GOCSPX- 28";
    "google-oauth-token", ["ya29."], r"(?:\w\.)?[\w-]{20,}", "ya29. 80";
    "grafana-token", ["glsa_", "glc_"], r"[\w+/=]{32,}", "glsa_ 32 _ 8";
    "groq-key", ["gsk_"], r"[A-Za-z0-9]{40,}", "gsk_ 52";
    "hugging-face-token", ["hf_"], r"[A-Za-z0-9]{30,}", "hf_ 34";
    "jwt", ["eyJ"], r"[A-Za-z0-9]{10,}\.(?:eyJ[\w-]+|[\w-]*\.[\w-]{16,})(?:\.[\w-]+)*", "eyJ 17 .eyJ 30 . 43";
    "leftoff-token", ["lohub_"], r"[a-z0-9]{48}", "lohub_ 0123456789abcdef0123456789abcdef0123456789abcdef";
    "linear-key", ["lin_api_"], r"[A-Za-z0-9]{32,}", "lin_api_ 40";
    "netlify-token", ["nfp_"], r"[A-Za-z0-9]{32,}", "nfp_ 36";
    "notion-token", ["ntn_"], r"[A-Za-z0-9]{40,}", "ntn_ 46";
    "npm-token", ["npm_"], r"[A-Za-z0-9]{36,}", "npm_ 36";
    "openai-key", ["sk-proj-", "sk-svcacct-", "sk-admin-"], r"[\w-]{20,}", "sk-proj- 40 _ 40";
    "openai-key", ["sk-"], r"[A-Za-z0-9]{32,}", "sk- 48";
    "openrouter-key", ["sk-or-v1-"], r"[A-Za-z0-9]{32,}", "sk-or-v1- 64";
    "perplexity-key", ["pplx-"], r"[A-Za-z0-9]{40,}", "pplx- 48";
    "postman-key", ["PMAK-"], r"[[:xdigit:]-]{50,}", "PMAK- 24 - 34";
    "pulumi-token", ["pul-"], r"[[:xdigit:]]{40,}", "pul- 40";
    "pypi-token", ["pypi-AgE"], r"[\w-]{40,}", "pypi-AgE 70";
    "replicate-token", ["r8_"], r"[A-Za-z0-9]{37,}", "r8_ 37";
    "rubygems-key", ["rubygems_"], r"[[:xdigit:]]{48,}", "rubygems_ 48";
    "sendgrid-key", ["SG."], r"[\w-]{20,24}\.[\w-]{30,}", "SG. 22 . 43";
    "sentry-token", ["sntrys_", "sntryu_"], r"[\w+/=]{40,}", "sntryu_ 64";
    "shopify-token", ["shpat_", "shpca_", "shppa_", "shpss_"], r"[[:xdigit:]]{32,}", "shpat_ 32";
    "slack-token", ["xoxa-", "xoxb-", "xoxc-", "xoxe-", "xoxp-", "xoxs-", "xapp-"], r"[\w-]{16,}", "xoxb- 12 - 24";
    "slack-webhook", ["hooks.slack.com/"], r"[\w/]{30,}", "hooks.slack.com/services/ 9 / 9 / 24";
    "stripe-key", ["sk_live_", "sk_test_", "rk_live_", "rk_test_"], r"[A-Za-z0-9]{16,}", "sk_live_ 24";
    "stripe-webhook-secret", ["whsec_"], r"[A-Za-z0-9+/=]{24,}", "whsec_ 32";
    "supabase-key", ["sbp_", "sb_secret_"], r"[\w-]{30,}", "sbp_ 40";
    "tailscale-key", ["tskey-"], r"[\w-]{24,}", "tskey-auth- 12 - 32";
    "twilio-key", ["SK"], r"[[:xdigit:]]{32}\b", "SK 32";
    "vault-token", ["hvs.", "hvb."], r"[\w-]{24,}", "hvs. 90";
    "xai-key", ["xai-"], r"[A-Za-z0-9]{40,}", "xai- 80";
};

/// Every shape is at least this long.
const SHAPE_BYTES_MIN: usize = 16;
const SHAPE_PEEK_BYTES: usize = 40;

static COMPILED: [OnceLock<Option<Regex>>; PATTERNS.len()] = [const { OnceLock::new() }; PATTERNS.len()];
static BY_FIRST_BYTE: [u64; 256] = patterns_by_prefix_byte(0);
static BY_SECOND_BYTE: [u64; 256] = patterns_by_prefix_byte(1);

/// For each byte, a bit for every pattern that has it at `offset` in a prefix.
const fn patterns_by_prefix_byte(offset: usize) -> [u64; 256] {
    let mut table = [0; 256];
    let mut pattern = 0;
    while pattern < PATTERNS.len() {
        let prefixes = PATTERNS[pattern].prefixes;
        let mut prefix = 0;
        while prefix < prefixes.len() {
            table[prefixes[prefix].as_bytes()[offset] as usize] |= 1 << pattern;
            prefix += 1;
        }
        pattern += 1;
    }
    table
}

/// Finds a token that starts at `at`.
#[inline]
pub(super) fn find(text: &str, at: usize) -> Option<Secret> {
    let &[first, second] = text.as_bytes().get(at..)?.first_chunk()?;
    let candidates = BY_FIRST_BYTE[usize::from(first)] & BY_SECOND_BYTE[usize::from(second)];
    if candidates == 0 || !ends_between_words(&text.as_bytes()[..at]) {
        return None;
    }
    (0..PATTERNS.len())
        .filter(|index| candidates & (1 << index) != 0)
        .find_map(|index| match_pattern(index, text, at))
}

fn match_pattern(index: usize, text: &str, at: usize) -> Option<Secret> {
    let pattern = &PATTERNS[index];
    let rest = pattern.prefixes.iter().find_map(|prefix| text[at..].strip_prefix(prefix))?;
    if !could_be_generated(rest) {
        return None;
    }
    let regex = COMPILED[index].get_or_init(|| Regex::new(&format!("^(?:{})", pattern.shape)).ok());
    let end = text.len() - rest.len() + regex.as_ref()?.find(rest)?.end();
    Some(Secret { range: at..end, kind: pattern.kind })
}

/// Turns away names such as `npm_config_registry` before they cost a compilation.
fn could_be_generated(rest: &str) -> bool {
    let run = || {
        let bytes = rest.bytes().take(SHAPE_PEEK_BYTES);
        bytes.take_while(|byte| byte.is_ascii_alphanumeric() || b"_-+/.".contains(byte))
    };
    run().count() >= SHAPE_BYTES_MIN && run().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
}

/// A letter or digit is no part of a word if it ends `\n`, `\u0020`, `%20` or a terminal colour code.
fn ends_between_words(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'\\', b'u', _, _, _, _] | [.., b'%', _, _] => true,
        [.., b'[', b'm'] | [.., b'[' | b';', _, b'm'] | [.., b'[' | b';', _, _, b'm'] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

#[cfg(test)]
mod tests {
    use super::super::redact;
    use super::*;

    /// Samples are joined at run time so that secret scanners find nothing in this file.
    fn join(sample: &str) -> String {
        let filler = |length| "A1B2C3D4E5F60789".chars().cycle().take(length).collect();
        sample.split(' ').map(|piece| piece.parse().map_or_else(|_| piece.to_owned(), filler)).collect()
    }

    #[test]
    fn each_sample_is_redacted_whole_in_any_surroundings() {
        let surroundings = [
            ("", ""),
            ("use ", ", please"),
            ("export API_KEY=", "\n"),
            (r#"{\"out\":\"one\n"#, r#"\ntwo\"}"#),
            ("é\x1b[32m", "\x1b[0m"),
            ("?next=a%20", "&b=1"),
        ];
        for pattern in PATTERNS {
            for (before, after) in surroundings {
                let expected = format!("{before}[redacted:{}]{after}", pattern.kind);
                assert_eq!(redact(&format!("{before}{}{after}", join(pattern.sample))), expected);
                assert_eq!(redact(&expected), expected);
            }
        }
    }

    #[test]
    fn a_prefix_inside_a_word_is_no_token() {
        let text = join("task- 48");
        assert_eq!(redact(&text), text);
    }
}
