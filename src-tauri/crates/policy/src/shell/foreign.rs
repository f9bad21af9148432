//! Text that is no shell script, searched for the files and commands that it names.

use super::walk::Walker;
use crate::arg::{Arg, UNKNOWN};
use crate::class::Class;
use crate::paths::{Mode, Search, looks_secret};
use crate::programs::{Scrutiny, Use, mentioned_path, prints_environment, speaks_of_deciding, strings_in};
use crate::step::{Action, Need};
use crate::truth::Truth;

/// Signs that a program starts other programs, deletes folders, or changes files.
const STARTING: [&str; 11] = [
    "system",
    "exec",
    "popen",
    "spawn",
    "subprocess",
    "child_process",
    "getline",
    "shell",
    "|",
    "$`",
    ".Command(",
];
const DELETING: [&str; 6] = ["rmtree", "rmSync", "rm_rf", "remove_tree", "rmdirSync", ".rm("];
const CHANGING: [&str; 14] = [
    "rite", "dump(", "'w", "\"w", "'a'", "\"a\"", "remove", "unlink", "rename", "replace(", "copy", "sqlite",
    "trunc", ">",
];

/// Calls that take a command as a list of words, and those that write the file which they are given first.
const TAKING_WORDS: [&str; 9] = [
    ".Command(",
    ".run(",
    "call(",
    "Popen(",
    "check_output(",
    "spawn(",
    "spawnSync(",
    "execFile(",
    "execFileSync(",
];
const WRITING: [&str; 6] =
    ["writeFile(", "writeFileSync(", "appendFileSync(", "File.write(", "os.remove(", "unlinkSync("];
/// How many calls of one kind are looked at.
const MAX_CALLS: usize = 16;
/// How far back a variable is followed, in places where its name stands.
const MAX_USES: usize = 512;
/// What makes a path of a string.
const PATH_MAKERS: [&str; 4] = ["(", "pathlib.", "Path(", "os.path.expanduser("];

/// The string that this code starts with, and the code after it.
fn leading_string(mut code: &str) -> Option<(&str, &str)> {
    while let Some(inner) = PATH_MAKERS.iter().find_map(|maker| code.strip_prefix(maker)) {
        code = inner;
    }
    code.strip_prefix(['"', '\''])?.split_once(['"', '\''])
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The string that was last assigned to the variable, in the code before its use.
fn value_of<'c>(name: &str, before: &'c str) -> Option<&'c str> {
    let mut uses = before.rmatch_indices(name).take(if name.is_empty() { 0 } else { MAX_USES });
    let assigned = uses.find_map(|(at, _)| {
        let value = before[at + name.len()..].trim_start_matches(' ').strip_prefix('=')?;
        (!before[..at].ends_with(is_in_name)).then_some(value.trim_start_matches(' '))
    });
    leading_string(assigned?).map(|(value, _)| value)
}

/// The string that each of these calls takes first, itself or in a variable, and the code after it.
fn first_strings<'c>(
    code: &'c str,
    calls: &'static [&'static str],
) -> impl Iterator<Item = (&'c str, &'c str)> {
    let ends = calls.iter().flat_map(move |call| code.match_indices(call).map(|(at, call)| at + call.len()));
    ends.take(MAX_CALLS).filter_map(|end| {
        leading_string(&code[end..]).or_else(|| {
            let argument = code[end..].trim_start_matches('(');
            let (name, rest) = argument.split_at(argument.find(|c| !is_in_name(c))?);
            Some((value_of(name, &code[..end])?, rest))
        })
    })
}

/// The paths in `Path("a").write_text(...)` and `path.write_text(...)`.
fn written_paths(code: &str) -> impl Iterator<Item = &str> {
    code.match_indices(".write_text(").take(MAX_CALLS).filter_map(|(at, _)| {
        let before = &code[..at];
        match before.strip_suffix(')') {
            Some(call) => leading_string(&call[call.rfind('(')?..]).map(|(path, _)| path),
            None => value_of(&before[before.trim_end_matches(is_in_name).len()..], before),
        }
    })
}

impl Walker<'_> {
    /// A program in another language.
    pub(super) fn code(&mut self, code: &Arg, command: Option<usize>) {
        let has_any = |signs: &[&str]| signs.iter().any(|sign| code.text.contains(sign));
        let strings = strings_in(&code.text);
        let (starts, deletes) = (has_any(&STARTING), has_any(&DELETING));
        let mode = if starts || deletes || has_any(&CHANGING) { Mode::Mention } else { Mode::Read };
        let deleted: Vec<&str> = first_strings(&code.text, &DELETING).map(|(path, _)| path).collect();
        let opened = first_strings(&code.text, &["open("]).filter(|(_, rest)| {
            rest.trim_start_matches([',', ' ', ')'])
                .trim_start_matches("mode=")
                .strip_prefix(['"', '\''])
                .is_some_and(|it| it.starts_with(['w', 'a']))
        });
        let written = opened.chain(first_strings(&code.text, &WRITING)).map(|(path, _)| path);
        for path in written.chain(written_paths(&code.text)) {
            self.guessing(|walker| {
                walker.file(&code.with_text(path), Mode::Write, None, Need::Nothing, command)
            });
        }
        let after_calls =
            TAKING_WORDS.iter().filter(|_| starts).flat_map(|call| code.text.split(call).skip(1));
        for (list, _) in after_calls.take(MAX_CALLS).filter_map(|rest| rest.split_once(']')) {
            let words: Vec<String> = strings_in(list).iter().map(|word| format!("'{word}'")).collect();
            if words.len() > 1 && list.trim_start().starts_with(['[', '"', '\'']) && !list.contains(')') {
                self.run_use(Use::Script(code.with_text(words.join(" ")), Scrutiny::Guessed), command, &[]);
            }
        }
        for text in &strings {
            let is_vital = matches!(*text, "~" | "/") && strings.len() < 4;
            if deletes && (is_vital || deleted.contains(text)) {
                let whole = Some(Search::whole());
                self.guessing(|walker| {
                    walker.file(&code.with_text(*text), Mode::Delete, whole, Need::Nothing, command)
                });
            } else if let Some(path) =
                mentioned_path(text).filter(|path| !path.contains(['(', '{', '*', '$', '|']))
            {
                // `home + "/.ssh/id_rsa"` starts somewhere else than it seems to.
                let path = if path.starts_with("/.") { format!("~{path}") } else { path.to_owned() };
                self.guessing(|walker| {
                    walker.file(&code.with_text(path), mode, None, Need::Nothing, command)
                });
            }
            if starts
                && text.contains(' ')
                && text.starts_with(|c: char| c.is_ascii_lowercase() || "/.".contains(c))
            {
                self.run_use(Use::Script(code.with_text(*text), Scrutiny::Guessed), command, &[]);
            }
        }
        let Some(step) = command.map(|index| &mut self.steps[index]) else { return };
        // `["sayso", "approve", id]`, or a path joined from its names.
        let has = |word: &str| strings.iter().any(|text| text.rsplit('/').next() == Some(word));
        let decides = starts && has("sayso") && ["approve", "deny", "disconnect"].into_iter().any(has);
        step.classes.raise(Class::ControlsSayso, decides.into());
        step.classes.raise(Class::ControlsSayso, Truth::Maybe.when(starts && speaks_of_deciding(&code.text)));
        step.classes.raise(Class::PrintsSecret, prints_environment(&code.text).into());
        let is_near = mode == Mode::Mention && (code.text.contains("SAYSO_HOME") || has("sayso"));
        step.classes.raise(Class::ControlsSayso, Truth::Maybe.when(is_near));
        let joins_settings = mode == Mode::Mention
            && has(".claude")
            && strings.iter().any(|text| text.starts_with("settings."));
        step.classes.raise(Class::ChangesAgent, Truth::Maybe.when(joins_settings));
        let fetches = has_any(&["urlopen", "requests.get", "fetch(", "open-uri", "Net::HTTP"]);
        step.classes.raise(
            Class::RunsDownload,
            (fetches && has_any(&["exec(", "eval("]) && !has_any(&[".exec("])).into(),
        );
    }

    fn guessing(&mut self, walk: impl FnOnce(&mut Self)) {
        let was_guess = std::mem::replace(&mut self.frame.is_guess, true);
        walk(self);
        self.frame.is_guess = was_guess;
    }

    /// A field of some other tool's input, which may be a command or code.
    pub fn guess_command(&mut self, text: &str) {
        self.refuel(text);
        self.run_use(Use::Script(Arg::new(text, (0, 0)), Scrutiny::Guessed), None, &[]);
        let step = self.add(Action::Run(Box::default()), Need::Nothing, (0, 0));
        self.code(&Arg::new(text, (0, 0)), Some(step));
    }

    pub fn guess_file(&mut self, path: &str, mode: Mode) {
        self.refuel(path);
        self.guessing(|walker| walker.file(&Arg::new(path, (0, 0)), mode, None, Need::Nothing, None));
    }

    /// What is unknown in one part of a command may be what another part spells out.
    pub(super) fn connect_hints(&mut self, command: &str) {
        let is_unclear = |action: &Action| match action {
            Action::File(access) => access.path.contains(UNKNOWN) && access.mode != Mode::List,
            action => matches!(action, Action::Opaque(_)),
        };
        if !self.steps.iter().any(|step| is_unclear(&step.action)) {
            return;
        }
        let commands = self
            .steps
            .iter()
            .filter_map(|step| if let Action::Run(it) = &step.action { Some(it) } else { None });
        let words =
            || commands.clone().flat_map(|command| command.args.iter().skip(1)).map(|arg| arg.text.as_str());
        let names_secret = words().any(|word| {
            word.len() < 256 && !word.contains([' ', UNKNOWN]) && !word.starts_with('-') && looks_secret(word)
        });
        let names_sayso = words().any(|word| {
            word == "sayso"
                || word.contains("/sayso/")
                || word.ends_with("/sayso")
                || word.starts_with("sayso.")
        });
        let names_settings = words()
            .any(|word| word.trim_end_matches('/').ends_with(".claude") || word.contains(".claude/settings"));
        let mut hidden_code = None;
        for step in self.steps.iter_mut().filter(|step| is_unclear(&step.action)) {
            let Action::File(access) = &step.action else {
                hidden_code = Some(step.span);
                continue;
            };
            step.classes.raise(Class::Secret, Truth::Maybe.when(names_secret && access.mode == Mode::Read));
            step.classes.raise(Class::SaysoFile, Truth::Maybe.when(names_sayso && access.mode.may_change()));
            step.classes
                .raise(Class::AgentSettings, Truth::Maybe.when(names_settings && access.mode.changes()));
        }
        let has_loaded_subscript = command.split('[').skip(1).any(|inside| {
            let subscript = inside.split(']').next().unwrap_or_default();
            !subscript.starts_with([' ', '[']) && (subscript.contains("$(") || subscript.contains('`'))
        });
        if let Some(span) = hidden_code.filter(|_| has_loaded_subscript) {
            self.unknown("bash runs the substitution in a subscript", span);
        }
    }
}
