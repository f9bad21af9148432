//! Why a policy does not load, and where.

use std::fmt;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use miette::{Diagnostic, LabeledSpan, SourceCode};
use serde::Serialize;
use ts_rs::TS;

use crate::Span;

#[derive(Debug, Clone, Serialize, TS, thiserror::Error)]
#[error("line {line}, column {column}: {problem}{}", hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default())]
#[ts(export)]
pub struct LoadError {
    pub line: usize,
    pub column: usize,
    /// Start and end in the text, in UTF-8 bytes.
    pub span: Span,
    pub problem: String,
    pub hint: Option<String>,
    #[serde(skip)]
    text: String,
}

pub fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// The line and column, from 1, of a byte offset.
pub fn position(text: &str, offset: usize) -> (usize, usize) {
    let before = without_mark(&text[..text.floor_char_boundary(offset)]);
    (before.matches('\n').count() + 1, before.rsplit('\n').next().unwrap_or_default().chars().count() + 1)
}

/// Finds the places of values in a JSON text.
pub struct Locator<'t> {
    root: Option<Node<'t>>,
    shift: usize,
}

impl<'t> Locator<'t> {
    pub fn new(text: &'t str) -> Self {
        let json = without_mark(text);
        let tree = jsonc_parser::parse_to_ast(json, &Default::default(), &Default::default());
        Self { root: tree.ok().and_then(|tree| tree.value), shift: text.len() - json.len() }
    }

    /// The span of the value at this path, or of as much of the path as there is.
    pub fn span(&self, path: &[&str]) -> Span {
        let Some(mut node) = self.root.as_ref() else { return (0, 0) };
        for key in path {
            let child = match node {
                Node::Object(object) => object.get(key).map(|property| &property.value),
                Node::Array(array) => key.parse().ok().and_then(|index: usize| array.elements.get(index)),
                _ => None,
            };
            let Some(child) = child else { break };
            node = child;
        }
        (node.start() + self.shift, node.end() + self.shift)
    }
}

/// The closest of the choices, if the word could be a slip for it.
pub fn closest<'c>(word: &str, choices: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    let word = word.to_lowercase();
    let distances = choices
        .into_iter()
        .map(|choice| (strsim::damerau_levenshtein(&word, &choice.to_lowercase()), choice));
    distances
        .min()
        .filter(|(distance, _)| *distance <= (word.len() / 3).clamp(1, 2))
        .map(|(_, choice)| choice)
}

impl LoadError {
    /// `message` may have a hint after a semicolon.
    pub(crate) fn new(text: &str, span: Span, message: &str) -> Self {
        let (line, column) = position(text, span.0);
        let (problem, hint) =
            message.split_once("; ").map_or((message, None), |(problem, hint)| (problem, Some(hint)));
        Self {
            line,
            column,
            span,
            problem: problem.to_owned(),
            hint: hint.map(str::to_owned),
            text: text.to_owned(),
        }
    }

    pub(crate) fn from_json(text: &str, error: &serde_json::Error) -> Self {
        let json = without_mark(text);
        let line_start: usize =
            json.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let end =
            text.ceil_char_boundary((text.len() - json.len() + line_start + error.column()).min(text.len()));
        let at = text.floor_char_boundary(end.saturating_sub(1));
        let full = error.to_string();
        let message = full.rsplit_once(" at line ").map_or(&*full, |(message, _)| message);
        let here = (at, end);
        match text[at..].chars().next() {
            _ if json.trim().is_empty() => {
                Self::new(text, (0, 0), "the file is empty; write a JSON object, or delete the file")
            }
            _ if error.is_data() => {
                Self::new(text, last_string(text, end, message).unwrap_or(here), &in_plain_words(message))
            }
            _ if error.is_eof() => {
                Self::new(text, here, "the text ends early; look for a missing bracket or quote")
            }
            Some('/' | '#') => Self::new(text, here, "JSON has no comments; remove it"),
            Some('`') => Self::new(text, here, "this is a Markdown code fence; keep only the JSON inside it"),
            _ if message == "trailing comma" => {
                let comma = text[..at].rfind(',').unwrap_or(at);
                Self::new(text, (comma, comma + 1), "JSON allows no trailing comma; remove it")
            }
            Some('\'' | '“' | '”' | '‘' | '’') => {
                Self::new(text, here, "JSON strings take straight double quotes; replace this quote")
            }
            _ if message == "invalid escape" => {
                Self::new(text, here, "invalid escape; write a backslash as two")
            }
            _ => Self::new(text, here, message),
        }
    }
}

/// The string that the reader had just passed, since it reports the place where it stopped.
fn last_string(text: &str, end: usize, message: &str) -> Option<Span> {
    let close = text[..end].trim_end_matches([' ', '\t', '\r', '\n', '}', ']']).strip_suffix('"')?.len();
    let open = text[..close].rmatch_indices('"').map(|(at, _)| at).find(|at| !text[..*at].ends_with('\\'))?;
    (!message.starts_with("missing")).then_some((open, close + 1))
}

fn in_plain_words(message: &str) -> String {
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    match quoted.as_slice() {
        ["permissions", ..] if message.starts_with("unknown") => {
            "this looks like Claude Code's settings; `sayso policy import` turns them into a policy"
                .to_owned()
        }
        [word, choices @ ..] if message.starts_with("unknown") => {
            let kind = if message.starts_with("unknown field") {
                "key"
            } else if choices.contains(&"runs") {
                "condition"
            } else {
                "value"
            };
            match closest(word, choices.iter().copied()) {
                Some(choice) => format!("unknown {kind} `{word}`; did you mean `{choice}`?"),
                None => format!("unknown {kind} `{word}`; expected one of `{}`", choices.join("`, `")),
            }
        }
        [key] if message.starts_with("missing field") => {
            format!("the key `{key}` is missing; add it to the object that ends here")
        }
        [key] if message.starts_with("duplicate field") => format!("the key `{key}` is repeated; keep one"),
        _ => message.replace("a nonzero u64", "a whole number from 1 up"),
    }
}

impl Diagnostic for LoadError {
    fn help<'a>(&'a self) -> Option<Box<dyn fmt::Display + 'a>> {
        self.hint.as_ref().map(|hint| Box::new(hint) as _)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.text)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new([LabeledSpan::underline(self.span.0..self.span.1)].into_iter()))
    }
}
