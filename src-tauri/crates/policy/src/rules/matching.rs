//! Whether one rule matches one step of a call.

use std::cmp::Ordering;
use std::mem::discriminant;

use serde_json::Value;

use crate::analysis::shell_steps;
use crate::arg::{Arg, BREAK, UNKNOWN};
use crate::conditions::{Check, Fields, Test, are_equal, compare};
use crate::document::{Origin, Rule, Scope};
use crate::domain::Destination;
use crate::paths::{Access, Files, Mode, PathPattern, beneath};
use crate::step::{Action, Command, Need, Step, WHOLE_COMMAND};
use crate::truth::{Breadth, Truth};
use crate::wildcard::{fold, matches};
use crate::{Analysis, Call, Class, Disk, Effect, Source};

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub step: &'a Step,
    /// The steps after it.
    pub later: &'a [Step],
    /// It stands for the call itself, so that rules about the tool apply.
    pub is_whole_call: bool,
}

pub struct Matcher<'a> {
    pub call: &'a Call,
    pub analysis: &'a Analysis,
    pub disk: Option<&'a dyn Disk>,
}

impl<'a> Matcher<'a> {
    pub fn subject(&self, at: usize) -> Subject<'a> {
        let steps = &self.analysis.steps;
        Subject {
            step: &steps[at],
            later: &steps[at + 1..],
            is_whole_call: at < self.analysis.whole_call_steps,
        }
    }

    pub fn truth(&self, rule: &Rule, subject: Subject) -> Truth {
        if !self.looks_at(rule, subject) {
            return Truth::No;
        }
        let breadth = rule.breadth();
        let mut truth = self.in_scope(rule);
        if truth != Truth::No {
            truth =
                truth.min(Truth::all(rule.checks().map(|check| self.check(check, subject, breadth, false))));
        }
        if truth == Truth::No {
            return truth;
        }
        let holds = |fields: &Fields| Truth::all(fields.0.iter().map(|it| self.exception(rule, it, subject)));
        let is_guess = subject.step.is_guess && rule.built_in_class().is_none();
        match Truth::any(rule.except.iter().map(holds)) {
            Truth::Yes => Truth::No,
            Truth::No if !is_guess => truth,
            _ => truth.min(Truth::Maybe),
        }
    }

    fn exception(&self, rule: &Rule, check: &Check, subject: Subject) -> Truth {
        let breadth = rule.breadth().opposite();
        // An exception is written for the command as it is typed.
        let subject = subject.step.alias_of().map_or(subject, |typed| self.subject(typed));
        let truth = self.check(check, subject, breadth, true);
        // To a rule about the whole shell, `^git ` must not excuse `git log; rm a`, and `^rm ` must catch it.
        let is_of_parts =
            self.analysis.is_shell && subject.is_whole_call && !rule.focus.commands && check.is_on_command();
        match (&check.test, breadth) {
            (Test::Pattern(_), Breadth::Narrow) if is_of_parts => self.script(check, "", breadth),
            (Test::Pattern(_) | Test::OneOf(_), _) if is_of_parts => {
                truth.max(self.script(check, "", breadth))
            }
            _ => truth,
        }
    }

    /// How many words of the step's command an allow that matches it spells out.
    pub fn reach(&self, rule: &Rule, subject: Subject) -> usize {
        let reach = |check: &Check| match (&check.test, &subject.step.action) {
            (Test::Runs(patterns), Action::Run(command)) => {
                patterns.iter().filter_map(|it| it.reach(command)).max()
            }
            (Test::Runs(_) | Test::OneOf(_), _) => Some(WHOLE_COMMAND),
            _ => None,
        };
        rule.checks().filter(|check| check.is_on_command()).filter_map(reach).max().unwrap_or(0)
    }

    fn looks_at(&self, rule: &Rule, subject: Subject) -> bool {
        let is_wide = rule.breadth() == Breadth::Wide;
        let names_tool =
            || rule.tool.iter().any(|name| self.call.tool.is_matched_by(&name.0, is_wide, self.call.source));
        match &subject.step.action {
            // Where a rule judges command by command, only what it says of the whole text is asked here.
            Action::Call if self.analysis.is_shell && rule.focus.commands => {
                let is_of_parts = |test: &Test| {
                    matches!(
                        (test, is_wide),
                        (Test::Is(_), _) | (Test::Runs(_), true) | (Test::Pattern(_), false)
                    )
                };
                !rule.checks().any(|check| check.is_on_command() && is_of_parts(&check.test)) && names_tool()
            }
            Action::Call => names_tool(),
            Action::Run(command) => {
                rule.focus.commands
                    && ((is_wide && (rule.focus.bash || command.is_powershell)) || names_tool())
            }
            Action::File(access) => {
                let is_of_classes = || rule.built_in_class().is_some();
                let is_covered = match access.mode {
                    Mode::List | Mode::Read => rule.focus.reads,
                    Mode::Mention => rule.focus.reads || (rule.focus.changes && is_of_classes()),
                    _ => rule.focus.changes,
                };
                is_covered || (subject.is_whole_call && names_tool())
            }
            Action::Unknown(_) => is_wide,
            Action::Opaque(_) => false,
        }
    }

    fn in_scope(&self, rule: &Rule) -> Truth {
        let (call, place) = (self.call, &self.analysis.place);
        // A hosted agent's owner chose to be asked, so an allow has to say that it means those sessions too.
        let skips_hosted =
            rule.effect == Effect::Allow && rule.origin != Origin::Grant && call.source == Source::Managed;
        let Some(Scope { source, project, agent }) = rule.scope.as_deref() else {
            return (!skips_hosted).into();
        };
        let is_source = if source.is_empty() { !skips_hosted } else { source.contains(&call.source) };
        let known_agents = [&call.agent_name, &call.agent_id].into_iter().flatten();
        let is_agent = agent.is_empty()
            || known_agents.into_iter().any(|known| agent.iter().any(|it| matches(it, known)));
        let is_project = |written: &String| {
            let ignores_case = rule.breadth() == Breadth::Wide;
            let spell = |path: &str| if ignores_case { fold(path).into_owned() } else { path.to_owned() };
            let folder = place.resolve(written.trim_end_matches("/**"), "/*");
            let forms = [place.target(&folder, self.disk), Some(folder)];
            forms.iter().flatten().map(|folder| spell(folder)).any(|folder| {
                let in_main_worktree = std::iter::once_with(|| {
                    let main = self.disk?.in_main_worktree(&place.native(&place.base))?;
                    Some(spell(&place.resolve(&main, "/")))
                });
                place.bases().map(spell).chain(in_main_worktree.flatten()).any(|base| {
                    beneath(&base, &folder).is_some() || matches(&format!("{folder}/*"), &format!("{base}/"))
                })
            })
        };
        match project.is_empty() || project.iter().any(is_project) {
            false if !place.is_known() && !place.remote => Truth::Maybe,
            is_in => is_in.into(),
        }
        .when(is_source && is_agent)
    }

    fn check(&self, check: &Check, subject: Subject, breadth: Breadth, is_exception: bool) -> Truth {
        let step = subject.step;
        match &step.action {
            Action::Run(command) if check.is_on_command() => {
                self.command(&check.test, command, subject, breadth)
            }
            Action::File(access) if check.is_on_path() => self.file(check, access, step, breadth),
            Action::File(_) if check.is_on_command() && !subject.is_whole_call => step
                .parent
                .map_or(Truth::No, |parent| self.check(check, self.subject(parent), breadth, is_exception)),
            Action::Unknown(_) if check.is_on_command() || check.is_on_path() => Truth::Maybe,
            _ => match (check.value_in(self.call.input.value()), &check.test) {
                (None, _) => Truth::Maybe.when(check.meets_wrong_type(self.call.input.value())),
                (Some(Value::String(script)), Test::Runs(patterns))
                    if self.analysis.is_shell && !is_exception && check.is_on_command() =>
                {
                    patterns.iter().any(|pattern| pattern.spells_out(script)).into()
                }
                (Some(value), _) => self.value(check, value, breadth),
            },
        }
    }

    fn command(&self, test: &Test, command: &Command, subject: Subject, breadth: Breadth) -> Truth {
        // The command as written, and without its quotes.
        let on_text = |holds: &dyn Fn(&str) -> Truth| {
            let (start, end) = subject.step.span;
            let script = self
                .call
                .input
                .string(crate::conditions::COMMAND_FIELD)
                .filter(|_| subject.step.parent.is_none());
            let written =
                script.and_then(|script| script.get(start..end)).filter(|text| !text.starts_with('`'));
            // Without its own quotes, a space or a quote inside a word would pass for the word's end.
            let is_faithful = breadth == Breadth::Wide
                || (!command.line.contains([BREAK, '\'', '"']) && command.must_spell.is_none());
            let mut truth = written.map_or(Truth::No, holds).max(holds(&command.text()).when(is_faithful));
            let is_roundabout = !command.assignments.is_empty()
                || command.verb_at > 1
                || command.args.first().is_some_and(|first| first.text != command.program);
            if breadth == Breadth::Wide && is_roundabout {
                let words = [command.program.as_str().into()]
                    .into_iter()
                    .chain(command.words().skip(command.verb_at));
                truth = truth.max(holds(&words.collect::<Vec<_>>().join(" ")));
            }
            truth.max(Truth::Faint.when(command.line.contains(UNKNOWN)))
        };
        match (test, breadth) {
            (Test::Runs(patterns), Breadth::Narrow) => {
                patterns.iter().any(|it| it.reach(command).is_some()).into()
            }
            (Test::Runs(patterns), Breadth::Wide) => {
                Truth::any(patterns.iter().map(|it| it.catches(command, subject.later)))
            }
            (Test::Is(classes), _) => is_any(classes, subject.step),
            (Test::Pattern(regex), _) => on_text(&|text| regex.finds(text)),
            (Test::OneOf(values), _) => on_text(&|text| values.iter().any(|value| value == text).into()),
            _ => Truth::Maybe,
        }
    }

    fn file(&self, check: &Check, access: &Access, step: &Step, breadth: Breadth) -> Truth {
        if let Test::Is(classes) = &check.test {
            return is_any(classes, step);
        }
        let truth = self.path(&check.test, access, breadth);
        let Some(search) =
            access.search.as_ref().filter(|_| breadth == Breadth::Wide && truth < Truth::Maybe)
        else {
            return truth;
        };
        let landmarks: Option<Vec<_>> = match &check.test {
            Test::Path(patterns) => {
                patterns.iter().filter(|it| !it.negated).map(|it| it.landmark().map(fold)).collect()
            }
            _ => None,
        };
        let is_near = |path: &&String| {
            landmarks.as_ref().is_none_or(|names| names.iter().any(|name| fold(path).contains(&**name)))
        };
        let inside = access.inside.iter().filter(is_near).map(|path| {
            // A hidden file is most often ignored by git too.
            let may_be_skipped = search.honours_gitignore
                && search.names.is_empty()
                && path.rsplit('/').next().is_some_and(|name| name.starts_with('.'));
            self.path(&check.test, &access.to(path), breadth).min(if may_be_skipped {
                Truth::Faint
            } else {
                Truth::Maybe
            })
        });
        truth.max(Truth::any(inside))
    }

    fn path(&self, test: &Test, access: &Access, breadth: Breadth) -> Truth {
        let place = &self.analysis.place;
        let forms = |holds: &dyn Fn(&str) -> Truth| match breadth {
            Breadth::Wide => Truth::any(access.forms().map(holds)),
            Breadth::Narrow => {
                Truth::all(access.forms().map(holds)).when(!access.forms().any(crate::arg::has_marker))
            }
        };
        match test {
            Test::Path(patterns) => PathPattern::list_matches(patterns, access, place, self.disk, breadth),
            Test::OneOf(values) => Truth::any(values.iter().map(|value| {
                let Some(path) = value.as_str() else { return Truth::Maybe };
                let starts = place.bases().chain((breadth == Breadth::Wide).then_some(&*place.cwd));
                let mut named: Vec<String> = starts.map(|start| place.resolve(path, start)).collect();
                if breadth == Breadth::Narrow {
                    return forms(&|form| named.iter().any(|it| it == form).into());
                }
                named.extend(place.target(&named[0], self.disk));
                let nearly = PathPattern::literal(path)
                    .map(|it| PathPattern::list_matches(&[it], access, place, None, breadth));
                forms(&|form| named.iter().any(|it| fold(it) == fold(form)).into())
                    .max(nearly.unwrap_or_default().min(Truth::Maybe))
            })),
            Test::Pattern(regex) => {
                let spelled = |form: &str| {
                    regex.finds(form).max(place.in_project(form).map_or(Truth::No, |rest| regex.finds(rest)))
                };
                let wide_only = regex.finds(&access.written).max(Truth::Maybe.when(access.is_vague()));
                forms(&spelled).max(wide_only.when(breadth == Breadth::Wide))
            }
            _ => Truth::Maybe,
        }
    }

    /// A condition on a field's plain value. A value of the wrong type is doubt.
    fn value(&self, check: &Check, value: &Value, breadth: Breadth) -> Truth {
        let is_within = |limit, beyond: Ordering| {
            value
                .as_number()
                .and_then(|number| compare(number, limit))
                .map_or(Truth::Maybe, |order| (order != beyond).into())
        };
        match (&check.test, value.as_str()) {
            (Test::OneOf(values), _) if values.iter().any(|it| are_equal(it, value)) => Truth::Yes,
            (Test::OneOf(values), _) => {
                let is_of_other_type = values.iter().all(|it| discriminant(it) != discriminant(value));
                Truth::Maybe.when(is_of_other_type && !values.iter().all(Value::is_null))
            }
            (Test::Minimum(limit), _) => is_within(limit, Ordering::Less),
            (Test::Maximum(limit), _) => is_within(limit, Ordering::Greater),
            (_, None) => Truth::Maybe,
            (Test::Pattern(regex), Some(text)) => regex.finds(text),
            (Test::Domain(patterns), Some(url)) => {
                let destination = Destination::of(url);
                Truth::any(patterns.iter().map(|pattern| pattern.matches(destination.as_ref(), breadth)))
            }
            (Test::Runs(_), Some(script)) => self.script(check, script, breadth),
            (Test::Is(classes), Some(script)) if classes.iter().any(|it| it.is_of_commands()) => {
                self.script(check, script, breadth)
            }
            (Test::Path(_) | Test::Is(_), Some(path)) => {
                let place = &self.analysis.place;
                let Some(path) = without_file_scheme(path) else { return Truth::Maybe };
                let word = Arg::new(path, (0, 0));
                let found = Files::new(place, self.disk).find(&word, &place.cwd, Mode::Read, None);
                found.first().map_or(Truth::No, |(access, classes)| {
                    self.file(
                        check,
                        access,
                        &Step { classes: *classes, ..Step::new(Action::Call, Need::Nothing, (0, 0)) },
                        breadth,
                    )
                })
            }
        }
    }

    /// A condition on a whole script: any command for a wide rule, and every command for a narrow one.
    fn script(&self, check: &Check, script: &str, breadth: Breadth) -> Truth {
        let parsed;
        let steps = if self.analysis.is_shell && check.is_on_command() {
            &self.analysis.steps
        } else {
            let Some(steps) = shell_steps(script, false, &self.analysis.place, self.disk) else {
                return Truth::Maybe;
            };
            parsed = steps;
            &parsed
        };
        let is_judged = |step: &Step| breadth == Breadth::Wide || step.need == Need::OwnAllow;
        let mut truths = steps.iter().enumerate().filter(|(_, step)| is_judged(step)).map(|(at, step)| {
            match &step.action {
                Action::Run(command) => self.command(
                    &check.test,
                    command,
                    Subject { step, later: &steps[at + 1..], is_whole_call: false },
                    breadth,
                ),
                Action::Unknown(_) => Truth::Maybe,
                Action::Opaque(_) => Truth::Faint,
                Action::Call | Action::File(_) => Truth::No,
            }
        });
        match breadth {
            Breadth::Wide => Truth::any(truths),
            Breadth::Narrow => truths.next().map_or(Truth::No, |first| first.min(Truth::all(truths))),
        }
    }
}

/// The path itself, or the one that a `file:` URL stands for. `None` if that is not one on this machine.
fn without_file_scheme(text: &str) -> Option<String> {
    if !text.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file:")) {
        return Some(text.to_owned());
    }
    let path = url::Url::parse(text).ok()?.to_file_path().ok()?.into_os_string().into_string().ok()?;
    Some(if path.get(2..3) == Some(":") { path.trim_start_matches('/').to_owned() } else { path })
}

fn is_any(classes: &[Class], step: &Step) -> Truth {
    Truth::any(classes.iter().map(|class| step.classes.get(*class)))
}
