//! Matching with `*` alone, and of one file name against a glob. Neither can backtrack for long.

use std::borrow::Cow;

use crate::arg::{GLOB_ANY, GLOB_SET, GLOB_STAR, SOME_NAME, UNKNOWN};

/// Whether `pattern`, in which `*` stands for any text, matches all of `text`.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some(star) = pattern.bytes().position(|byte| byte == b'*') else { return pattern == text };
    let (start, rest) = (&pattern[..star], &pattern[star + 1..]);
    let Some(text) = text.strip_prefix(start) else { return false };
    if !rest.bytes().any(|byte| byte == b'*') {
        return text.ends_with(rest);
    }
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    text.strip_suffix(end).is_some_and(|text| {
        middle.is_empty()
            || middle.split('*').try_fold(text, |text, piece| Some(text.split_once(piece)?.1)).is_some()
    })
}

/// The text as a file system that ignores case sees it.
pub fn fold(text: &str) -> Cow<'_, str> {
    if !text.bytes().any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii()) {
        Cow::Borrowed(text)
    } else if text.is_ascii() {
        Cow::Owned(text.to_ascii_lowercase())
    } else {
        Cow::Owned(text.to_uppercase().to_lowercase())
    }
}

/// A longer glob is taken to match.
const MAX_GLOB_BYTES: usize = 1024;
pub const GLOB_SYNTAX: [char; 4] = ['*', '?', '[', '\\'];

/// Whether one segment of a gitignore pattern matches a name.
pub fn name_matches(pattern: &str, name: &str) -> bool {
    if !pattern.contains(GLOB_SYNTAX) {
        return pattern == name;
    }
    if !pattern.contains(['{', '}', '!']) {
        return fast_glob::glob_match(pattern, name);
    }
    // Braces and a leading `!` mean something to the library, and nothing in gitignore.
    let plain = pattern.replace('{', "\\{").replace('}', "\\}");
    fast_glob::glob_match(if plain.starts_with('!') { format!("\\{plain}") } else { plain }, name)
}

/// Whether a segment of a shell word, with its wildcards and unknown pieces, could be this name.
/// It errs towards yes: a set of characters counts as any text.
pub fn could_be(segment: &str, name: &str) -> bool {
    let skips_hidden = segment.starts_with([GLOB_STAR, GLOB_ANY, GLOB_SET]);
    let start = segment.bytes().take_while(|byte| !crate::arg::is_marker(char::from(*byte))).count();
    if (skips_hidden && name.starts_with('.')) || !name.starts_with(&segment[..start]) {
        return false;
    }
    if segment.len() > MAX_GLOB_BYTES {
        return true;
    }
    let without_sets = match (segment.find(GLOB_SET), segment.rfind(']')) {
        (Some(open), Some(close)) if open < close => {
            Cow::Owned(format!("{}{GLOB_ANY}{GLOB_STAR}{}", &segment[..open], &segment[close + 1..]))
        }
        _ => Cow::Borrowed(segment),
    };
    let mut glob = String::with_capacity(segment.len());
    for c in without_sets.chars() {
        match c {
            GLOB_STAR | UNKNOWN | SOME_NAME => glob.push('*'),
            // The library's `?` is one byte.
            GLOB_ANY => glob.push_str(if name.is_ascii() { "?" } else { "?*" }),
            GLOB_SET => glob.push_str("\\["),
            '*' | '?' | '[' | '\\' | '{' | '}' | '!' => glob.extend(['\\', c]),
            _ => glob.push(c),
        }
    }
    fast_glob::glob_match(glob, name)
}

/// Whether some name could fit both a segment of a shell word and one of a gitignore pattern.
pub fn overlap(segment: &str, pattern: &str) -> bool {
    if !pattern.contains(GLOB_SYNTAX) {
        return could_be(segment, pattern);
    }
    if !crate::arg::has_marker(segment) {
        return name_matches(pattern, segment);
    }
    if segment.starts_with([GLOB_STAR, GLOB_ANY, GLOB_SET]) && pattern.starts_with('.') {
        return false;
    }
    let ((start, end), (other_start, other_end)) =
        (fixed_ends(segment, crate::arg::is_marker), fixed_ends(pattern, |c| GLOB_SYNTAX.contains(&c)));
    (start.starts_with(other_start) || other_start.starts_with(start))
        && (end.ends_with(other_end) || other_end.ends_with(end))
}

/// The text before the first wildcard and after the last.
pub fn fixed_ends(text: &str, is_wild: impl Fn(char) -> bool) -> (&str, &str) {
    let start = text.split(&is_wild).next().unwrap_or_default();
    (start, text.rsplit(|c| c == ']' || is_wild(c)).next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn agrees_with_a_regular_expression(pattern in "[ab*]{0,7}", text in "[ab]{0,8}") {
            let regex = regex::Regex::new(&format!("^{}$", pattern.replace('*', ".*"))).unwrap();
            prop_assert_eq!(super::matches(&pattern, &text), regex.is_match(&text));
        }
    }
}
