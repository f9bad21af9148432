//! JSON as JavaScript writes it, with half of a character wherever a text was cut.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde_json::Value;

static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)").expect("the pattern is valid")
});

/// Puts a replacement character for each such half.
pub fn with_whole_characters(json: &[u8]) -> Cow<'_, [u8]> {
    ESCAPES.replace_all(json, |found: &Captures| found.get(1).map_or(&found[0], |_| br"\ufffd").to_vec())
}

pub fn parse_line(line: &[u8]) -> Option<Value> {
    serde_json::from_slice(line).or_else(|_| serde_json::from_slice(&with_whole_characters(line))).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_halves_are_replaced() {
        let line = br#""\ud83d\ude00 \\ud83d \ude00 \uD83D""#;
        assert_eq!(parse_line(line).unwrap(), "\u{1f600} \\ud83d \u{fffd} \u{fffd}");
    }
}
