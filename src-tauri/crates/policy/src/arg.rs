//! A word of a command, as far as it can be known before the command runs.

use std::borrow::Cow;
use std::sync::Arc;

use crate::paths::Search;
use crate::shell::Span;

// Control characters stand for what is not plain text. A command that holds one itself is doubt.
/// Any text.
pub const UNKNOWN: char = '\0';
/// Some name that is no flag, such as a commit id.
pub const SOME_NAME: char = '\x01';
pub const GLOB_STAR: char = '\x02';
pub const GLOB_ANY: char = '\x03';
pub const GLOB_SET: char = '\x04';
pub const BRACE_OPEN: char = '\x05';
pub const BRACE_COMMA: char = '\x06';
pub const BRACE_CLOSE: char = '\x0e';
/// Where one word ends and the next begins, or a space inside a word once words are joined.
pub const BREAK: char = '\x0f';

pub fn is_marker(c: char) -> bool {
    matches!(c, '\0'..='\x06' | '\x0e' | '\x0f')
}

/// With no early exit, the compiler checks many bytes at a time.
fn has_controls(text: &str) -> bool {
    text.bytes().fold(u8::MAX, u8::min) <= BREAK as u8
}

pub fn has_marker(text: &str) -> bool {
    has_controls(text) && text.bytes().any(|byte| is_marker(char::from(byte)))
}

pub fn has_glob(text: &str) -> bool {
    has_controls(text) && text.bytes().any(|byte| (GLOB_STAR..=GLOB_SET).contains(&char::from(byte)))
}

pub fn has_unknown(text: &str) -> bool {
    has_controls(text) && text.bytes().any(|byte| char::from(byte) <= SOME_NAME)
}

/// The text with its wildcards switched on.
pub fn as_glob(text: &str) -> String {
    text.chars().map(mark_wildcard).collect()
}

pub fn mark_wildcard(c: char) -> char {
    match c {
        '*' => GLOB_STAR,
        '?' => GLOB_ANY,
        '[' => GLOB_SET,
        _ => c,
    }
}

/// The text as a person would write it, with `…` for what is unknown.
pub fn readable(text: &str) -> Cow<'_, str> {
    if !has_marker(text) {
        return Cow::Borrowed(text);
    }
    let spell = |c| match c {
        UNKNOWN | SOME_NAME => '…',
        GLOB_STAR => '*',
        GLOB_ANY => '?',
        GLOB_SET => '[',
        BRACE_OPEN => '{',
        BRACE_COMMA => ',',
        BRACE_CLOSE => '}',
        BREAK => ' ',
        _ => c,
    };
    Cow::Owned(text.chars().map(spell).collect())
}

/// What went into a word's unknown text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Origin {
    pub environment: bool,
    pub secret: bool,
    pub download: bool,
}

impl std::ops::BitOrAssign for Origin {
    fn bitor_assign(&mut self, other: Self) {
        self.environment |= other.environment;
        self.secret |= other.secret;
        self.download |= other.download;
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Arg {
    pub text: String,
    pub span: Span,
    /// May turn into any number of words.
    pub splits: bool,
    pub origin: Origin,
    /// Stands for the files that a search finds in the folder `text`, as `{}` does in `find -exec`.
    pub found: Option<Arc<Search>>,
}

impl Arg {
    pub fn new(text: impl Into<String>, span: Span) -> Self {
        Self { text: text.into(), span, ..Self::default() }
    }

    /// Any words at all.
    pub fn anything(span: Span) -> Self {
        Self { splits: true, ..Self::new(UNKNOWN, span) }
    }

    /// Other text from the same word, such as the value in `--file=value`.
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), span: self.span, splits: self.splits, origin: self.origin, found: None }
    }

    pub fn is_exact(&self) -> bool {
        self.found.is_none() && !has_marker(&self.text)
    }

    pub fn is_flag(&self) -> bool {
        self.text.len() > 1 && self.text.starts_with('-')
    }

    /// Whether it could turn out to be a flag that cannot be seen now.
    pub fn may_hide_flag(&self) -> bool {
        let mut name = self.text.bytes().take_while(|byte| *byte != b'=');
        self.splits
            || self.text.starts_with(UNKNOWN)
            || (self.is_flag() && name.any(|byte| is_marker(byte.into())))
    }
}

/// `git` for `/usr/bin/git` and for `Git.exe`.
pub fn program_name(word: &str) -> Cow<'_, str> {
    if word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-') {
        return Cow::Borrowed(word);
    }
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).trim_end_matches('\r');
    let stem = match name.rsplit_once('.') {
        Some((stem, ending)) if ["exe", "cmd"].iter().any(|it| ending.eq_ignore_ascii_case(it)) => stem,
        _ => name,
    };
    crate::wildcard::fold(stem)
}
