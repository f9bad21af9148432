//! Everything that Sayso knows about programs: what they read, write and run, and which flags do harm.

mod agents;
mod aliases;
mod awk;
mod code;
mod databases;
mod environment;
mod escapes;
mod file_tools;
mod find;
mod flags;
mod git;
mod hazards;
mod jq;
mod search;
mod sed;
mod shells;
mod transfer;
mod wrappers;
mod xargs;

use std::sync::Arc;

pub use agents::speaks_of_deciding;
pub use code::{mentioned_path, prints_environment, strings_in};
pub use environment::{is_harmless_assignment, is_own_variable};
pub use flags::{has_long_single_dash_flags, same_flags};
pub use shells::runs_anything;

use crate::arg::{Arg, has_glob, has_unknown};
use crate::class::{Class, Classes};
use crate::paths::{Mode, Search};
use crate::shell::Span;
use crate::truth::Truth;

/// A program and what it is given.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub program: &'a str,
    /// The words after the program.
    pub args: &'a [Arg],
    pub assignments: &'a [String],
    pub stdin: Option<&'a Arg>,
    pub is_piped_into: bool,
    /// Its output goes into a pipe or a substitution.
    pub is_captured: bool,
    pub span: Span,
}

impl<'a> Invocation<'a> {
    fn word(&self, index: usize) -> &'a str {
        self.args.get(index).map_or("", |arg| &arg.text)
    }

    fn has(&self, words: &str) -> bool {
        self.args.iter().any(|arg| crate::words::is_in(words, &arg.text))
    }

    fn tells_environment(&self) -> bool {
        self.args.iter().any(|arg| arg.origin.environment)
    }

    fn here(&self) -> Arg {
        Arg::new(".", self.span)
    }
}

/// Why text such as a subscript cannot be allowed.
pub const EVALUATED: &str = "bash evaluates this text, which can run commands";
const UNREAD_SCRIPT: &str = "its script may write files or run commands";

/// How closely something that a program runs is looked at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scrutiny {
    /// It needs an allow of its own.
    Judged,
    /// The outer allow covers it; deny and ask rules still see it.
    Watched,
    /// Watched, and on another machine or in a container.
    Remote,
    /// Watched, though it may be no command at all.
    Guessed,
}

#[derive(Debug)]
pub enum Use {
    File(Arg, Mode, Option<Arc<Search>>),
    /// A file that only deny and ask rules look at.
    Glimpse(Arg, Mode),
    Command {
        assignments: Vec<String>,
        args: Vec<Arg>,
        /// The index of its program among the outer program's arguments.
        at: usize,
        scrutiny: Scrutiny,
    },
    /// The same command in other words, which only deny and ask rules look at.
    Alias(Vec<Arg>),
    Script(Arg, Scrutiny),
    PowerShell(Arg),
    /// A program in some other language.
    Code(Arg),
    /// Runs this file.
    Program(Arg),
    /// Downloads to this file.
    Saves(Arg),
    /// Throws away the changes to this path, if there is such a path.
    Reverts(Arg),
    /// What follows happens in this folder.
    Folder(Arg),
    Unknown(&'static str),
    Opaque(&'static str),
}

#[derive(Debug, Default)]
pub struct Findings {
    pub classes: Classes,
    pub uses: Vec<Use>,
    /// It does nothing but run what it is given.
    pub is_transparent: bool,
    /// How many arguments come before the subcommand.
    pub options_before_verb: usize,
    /// Those options change nothing that a rule could care about.
    pub options_are_plain: bool,
    pub must_spell: Option<&'static str>,
    pub may_run_arguments: bool,
    /// What it prints, where that is known.
    pub output: Option<Arg>,
    pub downloads: bool,
}

impl Findings {
    fn file(&mut self, arg: &Arg, mode: Mode) {
        self.folder(arg, mode, None);
    }

    fn folder(&mut self, arg: &Arg, mode: Mode, search: Option<&Arc<Search>>) {
        if arg.text != "-" && !arg.text.is_empty() {
            self.uses.push(Use::File(arg.clone(), mode, search.cloned()));
        }
    }

    /// `at` is the index of its program among the outer program's arguments.
    fn command(&mut self, args: Vec<Arg>, at: usize, scrutiny: Scrutiny) {
        self.uses.push(Use::Command { assignments: Vec::new(), args, at, scrutiny });
    }

    fn read_only_if(&mut self, condition: bool) {
        self.classes.set(Class::ReadOnly, condition.into());
    }

    /// A glob lists a folder, even where it is only printed.
    fn list_globs<'a>(&mut self, args: impl IntoIterator<Item = &'a Arg>) {
        args.into_iter().filter(|arg| has_glob(&arg.text)).for_each(|arg| self.file(arg, Mode::List));
    }
}

pub fn study(call: Invocation) -> Findings {
    let mut found = Findings::default();
    let studies: [fn(Invocation, &mut Findings) -> bool; 13] = [
        git::study,
        file_tools::study,
        search::study,
        environment::study,
        sed::study,
        awk::study,
        jq::study,
        xargs::study,
        find::study,
        shells::study,
        wrappers::study,
        transfer::study,
        agents::study,
    ];
    if !studies.iter().any(|study| study(call, &mut found)) {
        agents::watch_stranger(call, &mut found);
        code::note_mentions(call.args, &mut found);
        code::note_rewriting(call, &mut found);
        found.may_run_arguments = wrappers::may_be_one(call.program);
    }
    if found.classes.get(Class::ReadOnly) != Truth::Yes {
        escapes::study(call, &mut found);
        aliases::study(call, &mut found);
        hazards::study(call, &mut found);
        databases::study(call, &mut found);
    }
    environment::follow_secrets(call, &mut found);
    // Any value can come back in the output, if only in an error message.
    let is_variable = |arg: &Arg| arg.origin.environment && has_unknown(&arg.text);
    if call.args.iter().any(is_variable) || call.stdin.is_some_and(|input| input.origin.environment) {
        found.read_only_if(false);
    }
    if file_tools::only_tells_its_version(call) {
        found.classes.add(Class::ReadOnly);
    }
    found
}
