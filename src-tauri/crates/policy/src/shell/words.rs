//! Reads one shell word into its quoted, bare and expanded pieces.

use std::borrow::Cow;

use super::lexer::{Lexed, Lexer};
use super::syntax::{Computation, MAX_COMMAND_DEPTH, Piece, SyntaxError, Word};
use crate::arg::{UNKNOWN, is_marker};

/// Where text is being read, which decides what ends it and what is special in it.
#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    Word,
    /// The right side of `=~`.
    Regex,
    /// Between the parentheses of an extended glob or a regular expression.
    Group,
    DoubleQuotes,
    Heredoc,
    /// Inside `${...}`.
    Braces {
        quoted: bool,
    },
    /// Up to this closing bracket.
    Arithmetic(u8),
}

impl Context {
    fn is_quoted(self) -> bool {
        !matches!(self, Self::Word | Self::Regex | Self::Group | Self::Braces { quoted: false })
    }

    fn stops_at(self, byte: u8) -> bool {
        matches!(byte, b'\\' | b'$' | b'`')
            || match self {
                Self::Word | Self::Regex => b" \t\n;&|()<>'\"".contains(&byte),
                Self::Group => b"()<>'\"".contains(&byte),
                Self::DoubleQuotes => byte == b'"',
                Self::Heredoc => false,
                Self::Braces { .. } => b"{}<>'\"".contains(&byte),
                Self::Arithmetic(_) => b"()[]'\"".contains(&byte),
            }
    }
}

fn name_length(text: &str) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

pub fn is_name(text: &str) -> bool {
    name_length(text) == text.len() && text.starts_with(|c: char| !c.is_ascii_digit())
}

fn push_text<'s>(pieces: &mut Vec<Piece<'s>>, text: &'s str, quoted: bool) {
    match pieces.last_mut() {
        Some(Piece::Bare(last)) if !quoted => last.to_mut().push_str(text),
        Some(Piece::Quoted(last)) if quoted && last.is_empty() => *last = Cow::Borrowed(text),
        Some(Piece::Quoted(last)) if quoted => last.to_mut().push_str(text),
        _ if quoted => pieces.push(Piece::Quoted(Cow::Borrowed(text))),
        _ => pieces.push(Piece::Bare(Cow::Borrowed(text))),
    }
}

impl<'s> Lexer<'s> {
    pub fn word(&mut self, context: Context) -> Lexed<Word<'s>> {
        let start = self.at;
        let mut pieces = Vec::with_capacity(1);
        self.read_into(&mut pieces, context)?;
        if pieces.is_empty() {
            Err(SyntaxError::Invalid)
        } else {
            Ok(Word { span: (start, self.at), pieces })
        }
    }

    /// Reads up to, but not including, what ends the context.
    pub fn pieces(&mut self, context: Context) -> Lexed<Vec<Piece<'s>>> {
        let mut pieces = Vec::new();
        self.deeper(|lexer| lexer.read_into(&mut pieces, context))?;
        Ok(pieces)
    }

    fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> Lexed<T>) -> Lexed<T> {
        if self.depth >= MAX_COMMAND_DEPTH {
            return Err(SyntaxError::TooDeep);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn expect(&mut self, text: &str) -> Lexed<()> {
        if self.eat(text) { Ok(()) } else { Err(SyntaxError::Invalid) }
    }

    fn take(&mut self, length: usize) -> &'s str {
        self.at += length;
        &self.text[self.at - length..self.at]
    }

    fn read_into(&mut self, pieces: &mut Vec<Piece<'s>>, context: Context) -> Lexed<()> {
        let (quoted, mut open_brackets) = (context.is_quoted(), 0);
        loop {
            let plain = self.rest().bytes().take_while(|byte| !context.stops_at(*byte)).count();
            if plain > 0 {
                push_text(pieces, self.take(plain), quoted);
            }
            let Some(byte) = self.peek() else { return Ok(()) };
            match (byte, context) {
                (b'\\', _) => self.escape(pieces, context),
                (b'$', _) => self.dollar(pieces, context)?,
                (b'`', _) => pieces.push(self.backquoted(context)?),
                (b'"', Context::DoubleQuotes) | (b'}', _) => return Ok(()),
                (b'"', _) => self.double_quoted(pieces)?,
                (b'\'', _) => self.single_quoted(pieces, quoted)?,
                (b'<' | b'>', _) if !quoted && self.starts_process() => {
                    self.at += 2;
                    pieces.push(Piece::Process(self.deeper(Self::substitution)?));
                }
                // Shells differ on whether this brace needs its own closing one.
                (b'{', _) => return Err(SyntaxError::Invalid),
                (b'(', Context::Word) => match self.parenthesised(pieces.as_slice())? {
                    Some(piece) => pieces.push(piece),
                    None => return Ok(()),
                },
                (b'(', Context::Regex | Context::Group) => pieces.extend(self.group()?),
                (b'|', Context::Regex) | (b'<' | b'>', Context::Group | Context::Braces { .. }) => {
                    push_text(pieces, self.take(1), quoted);
                }
                (_, Context::Arithmetic(closer)) if byte == closer && open_brackets == 0 => return Ok(()),
                (_, Context::Arithmetic(closer)) => {
                    open_brackets += i32::from(matches!((byte, closer), (b'(', b')') | (b'[', b']')));
                    open_brackets -= i32::from(byte == closer);
                    if open_brackets as usize > MAX_COMMAND_DEPTH {
                        return Err(SyntaxError::TooDeep);
                    }
                    push_text(pieces, self.take(1), quoted);
                }
                _ => return Ok(()),
            }
        }
    }

    fn escape(&mut self, pieces: &mut Vec<Piece<'s>>, context: Context) {
        let Some(next) = self.rest()[1..].chars().next() else {
            return push_text(pieces, self.take(1), true);
        };
        let drops_backslash = match context {
            Context::DoubleQuotes => "$`\"\\".contains(next),
            Context::Heredoc => "$`\\".contains(next),
            _ => true,
        };
        let both = self.take(1 + next.len_utf8());
        if next != '\n' {
            push_text(pieces, &both[usize::from(drops_backslash)..], true);
        }
    }

    fn single_quoted(&mut self, pieces: &mut Vec<Piece<'s>>, still_expands: bool) -> Lexed<()> {
        let length = self.rest()[1..].find('\'').ok_or(SyntaxError::Invalid)?;
        let text = &self.take(length + 2)[1..=length];
        // In `"${a:-'...'}"` and in arithmetic, single quotes protect nothing.
        if still_expands && text.contains(['$', '`', '"', '}', '\\', ')', ']']) {
            return Err(SyntaxError::Invalid);
        }
        push_text(pieces, text, true);
        Ok(())
    }

    fn double_quoted(&mut self, pieces: &mut Vec<Piece<'s>>) -> Lexed<()> {
        self.at += 1;
        push_text(pieces, "", true);
        self.read_into(pieces, Context::DoubleQuotes)?;
        self.expect("\"")
    }

    fn group(&mut self) -> Lexed<Vec<Piece<'s>>> {
        self.at += 1;
        let inner = self.pieces(Context::Group)?;
        self.expect(")").map(|()| inner)
    }

    /// An extended glob or an array, if the word so far leads into one.
    fn parenthesised(&mut self, before: &[Piece]) -> Lexed<Option<Piece<'s>>> {
        let Some(Piece::Bare(text)) = before.last() else { return Ok(None) };
        if text.ends_with(['?', '*', '+', '@', '!']) {
            let inner = self.group()?;
            return Ok(Some(Piece::Computed { name: "", inner, how: Computation::Opaque, quoted: false }));
        }
        if before.len() > 1 || !text.strip_suffix('=').is_some_and(|name| is_name(name.trim_end_matches('+')))
        {
            return Ok(None);
        }
        self.at += 1;
        let (mut inner, mut how) = (Vec::new(), Computation::Text);
        loop {
            self.skip_blanks();
            match self.peek() {
                Some(b')') => break,
                Some(b'\n') => self.newline(true)?,
                first => {
                    if first == Some(b'[') {
                        how = Computation::Opaque;
                    }
                    let word = self.deeper(|lexer| lexer.word(Context::Word))?;
                    // Bash reads a subscript as one piece, blanks and `#` included.
                    if first == Some(b'[') && !self.text[word.span.0..word.span.1].contains("]=") {
                        return Err(SyntaxError::Invalid);
                    }
                    inner.extend(word.pieces);
                }
            }
        }
        self.at += 1;
        Ok(Some(Piece::Computed { name: "", inner, how, quoted: true }))
    }

    fn backquoted(&mut self, context: Context) -> Lexed<Piece<'s>> {
        let (start, mut text) = (self.at, String::new());
        let mut chars = self.rest().char_indices().skip(1);
        while let Some((offset, c)) = chars.next() {
            match c {
                '`' => {
                    self.at += offset + 1;
                    return Ok(Piece::Backquoted {
                        text,
                        span: (start, self.at),
                        quoted: context.is_quoted(),
                    });
                }
                '\\' => match chars.next().map(|(_, next)| next) {
                    Some(next @ ('$' | '`' | '\\')) => text.push(next),
                    Some('"') if context == Context::DoubleQuotes => text.push('"'),
                    Some('"') if context.is_quoted() => break,
                    Some('\n') => {}
                    next => text.extend(['\\'].into_iter().chain(next)),
                },
                _ => text.push(c),
            }
        }
        Err(SyntaxError::Invalid)
    }

    fn dollar(&mut self, pieces: &mut Vec<Piece<'s>>, context: Context) -> Lexed<()> {
        let (quoted, start) = (context.is_quoted(), self.at);
        self.at += 1;
        let arithmetic = |inner| Piece::Computed { name: "", inner, how: Computation::Arithmetic, quoted };
        if self.rest().starts_with("\\\n") || self.rest().starts_with("(\\\n(") {
            return Err(SyntaxError::Invalid);
        }
        if self.rest().starts_with("((")
            && let Some(inner) = self.arithmetic()?
        {
            pieces.push(arithmetic(inner));
        } else if self.eat("(") {
            pieces.push(Piece::Substitution { script: self.deeper(Self::substitution)?, quoted });
        } else if self.eat("[") {
            pieces.push(arithmetic(self.pieces(Context::Arithmetic(b']'))?));
            self.expect("]")?;
        } else if self.eat("{") {
            pieces.push(self.braced(quoted)?);
        } else if self.peek() == Some(b'\'') && !matches!(context, Context::DoubleQuotes | Context::Heredoc) {
            let text = self.ansi_c_quoted()?;
            if quoted && text.contains(['$', '`', '"', '}']) {
                return Err(SyntaxError::Invalid);
            }
            pieces.push(Piece::Quoted(Cow::Owned(text)));
        } else if let Some(name) = self.variable_name(false) {
            if self.rest().starts_with("\\\n") && name_length(self.rest().trim_start_matches("\\\n")) > 0 {
                return Err(SyntaxError::Invalid);
            }
            pieces.push(Piece::Variable { name, quoted });
        } else if !quoted && self.rest().starts_with(['~', '=', '^']) {
            // An expansion in zsh.
            pieces.push(Piece::Computed { name: "", inner: Vec::new(), how: Computation::Opaque, quoted });
        } else if quoted || self.peek() != Some(b'"') {
            push_text(pieces, &self.text[start..self.at], quoted);
        }
        Ok(())
    }

    fn variable_name(&mut self, braced: bool) -> Option<&'s str> {
        let length = match self.peek()? {
            b'0'..=b'9' if !braced => 1,
            b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!' => 1,
            _ => name_length(self.rest()),
        };
        (length > 0).then(|| self.take(length))
    }

    /// Reads what follows `${`.
    fn braced(&mut self, quoted: bool) -> Lexed<Piece<'s>> {
        let has_prefix = !self.rest().starts_with("#}") && !self.rest().starts_with("!}");
        let is_length = has_prefix && self.eat("#");
        let is_indirect = has_prefix && self.eat("!");
        let name = self.variable_name(true).ok_or(SyntaxError::Invalid)?;
        if !is_length && !is_indirect && self.eat("}") {
            return Ok(Piece::Variable { name, quoted });
        }
        let (mut inner, mut how) = (Vec::new(), Computation::Text);
        // As with `"$@"`, quotes do not keep this to one word.
        let is_list = self.eat("[@]") || name == "@";
        if !self.eat("[*]") && self.eat("[") {
            (inner, how) = (self.pieces(Context::Arithmetic(b']'))?, Computation::Indexed);
            self.expect("]")?;
        }
        let operator = self.rest().strip_prefix(':').unwrap_or(self.rest());
        let is_offset = operator.len() < self.rest().len() && !operator.starts_with(['-', '=', '?', '+']);
        let is_known =
            is_offset || operator.starts_with(['}', '-', '=', '?', '+', '#', '%', '/', '^', ',', '@', '*']);
        // `@P` expands the value as a prompt, which runs the substitutions in it.
        if !is_known
            || operator.starts_with("@P")
            || operator.starts_with("@\\")
            || (name == "$" && operator.starts_with('('))
        {
            return Err(SyntaxError::Invalid);
        }
        how = match how {
            _ if is_indirect || operator.starts_with('=') => Computation::Opaque,
            _ if is_offset => Computation::Indexed,
            Computation::Text if is_length || operator.starts_with('+') => Computation::Presence,
            unchanged => unchanged,
        };
        inner.extend(self.pieces(Context::Braces { quoted: quoted || is_offset })?);
        self.expect("}")?;
        Ok(Piece::Computed { name, inner, how, quoted: quoted && !is_list })
    }

    /// Reads `'...'` after a dollar sign, in which backslashes spell characters.
    fn ansi_c_quoted(&mut self) -> Lexed<String> {
        self.at += 1;
        let mut text = String::new();
        loop {
            let plain = self.rest().find(['\\', '\'']).ok_or(SyntaxError::Invalid)?;
            text.push_str(self.take(plain));
            if self.take(1) == "'" {
                return Ok(text);
            }
            let letter = self.rest().chars().next().ok_or(SyntaxError::Invalid)?;
            let is_octal = letter.is_digit(8);
            self.at += if is_octal { 0 } else { letter.len_utf8() };
            let spelled = match letter {
                _ if is_octal => self.character_code(8, 3),
                'x' => self.character_code(16, 2),
                'u' => self.character_code(16, 4),
                'U' => self.character_code(16, 8),
                'n' => '\n',
                't' => '\t',
                'r' => '\r',
                'e' | 'E' => '\x1b',
                '\\' | '\'' | '"' | '?' => letter,
                'a' | 'b' | 'c' | 'f' | 'v' => UNKNOWN,
                _ => {
                    text.push('\\');
                    letter
                }
            };
            text.push(spelled);
        }
    }

    fn character_code(&mut self, radix: u32, most_digits: usize) -> char {
        let digits = self.rest().chars().take(most_digits).take_while(|c| c.is_digit(radix)).count();
        let code = u32::from_str_radix(self.take(digits), radix).ok().and_then(char::from_u32);
        // Beyond ASCII, `\x` and octal codes are bytes, not characters.
        code.filter(|c| !is_marker(*c) && (c.is_ascii() || most_digits > 3)).unwrap_or(UNKNOWN)
    }
}
