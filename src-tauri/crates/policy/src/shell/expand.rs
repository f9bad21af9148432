//! Turns words into arguments, and walks the commands that they run on the way.

use super::syntax::{Computation, Piece, Script, Span, Word};
use super::walk::{Source, Walker};
use crate::arg::{
    Arg, BRACE_CLOSE, BRACE_COMMA, BRACE_OPEN, BREAK, GLOB_SET, SOME_NAME, UNKNOWN, has_marker,
    mark_wildcard, readable,
};
use crate::paths::{Mode, is_secret_variable};
use crate::programs::{EVALUATED, mentioned_path};
use crate::step::Need;
use crate::words::listed;

/// A word with more brace expansions than this counts as unknown.
const MAX_EXPANSIONS: usize = 256;
const MAX_BRACED_BYTES: usize = 4096;
/// Variables that are always a number.
const NUMBERS: &str = "? # $ ! RANDOM SECONDS LINENO PPID UID EUID PIPESTATUS";

impl Walker<'_> {
    /// Adds the arguments that a word becomes.
    pub(super) fn expand(&mut self, word: &Word, source: Source, args: &mut Vec<Arg>) {
        let mut arg = Arg::new(String::new(), word.span);
        self.append(&word.pieces, source, true, &mut arg);
        if !self.spend(arg.text.len()) {
            return args.push(Arg::anything(word.span));
        }
        let is_quoted = word.pieces.iter().any(|piece| matches!(piece, Piece::Quoted(_)));
        if !has_marker(&arg.text) {
            return args.extend((is_quoted || !arg.text.is_empty()).then_some(arg));
        }
        let texts = match braces(&arg.text) {
            // Braces expand first, so `$a{b,c}` names other variables.
            Some(texts) if texts.len() == 1 || !joins_a_name(&word.pieces) => texts,
            _ => return args.push(Arg { origin: arg.origin, ..Arg::anything(word.span) }),
        };
        for text in
            texts.iter().flat_map(|text| text.split(BREAK)).filter(|text| is_quoted || !text.is_empty())
        {
            self.spend(text.len() + size_of::<Arg>());
            let is_set = text.find(GLOB_SET).is_some_and(|open| text[open..].contains(']'));
            args.push(arg.with_text(if is_set { text.to_owned() } else { text.replace(GLOB_SET, "[") }));
        }
    }

    /// The text of pieces that are neither split nor globbed, as in an assignment or a heredoc.
    pub(super) fn value(&mut self, pieces: &[Piece], span: Span, source: Source) -> Arg {
        let mut arg = Arg::new(String::new(), span);
        self.append(pieces, source, false, &mut arg);
        self.spend(arg.text.len());
        Arg { splits: false, ..arg }
    }

    fn append(&mut self, pieces: &[Piece], source: Source, is_argument: bool, arg: &mut Arg) {
        for piece in pieces {
            match piece {
                Piece::Bare(text) if is_argument && text.contains(['*', '?', '[', '{', ',', '}']) => {
                    arg.text.extend(text.chars().map(|c| match c {
                        '{' => BRACE_OPEN,
                        ',' => BRACE_COMMA,
                        '}' => BRACE_CLOSE,
                        _ => mark_wildcard(c),
                    }));
                }
                Piece::Bare(text) | Piece::Quoted(text) => arg.text.push_str(text),
                Piece::Variable { name, quoted } => {
                    let value = self.variable(name, arg);
                    self.insert(&value, is_argument && (!quoted || *name == "@"), arg);
                }
                Piece::Substitution { script, quoted } => {
                    let output = self.substitute(script, source, arg.span);
                    self.insert(&output, is_argument && !quoted, arg);
                }
                Piece::Backquoted { text, span, quoted } => {
                    let output =
                        self.captured(*span, !text.contains([';', '&', '|', '\n', '(', '{']), |walker| {
                            walker.frame.whole_span = walker.frame.whole_span.or(Some(*span));
                            walker.text(text, *span);
                        });
                    self.insert(&output, is_argument && !quoted, arg);
                }
                Piece::Process(script) => {
                    // `>(...)` is fed by the command around it.
                    let stdin = self.stdin.replace(Arg::new(UNKNOWN, arg.span));
                    arg.origin.download |= self.substitute(script, source, arg.span).origin.download;
                    self.stdin = stdin;
                    arg.text.push_str("/dev/fd/63");
                }
                Piece::Computed { name, inner, how, quoted } => {
                    let value = self.compute(name, inner, *how, source, arg);
                    self.insert(&value, is_argument && !quoted, arg);
                }
            }
        }
    }

    fn insert(&mut self, value: &Arg, is_split: bool, arg: &mut Arg) {
        arg.origin |= value.origin;
        if value.found.is_some() || !self.spend(value.text.len()) {
            arg.text.push(UNKNOWN);
            arg.splits |= is_split;
        } else if is_split {
            arg.splits |= value.text.contains(UNKNOWN);
            arg.text.extend(
                value.text.chars().map(|c| if " \t\n".contains(c) { BREAK } else { mark_wildcard(c) }),
            );
        } else {
            arg.text.push_str(&value.text);
        }
    }

    /// The value of a variable that is about to be added to `word`.
    fn variable(&self, name: &str, word: &Arg) -> Arg {
        if let Some(value) = self.state.variable(name) {
            return value.clone();
        }
        let place = self.files.place;
        let starts_a_path = word.text.is_empty() || word.text.ends_with('=');
        let is_untouched =
            !self.assigned.iter().rev().take(256).any(|it| it == name) && !self.frame.is_remote;
        let text = match (name, &*self.state.folders) {
            _ if listed!(NUMBERS, name) => Some(SOME_NAME.to_string()),
            _ if !is_untouched => None,
            ("HOME" | "USERPROFILE", _) => {
                Some(if starts_a_path { "~".to_owned() } else { place.home.clone() })
            }
            ("PWD", [folder]) => Some(folder.clone()),
            _ => None,
        };
        let usual = || match name {
            "TMPDIR" => Some(format!("/tmp/tmp{SOME_NAME}")),
            "SAYSO_HOME" => {
                Some(place.sayso_homes.first().map_or("~/.local/share/sayso", String::as_str).to_owned())
            }
            "CLAUDE_CONFIG_DIR" => Some(place.claude_config.as_deref().unwrap_or("~/.claude").to_owned()),
            "CODEX_HOME" => Some("~/.codex".to_owned()),
            "XDG_CONFIG_HOME" => Some("~/.config".to_owned()),
            "XDG_DATA_HOME" => Some("~/.local/share".to_owned()),
            "KUBECONFIG" => Some("~/.kube/config".to_owned()),
            "GOOGLE_APPLICATION_CREDENTIALS" | "AWS_SHARED_CREDENTIALS_FILE" => {
                Some(format!("/{UNKNOWN}/credentials.json"))
            }
            _ => None,
        };
        let is_from_environment = text.is_none() || name == "HOME";
        let mut value = Arg::new(
            text.or_else(|| usual().filter(|_| is_untouched)).unwrap_or_else(|| UNKNOWN.into()),
            word.span,
        );
        value.origin.environment = is_from_environment;
        value.origin.secret = is_from_environment && is_secret_variable(name);
        value
    }

    fn compute(&mut self, name: &str, inner: &[Piece], how: Computation, source: Source, word: &Arg) -> Arg {
        let mut inside = Arg::default();
        self.deeper(|walker| inside = walker.value(inner, word.span, source));
        let is_number = |text: &str| {
            text.chars()
                .all(|c| c.is_ascii_digit() || c == SOME_NAME || " \t\n+-*/%()<>=!&|^~?:,;".contains(c))
        };
        let is_evaluated = matches!(how, Computation::Arithmetic | Computation::Indexed);
        if how == Computation::Opaque || (is_evaluated && !is_number(&inside.text)) {
            self.opaque(EVALUATED, word.span);
            self.forget_variables();
        }
        let base = if name.is_empty() { Arg::default() } else { self.variable(name, word) };
        let mut value = Arg::new(
            if how == Computation::Arithmetic || listed!(NUMBERS, name) { SOME_NAME } else { UNKNOWN },
            word.span,
        );
        value.origin = base.origin;
        value.origin.secret &= how != Computation::Presence;
        value.origin |= inside.origin;
        if how == Computation::Text {
            // `${HOME:?}` and `${SAYSO_HOME:-...}` are that folder, near enough for a deny.
            if listed!("HOME SAYSO_HOME CLAUDE_CONFIG_DIR XDG_DATA_HOME XDG_CONFIG_HOME TMPDIR", name) {
                self.opaque("the variable's value is only assumed", word.span);
                value.text = base.text;
            }
            let fallback = inside.text.trim_start_matches([':', '-', '=', '+']);
            if let Some(path) = mentioned_path(fallback).filter(|_| fallback.len() < inside.text.len()) {
                self.file(&inside.with_text(path), Mode::Mention, None, Need::Nothing, None);
            }
        }
        value
    }

    fn substitute(&mut self, script: &Script, source: Source, span: Span) -> Arg {
        self.captured(span, script.phrases.len() == 1, |walker| walker.script(Source { script, ..source }))
    }

    /// Walks a substitution and gives its output, which is known only of a lone command.
    fn captured(&mut self, span: Span, is_one_command: bool, walk: impl FnOnce(&mut Self)) -> Arg {
        let downloads = self.downloads;
        self.output = None;
        self.apart(|walker| {
            (walker.frame.is_captured, walker.frame.is_piped_into) = (true, false);
            walker.deeper(walk);
        });
        let mut output =
            self.output.take().filter(|_| is_one_command).unwrap_or_else(|| Arg::new(UNKNOWN, span));
        output.text.truncate(output.text.trim_end_matches('\n').len());
        output.origin.download |= self.downloads > downloads;
        output
    }
}

fn joins_a_name(pieces: &[Piece]) -> bool {
    let has_loose_dollar =
        pieces.iter().any(|piece| matches!(piece, Piece::Bare(text) if text.contains('$')));
    has_loose_dollar
        || pieces.windows(2).any(|pair| {
            matches!(pair, [Piece::Variable { quoted: false, .. }, Piece::Bare(next)] if next.starts_with(['{', ',', '}']))
        })
}

/// Brace expansion. `None` if there are too many results.
fn braces(text: &str) -> Option<Vec<String>> {
    let plain =
        |text: &str| text.replace(BRACE_OPEN, "{").replace(BRACE_COMMA, ",").replace(BRACE_CLOSE, "}");
    if !text.contains(BRACE_OPEN) {
        return Some(vec![plain(text)]);
    }
    let (mut waiting, mut done) = (vec![text.to_owned()], Vec::new());
    while let Some(text) = waiting.pop() {
        if text.len() > MAX_BRACED_BYTES || waiting.len() + done.len() > MAX_EXPANSIONS {
            return None;
        }
        let Some((open, close)) = innermost_braces(&text) else {
            done.push(plain(&text));
            continue;
        };
        let (before, inside, after) = (&text[..open], &text[open + 1..close], &text[close + 1..]);
        let choices: Vec<String> = match inside.contains(BRACE_COMMA) {
            true => inside.split(BRACE_COMMA).map(str::to_owned).collect(),
            false => match sequence(inside) {
                Some(items) => items,
                // Bash may pair the opening brace with a later one, as in `{a},b}`.
                None if after.contains(BRACE_COMMA)
                    && after.contains(BRACE_CLOSE)
                    && !before.contains(BRACE_OPEN) =>
                {
                    return None;
                }
                None => vec![format!("{{{inside}}}")],
            },
        };
        waiting.extend(
            choices.iter().rev().take(MAX_EXPANSIONS + 2).map(|choice| format!("{before}{choice}{after}")),
        );
    }
    done.dedup();
    Some(done)
}

fn innermost_braces(text: &str) -> Option<(usize, usize)> {
    let first_open = text.find(BRACE_OPEN)?;
    let close = first_open + text[first_open..].find(BRACE_CLOSE)?;
    Some((text[..close].rfind(BRACE_OPEN)?, close))
}

/// The items of `1..5` or `a..e`.
fn sequence(text: &str) -> Option<Vec<String>> {
    let (first, last) = text.split_once("..")?;
    let is_number = |text: &str| text.parse::<i64>().is_ok();
    match (first.as_bytes(), last.as_bytes()) {
        _ if is_number(first) && is_number(last) => {
            Some(vec![match (first.parse::<u8>(), last.parse::<u8>()) {
                (Ok(first), Ok(last)) if first == last => first.to_string(),
                _ if text.contains('-') => UNKNOWN.into(),
                _ => SOME_NAME.into(),
            }])
        }
        ([first], [last]) if first.is_ascii_alphabetic() && last.is_ascii_alphabetic() => {
            Some((*first.min(last)..=*first.max(last)).map(|letter| char::from(letter).into()).collect())
        }
        _ if last.contains("..") => Some(vec![UNKNOWN.into()]),
        _ => (readable(text).len() != text.len()).then(|| vec![UNKNOWN.into()]),
    }
}
