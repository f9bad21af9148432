//! Files that a command downloads or writes, and then runs.

use super::command::Redirections;
use super::walk::Walker;
use crate::arg::Arg;
use crate::class::Class;
use crate::paths::Mode;
use crate::programs::{Findings, Scrutiny, Use};
use crate::step::Action;

const MAX_FILES: usize = 64;

fn name_of(file: &Arg) -> &str {
    file.text.rsplit('/').next().unwrap_or_default()
}

impl Walker<'_> {
    pub(super) fn note_writing(
        &mut self,
        program: &str,
        redirections: &Redirections,
        found: &Findings,
        step: usize,
    ) {
        let prints_saved = program == "cat"
            && found.uses.iter().any(|it| matches!(it, Use::File(file, ..) if self.is_saved(file)));
        let is_download =
            found.downloads || prints_saved || self.stdin.as_ref().is_some_and(|stdin| stdin.origin.download);
        self.downloads += usize::from(is_download);
        let redirected =
            redirections.files.iter().filter(|(_, mode)| *mode == Mode::Write).map(|(file, _)| file);
        let teed = found.uses.iter().filter_map(|it| match it {
            Use::File(file, ..) if program == "tee" => Some(file),
            _ => None,
        });
        for file in redirected.chain(teed).take(MAX_FILES) {
            if is_download {
                self.note_saving(file);
            }
            let text = match (program, self.steps.get(step).map(|step| &step.action)) {
                ("cat" | "tee", _) => self.stdin.clone(),
                ("echo" | "printf", Some(Action::Run(command))) => {
                    let words: Vec<&str> = command
                        .args
                        .iter()
                        .skip(1)
                        .skip_while(|arg| arg.is_flag())
                        .map(|arg| &*arg.text)
                        .collect();
                    Some(file.with_text(words.join(" ").replace("\\n", "\n")))
                }
                _ => None,
            };
            self.written.extend(
                text.filter(|_| self.written.len() < MAX_FILES).map(|text| (name_of(file).to_owned(), text)),
            );
        }
    }

    pub(super) fn note_saving(&mut self, file: &Arg) {
        if self.saved.len() < MAX_FILES && !name_of(file).is_empty() {
            self.saved.push(name_of(file).to_owned());
        }
    }

    pub(super) fn is_saved(&self, file: &Arg) -> bool {
        self.saved.iter().any(|name| name == name_of(file))
    }

    pub(super) fn note_running(&mut self, file: &Arg, step: usize) {
        if self.is_saved(file) {
            self.steps[step].classes.add(Class::RunsDownload);
        }
        // Taken out of the list, so that a script which runs itself is followed once.
        let (texts, others): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.written).into_iter().partition(|(name, _)| name == name_of(file));
        self.written = others;
        for (name, text) in texts {
            let is_shell = name.ends_with("sh") || !name.contains('.');
            self.run_use(
                if is_shell { Use::Script(text, Scrutiny::Guessed) } else { Use::Code(text) },
                Some(step),
                &[],
            );
        }
    }
}
