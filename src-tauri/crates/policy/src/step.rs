//! One thing that a call would do.

use crate::arg::{Arg, BREAK, GLOB_ANY, GLOB_SET, GLOB_STAR, program_name, readable};
use crate::class::Classes;
use crate::paths::Access;
use crate::shell::Span;

/// The reach of an allow that spells out a whole command.
pub const WHOLE_COMMAND: usize = usize::MAX;

#[derive(Debug, Clone)]
pub struct Step {
    pub action: Action,
    pub need: Need,
    pub classes: Classes,
    pub span: Span,
    /// The step of the command that runs this one or works on this file.
    pub parent: Option<usize>,
    /// Read out of text that may be no command or path at all.
    pub is_guess: bool,
}

impl Step {
    pub fn new(action: Action, need: Need, span: Span) -> Self {
        Self { action, need, classes: Classes::default(), span, parent: None, is_guess: false }
    }

    /// The step of the command that this one is another spelling of.
    pub fn alias_of(&self) -> Option<usize> {
        self.parent.filter(|_| matches!(&self.action, Action::Run(command) if command.is_alias))
    }
}

#[derive(Debug, Clone)]
pub enum Action {
    /// The call as a whole.
    Call,
    Run(Box<Command>),
    File(Box<Access>),
    /// It could run anything. The text says why, after "Sayso cannot tell what this runs:".
    Unknown(&'static str),
    /// It is not understood well enough to allow, though nothing points to harm.
    Opaque(&'static str),
}

/// What it takes for the step to be allowed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    OwnAllow,
    /// Its command's allow will do, inside the project.
    Operand,
    /// The same, for a file that is redirected into the command.
    Input,
    /// Only deny and ask rules look at it.
    Nothing,
}

#[derive(Debug, Clone, Default)]
pub struct Command {
    pub assignments: Vec<String>,
    /// Starts with the program, unless the command only assigns or redirects.
    pub args: Vec<Arg>,
    /// The program's name, without folder, case or `.exe`.
    pub program: String,
    /// The words for an allow to match. A space inside a word is a `BREAK`.
    pub line: String,
    /// The same without options that change nothing about what is done, such as git's `-C`.
    pub short_line: Option<String>,
    /// Where the arguments start once such options are skipped.
    pub verb_at: usize,
    /// Such as `>out.txt<in.txt`.
    pub redirects: String,
    pub is_piped_into: bool,
    pub is_powershell: bool,
    /// Another spelling of its parent.
    pub is_alias: bool,
    /// Sayso does not know it well enough to say that it does not.
    pub may_run_arguments: bool,
    /// How many words of the parent an allow must spell out to cover this command too.
    pub place_in_parent: usize,
    /// A flag that a wildcard does not approve, such as find's `-delete`.
    pub must_spell: Option<&'static str>,
}

impl Command {
    pub fn new(assignments: Vec<String>, args: Vec<Arg>) -> Self {
        let program = args.first().map(|first| program_name(&first.text).into_owned()).unwrap_or_default();
        Self { assignments, line: narrow_line(&args), args, program, verb_at: 1, ..Self::default() }
    }

    pub fn words(&self) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
        self.args.iter().map(|arg| if arg.found.is_some() { "…".into() } else { readable(&arg.text) })
    }

    /// The command on one line, without quotes.
    pub fn text(&self) -> String {
        let assignments = self.assignments.iter().map(|assignment| readable(assignment));
        assignments.chain(self.words()).collect::<Vec<_>>().join(" ")
    }
}

pub fn narrow_line<'a>(args: impl IntoIterator<Item = &'a Arg>) -> String {
    let mut line = String::with_capacity(64);
    for (index, arg) in args.into_iter().enumerate() {
        if index > 0 {
            line.push(' ');
        }
        if arg.text.bytes().all(|byte| byte > b' ' && byte != b'*') {
            line.push_str(&arg.text);
            continue;
        }
        line.extend(arg.text.chars().map(|c| match c {
            ' ' => BREAK,
            '*' => GLOB_STAR,
            GLOB_ANY => '?',
            GLOB_SET => '[',
            _ => c,
        }));
    }
    line
}
