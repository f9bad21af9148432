//! Follows what a command uses: its files, its folder, and the commands that it runs.

use std::sync::Arc;

use super::command::{Pending, Redirections};
use super::state::UNKNOWN_FOLDER;
use super::walk::Walker;
use crate::arg::{Arg, UNKNOWN};
use crate::class::Class;
use crate::paths::{Mode, REMOTE_FOLDER, Search};
use crate::programs::{Scrutiny, Use};
use crate::step::{Action, Command, Need};
use crate::truth::Truth;

/// A working folder with a longer path counts as unknown, or a run of `cd` would take quadratic time.
const MAX_FOLDER_BYTES: usize = 512;
/// Each glob of a search is looked at again for each folder searched.
const FUEL_PER_FILTER: usize = 256;

impl Walker<'_> {
    pub(super) fn file(
        &mut self,
        word: &Arg,
        mode: Mode,
        search: Option<Arc<Search>>,
        need: Need,
        command: Option<usize>,
    ) {
        let filters =
            search.as_ref().or(word.found.as_ref()).map_or(0, |it| it.names.len() + it.skipped.len());
        for folder in self.state.folders.clone().iter() {
            if !self.spend(word.text.len() + folder.len() / 4 + filters * FUEL_PER_FILTER) {
                return;
            }
            for (access, mut classes) in self.files.find(word, folder, mode, search.clone()) {
                // Another machine's folders may be made to be thrown away, and Sayso's are not among them.
                if self.frame.is_remote {
                    let destroys = classes.get(Class::WipedHome).max(classes.get(Class::Disk));
                    classes.raise(Class::DeletedWork, destroys);
                    [Class::WipedHome, Class::Disk]
                        .into_iter()
                        .for_each(|class| classes.set(class, Truth::No));
                    classes.set(Class::SaysoFile, classes.get(Class::SaysoFile).min(Truth::Maybe));
                }
                let index = self.add(Action::File(Box::new(access)), need, word.span);
                let step = &mut self.steps[index];
                (step.classes, step.parent) = (classes, command);
                step.is_guess |= mode == Mode::Mention || self.frame.is_remote;
            }
            if word.text.starts_with(['/', UNKNOWN]) || word.text.starts_with("~/") {
                break;
            }
        }
    }

    pub(super) fn run_use(&mut self, it: Use, command: Option<usize>, assignments: &[String]) {
        let span = command.map_or((0, 0), |index| self.steps[index].span);
        match it {
            Use::File(word, mode, search) => self.file(&word, mode, search, Need::Operand, command),
            Use::Glimpse(word, mode) => self.file(&word, mode, None, Need::Nothing, command),
            Use::Program(file) => {
                command.into_iter().for_each(|index| self.note_running(&file, index));
                self.file(&file, Mode::Read, None, Need::Nothing, command);
            }
            Use::Saves(file) => self.note_saving(&file),
            Use::Reverts(path) => {
                let (place, folders) = (self.files.place, self.state.folders.clone());
                let exists =
                    folders.iter().any(|it| self.files.entry(&place.resolve(&path.text, it)).is_some());
                if let Some(index) = command.filter(|_| exists) {
                    self.steps[index].classes.add(Class::DiscardsWork);
                    self.file(&path, Mode::Write, None, Need::Nothing, command);
                }
            }
            Use::Alias(args) => {
                let is_piped_into = self.frame.is_piped_into;
                let alias =
                    Command { is_piped_into, is_alias: true, ..Command::new(assignments.to_vec(), args) };
                let index = self.add(Action::Run(Box::new(alias)), Need::Nothing, span);
                self.steps[index].parent = command;
            }
            Use::Folder(folder) => self.move_to(&folder),
            Use::Unknown(why) => self.unknown(why, span),
            Use::Opaque(why) => {
                self.within(command, Scrutiny::Judged, &[], |walker| walker.opaque(why, span))
            }
            Use::Code(code) => self.code(&code, command),
            Use::PowerShell(text) => {
                self.within(command, Scrutiny::Judged, assignments, |walker| walker.nested_powershell(&text))
            }
            Use::Script(script, scrutiny) => self.within(command, scrutiny, assignments, |walker| {
                walker.frame.whole_span = walker.frame.whole_span.or(Some(script.span));
                // The outer shell puts unknown text into the script itself, where it can be any code.
                if script.text.contains(UNKNOWN) || script.found.is_some() {
                    walker.unknown("the script is put together when it runs", script.span);
                }
                let before = walker.state.clone();
                if scrutiny != Scrutiny::Watched {
                    walker.state.forget_variables();
                }
                if walker.spend(script.text.len()) {
                    walker.text(&script.text, script.span);
                }
                walker.state.has_exited = before.has_exited;
                walker.state.merge(&before);
            }),
            Use::Command { assignments: own, args, at, scrutiny } => {
                self.within(command, scrutiny, assignments, |walker| {
                    let start = args.first().map_or(span.0, |first| first.span.0);
                    let inner_span = (start, args.iter().map(|arg| arg.span.1).max().unwrap_or(start));
                    let command = Command { place_in_parent: at + 2, ..Command::new(own, args) };
                    walker.run(Pending { command, span: inner_span, redirections: Redirections::default() });
                })
            }
        }
    }

    /// Walks what another command runs.
    pub(super) fn within(
        &mut self,
        parent: Option<usize>,
        scrutiny: Scrutiny,
        assignments: &[String],
        walk: impl FnOnce(&mut Self),
    ) {
        let (frame, inherited) = (self.frame, self.inherited.len());
        self.inherited.extend_from_slice(assignments);
        self.frame.parent = parent;
        self.frame.is_guess |= scrutiny == Scrutiny::Guessed;
        if scrutiny != Scrutiny::Judged {
            self.frame.need = Need::Nothing;
        }
        if scrutiny == Scrutiny::Remote {
            self.frame.is_remote = true;
            self.state.folders = [REMOTE_FOLDER.to_owned()].into();
        }
        if scrutiny == Scrutiny::Judged {
            self.deeper(walk)
        } else {
            self.apart(|walker| walker.deeper(walk))
        }
        self.frame = frame;
        self.inherited.truncate(inherited);
    }

    pub(super) fn move_to(&mut self, folder: &Arg) {
        let place = self.files.place;
        let mut folders: Vec<String> = Vec::new();
        for from in self.state.folders.iter() {
            let path = place.resolve(&folder.text, from);
            let path = if folder.splits || crate::arg::has_glob(&path) || path.len() > MAX_FOLDER_BYTES {
                UNKNOWN_FOLDER.to_owned()
            } else {
                path
            };
            // A shell may take `link/..` by its text or by where the link leads.
            let physical = folder
                .text
                .contains("..")
                .then(|| place.target(&place.join(&folder.text, from), self.files.disk));
            for path in [path].into_iter().chain(physical.flatten()) {
                if !folders.contains(&path) {
                    folders.push(path);
                }
            }
        }
        self.state.folders = folders.drain(..1).collect();
        self.state.add_folders(&folders);
        self.moves += 1;
    }
}
