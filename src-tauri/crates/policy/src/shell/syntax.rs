//! A parsed shell script: brush-parser's tree, and the phrases that its leaves stand for.

use std::borrow::Cow;

use brush_parser::ast;

/// Start and end in UTF-8 bytes.
pub type Span = (usize, usize);

/// The longest shell command that is judged.
pub const MAX_COMMAND_BYTES: usize = 1024 * 1024;
/// The deepest nesting of groups, substitutions, quotes within them, and wrappers.
pub const MAX_COMMAND_DEPTH: usize = 48;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SyntaxError {
    Invalid,
    TooDeep,
}

pub struct Script<'s> {
    pub tree: ast::Program,
    pub phrases: Vec<Phrase<'s>>,
}

impl<'s> Script<'s> {
    /// A leaf's position is the index of its phrase.
    pub fn phrase(&self, leaf: &ast::Word) -> Option<&Phrase<'s>> {
        self.phrases.get(leaf.loc.as_ref()?.start.index)
    }
}

/// Everything between two operators.
#[derive(Default)]
pub struct Phrase<'s> {
    pub kind: PhraseKind,
    pub span: Span,
    pub words: Vec<Word<'s>>,
    pub redirects: Vec<Redirect<'s>>,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub enum PhraseKind {
    #[default]
    Words,
    /// `[[ ... ]]`
    Test,
    /// `(( ... ))`
    Arithmetic,
}

pub enum Redirect<'s> {
    Read(Word<'s>),
    Write(Word<'s>),
    ReadAndWrite(Word<'s>),
    /// `>&` and `<&`, whose target is a descriptor or a file.
    Duplicate(Word<'s>),
    HereString(Word<'s>),
    /// The index of the body, which comes later in the text.
    Heredoc(usize),
}

#[derive(Default)]
pub struct Word<'s> {
    pub span: Span,
    pub pieces: Vec<Piece<'s>>,
}

impl Word<'_> {
    /// The text of a word without quotes or expansions.
    pub fn bare(&self) -> Option<&str> {
        match self.pieces.as_slice() {
            [Piece::Bare(text)] => Some(text),
            _ => None,
        }
    }
}

pub enum Piece<'s> {
    Bare(Cow<'s, str>),
    Quoted(Cow<'s, str>),
    Variable {
        name: &'s str,
        quoted: bool,
    },
    /// A value that is worked out at run time, such as `${name:-inner}` or an array.
    Computed {
        name: &'s str,
        inner: Vec<Piece<'s>>,
        how: Computation,
        quoted: bool,
    },
    Substitution {
        script: Box<Script<'s>>,
        quoted: bool,
    },
    Backquoted {
        text: String,
        span: Span,
        quoted: bool,
    },
    /// `<(...)` and `>(...)`
    Process(Box<Script<'s>>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Computation {
    /// Text made from the variable's value.
    Text,
    /// Tells only whether the variable is set, or how long it is.
    Presence,
    /// Bash evaluates the variables in arithmetic, and runs substitutions that it finds in them.
    Arithmetic,
    /// `${name[inner]}` or `${name:inner}`, where `inner` is arithmetic.
    Indexed,
    /// Assigns, follows a name, or is a glob that zsh may run code for.
    Opaque,
}
