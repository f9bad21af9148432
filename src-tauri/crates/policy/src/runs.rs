//! `runs` patterns, written as in Claude Code's `Bash(...)` rules, and how an allow matches them.

use std::borrow::Cow;

use crate::arg::{BREAK, GLOB_STAR, has_marker, program_name};
use crate::programs::is_harmless_assignment;
use crate::shell::is_name;
use crate::step::{Command, WHOLE_COMMAND};
use crate::wildcard::{fold, matches};
use crate::words::{listed, pieces};

/// Separates the stages of a pattern such as `curl * | sh`, and stands before `|`, `&`, `;`, `<` or `>`.
pub const OPERATOR: char = '\x05';

#[derive(Debug, Clone)]
pub struct RunPattern {
    pub source: String,
    /// Without quotes, if that differs from the source.
    tidied: Option<String>,
}

impl RunPattern {
    pub fn parse(source: String) -> Result<Self, &'static str> {
        let is_plain = |before: u8, byte: u8| match byte {
            b' ' => (before != b' ').then_some(byte),
            ..b' ' | b'\'' | b'"' | b'\\' | b'|' | b'&' | b';' | b'<' | b'>' | b'$' => None,
            _ => Some(byte),
        };
        let is_tidy = source.bytes().try_fold(b' ', is_plain).is_some_and(|last| last != b' ')
            && !source.ends_with(":*");
        if !is_tidy && (source.trim().is_empty() || has_marker(&source)) {
            return Err("a `runs` pattern cannot be empty or hold control characters");
        }
        // Pasted from a page, such a pattern looks right and matches nothing.
        if !source.is_ascii() && source.contains(is_odd_space) && !source.contains(['\'', '"', '\\']) {
            return Err("this pattern has a no-break or invisible space in it; type a plain one");
        }
        Ok(Self { tidied: (!is_tidy).then(|| tidy(&with_open_end(&source))), source })
    }

    /// Words with one space between them.
    pub fn text(&self) -> &str {
        self.tidied.as_deref().unwrap_or(&self.source)
    }

    /// Whether it spells out operators or redirections.
    pub fn is_compound(&self) -> bool {
        self.tidied.as_ref().is_some_and(|text| text.contains(OPERATOR))
    }

    pub fn is_exact(&self) -> bool {
        !self.text().contains('*')
    }

    /// Whether its final `:*` may be meant as in `rails db:*`, for a family of tasks. A deny or ask reads it both ways.
    pub fn names_tasks(&self) -> bool {
        const RUNNERS: &str =
            "npm pnpm yarn bun rails rake bundle php composer mise task heroku firebase netlify";
        self.source.ends_with(":*")
            && self
                .source
                .split_once(' ')
                .is_some_and(|(program, _)| listed!(RUNNERS, &program_name(program)))
    }

    /// The program that every matching command runs, and a word that it has.
    pub fn landmarks(&self) -> Option<(Cow<'_, str>, Option<&str>)> {
        let text = split_assignments(self.text()).1;
        let first_stage =
            if self.tidied.is_some() { text.split(OPERATOR).next().unwrap_or_default() } else { text };
        let mut words = pieces(first_stage, b' ');
        let program = words.next().filter(|word| !word.is_empty() && !word.contains('*'))?;
        // PowerShell reads backslashes and quotes its own way.
        if self.tidied.is_some() && self.source.split(' ').next().is_some_and(|word| word.contains('\\')) {
            return None;
        }
        let is_word = |word: &&str| {
            word.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b':' | b'.'))
        };
        let word = words.next().filter(is_word).filter(|word| !word.starts_with('-') && !word.is_empty());
        let may_go_on = words.next() == Some("*") && self.names_tasks();
        Some((program_name(program), word.filter(|_| !may_go_on)))
    }

    /// Whether it is, letter for letter, this whole script.
    pub fn spells_out(&self, script: &str) -> bool {
        self.is_exact() && self.source.trim() == script.trim()
    }

    /// If it allows the command: how many of the command's words it spells out.
    pub fn reach(&self, command: &Command) -> Option<usize> {
        if command.is_powershell {
            let pattern = fold(&with_open_end(&self.source)).split_whitespace().collect::<Vec<_>>().join(" ");
            return line_matches(&pattern, &fold(&command.line)).then_some(0);
        }
        let (assignments, pattern) = split_assignments(self.text());
        let assigned =
            |assignment: &str, pattern: &str| matches(pattern, &assignment.replace(' ', &BREAK.to_string()));
        let wanted = || assignments.split_terminator(' ');
        let fits = [Some(&command.line), command.short_line.as_ref()]
            .into_iter()
            .flatten()
            .any(|line| line_matches(pattern, line))
            && wanted().all(|pattern| command.assignments.iter().any(|it| assigned(it, pattern)))
            && command
                .assignments
                .iter()
                .all(|it| is_harmless_assignment(it) || wanted().any(|pattern| assigned(it, pattern)))
            && command.must_spell.is_none_or(|flag| pattern.contains(flag))
            && !self.is_compound();
        // `./scripts/*` is not meant to reach `./scripts/../../anything`.
        let climbs = command.args.first().is_some_and(|program| program.text.contains(".."))
            && !pattern.contains("..");
        (fits && !climbs).then(|| match self.is_exact() {
            true => WHOLE_COMMAND,
            false => pieces(pattern, b' ').take_while(|word| !word.contains('*')).count(),
        })
    }

    /// Whether every command that `other` matches is matched by this one too.
    pub fn includes(&self, other: &Self) -> bool {
        let as_text = other.text().replace('*', "\0");
        let (own_prefix, other_prefix) =
            (split_assignments(self.text()).0, split_assignments(other.text()).0);
        own_prefix == other_prefix
            && self.is_compound() == other.is_compound()
            && line_matches(self.text(), &as_text)
            && bare_form(other.text()).is_none_or(|bare| line_matches(self.text(), bare))
    }
}

pub fn is_odd_space(c: char) -> bool {
    !c.is_ascii() && (c.is_whitespace() || matches!(c, '\u{200b}' | '\u{2060}' | '\u{feff}'))
}

/// A final `:*` is an older way to write ` *`.
fn with_open_end(source: &str) -> Cow<'_, str> {
    match source.trim().strip_suffix(":*") {
        // In `git push * :*` the colon is meant.
        Some(start) if !start.ends_with(' ') || !start.trim_end().contains(' ') => {
            Cow::Owned(format!("{} *", start.trim_end()))
        }
        _ => Cow::Borrowed(source.trim()),
    }
}

/// A final ` *` may match nothing at all, if it is the only wildcard.
fn bare_form(pattern: &str) -> Option<&str> {
    pattern.strip_suffix(" *").filter(|start| !start.contains('*'))
}

fn line_matches(pattern: &str, line: &str) -> bool {
    matches(pattern, line) || bare_form(pattern) == Some(line)
}

/// The leading `NAME=value` words, and the rest.
pub fn split_assignments(pattern: &str) -> (&str, &str) {
    if !pattern.bytes().take_while(|byte| *byte != b' ').any(|byte| byte == b'=') {
        return ("", pattern);
    }
    let is_assignment = |word: &&str| word.split_once('=').is_some_and(|(name, _)| is_name(name));
    let length: usize = pattern.split_inclusive(' ').take_while(is_assignment).map(str::len).sum();
    pattern.split_at(length)
}

fn tidy(source: &str) -> String {
    let (source, end) = source.strip_suffix(" *").map_or((source, ""), |start| (start, " *"));
    let (mut text, mut quote, mut chars) = (String::new(), None, source.chars().peekable());
    let mut after_operator = false;
    while let Some(c) = chars.next() {
        let was_after_operator = std::mem::take(&mut after_operator);
        match c {
            '\\' if chars.peek().is_some_and(|next| {
                !next.is_alphanumeric() && (quote.is_none() || "*\"()".contains(*next))
            }) =>
            {
                text.extend(chars.next().map(|next| match next {
                    '*' => GLOB_STAR,
                    ' ' => BREAK,
                    _ => next,
                }));
            }
            _ if quote == Some(c) => quote = None,
            ' ' if quote.is_some() => text.push(BREAK),
            _ if quote.is_some() => text.push(c),
            '\'' | '"' => quote = Some(c),
            ' ' | '\t' if was_after_operator => after_operator = true,
            ' ' | '\t' if text.ends_with(' ') => {}
            ' ' | '\t' => text.push(' '),
            '|' | '&' | ';' | '\n' | '<' | '>' => {
                if !was_after_operator {
                    text.truncate(text.trim_end_matches(' ').len());
                    text.extend([OPERATOR, c]);
                }
                after_operator = true;
            }
            _ => text.push(c),
        }
    }
    let end = if after_operator { end.trim_start() } else { end };
    text.trim_end_matches(' ').replace("${HOME}", "~").replace("$HOME", "~") + end
}
