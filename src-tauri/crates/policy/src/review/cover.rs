//! Whether one rule matches everything that another does. In doubt, the answer is no.

use std::cmp::Ordering;
use std::mem::discriminant;

use crate::conditions::{Check, Fields, Test, are_equal, compare};
use crate::decide::Decision;
use crate::document::{Rule, ToolName};
use crate::forms::List;
use crate::paths::PathPattern;
use crate::rules::RuleSet;
use crate::runs::RunPattern;
use crate::step::{Action, Need, Step};
use crate::tool::{FILE_CHANGERS, SHELLS, server_of};
use crate::tool_fields::is_file_tool;
use crate::truth::Breadth;
use crate::wildcard::matches;
use crate::{Analysis, Call, Effect, Source, Surroundings};

const SAMPLE_PROJECT: &str = "/work/project";

/// How the two rules' conditions are matched.
#[derive(Clone, Copy)]
struct Reading {
    wider: Breadth,
    narrower: Breadth,
    /// Only the built-in file tools take one name of a path field for another.
    is_of_file_tools: bool,
}

fn all_in<T>(wider: &[T], narrower: &[T], includes: impl Fn(&T, &T) -> bool) -> bool {
    narrower.iter().all(|item| wider.iter().any(|other| includes(other, item)))
}

fn paths_cover(wider: &[PathPattern], narrower: &[PathPattern]) -> bool {
    let includes = |wider: &PathPattern, narrower: &PathPattern| {
        let folder =
            wider.source.strip_suffix("**").filter(|folder| folder.len() > 2 && folder.ends_with('/'));
        narrower.negated
            || wider.source == narrower.source
            || folder.is_some_and(|it| narrower.source.starts_with(it) && !narrower.climbs())
    };
    match wider.iter().any(|pattern| pattern.negated) {
        true => wider.iter().map(|it| &it.source).eq(narrower.iter().map(|it| &it.source)),
        false => all_in(wider, narrower, includes),
    }
}

/// A deny finds its words in any order and spelling, which a wildcard inside a word or between words does not.
fn catches_all_of(wider: &RunPattern, narrower: &RunPattern) -> bool {
    let is_start = |start: &str| !start.contains('*') && narrower.text().starts_with(start);
    match wider.text() {
        text if text == narrower.text() => wider.names_tasks() || !narrower.names_tasks(),
        text => {
            text == "*"
                || text
                    .strip_suffix('*')
                    .is_some_and(|it| it.ends_with(' ') && (is_start(it) || it.trim_end() == narrower.text()))
        }
    }
}

fn check_covers(wider: &Check, narrower: &Check, reading: Reading) -> bool {
    let is_wide = reading.narrower == Breadth::Wide;
    (wider.field == narrower.field
        || (reading.is_of_file_tools && wider.is_on_path() && narrower.is_on_path()))
        && match (&wider.test, &narrower.test) {
            (Test::OneOf(wider), Test::OneOf(narrower)) => {
                // A value of a further type is no longer doubt.
                all_in(wider, narrower, are_equal)
                    && (!is_wide || all_in(narrower, wider, |a, b| discriminant(a) == discriminant(b)))
            }
            (Test::Pattern(wider), Test::Pattern(narrower)) => wider.source == narrower.source,
            (Test::Minimum(wider), Test::Minimum(narrower)) => {
                compare(wider, narrower) != Some(Ordering::Greater)
            }
            (Test::Maximum(wider), Test::Maximum(narrower)) => {
                compare(wider, narrower) != Some(Ordering::Less)
            }
            (Test::Runs(wider), Test::Runs(narrower)) => all_in(wider, narrower, |wider, it| {
                wider.includes(it) && (!is_wide || catches_all_of(wider, it))
            }),
            (Test::Path(wider), Test::Path(narrower)) => paths_cover(wider, narrower),
            (Test::Domain(wider), Test::Domain(narrower)) => {
                all_in(wider, narrower, |wider, it| wider.includes(it, reading.wider))
            }
            (Test::Is(wider), Test::Is(narrower)) => all_in(wider, narrower, PartialEq::eq),
            _ => false,
        }
}

fn fields_cover(wider: &Fields, narrower: &Fields, reading: Reading) -> bool {
    wider.0.iter().all(|check| narrower.0.iter().any(|other| check_covers(check, other, reading)))
}

impl Rule {
    pub fn covers(&self, other: &Self) -> bool {
        let names = |wider: &str, name: &str| matches(wider, name) || server_of(name) == Some(wider);
        let is_of_file_tools = other.tool.iter().all(|name| is_file_tool(&name.0));
        let reading = Reading { wider: self.breadth(), narrower: other.breadth(), is_of_file_tools };
        let of_exceptions =
            Reading { wider: other.breadth().opposite(), narrower: self.breadth().opposite(), ..reading };
        fields_cover(&self.input, &other.input, reading)
            && all_in(&self.tool, &other.tool, |wider, narrower| names(&wider.0, &narrower.0))
            // A rule about a path also reaches the shell, which a rule about the bare tool does not.
            && (self.focus.reads || !other.focus.reads)
            && (self.focus.changes || !other.focus.changes)
            // A deny of a command also reaches the other shells, and commands in other tools' input.
            && (self.focus.commands || !other.focus.commands || other.effect == Effect::Allow)
            && all_in(&other.except, &self.except, |wider, it| fields_cover(wider, it, of_exceptions))
            && self.scope_covers(other)
            && (self.effect != Effect::Allow || (self.names_files_of(other) && self.allows_commands_of(other)))
    }

    /// An allow changes `.git` and the like only if it names them.
    fn names_files_of(&self, other: &Self) -> bool {
        fn on_path(rule: &Rule) -> impl Iterator<Item = &Test> {
            rule.checks().filter(|check| check.is_on_path()).map(|check| &check.test)
        }
        let is_named = |name: &str| {
            on_path(self).any(|test| {
                matches!(test, Test::Path(patterns) if patterns.iter().any(|it| it.names_hidden_part_of(name)))
            })
        };
        other.tool.iter().all(|name| !FILE_CHANGERS.contains(&&*name.0))
            || on_path(other).all(|test| match test {
                Test::Path(patterns) => {
                    let names =
                        patterns.iter().flat_map(|it| it.source.trim_start_matches('!').split(['/', '\\']));
                    names.filter(|name| name.len() > 1 && name.starts_with('.')).all(is_named)
                }
                _ => on_path(self).next().is_some(),
            })
    }

    /// An allow that spells out more of a command can reach further: past a wrapper, or out of the project.
    fn allows_commands_of(&self, other: &Self) -> bool {
        let (own, is_shell) = (self.spelled_commands(), other.tool.iter().any(|it| SHELLS.contains(&&*it.0)));
        !is_shell || other.spelled_commands().iter().all(|it| own.contains(it) || self.allows_sample_of(it))
    }

    fn spelled_commands(&self) -> Vec<String> {
        let spelled = |check: &Check| match &check.test {
            Test::Runs(patterns) => patterns.iter().map(|it| it.source.replace(":*", " *")).collect(),
            Test::OneOf(values) => values.iter().filter_map(|it| it.as_str()).map(str::to_owned).collect(),
            _ => Vec::new(),
        };
        self.checks().filter(|check| check.is_on_command()).flat_map(spelled).collect()
    }

    fn allows_sample_of(&self, pattern: &str) -> bool {
        let Ok(call) = Call::of_command(&pattern.replace('*', "x")) else { return false };
        let (call, surroundings) =
            (Call { cwd: Some(SAMPLE_PROJECT.to_owned()), ..call }, Surroundings::default());
        let alone = Self {
            tool: List(Box::new([ToolName("Bash".into())])),
            input: Fields(self.checks().filter(|check| check.is_on_command()).cloned().collect()),
            except: List::default(),
            scope: None,
            ..self.clone()
        };
        let analysis = Analysis::of(&call, &surroundings);
        // A file that is spelled out is allowed even if it is a link that leaves the project.
        let is_file = |step: &Step| matches!(&step.action, Action::File(it) if it.path != SAMPLE_PROJECT);
        let may_follow_link = self.focus.commands
            && !pattern.contains('*')
            && analysis.steps.iter().any(|it| it.need == Need::Operand && is_file(it));
        let rules = RuleSet::new(vec![alone], &[]);
        !may_follow_link
            && Decision::new(&[&rules], Effect::Inherit, &call, &analysis, &surroundings).effect
                == Effect::Allow
    }

    fn scope_covers(&self, other: &Self) -> bool {
        fn within<T: PartialEq>(wider: &[T], narrower: &[T]) -> bool {
            wider.is_empty() || (!narrower.is_empty() && all_in(wider, narrower, PartialEq::eq))
        }
        let (own, theirs) = (self.scope.clone().unwrap_or_default(), other.scope.clone().unwrap_or_default());
        let is_hosted = |rule: &Self, sources: &[Source]| {
            sources.contains(&Source::Managed) || (sources.is_empty() && rule.effect != Effect::Allow)
        };
        within(&own.source, &theirs.source)
            && within(&own.project, &theirs.project)
            && within(&own.agent, &theirs.agent)
            && (is_hosted(self, &own.source) || !is_hosted(other, &theirs.source))
    }

    /// What two rules must share for one to cover the other, unless the wider one has none.
    pub fn topic(&self) -> Option<String> {
        match self.checks().next().map(|check| &check.test) {
            Some(Test::Runs(patterns)) if patterns.len() == 1 => {
                Some(patterns[0].landmarks()?.0.into_owned())
            }
            _ => None,
        }
    }
}
