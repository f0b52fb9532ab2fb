//! PEM private keys, whole or with one end cut off.
//!
//! The body is followed as runs of base64 with short gaps between them. So line ends may be real or
//! escaped, and lines may carry numbers, diff signs or quotes.

use super::Secret;

const DASHES: &str = "-----";
const LABEL_BYTES_MAX: usize = 40;
const LINE_BYTES_MIN: usize = 24;
/// Between a BEGIN or END line and the body there may be headers, or a short last line.
const EDGE_GAP_BYTES_MAX: usize = 160;
const LINE_GAP_BYTES_MAX: usize = 64;
/// The length of a doubly escaped `\n`.
const LINE_END_BYTES_MAX: usize = 3;

/// Finds a key whose BEGIN or END line starts at `at`, looking no further back than `floor`.
pub(super) fn find(text: &str, at: usize, floor: usize) -> Option<Secret> {
    let bytes = text.as_bytes();
    let range = if let Some(body) = boundary_end(bytes, at, "-----BEGIN ") {
        let cut = body + body_length(bytes[body..].iter().copied())?;
        let end = (cut..cut + EDGE_GAP_BYTES_MAX).find_map(|line| boundary_end(bytes, line, "-----END "));
        at..end.unwrap_or(cut)
    } else {
        let end = boundary_end(bytes, at, "-----END ")?;
        let start = at - body_length(bytes.get(floor..at)?.iter().rev().copied())?;
        let splits_escape = bytes[..start].ends_with(b"\\");
        start + usize::from(splits_escape)..end
    };
    Some(Secret { range, kind: "private-key" })
}

/// Where the private key's BEGIN or END line that starts at `at` ends.
fn boundary_end(bytes: &[u8], at: usize, opening: &str) -> Option<usize> {
    let rest = bytes.get(at..)?.strip_prefix(opening.as_bytes())?;
    let (label, rest) = rest.split_at(rest.iter().take(LABEL_BYTES_MAX).position(|&byte| byte == b'-')?);
    let is_private = label.ends_with(b"PRIVATE KEY") || label.ends_with(b"PRIVATE KEY BLOCK");
    (is_private && rest.starts_with(DASHES.as_bytes())).then(|| bytes.len() - rest.len() + DASHES.len())
}

/// How far the body reaches from a BEGIN or END line. `bytes` lead away from that line.
fn body_length(bytes: impl Iterator<Item = u8>) -> Option<usize> {
    let mut length = None;
    let (mut run, mut upper, mut lower, mut dashes) = (0, 0, 0, 0);
    for (offset, byte) in bytes.chain([b'\n']).enumerate() {
        if byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=') {
            run += 1;
            upper += usize::from(byte.is_ascii_uppercase());
            lower += usize::from(byte.is_ascii_lowercase());
            dashes = 0;
            continue;
        }
        let gap = offset - run - length.unwrap_or(0);
        dashes = if byte == b'-' { dashes + 1 } else { 0 };
        if gap > if length.is_some() { LINE_GAP_BYTES_MAX } else { EDGE_GAP_BYTES_MAX } {
            break;
        }
        // Four in ten base64 characters are capitals, which sets a line apart from a path or a word.
        let is_base64 = upper >= 2 && upper * 6 >= run && (lower > 0 || run >= LINE_BYTES_MIN);
        if is_base64 && (run >= LINE_BYTES_MIN || gap <= LINE_END_BYTES_MAX) {
            length = Some(offset);
        }
        if dashes == DASHES.len() {
            break;
        }
        (run, upper, lower) = (0, 0, 0);
    }
    length
}
