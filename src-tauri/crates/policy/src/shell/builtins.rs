//! Commands that change the shell itself.

use super::walk::Walker;
use super::words::is_name;
use crate::arg::{Arg, SOME_NAME, UNKNOWN};
use crate::class::Class;
use crate::paths::Mode;
use crate::programs::{EVALUATED, Findings, is_harmless_assignment, is_own_variable};
use crate::step::{Action, Command, Need};
use crate::words::listed;

const MOVING: &str = "cd pushd popd chdir set-location";
const READING: &str = "read mapfile readarray getopts let unset";
const DECLARING: &str = "export declare typeset local readonly";
/// These can set variables in ways that are not followed.
const UNSETTLING: &str = "eval source . printf wait exit";

impl Walker<'_> {
    /// Whether it is judged here alone, and is no program.
    pub(super) fn is_builtin(&self, name: &str) -> bool {
        listed!(MOVING, name) || listed!(READING, name)
    }

    pub(super) fn changes_the_shell(&self, name: &str) -> bool {
        self.is_builtin(name)
            || listed!(DECLARING, name)
            || listed!(UNSETTLING, name)
            || self.functions.contains(name)
    }

    pub(super) fn builtin(
        &mut self,
        name: &str,
        args: &[Arg],
        step: usize,
        is_genuine: bool,
        found: &mut Findings,
    ) {
        let span = self.steps[step].span;
        match name {
            _ if listed!(MOVING, name) => {
                let operands: Vec<&Arg> = args.iter().filter(|arg| !listed!("-L -P --", &arg.text)).collect();
                let folder = match operands.as_slice() {
                    [] if name == "cd" => Arg::new("~", span),
                    [folder] if name != "popd" && !folder.text.starts_with(['-', '+']) => (*folder).clone(),
                    _ => Arg::new(UNKNOWN, span),
                };
                found.classes.add(Class::ReadOnly);
                self.file(&folder, Mode::List, None, Need::Operand, Some(step));
                let before = self.state.folders.clone();
                self.move_to(&folder);
                if !is_genuine || !listed!("cd pushd popd", name) {
                    self.state.add_folders(&before);
                }
            }
            _ if listed!(READING, name) => {
                let is_plain = |arg: &Arg| listed!("-r -a -t -v", &arg.text) || is_name(&arg.text);
                if name == "let"
                    || !args.iter().all(|arg| {
                        is_plain(arg) || (name == "read" && arg.is_exact() && !arg.text.contains('['))
                    })
                {
                    self.opaque(EVALUATED, span);
                }
                let only_reads =
                    name == "read" && args.iter().all(|arg| arg.text == "-r" || is_own_variable(&arg.text));
                found.classes.raise(Class::ReadOnly, only_reads.into());
                self.forget_variables();
                args.iter()
                    .filter(|arg| is_name(&arg.text))
                    .for_each(|arg| self.assign(&arg.text, arg.with_text(UNKNOWN)));
            }
            _ if listed!(DECLARING, name) => {
                let mut is_harmless = name == "export" && !args.is_empty();
                for arg in args {
                    is_harmless &= is_harmless_assignment(&arg.text);
                    match arg.text.split_once('=') {
                        Some((variable, value)) if is_name(variable) && !value.starts_with('(') => {
                            self.assign(variable, arg.with_text(if name == "export" { value } else { "\0" }));
                        }
                        None if is_name(&arg.text) || listed!("-x -r -p -g", &arg.text) => {
                            self.forget(&arg.text)
                        }
                        _ => {
                            self.opaque(EVALUATED, span);
                            self.forget_variables();
                        }
                    }
                }
                found.classes.raise(Class::ReadOnly, is_harmless.into());
            }
            "exit" => self.state.has_exited |= is_genuine && args.len() < 2 && self.functions.is_empty(),
            "printf" if found.uses.is_empty() => {}
            _ => self.forget_variables(),
        }
    }

    /// An assignment with no command. It needs an allow only if programs may heed the variable.
    pub(super) fn assign_alone(&mut self, name: &str, value: Arg) {
        let assignment = format!("{name}={}", value.text);
        if !is_own_variable(name) && !is_harmless_assignment(&assignment) {
            let command = Command { line: String::new(), ..Command::new(vec![assignment], Vec::new()) };
            self.add(Action::Run(Box::new(command)), Need::OwnAllow, value.span);
        }
        self.assign(name, value);
    }

    fn assign(&mut self, name: &str, value: Arg) {
        self.assigned.push(name.to_owned());
        self.state.set(name, value);
        // Words are then split in ways that are not followed.
        if name == "IFS" {
            self.state.forget_variables();
        }
    }

    pub(super) fn forget(&mut self, name: &str) {
        self.assigned.push(name.to_owned());
        self.state.forget(name);
    }

    pub(super) fn forget_variables(&mut self) {
        self.assigned.push(String::new());
        self.state.forget_variables();
    }

    /// Output that follows from the state of the shell.
    pub(super) fn own_output(&self, name: &str, step: usize) -> Option<Arg> {
        let Action::Run(command) = &self.steps.get(step)?.action else { return None };
        let span = self.steps[step].span;
        match (name, &*self.state.folders) {
            _ if !self.frame.is_captured => None,
            ("pwd", [folder]) if command.line == "pwd" => Some(Arg::new(folder, span)),
            ("mktemp", _) if stays_temporary(&command.args[1..]) => {
                Some(Arg::new(format!("/tmp/tmp.{SOME_NAME}"), span))
            }
            _ => None,
        }
    }
}

/// Whether `mktemp` makes its file in the temporary folder with these arguments.
fn stays_temporary(args: &[Arg]) -> bool {
    let takes_a_name = args.iter().any(|arg| listed!("-t -dt", &arg.text));
    args.iter().all(|arg| {
        let name = arg.text.strip_prefix("/tmp/").or(takes_a_name.then_some(&arg.text));
        listed!("-d -t -dt -q --directory", &arg.text)
            || (arg.is_exact() && !arg.is_flag() && name.is_some_and(|name| !name.contains('/')))
    })
}
