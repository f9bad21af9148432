//! Heredocs, whose bodies follow the line that announces them.

use std::borrow::Cow;

use super::lexer::{Lexed, Lexer};
use super::syntax::{Piece, Redirect, SyntaxError, Word};
use super::words::Context;

/// A heredoc whose body starts on the next line.
pub struct Heredoc {
    index: usize,
    delimiter: String,
    quoted: bool,
    strips_tabs: bool,
}

impl<'s> Lexer<'s> {
    pub fn announce_heredoc(&mut self, word: &Word, strips_tabs: bool) -> Lexed<Redirect<'s>> {
        let (mut delimiter, mut quoted) = (String::new(), false);
        for piece in &word.pieces {
            let (Piece::Bare(text) | Piece::Quoted(text)) = piece else { return Err(SyntaxError::Invalid) };
            delimiter.push_str(text);
            quoted |= matches!(piece, Piece::Quoted(_));
        }
        if self.text[word.span.0..word.span.1].contains(['$', '\n']) {
            return Err(SyntaxError::Invalid);
        }
        let index = self.heredocs.len();
        self.heredocs.push(Word::default());
        self.waiting.push(Heredoc { index, delimiter, quoted, strips_tabs });
        Ok(Redirect::Heredoc(index))
    }

    /// Reads a line break, and the bodies of the heredocs that it starts.
    pub fn newline(&mut self, in_parentheses: bool) -> Lexed<()> {
        self.at += 1;
        for heredoc in std::mem::take(&mut self.waiting) {
            let start = self.at;
            let (end, resume) = self.heredoc_end(&heredoc, in_parentheses)?;
            let whole = self.text;
            let pieces = if heredoc.quoted {
                vec![Piece::Quoted(Cow::Borrowed(&whole[start..end]))]
            } else {
                self.text = &whole[..end];
                self.pieces(Context::Heredoc)?
            };
            (self.text, self.at) = (whole, resume);
            self.heredocs[heredoc.index] = Word { span: (start, end), pieces };
        }
        Ok(())
    }

    /// Where the body ends, and where the script goes on.
    fn heredoc_end(&self, heredoc: &Heredoc, in_parentheses: bool) -> Lexed<(usize, usize)> {
        let (mut line_start, mut next, mut joined) = (self.at, self.at, String::new());
        for physical in self.rest().split_inclusive('\n') {
            next += physical.len();
            let line = physical.strip_suffix('\n').unwrap_or(physical);
            let backslashes = line.len() - line.trim_end_matches('\\').len();
            if !heredoc.quoted && backslashes % 2 == 1 {
                joined.push_str(&line[..line.len() - 1]);
                continue;
            }
            joined.push_str(line);
            let line = if heredoc.strips_tabs { joined.trim_start_matches('\t') } else { &joined };
            match line.strip_prefix(&heredoc.delimiter) {
                Some("") => return Ok((line_start, next)),
                // Inside a substitution, some versions of bash also end the body at such a line.
                Some(tail) if in_parentheses && tail.contains(')') => return Err(SyntaxError::Invalid),
                _ => {}
            }
            joined.clear();
            line_start = next;
        }
        Ok((self.text.len(), self.text.len()))
    }
}
