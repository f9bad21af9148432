//! Follows every path through a script.

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound};

use super::lexer;
use super::state::State;
use super::syntax::{MAX_COMMAND_DEPTH, PhraseKind, Script, Span, SyntaxError, Word};
use crate::arg::{Arg, UNKNOWN, has_marker};
use crate::paths::Files;
use crate::step::{Action, Need, Step};

/// Work is counted in bytes of words. A script may take this much more than its own length warrants.
const SPARE_FUEL: usize = 4 << 20;
const FUEL_PER_BYTE: usize = 80;
const FUEL_PER_STEP: usize = 128;

/// How the commands being walked came to be run.
#[derive(Clone, Copy)]
pub struct Frame {
    pub need: Need,
    pub parent: Option<usize>,
    pub is_guess: bool,
    pub is_remote: bool,
    pub is_captured: bool,
    pub is_piped_into: bool,
    /// Stands for every position in a script that is not literally part of the call's text.
    pub whole_span: Option<Span>,
}

/// A script with what its words refer to.
#[derive(Clone, Copy)]
pub struct Source<'t, 's> {
    pub script: &'t Script<'s>,
    pub heredocs: &'t [Word<'s>],
}

pub struct Walker<'a> {
    pub files: Files<'a>,
    pub steps: Vec<Step>,
    pub is_too_deep: bool,
    pub(super) state: State,
    pub(super) frame: Frame,
    pub(super) stdin: Option<Arg>,
    /// What the last simple command prints, if that is known.
    pub(super) output: Option<Arg>,
    /// How many downloads have been seen, and the names of the files that they saved.
    pub(super) downloads: usize,
    pub(super) saved: Vec<String>,
    /// Files that the command itself writes, by name, with their text.
    pub(super) written: Vec<(String, Arg)>,
    /// Variables that the enclosing shells were started with.
    pub(super) inherited: Vec<String>,
    /// Every variable assigned so far, in order. An empty name stands for any.
    pub(super) assigned: Vec<String>,
    pub(super) functions: rustc_hash::FxHashSet<String>,
    pub(super) moves: usize,
    depth: usize,
    fuel: usize,
}

impl<'a> Walker<'a> {
    pub fn new(files: Files<'a>, steps: Vec<Step>) -> Self {
        let frame = Frame {
            need: Need::OwnAllow,
            parent: None,
            is_guess: false,
            is_remote: false,
            is_captured: false,
            is_piped_into: false,
            whole_span: None,
        };
        Self {
            state: State::new(&files.place.cwd),
            files,
            steps,
            is_too_deep: false,
            frame,
            stdin: None,
            output: None,
            downloads: 0,
            saved: Vec::new(),
            written: Vec::new(),
            inherited: Vec::new(),
            assigned: Vec::new(),
            functions: Default::default(),
            moves: 0,
            depth: 0,
            fuel: SPARE_FUEL,
        }
    }

    /// Walks the command of a call.
    pub fn bash(&mut self, command: &str) {
        self.refuel(command);
        let span = (0, command.len());
        if has_marker(command) {
            return self.unknown("it has control characters in it", span);
        }
        self.text(command, span);
        self.finish(command);
    }

    pub(super) fn refuel(&mut self, text: &str) {
        self.fuel += text.len() * FUEL_PER_BYTE;
    }

    pub(super) fn finish(&mut self, command: &str) {
        if self.fuel == 0 {
            self.unknown("it expands to too much to follow", (0, command.len()));
        }
        self.connect_hints(command);
    }

    pub(super) fn text(&mut self, text: &str, span: Span) {
        match lexer::parse(text, self.depth) {
            Ok((script, heredocs)) => self.script(Source { script: &script, heredocs: &heredocs }),
            Err(SyntaxError::TooDeep) if !self.frame.is_guess => self.is_too_deep = true,
            Err(_) => self.unknown("it does not parse as a shell command", span),
        }
    }

    /// Says whether there was fuel for the work.
    pub(super) fn spend(&mut self, amount: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(amount);
        self.fuel > 0 && !self.is_too_deep
    }

    /// A long heredoc is looked at again by each command that could read it.
    pub(super) fn stdin_cost(&self) -> usize {
        self.stdin.as_ref().map_or(0, |stdin| stdin.text.len() / 4)
    }

    pub(super) fn deeper(&mut self, walk: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_COMMAND_DEPTH {
            self.is_too_deep = true;
        } else if self.spend(1) {
            self.depth += 1;
            walk(self);
            self.depth -= 1;
        }
    }

    /// Walks something whose changes to the shell do not last.
    pub(super) fn apart(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = (self.state.clone(), self.frame, self.moves, self.assigned.len());
        walk(self);
        self.assigned.truncate(outer.3);
        (self.state, self.frame, self.moves) = (outer.0, outer.1, outer.2);
    }

    pub(super) fn add(&mut self, action: Action, need: Need, span: Span) -> usize {
        let Frame { parent, is_guess, whole_span, .. } = self.frame;
        let need = if self.frame.need == Need::Nothing { Need::Nothing } else { need };
        self.steps.push(Step { parent, is_guess, ..Step::new(action, need, whole_span.unwrap_or(span)) });
        self.spend(FUEL_PER_STEP);
        self.steps.len() - 1
    }

    pub(super) fn unknown(&mut self, why: &'static str, span: Span) {
        if !self.frame.is_guess {
            self.add(Action::Unknown(why), Need::OwnAllow, span);
        }
    }

    pub(super) fn opaque(&mut self, why: &'static str, span: Span) {
        if self.frame.need != Need::Nothing {
            self.add(Action::Opaque(why), Need::OwnAllow, span);
        }
    }

    pub(super) fn script(&mut self, source: Source) {
        for list in &source.script.tree.complete_commands {
            self.list(list, source);
        }
    }

    pub(super) fn list(&mut self, list: &ast::CompoundList, source: Source) {
        for ast::CompoundListItem(chain, separator) in &list.0 {
            if !self.spend(1) {
                return;
            }
            match separator {
                ast::SeparatorOperator::Async => self.apart(|walker| walker.chain(chain, source)),
                ast::SeparatorOperator::Sequence => self.chain(chain, source),
            }
        }
    }

    fn chain(&mut self, chain: &ast::AndOrList, source: Source) {
        // `self.state` is where success leads.
        let mut failed = self.pipeline(&chain.first, source);
        for link in &chain.additional {
            match link {
                ast::AndOr::And(pipeline) => failed.merge(&self.pipeline(pipeline, source)),
                ast::AndOr::Or(pipeline) => {
                    let succeeded = std::mem::replace(&mut self.state, failed);
                    failed = self.pipeline(pipeline, source);
                    self.state.merge(&succeeded);
                }
            }
        }
        self.state.merge(&failed);
    }

    /// Returns the state after a failure, in which a `cd` may not have happened.
    fn pipeline(&mut self, pipeline: &ast::Pipeline, source: Source) -> State {
        let before = self.state.clone();
        if let [command] = pipeline.seq.as_slice() {
            self.command(command, source);
        } else if self.spend(1) {
            let (stdin, frame, downloads) = (self.stdin.clone(), self.frame, self.downloads);
            for (index, command) in pipeline.seq.iter().enumerate() {
                self.state = before.clone();
                self.frame.is_captured = frame.is_captured || index + 1 < pipeline.seq.len();
                self.frame.is_piped_into = frame.is_piped_into || index > 0;
                self.command(command, source);
                let output = self.output.take().filter(|_| matches!(command, ast::Command::Simple(_)));
                let mut output = output.unwrap_or_else(|| Arg::new(UNKNOWN, (0, 0)));
                output.origin.download |= self.downloads > downloads;
                self.stdin = Some(output);
            }
            (self.stdin, self.frame) = (stdin, frame);
            // zsh runs the last stage in the shell itself.
            self.state.has_exited = before.has_exited;
            self.state.merge(&before);
        }
        let mut failed = self.state.clone();
        failed.add_folders(&before.folders);
        if pipeline.bang {
            self.state = failed.clone();
        }
        failed
    }

    fn command(&mut self, command: &ast::Command, source: Source) {
        if !self.spend(1 + self.stdin_cost()) {
            return;
        }
        match command {
            ast::Command::Simple(simple) => {
                let items = simple
                    .prefix
                    .iter()
                    .flat_map(|it| &it.0)
                    .chain(simple.suffix.iter().flat_map(|it| &it.0));
                let others = items.map(|item| match item {
                    Item::IoRedirect(redirect) => redirect_leaf(redirect),
                    Item::Word(leaf) | Item::AssignmentWord(_, leaf) => Some(leaf),
                    Item::ProcessSubstitution(..) => None,
                });
                // Two leaves make one command only where the lexer and the grammar disagree.
                let mut leaves = simple.word_or_name.iter().map(Some).chain(others);
                match (leaves.next().flatten().and_then(|leaf| source.script.phrase(leaf)), leaves.next()) {
                    (Some(phrase), None) => self.simple(phrase, source),
                    _ => self.unknown("it does not parse as a shell command", (0, 0)),
                }
            }
            ast::Command::Compound(compound, redirects) => {
                self.redirected(compound, redirects.as_ref(), source)
            }
            ast::Command::Function(function) => self.function(function, source),
            ast::Command::ExtendedTest(..) => self.unknown("it does not parse as a shell command", (0, 0)),
        }
    }

    pub(super) fn redirected(
        &mut self,
        compound: &Compound,
        redirects: Option<&ast::RedirectList>,
        source: Source,
    ) {
        let outer_stdin = self.stdin.clone();
        for redirect in redirects.iter().flat_map(|list| &list.0) {
            match redirect_leaf(redirect).and_then(|leaf| source.script.phrase(leaf)) {
                Some(phrase) if phrase.words.is_empty() => {
                    let redirections = self.redirections(phrase, source);
                    self.stdin = redirections.stdin.clone().or(self.stdin.take());
                    self.redirected_files(&redirections, None);
                }
                phrase => {
                    self.unknown("it does not parse as a shell command", phrase.map_or((0, 0), |it| it.span))
                }
            }
        }
        let had_exited = self.state.has_exited;
        self.deeper(|walker| walker.compound(compound, source));
        // The redirection may fail, and then nothing inside runs.
        self.state.has_exited &= had_exited || redirects.is_none();
        self.stdin = outer_stdin;
    }

    fn compound(&mut self, compound: &Compound, source: Source) {
        match compound {
            Compound::BraceGroup(group) => self.list(&group.list, source),
            Compound::Subshell(subshell) => self.apart(|walker| walker.list(&subshell.list, source)),
            Compound::IfClause(clause) => {
                let first = (Some(&clause.condition), &clause.then);
                let others =
                    clause.elses.iter().flatten().map(|branch| (branch.condition.as_ref(), &branch.body));
                let mut ends = Vec::new();
                for (condition, body) in [first].into_iter().chain(others) {
                    condition.into_iter().for_each(|condition| self.list(condition, source));
                    let skipped = self.state.clone();
                    self.list(body, source);
                    ends.push(std::mem::replace(&mut self.state, skipped));
                }
                ends.iter().for_each(|end| self.state.merge(end));
            }
            Compound::CaseClause(clause) => {
                self.values(&clause.value, source);
                for arm in &clause.cases {
                    arm.patterns.iter().for_each(|pattern| drop(self.values(pattern, source)));
                    let skipped = self.state.clone();
                    arm.cmd.iter().for_each(|body| self.list(body, source));
                    self.state.merge(&skipped);
                }
            }
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => self.repeat(|walker| {
                walker.list(&clause.0, source);
                walker.list(&clause.1.list, source);
            }),
            Compound::ForClause(clause) => self.for_loop(clause, source),
            Compound::Arithmetic(_) | Compound::ArithmeticForClause(_) | Compound::Coprocess(_) => {
                self.unknown("it does not parse as a shell command", (0, 0));
            }
        }
    }

    /// Expands words that are no command.
    pub(super) fn values(&mut self, leaf: &ast::Word, source: Source) -> Vec<Arg> {
        let Some(phrase) = source.script.phrase(leaf) else { return Vec::new() };
        if phrase.kind == PhraseKind::Test || !phrase.redirects.is_empty() {
            self.unknown("it does not parse as a shell command", phrase.span);
        }
        let mut values = Vec::new();
        phrase.words.iter().for_each(|word| self.expand(word, source, &mut values));
        values
    }
}

fn redirect_leaf(redirect: &ast::IoRedirect) -> Option<&ast::Word> {
    match redirect {
        ast::IoRedirect::File(_, _, ast::IoFileRedirectTarget::Filename(leaf)) => Some(leaf),
        _ => None,
    }
}
