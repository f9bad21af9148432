//! The rules in force, and which of them look at what.

mod index;
mod matching;
mod presets;

pub use matching::{Matcher, Subject};
pub use presets::{BUILT_IN, Preset};

use crate::Effect;
use crate::conditions::{Check, Test};
use crate::document::{Include, Origin, Rule};
use crate::step::{Action, Command, Need, Step};
use crate::tool::SHELLS;
use crate::truth::{Breadth, Truth};
use crate::wildcard::matches;
use index::Index;

/// What a rule's tools and conditions make it look at, besides calls of the tools that it names.
#[derive(Debug, Clone, Copy, Default)]
pub struct Focus {
    /// It judges each command of a shell call by itself.
    pub commands: bool,
    pub bash: bool,
    /// It judges every read, or every change, of a file.
    pub reads: bool,
    pub changes: bool,
}

impl Rule {
    pub fn breadth(&self) -> Breadth {
        if self.effect == Effect::Allow { Breadth::Narrow } else { Breadth::Wide }
    }

    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.input.0.iter()
    }

    /// The class that a preset's or the guard's rule is about.
    pub fn built_in_class(&self) -> Option<crate::Class> {
        match (self.origin, &self.checks().next()?.test) {
            (Origin::Preset | Origin::Guard, Test::Is(classes)) => classes.first().copied(),
            _ => None,
        }
    }

    /// The key that is wrong, and why.
    pub fn validate(&self) -> Result<(), (&'static str, &'static str)> {
        let names_its_server = |name: &str| {
            name.strip_prefix("mcp__")
                .and_then(|rest| rest.split_once("__"))
                .is_some_and(|(server, _)| !server.is_empty() && !server.contains('*'))
        };
        let is_loose = |name: &str| name.contains('*') && !names_its_server(name);
        if self.id.trim().is_empty() {
            Err(("id", "a rule's id cannot be empty"))
        } else if self.id.contains('/') && BUILT_IN.iter().any(|built_in| built_in.id == self.id) {
            Err(("id", "this id belongs to a built-in rule; choose another"))
        } else if self.effect == Effect::Allow && self.tool.iter().any(|name| is_loose(&name.0)) {
            Err((
                "tool",
                "an allow must name its tool or its MCP server, or it would let in tools that are added later; write `mcp__SERVER__*` or list the tools",
            ))
        } else if self.reviewers.is_some_and(|reviewers| reviewers.count == 0) {
            Err(("reviewers", "a held call needs at least one reviewer"))
        } else if self.reviewers.is_some() && self.effect == Effect::Allow {
            Err(("reviewers", "an allow asks nobody; use the effect `ask`"))
        } else {
            Ok(())
        }
    }

    fn find_focus(&self) -> Focus {
        let is_wide = self.breadth() == Breadth::Wide;
        let names = |tool: &&str| self.tool.iter().any(|name| matches(&name.0, tool));
        let is_on_path = self.checks().any(Check::is_on_path)
            || (is_wide
                && self.input.0.is_empty()
                && self.except.iter().flat_map(|it| &it.0).any(Check::is_on_path));
        let commands = self.checks().any(Check::is_on_command) && SHELLS.iter().any(names);
        Focus {
            commands,
            bash: commands && names(&"Bash"),
            reads: is_on_path && names(&"Read"),
            changes: is_on_path && (names(&"Edit") || (is_wide && names(&"Write"))),
        }
    }
}

#[derive(Debug, Clone)]
pub struct RuleSet {
    rules: Vec<Rule>,
    index: Index,
    /// The deny and ask rules that a command which cannot be known might meet, most demanding first.
    wary: Vec<u32>,
}

impl RuleSet {
    /// The author's rules, then those of the presets and the guard.
    pub fn new(mut rules: Vec<Rule>, includes: &[Include]) -> Self {
        rules.extend(includes.iter().flat_map(Include::rules).chain(presets::guard()));
        rules.shrink_to_fit();
        let rules = Self::focused(rules);
        let is_wary = |rule: &Rule| {
            rule.origin == Origin::Author
                && rule.effect != Effect::Allow
                && (rule.focus.commands || rule.focus.reads || rule.focus.changes)
        };
        let mut wary: Vec<u32> =
            (0..).zip(&rules).filter(|(_, rule)| is_wary(rule)).map(|(at, _)| at).collect();
        wary.sort_by_key(|at| {
            std::cmp::Reverse(rules[*at as usize].reviewers.map(|it| (it.count, it.not_requester)))
        });
        Self { index: Index::new(&rules), rules, wary }
    }

    pub fn focused(mut rules: Vec<Rule>) -> Vec<Rule> {
        rules.iter_mut().for_each(|rule| rule.focus = rule.find_focus());
        rules
    }

    pub fn all(&self) -> &[Rule] {
        &self.rules
    }

    pub fn authored(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|rule| rule.origin == Origin::Author)
    }

    pub fn wary(&self) -> impl Iterator<Item = &Rule> {
        self.wary.iter().map(|at| &self.rules[*at as usize])
    }

    /// A deny or ask rule that the arguments of an unknown program would meet, if it ran them as a command.
    pub fn met_in_arguments(&self, matcher: &Matcher, subject: Subject) -> Option<&Rule> {
        const MAX_STARTS: usize = 12;
        const MAX_WORDS: usize = 32;
        let Action::Run(outer) = &subject.step.action else { return None };
        let starts = if outer.may_run_arguments && !self.wary.is_empty() { MAX_STARTS } else { 0 };
        let mut found = Vec::new();
        // A last word alone, as in `make curl`, is far more often a name than a command.
        (1..outer.args.len().saturating_sub(1)).take(starts).find_map(|start| {
            let inner =
                Command::new(Vec::new(), outer.args[start..].iter().take(MAX_WORDS).cloned().collect());
            let program = inner.program.clone();
            let step = Step::new(Action::Run(Box::new(inner)), Need::Nothing, (0, 0));
            let subject = Subject { step: &step, is_whole_call: false, ..subject };
            let names_program = |check: &Check| match &check.test {
                Test::Runs(patterns) => {
                    patterns.iter().filter_map(|it| it.landmarks()).any(|it| it.0 == program)
                }
                _ => false,
            };
            self.candidates(matcher, subject, &mut found);
            found.iter().map(|at| &self.rules[*at as usize]).find(|rule| {
                rule.effect != Effect::Allow
                    && rule.checks().any(names_program)
                    && matcher.truth(rule, subject) == Truth::Yes
            })
        })
    }

    /// Fills `found` with the positions of the rules that could match, in order.
    pub fn candidates(&self, matcher: &Matcher, subject: Subject, found: &mut Vec<u32>) {
        found.clear();
        self.index.look_up(matcher, subject, found);
        found.sort_unstable();
        found.dedup();
    }
}
