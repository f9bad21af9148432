//! Cuts a script into tokens for brush-parser's grammar.
//!
//! Its own tokenizer and word parser do not suit a gate: they share a locked cache, take exponential time on
//! nested expansions, miss heredocs and comments inside `$(...)`, and read `( (cmd) )` as arithmetic.
//! So words are read here, once, and the grammar sees one leaf for each phrase.

use std::sync::Arc;

use brush_parser::{ParserOptions, SourcePosition, SourceSpan, Token};

use super::heredoc::Heredoc;
use super::syntax::{
    Computation, MAX_COMMAND_DEPTH, Phrase, PhraseKind, Piece, Redirect, Script, SyntaxError, Word,
};
use super::words::Context;

/// The grammar reads the last arm of a `case` twice, which doubles with each level.
const MAX_NESTED_CASES: usize = 4;
const OPERATORS: [&str; 11] = [";;&", ";;", ";&", ";", "&&", "&", "||", "|&", "|", "(", ")"];
const REDIRECTIONS: [&str; 12] = ["<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">", "&>>", "&>"];

pub type Lexed<T> = Result<T, SyntaxError>;

/// The script, and the bodies of its heredocs.
pub fn parse(text: &str, depth: usize) -> Lexed<(Script<'_>, Vec<Word<'_>>)> {
    let mut lexer =
        Lexer { text, at: 0, depth, heredocs: Vec::new(), waiting: Vec::new(), second_readings: 0 };
    let script = lexer.script(false)?;
    Ok((script, lexer.heredocs))
}

pub struct Lexer<'s> {
    pub text: &'s str,
    pub at: usize,
    pub depth: usize,
    pub heredocs: Vec<Word<'s>>,
    pub waiting: Vec<Heredoc>,
    second_readings: usize,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Expect {
    #[default]
    Command,
    /// The word after `for`, `case` or `function`.
    Name,
    /// The first word after `for NAME in`.
    Values,
    MoreWords,
}

#[derive(Default)]
struct Tokens<'s> {
    list: Vec<Token>,
    phrases: Vec<Phrase<'s>>,
    /// What closes each open construct.
    closers: Vec<&'static str>,
    expect: Expect,
    nowhere: SourceSpan,
}

impl<'s> Tokens<'s> {
    fn operator(&mut self, operator: &str) {
        self.list.push(Token::Operator(operator.to_owned(), self.nowhere.clone()));
        self.expect = Expect::Command;
    }

    fn leaf(&mut self, spelling: &str, phrase: Phrase<'s>) {
        let start = Arc::new(SourcePosition { index: self.phrases.len(), ..SourcePosition::default() });
        self.list.push(Token::Word(spelling.to_owned(), SourceSpan { end: start.clone(), start }));
        self.phrases.push(phrase);
    }

    /// The phrase being read, which starts at `start` if there is none yet.
    fn extend(&mut self, start: usize, end: usize) -> Lexed<&mut Phrase<'s>> {
        if self.expect != Expect::MoreWords {
            self.leaf("%", Phrase { span: (start, end), ..Phrase::default() });
            self.expect = if self.expect == Expect::Name { Expect::Command } else { Expect::MoreWords };
        }
        let phrase = self.phrases.last_mut().ok_or(SyntaxError::Invalid)?;
        phrase.span.1 = end;
        Ok(phrase)
    }

    fn last_is(&self, spelling: &str) -> bool {
        self.list.last().is_some_and(|token| token.to_str() == spelling)
    }

    fn inside(&self, closer: &str) -> bool {
        self.closers.last() == Some(&closer)
    }

    /// Takes the word if it is reserved.
    fn keyword(&mut self, word: &str) -> bool {
        let closer = match word {
            "if" => Some("fi"),
            "for" | "select" | "while" | "until" => Some("done"),
            "case" => Some("esac"),
            "{" => Some("}"),
            "fi" | "done" | "esac" | "}" | "then" | "elif" | "else" | "do" | "in" | "function" | "!" => None,
            _ => return false,
        };
        if self.inside(word) && !self.last_is("|") {
            self.closers.pop();
        }
        self.closers.extend(closer);
        self.leaf(if word == "select" { "for" } else { word }, Phrase::default());
        self.expect = match word {
            "for" | "select" | "case" | "function" => Expect::Name,
            "in" if self.inside("done") => Expect::Values,
            _ => Expect::Command,
        };
        true
    }
}

impl<'s> Lexer<'s> {
    pub fn rest(&self) -> &'s str {
        &self.text[self.at..]
    }

    pub fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    /// Skips blanks, line continuations and a comment.
    pub fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.peek() == Some(b'#') {
            self.at += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    /// Reads up to and including the `)` of a substitution.
    pub fn substitution(&mut self) -> Lexed<Box<Script<'s>>> {
        let outer = std::mem::take(&mut self.waiting);
        let script = self.script(true)?;
        match std::mem::replace(&mut self.waiting, outer).is_empty() {
            true => Ok(Box::new(script)),
            false => Err(SyntaxError::Invalid),
        }
    }

    fn script(&mut self, in_parentheses: bool) -> Lexed<Script<'s>> {
        let (mut tokens, outer_depth) = (Tokens::default(), self.depth);
        loop {
            self.depth = outer_depth + tokens.closers.len();
            if self.depth > MAX_COMMAND_DEPTH {
                return Err(SyntaxError::TooDeep);
            }
            if tokens.closers.iter().filter(|closer| **closer == "esac").count() > MAX_NESTED_CASES {
                return Err(SyntaxError::Invalid);
            }
            self.skip_blanks();
            match self.peek() {
                None if in_parentheses => return Err(SyntaxError::Invalid),
                None => break,
                Some(b')') if in_parentheses && tokens.closers.is_empty() => {
                    self.at += 1;
                    break;
                }
                Some(b'\n') => {
                    self.newline(in_parentheses)?;
                    tokens.operator("\n");
                }
                Some(_) => self.token(&mut tokens)?,
            }
        }
        self.depth = outer_depth;
        let tree = brush_parser::parse_tokens(&tokens.list, &ParserOptions::default());
        Ok(Script { tree: tree.map_err(|_| SyntaxError::Invalid)?, phrases: tokens.phrases })
    }

    fn token(&mut self, tokens: &mut Tokens<'s>) -> Lexed<()> {
        let start = self.at;
        if let Some(redirect) = self.redirect()? {
            if tokens.expect != Expect::MoreWords {
                tokens.operator(">");
            }
            tokens.extend(start, self.at)?.redirects.push(redirect);
            return Ok(());
        }
        if matches!(tokens.expect, Expect::Command | Expect::Name)
            && self.rest().starts_with("((")
            && let Some(inner) = self.arithmetic()?
        {
            return self.arithmetic_command(tokens, inner, start);
        }
        if matches!(self.peek(), Some(b';' | b'&' | b'|' | b'(' | b')')) {
            return self.operator(tokens);
        }
        if tokens.expect == Expect::Command && self.rest().starts_with("!(") {
            self.at += 1;
            tokens.keyword("!");
            return Ok(());
        }
        let word = self.word(Context::Word)?;
        match word.bare() {
            // `{name}>file` stores a descriptor in a variable.
            Some(bare) if bare.starts_with('{') && bare.len() > 1 && self.rest().starts_with(['<', '>']) => {
                return Err(SyntaxError::Invalid);
            }
            _ if tokens.expect != Expect::Command => {}
            // In `done)`, the word is a pattern of the `case`.
            Some(bare) if bare != "esac" && tokens.inside("esac") && self.rest().starts_with([')', '|']) => {}
            Some("[[") => return self.test(tokens, start),
            Some("time") if !self.rest().trim_start().starts_with('-') => return Ok(()),
            Some(bare) if tokens.keyword(bare) => return Ok(()),
            _ => {}
        }
        tokens.extend(start, self.at)?.words.push(word);
        Ok(())
    }

    fn operator(&mut self, tokens: &mut Tokens<'s>) -> Lexed<()> {
        let operator =
            OPERATORS.into_iter().find(|operator| self.eat(operator)).ok_or(SyntaxError::Invalid)?;
        self.refuse_split_operator()?;
        match operator {
            "(" => {
                // Keeps the grammar from taking two subshells for arithmetic.
                if tokens.last_is("(") {
                    tokens.operator("\n");
                }
                tokens.closers.push(")");
            }
            ")" if tokens.inside(")") => drop(tokens.closers.pop()),
            _ => {}
        }
        tokens.operator(if operator == "|&" { "|" } else { operator });
        Ok(())
    }

    /// A line continuation can join two operators into one.
    fn refuse_split_operator(&self) -> Lexed<()> {
        let joined = self.rest().trim_start_matches("\\\n");
        match joined.len() < self.rest().len() && joined.starts_with([';', '&', '|', '(', '<', '>', '-']) {
            true => Err(SyntaxError::Invalid),
            false => Ok(()),
        }
    }

    /// Reads `((...))`, or nothing if the parentheses turn out to open subshells.
    pub fn arithmetic(&mut self) -> Lexed<Option<Vec<Piece<'s>>>> {
        let (start, depth) = (self.at, self.depth);
        self.at += 2;
        let inner = self.pieces(Context::Arithmetic(b')'))?;
        if self.eat("))") {
            return Ok(Some(inner));
        }
        self.second_readings += 1;
        if self.second_readings > MAX_COMMAND_DEPTH || self.rest().starts_with(")\\") {
            return Err(if self.text[start..].starts_with("((((") {
                SyntaxError::TooDeep
            } else {
                SyntaxError::Invalid
            });
        }
        (self.at, self.depth) = (start, depth);
        Ok(None)
    }

    fn arithmetic_command(
        &mut self,
        tokens: &mut Tokens<'s>,
        inner: Vec<Piece<'s>>,
        start: usize,
    ) -> Lexed<()> {
        let span = (start, self.at);
        let pieces = vec![Piece::Computed { name: "", inner, how: Computation::Arithmetic, quoted: true }];
        let phrase = Phrase {
            kind: PhraseKind::Arithmetic,
            span,
            words: vec![Word { span, pieces }],
            redirects: Vec::new(),
        };
        if tokens.expect == Expect::Command {
            tokens.leaf("%", phrase);
            tokens.expect = Expect::MoreWords;
            return Ok(());
        }
        // `for ((...))` is passed on as a loop over one value, with no variable.
        tokens.leaf("%", Phrase::default());
        tokens.leaf("in", Phrase::default());
        tokens.leaf("%", phrase);
        self.skip_blanks();
        self.eat(";");
        tokens.operator(";");
        Ok(())
    }

    /// Reads the words of `[[ ... ]]`.
    fn test(&mut self, tokens: &mut Tokens<'s>, start: usize) -> Lexed<()> {
        let mut words: Vec<Word> = Vec::new();
        loop {
            self.skip_blanks();
            let is_regex = words.last().and_then(Word::bare) == Some("=~");
            let skipped = !is_regex
                && !self.starts_process()
                && ["&&", "||", "(", ")", "<", ">"].into_iter().any(|operator| self.eat(operator));
            if skipped || (self.waiting.is_empty() && self.eat("\n")) {
                continue;
            }
            let word = self.word(if is_regex { Context::Regex } else { Context::Word })?;
            if word.bare() == Some("]]") {
                break;
            }
            words.push(word);
        }
        tokens.leaf(
            "%",
            Phrase { kind: PhraseKind::Test, span: (start, self.at), words, redirects: Vec::new() },
        );
        tokens.expect = Expect::MoreWords;
        Ok(())
    }

    pub fn starts_process(&self) -> bool {
        self.rest().starts_with("<(") || self.rest().starts_with(">(")
    }

    fn redirect(&mut self) -> Lexed<Option<Redirect<'s>>> {
        let after = self.rest().trim_start_matches(|c: char| c.is_ascii_digit());
        let has_descriptor = after.len() < self.rest().len();
        if !after.starts_with(['<', '>', '&']) || after.starts_with("<(") || after.starts_with(">(") {
            return Ok(None);
        }
        let operator = REDIRECTIONS.into_iter().find(|operator| after.starts_with(operator));
        let Some(operator) = operator.filter(|operator| !(has_descriptor && operator.starts_with('&')))
        else {
            return Ok(None);
        };
        let feeds_another_descriptor = has_descriptor && !self.rest().starts_with("0<");
        self.at = self.text.len() - after.len() + operator.len();
        self.refuse_split_operator()?;
        self.skip_blanks();
        // In `>&-x`, bash ends the target after the dash.
        if operator.ends_with('&') && self.eat("-") {
            let pieces = vec![Piece::Bare("-".into())];
            return Ok(Some(Redirect::Duplicate(Word { span: (self.at - 1, self.at), pieces })));
        }
        let word = self.word(Context::Word)?;
        Ok(Some(match operator {
            "<<<" | "<<" | "<<-" if feeds_another_descriptor => return Err(SyntaxError::Invalid),
            "<<<" => Redirect::HereString(word),
            "<<" | "<<-" => self.announce_heredoc(&word, operator == "<<-")?,
            "<" => Redirect::Read(word),
            "<>" => Redirect::ReadAndWrite(word),
            "<&" | ">&" => Redirect::Duplicate(word),
            _ => Redirect::Write(word),
        }))
    }
}
