//! Code that can run more than once: loops and functions.

use brush_parser::ast;

use super::state::UNKNOWN_FOLDER;
use super::syntax::{Phrase, Word};
use super::walk::{Source, Walker};
use crate::arg::{Arg, UNKNOWN};
use crate::class::Class;
use crate::step::{Action, Need};

/// A loop over more values than this is judged once, with its variable unknown.
const MAX_UNROLLED: usize = 24;

impl Walker<'_> {
    pub(super) fn for_loop(&mut self, clause: &ast::ForClauseCommand, source: Source) {
        let header = source.script.phrases.get(clause.loc.start.index + 1);
        let (name, span) =
            header.map_or((None, (0, 0)), |it: &Phrase| (it.words.first().map(Word::bare), it.span));
        if name == Some(None) {
            return self.unknown("it does not parse as a shell command", span);
        }
        let mut values: Vec<Arg> =
            clause.values.iter().flatten().flat_map(|leaf| self.values(leaf, source)).collect();
        for glob in values.iter().filter(|value| crate::arg::has_glob(&value.text)) {
            self.file(glob, crate::paths::Mode::List, None, Need::OwnAllow, None);
        }
        if values.is_empty() || values.len() > MAX_UNROLLED || values.iter().any(|value| value.splits) {
            let mut any = Arg::new(UNKNOWN, span);
            values.iter().for_each(|value| any.origin |= value.origin);
            values = vec![any];
        }
        if let Some(name) = name.flatten() {
            self.assign_alone(name, Arg::new(UNKNOWN, span));
        }
        self.repeat(|walker| {
            let start = walker.state.clone();
            for value in &values {
                walker.state = start.clone();
                name.flatten().into_iter().for_each(|name| walker.state.set(name, value.clone()));
                walker.list(&clause.body.list, source);
            }
        });
    }

    /// Walks a loop's body from a state that holds at the start of every round.
    pub(super) fn repeat(&mut self, body: impl Fn(&mut Self)) {
        let (mut start, steps, assigned, moves) =
            (self.state.clone(), self.steps.len(), self.assigned.len(), self.moves);
        body(self);
        let mut was_wrong =
            self.moves > moves && !start.folders.iter().any(|folder| folder == UNKNOWN_FOLDER);
        if was_wrong {
            start.add_folders(&[UNKNOWN_FOLDER.to_owned()]);
        }
        for name in &self.assigned[assigned..] {
            was_wrong |= name.is_empty() || start.variable(name).is_some();
            if name.is_empty() { start.forget_variables() } else { start.forget(name) }
        }
        if was_wrong && self.spend(1) {
            self.steps.truncate(steps);
            self.state = start.clone();
            body(self);
        }
        self.state = start;
    }

    pub(super) fn function(&mut self, function: &ast::FunctionDefinition, source: Source) {
        let header = source.script.phrase(&function.fname);
        let name = header.and_then(|it| it.words.first()?.bare()).unwrap_or_default().to_owned();
        if header.is_none_or(|it| it.words.len() != 1) || name.is_empty() {
            self.unknown("it does not parse as a shell command", header.map_or((0, 0), |it| it.span));
        }
        self.opaque(
            "it defines a function, which can stand in for any command",
            header.map_or((0, 0), |it| it.span),
        );
        let (first_step, mut moves) = (self.steps.len(), false);
        self.apart(|walker| {
            let before = walker.moves;
            walker.state.forget_variables();
            walker.redirected(&function.body.0, function.body.1.as_ref(), source);
            moves = walker.moves > before;
        });
        if moves {
            self.state.add_folders(&[UNKNOWN_FOLDER.to_owned()]);
        }
        // A function that pipes into itself is a fork bomb.
        for step in &mut self.steps[first_step..] {
            if matches!(&step.action, Action::Run(command) if command.is_piped_into && command.program == name)
            {
                step.classes.add(Class::HarmsSystem);
            }
        }
        self.functions.insert(name);
    }
}
