//! Deny, then ask, then allow: step by step, and then for the call.

use std::cmp::Reverse;

use crate::conditions::Test;
use crate::document::{Origin, Rule};
use crate::rules::{Matcher, RuleSet, Subject};
use crate::step::{Action, Need, Step, WHOLE_COMMAND};
use crate::truth::Truth;
use crate::{Analysis, Call, Class, Effect, Surroundings};

/// A verdict without its explanation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ruling<'p> {
    pub effect: Effect,
    pub rule_id: Option<&'p str>,
    /// Every rule that decided some part, without repeats.
    pub rule_ids: Vec<&'p str>,
}

/// How strongly a step is held back, weakest first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hold {
    #[default]
    None,
    /// No allow may cover it, and nobody is asked.
    Withheld,
    Doubted,
    Asked,
    Denied,
}

#[derive(Clone, Copy, Default)]
pub struct StepRuling<'r> {
    pub hold: Hold,
    pub held_by: Option<&'r Rule>,
    pub allowed_by: Option<&'r Rule>,
    /// Some rule withholds the allow, whether or not another holds the step more strongly.
    is_withheld: bool,
    /// An ask rule wants a person to see it, or may.
    is_asked_for: bool,
    /// How many words of the command an allow spells out.
    reach: usize,
}

impl StepRuling<'_> {
    pub fn is_allowed(&self) -> bool {
        self.hold == Hold::None && self.allowed_by.is_some()
    }

    fn share_hold(&mut self, other: Self) {
        let rank = |it: &Self| (it.hold, it.held_by.map(seniority));
        if rank(&other) > rank(self) {
            (self.hold, self.held_by) = (other.hold, other.held_by);
        }
        self.is_withheld |= other.is_withheld;
        self.is_asked_for |= other.is_asked_for;
    }
}

pub struct Decision<'a, 'r> {
    pub call: &'a Call,
    pub analysis: &'a Analysis,
    pub default: Effect,
    pub steps: Vec<StepRuling<'r>>,
    pub effect: Effect,
    /// The step that gives the call its effect.
    pub deciding: Option<usize>,
}

/// The author's rules and grants say more than a preset does, so the record names them first.
fn precedence(rule: &Rule) -> u8 {
    match rule.origin {
        Origin::Guard if rule.effect == Effect::Deny => 0,
        Origin::Author => 1,
        Origin::Preset if rule.effect != Effect::Allow => 2,
        Origin::Guard => 3,
        Origin::Grant => 4,
        Origin::Preset => 5,
    }
}

/// Greater for the rule that comes first.
fn seniority(rule: &Rule) -> Reverse<(u8, *const Rule)> {
    Reverse((precedence(rule), std::ptr::from_ref(rule)))
}

impl<'a, 'r> Decision<'a, 'r> {
    pub fn new(
        sets: &[&'r RuleSet],
        default: Effect,
        call: &'a Call,
        analysis: &'a Analysis,
        surroundings: &Surroundings,
    ) -> Self {
        let mut decision =
            Self { call, analysis, default, steps: Vec::new(), effect: Effect::Deny, deciding: None };
        if analysis.refusal.is_some() {
            return decision;
        }
        let matcher = Matcher { call, analysis, disk: surroundings.disk.filter(|_| !analysis.place.remote) };
        decision.rule_on_steps(sets, &matcher, surroundings.silence_presets);
        decision.conclude();
        if decision.effect == Effect::Allow && decision.trespasses(&matcher, surroundings) {
            decision.rule_on_steps(sets, &matcher, true);
            decision.conclude();
        }
        decision
    }

    /// Whether a preset allows a file that the session's own settings deny or ask about.
    fn trespasses(&self, matcher: &Matcher, surroundings: &Surroundings) -> bool {
        let is_by_preset = |at: &usize| {
            matches!(self.analysis.steps[*at].action, Action::File(_))
                && self.steps[*at].allowed_by.is_some_and(|rule| rule.origin == Origin::Preset)
        };
        let mut files = (0..self.steps.len()).filter(is_by_preset).peekable();
        let Some(read_settings) = surroundings.session_settings.filter(|_| files.peek().is_some()) else {
            return false;
        };
        let Some(rules) = crate::settings::read_restrictions(&read_settings(), surroundings) else {
            return true;
        };
        files.any(|at| rules.iter().any(|rule| matcher.truth(rule, matcher.subject(at)) != Truth::No))
    }

    fn rule_on_steps(&mut self, sets: &[&'r RuleSet], matcher: &Matcher, silence_presets: bool) {
        self.steps = Vec::with_capacity(self.analysis.steps.len());
        let mut candidates = Vec::with_capacity(16);
        for at in 0..self.analysis.steps.len() {
            let (subject, mut ruling) = (matcher.subject(at), StepRuling::default());
            for set in sets {
                if matches!(subject.step.action, Action::Unknown(_)) {
                    ruling.hold = Hold::Doubted;
                    let mut met = set.wary().filter(|it| matcher.truth(it, subject) != Truth::No).peekable();
                    ruling.held_by = ruling.held_by.or(met.peek().copied());
                    ruling.is_asked_for |=
                        self.default == Effect::Deny && met.any(|it| it.effect == Effect::Ask);
                    continue;
                }
                set.candidates(matcher, subject, &mut candidates);
                let rules = candidates.iter().map(|at| &set.all()[*at as usize]);
                for rule in rules.filter(|rule| {
                    !(silence_presets && rule.origin == Origin::Preset && rule.effect != Effect::Deny)
                }) {
                    weigh(rule, subject, matcher, &mut ruling);
                }
            }
            // What holds another spelling of a command holds the command, which is what a person is shown.
            if let Some(typed) = subject.step.alias_of() {
                self.steps[typed].share_hold(std::mem::take(&mut ruling));
            }
            self.inherit_allow(subject.step, &mut ruling);
            if ruling.is_allowed()
                && ruling.reach == 0
                && let Some(rule) = sets.iter().find_map(|set| set.met_in_arguments(matcher, subject))
            {
                (ruling.hold, ruling.held_by, ruling.is_withheld) = (Hold::Withheld, Some(rule), true);
            }
            self.steps.push(ruling);
        }
    }

    /// Lets an allow for the whole call, or for the command around the step, cover it.
    fn inherit_allow(&self, step: &Step, ruling: &mut StepRuling<'r>) {
        if ruling.allowed_by.is_some_and(|rule| rule.origin != Origin::Preset) {
            return;
        }
        let is_protected = step.classes.get(Class::Protected) != Truth::No;
        let parent = step
            .parent
            .and_then(|at| self.steps.get(at))
            .filter(|it| it.allowed_by.is_some_and(|rule| !is_by_class(rule)));
        let from_parent = parent.filter(|parent| match &step.action {
            Action::Run(command) => {
                parent.reach >= command.place_in_parent
                    && (command.must_spell.is_none() || parent.reach == WHOLE_COMMAND)
            }
            Action::File(access) => {
                let is_inside = !access.is_vague()
                    && access.forms().all(|path| self.analysis.place.in_project(path).is_some());
                let is_spelled_out =
                    step.need == Need::Operand && parent.reach == WHOLE_COMMAND && !access.is_vague();
                is_spelled_out
                    || (matches!(step.need, Need::Operand | Need::Input) && is_inside && !is_protected)
            }
            Action::Opaque(_) => parent.reach == WHOLE_COMMAND,
            Action::Call | Action::Unknown(_) => false,
        });
        let whole = self.steps.first().filter(|whole| {
            let needs_spelling = is_protected || matches!(step.action, Action::Opaque(_));
            self.analysis.is_shell
                && whole.allowed_by.is_some()
                && (whole.reach == WHOLE_COMMAND || !needs_spelling)
        });
        if let Some(outer) = from_parent.or(whole) {
            ruling.allowed_by = outer.allowed_by;
            ruling.reach = match &step.action {
                Action::Run(command) if outer.reach != WHOLE_COMMAND => {
                    (outer.reach + 1).saturating_sub(command.place_in_parent)
                }
                _ => outer.reach,
            };
        }
    }

    /// Whether the step keeps the call from being allowed.
    pub fn stands_in_the_way(&self, at: usize) -> bool {
        self.steps[at].hold != Hold::None
            || (self.analysis.steps[at].need != Need::Nothing && self.steps[at].allowed_by.is_none())
    }

    fn conclude(&mut self) {
        let all = || 0..self.steps.len();
        let demand = |at: &usize| {
            let StepRuling { hold, held_by, .. } = self.steps[*at];
            // Of the held parts, the one that needs most reviewers speaks for the call.
            let reviewers = held_by.and_then(|rule| rule.reviewers).filter(|_| hold > Hold::Withheld);
            let order = held_by.map(seniority);
            (hold == Hold::Denied, reviewers.map(|it| (it.count, it.not_requester)), hold, order)
        };
        let strictest = all().rev().max_by_key(demand).filter(|at| self.steps[*at].hold > Hold::Withheld);
        let is_open = |at: &usize| {
            self.steps[*at].is_withheld
                || (self.analysis.steps[*at].need != Need::Nothing && self.steps[*at].allowed_by.is_none())
        };
        let open = all().find(is_open);

        (self.effect, self.deciding) = match strictest {
            Some(at) if self.steps[at].hold == Hold::Denied => (Effect::Deny, strictest),
            // Only an ask rule opens a way for what the default denies, or adding a deny could loosen a verdict.
            Some(_)
                if self.default == Effect::Deny
                    && open.is_some()
                    && !self.steps.iter().any(|it| it.is_asked_for) =>
            {
                (Effect::Deny, None)
            }
            Some(_) => (Effect::Ask, strictest),
            None if open.is_some() => (self.default, None),
            None => {
                let rank = |at: &usize| {
                    self.steps[*at].allowed_by.map(|rule| (rule.origin != Origin::Grant, precedence(rule)))
                };
                (
                    Effect::Allow,
                    all().filter(|at| self.analysis.steps[*at].need != Need::Nothing).min_by_key(rank),
                )
            }
        };
    }

    pub fn deciding_rule(&self) -> Option<&'r Rule> {
        let step = self.steps[self.deciding?];
        if self.effect == Effect::Allow { step.allowed_by } else { step.held_by }
    }

    pub fn ruling(&self) -> Ruling<'r> {
        let mut rule_ids: Vec<&str> = Vec::new();
        for (ruling, step) in self.steps.iter().zip(&self.analysis.steps) {
            let rule = match ruling.hold {
                Hold::None => ruling.allowed_by.filter(|_| step.need != Need::Nothing),
                Hold::Withheld => None,
                _ => ruling.held_by,
            };
            rule_ids.extend(rule.map(|rule| &*rule.id).filter(|id| !rule_ids.contains(id)));
        }
        Ruling { effect: self.effect, rule_id: self.deciding_rule().map(|rule| &*rule.id), rule_ids }
    }
}

fn weigh<'r>(rule: &'r Rule, subject: Subject, matcher: &Matcher, ruling: &mut StepRuling<'r>) {
    let comes_first = |other: Option<&Rule>| other.is_none_or(|other| precedence(rule) < precedence(other));
    let truth = matcher.truth(rule, subject);
    if rule.effect == Effect::Allow {
        if truth == Truth::Yes && may_cover(rule, subject.step) {
            ruling.reach = ruling.reach.max(matcher.reach(rule, subject));
            ruling.allowed_by = if comes_first(ruling.allowed_by) { Some(rule) } else { ruling.allowed_by };
        }
        return;
    }
    let hold = match truth {
        Truth::No => return,
        Truth::Faint => Hold::Withheld,
        Truth::Maybe => Hold::Doubted,
        Truth::Yes if rule.effect == Effect::Deny => Hold::Denied,
        Truth::Yes => Hold::Asked,
    };
    ruling.is_withheld |= hold == Hold::Withheld;
    ruling.is_asked_for |= rule.effect == Effect::Ask
        && match rule.origin {
            Origin::Author => hold >= Hold::Doubted,
            origin => hold == Hold::Asked && origin != Origin::Guard,
        };
    if hold > ruling.hold || (hold == ruling.hold && comes_first(ruling.held_by)) {
        (ruling.hold, ruling.held_by) = (hold, Some(rule));
    }
}

/// That a command only looks says nothing of what it may look at.
fn is_by_class(rule: &Rule) -> bool {
    rule.checks().any(|check| matches!(check.test, Test::Is(_)))
}

/// A change to `.git`, a shell's start-up file and the like is allowed only by a rule that names it.
fn may_cover(rule: &Rule, step: &Step) -> bool {
    let Action::File(access) = &step.action else { return true };
    step.classes.get(Class::Protected) == Truth::No
        || rule.checks().filter(|check| check.is_on_path()).any(|check| match &check.test {
            Test::Path(patterns) => patterns.iter().any(|pattern| pattern.names_hidden_part_of(&access.path)),
            test => matches!(test, Test::OneOf(_) | Test::Is(_)),
        })
}
