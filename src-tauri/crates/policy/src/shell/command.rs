//! One simple command: its assignments, its redirections, and what its program is known to do.

use super::syntax::{Phrase, PhraseKind, Piece, Redirect, Span, Word};
use super::walk::{Source, Walker};
use super::words::is_name;
use crate::arg::{Arg, UNKNOWN, has_marker, readable};
use crate::class::Class;
use crate::paths::Mode;
use crate::programs::{self, EVALUATED, Findings, Invocation, Scrutiny, Use};
use crate::step::{Action, Command, Need, WHOLE_COMMAND, narrow_line};
use crate::truth::Truth;
use crate::words::listed;

/// A program in one of these is the one that its name promises.
const SYSTEM_FOLDERS: &str = "/bin /usr/bin /usr/local/bin /opt/homebrew/bin";
/// Variables whose value some program runs.
const COMMAND_VARIABLES: &str = "PAGER GIT_PAGER MANPAGER EDITOR VISUAL GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_SSH_COMMAND \
    GIT_SSH GIT_EXTERNAL_DIFF GIT_ASKPASS SSH_ASKPASS PROMPT_COMMAND BROWSER";
/// Variables in whose value a shell runs substitutions.
const EXPANDED_VARIABLES: &str = "PS0 PS1 PS2 PS4 BASH_ENV ENV";

#[derive(Default)]
pub(super) struct Redirections {
    pub stdin: Option<Arg>,
    pub files: Vec<(Arg, Mode)>,
    text: String,
}

/// A command that is about to be recorded.
pub(super) struct Pending {
    pub command: Command,
    pub span: Span,
    pub redirections: Redirections,
}

/// The name in `name=value`, and whether the value is all that the variable will hold.
fn assigned_name<'w>(word: &'w Word) -> Option<(&'w str, bool)> {
    let Some(Piece::Bare(start)) = word.pieces.first() else { return None };
    let (name, rest) = start.split_at(start.find(['=', '+', '['])?);
    let closes =
        |piece: &Piece| matches!(piece, Piece::Bare(text) if text.contains("]=") || text.contains("]+="));
    let is_element = rest.starts_with('[') && word.pieces.iter().any(closes);
    (is_name(name) && (rest.starts_with('=') || rest.starts_with("+=") || is_element))
        .then_some((name, rest.starts_with('=')))
}

impl Walker<'_> {
    pub(super) fn simple(&mut self, phrase: &Phrase, source: Source) {
        let (mut assignments, mut args) = (Vec::new(), Vec::with_capacity(phrase.words.len()));
        let leading = phrase
            .words
            .iter()
            .take_while(|word| phrase.kind == PhraseKind::Words && assigned_name(word).is_some())
            .count();
        let (prefix, words) = phrase.words.split_at(leading);
        if phrase.kind == PhraseKind::Test {
            args.push(Arg::new("[[", phrase.span));
        }
        let declares = words
            .first()
            .and_then(Word::bare)
            .is_some_and(|it| listed!("export declare local readonly typeset", it));
        for word in words {
            match phrase.kind != PhraseKind::Words || (declares && assigned_name(word).is_some()) {
                true => args.push(self.value(&word.pieces, word.span, source)),
                false => self.expand(word, source, &mut args),
            }
        }
        if phrase.kind == PhraseKind::Arithmetic {
            args.clear();
        }
        let redirections = self.redirections(phrase, source);
        for word in prefix {
            let Some((name, is_whole)) = assigned_name(word) else { continue };
            let assignment = self.value(&word.pieces, word.span, source);
            let value =
                assignment.with_text(if is_whole { &assignment.text[name.len() + 1..] } else { "\0" });
            if assignment.text[name.len()..].starts_with('[') {
                self.opaque(EVALUATED, word.span);
            }
            let is_expanded_later = || {
                listed!(EXPANDED_VARIABLES, name) && (value.text.contains("$(") || value.text.contains('`'))
            };
            if (listed!(COMMAND_VARIABLES, name) && !programs::is_harmless_assignment(&assignment.text))
                || is_expanded_later()
            {
                self.run_use(Use::Script(value.clone(), Scrutiny::Watched), None, &[]);
            }
            if args.is_empty() {
                self.assign_alone(
                    name,
                    if phrase.redirects.is_empty() { value } else { value.with_text(UNKNOWN) },
                );
            } else {
                self.forget(name);
                assignments.push(assignment.text);
            }
        }
        self.output = None;
        if args.is_empty() && redirections.files.is_empty() {
            return;
        }
        let outer_stdin = redirections.stdin.clone().map(|stdin| self.stdin.replace(stdin));
        let command = Command { place_in_parent: WHOLE_COMMAND, ..Command::new(assignments, args) };
        let had_exited = self.state.has_exited;
        self.run(Pending { command, span: phrase.span, redirections });
        self.state.has_exited &= had_exited || phrase.redirects.is_empty();
        if phrase.redirects.iter().any(|it| !matches!(it, Redirect::Heredoc(_) | Redirect::HereString(_))) {
            self.output =
                self.output.take().filter(|output| output.found.is_some() || output.text.contains(UNKNOWN));
        }
        // What `exec` redirects stays redirected.
        if let Some(stdin) = outer_stdin.filter(|_| words.first().and_then(Word::bare) != Some("exec")) {
            self.stdin = stdin;
        }
    }

    pub(super) fn redirections(&mut self, phrase: &Phrase, source: Source) -> Redirections {
        let mut all = Redirections::default();
        for redirect in &phrase.redirects {
            let (word, modes): (&Word, &[Mode]) = match redirect {
                Redirect::Heredoc(index) => (&source.heredocs[*index], &[]),
                Redirect::HereString(word) => (word, &[]),
                Redirect::Read(word) => (word, &[Mode::Read]),
                Redirect::Write(word) | Redirect::Duplicate(word) => (word, &[Mode::Write]),
                Redirect::ReadAndWrite(word) => (word, &[Mode::Read, Mode::Write]),
            };
            if modes.is_empty() {
                all.stdin = Some(self.value(&word.pieces, word.span, source));
                continue;
            }
            let mut targets = Vec::new();
            self.expand(word, source, &mut targets);
            for target in targets {
                let is_descriptor =
                    target.text.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
                if matches!(redirect, Redirect::Duplicate(_)) && is_descriptor {
                    continue;
                }
                // Bash expands the target of `>&` a second time.
                if matches!(redirect, Redirect::Duplicate(_)) && target.text.contains(['$', '`', UNKNOWN]) {
                    self.unknown("bash expands the target twice", target.span);
                }
                if modes[0] == Mode::Read {
                    let mut input = target.with_text(if target.text == "/dev/null" { "" } else { "\0" });
                    input.origin.download |= self.is_saved(&target);
                    all.stdin = Some(input);
                }
                all.text.extend([if modes[0] == Mode::Read { "<" } else { ">" }, &readable(&target.text)]);
                all.files.extend(modes.iter().map(|mode| (target.clone(), *mode)));
            }
        }
        all
    }

    pub(super) fn redirected_files(&mut self, redirections: &Redirections, command: Option<usize>) {
        for (target, mode) in &redirections.files {
            let need = if *mode == Mode::Read && command.is_some() { Need::Input } else { Need::OwnAllow };
            self.file(target, *mode, None, need, command);
        }
    }

    pub(super) fn run(&mut self, Pending { mut command, span, mut redirections }: Pending) {
        command.is_piped_into = self.frame.is_piped_into;
        command.redirects = std::mem::take(&mut redirections.text);
        command.assignments.extend(self.inherited.iter().cloned());
        self.spend(
            command.line.len() + self.stdin_cost() + self.inherited.iter().map(String::len).sum::<usize>(),
        );
        let Some((first, args)) = command.args.split_first() else {
            let index = self.add(Action::Run(Box::new(command)), Need::Nothing, span);
            // In zsh, `< file` alone prints the file.
            redirections
                .files
                .iter()
                .for_each(|(file, mode)| self.file(file, *mode, None, Need::OwnAllow, Some(index)));
            return;
        };
        let (first, name) = (first.clone(), command.program.clone());
        let is_reserved =
            listed!("! { } if then elif else fi do done case esac while until for", &first.text);
        let has_subscript = first.text.split_once('[').is_some_and(|(name, _)| is_name(name));
        if has_marker(&name) || first.found.is_some() || is_reserved || has_subscript {
            let index = self.add(Action::Run(Box::new(command)), Need::Nothing, span);
            self.steps[index].classes.raise(Class::RunsDownload, first.origin.download.into());
            self.unknown("the program's name is worked out when it runs", span);
            self.forget_variables();
            return self.redirected_files(&redirections, None);
        }
        let call = Invocation {
            program: &name,
            args,
            assignments: &command.assignments,
            is_piped_into: command.is_piped_into,
            stdin: self.stdin.as_ref(),
            is_captured: self.frame.is_captured,
            span,
        };
        let mut found = if self.is_builtin(&name) { Findings::default() } else { programs::study(call) };
        let builtin_args = self.changes_the_shell(&name).then(|| args.to_vec());
        command.verb_at += found.options_before_verb;
        if found.options_before_verb > 0 && found.options_are_plain {
            command.short_line =
                Some(narrow_line(command.args[..1].iter().chain(&command.args[command.verb_at..])));
        }
        command.must_spell = found.must_spell;
        command.may_run_arguments = found.may_run_arguments;
        let folder = first.text.strip_suffix(name.as_str()).map(|folder| folder.trim_end_matches('/'));
        let is_genuine = first.text == name || folder.is_some_and(|folder| listed!(SYSTEM_FOLDERS, folder));
        let is_plain = is_genuine
            && !command.is_powershell
            && command.assignments.iter().all(|it| programs::is_harmless_assignment(it));
        // A wrapper's variables go on to the command inside, which answers for them. Its own search path does not.
        let finds_itself =
            !command.assignments.iter().any(|it| it.starts_with("PATH=") || it.starts_with("LD_"));
        let need =
            if found.is_transparent && is_genuine && finds_itself { Need::Nothing } else { Need::OwnAllow };
        let assignments = command.assignments[..command.assignments.len() - self.inherited.len()].to_vec();
        let index = self.add(Action::Run(Box::new(command)), need, span);
        self.redirected_files(&redirections, Some(index));
        if let Some(args) = builtin_args {
            self.builtin(&name, &args, index, is_genuine, &mut found);
        }
        if !is_plain {
            found.classes.set(Class::ReadOnly, Truth::No);
        }
        if self.frame.is_remote && found.classes.get(Class::WipesDisk) != Truth::No {
            found.classes.set(Class::WipesDisk, Truth::Maybe);
        }
        self.steps[index].classes = found.classes;
        if first.text.contains('/') {
            self.note_running(&first, index);
        }
        if has_marker(&first.text) {
            self.opaque("the program's folder is not known", span);
        }
        self.note_writing(&name, &redirections, &found, index);
        let uses = |walker: &mut Self| {
            found.uses.into_iter().for_each(|it| walker.run_use(it, Some(index), &assignments))
        };
        if is_genuine && listed!("builtin command time noglob eval", &name) {
            uses(self)
        } else {
            self.apart(uses)
        }
        self.output = found.output.filter(|_| is_genuine).or_else(|| self.own_output(&name, index));
    }
}
