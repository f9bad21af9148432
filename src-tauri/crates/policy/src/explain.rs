//! Puts a decision into words, part by part. An agent's text appears only in a part's `text`, `words` and `path`.

use crate::arg::readable;
use crate::conditions::COMMAND_FIELD;
use crate::decide::{Decision, Hold};
use crate::document::{Origin, Rule};
use crate::paths::Mode;
use crate::step::{Action, Need, Step};
use crate::truth::Truth;
use crate::{Class, Effect, Part, PartKind, Reviewers, Verdict};

/// A longer list keeps the parts that matter most.
const MAX_PARTS: usize = 400;

impl Decision<'_, '_> {
    pub fn verdict(&self) -> Verdict {
        if let Some(refusal) = &self.analysis.refusal {
            return (**refusal).clone();
        }
        let parts = self.parts();
        let Some(at) = self.deciding else {
            let reason = match parts.iter().any(|part| part.effect == Effect::Allow) {
                true => "No rule decides every part of this call.",
                false => "No rule decides this call.",
            };
            return Verdict { parts, ..Verdict::without_rule(self.effect, "default", reason) };
        };
        let rule = self.deciding_rule();
        let is_doubt = self.steps[at].hold == Hold::Doubted;
        let reason = self.reason(at, "this call");
        let own_code = rule.and_then(|rule| rule.reason_code.as_deref());
        let own_message = rule.and_then(|rule| rule.message.as_deref()).map(str::to_owned);
        let is_built_in_denial = self.effect == Effect::Deny && rule.and_then(Rule::built_in_class).is_some();
        Verdict {
            effect: self.effect,
            rule_id: rule.map(|rule| rule.id.to_string()),
            reason_code: own_code.or(is_doubt.then_some("doubt")).map(str::to_owned),
            message: own_message.or_else(|| is_built_in_denial.then(|| reason.clone())),
            reason,
            expires_in: rule.and_then(|rule| rule.expires_in),
            reviewers: self.reviewers().filter(|_| self.effect == Effect::Ask),
            parts,
        }
    }

    /// What every held part demands.
    fn reviewers(&self) -> Option<Reviewers> {
        let held = self.steps.iter().filter(|step| step.hold > Hold::Withheld);
        held.map(|step| step.held_by?.reviewers).fold(None, Reviewers::stricter)
    }

    fn reason(&self, at: usize, what: &str) -> String {
        let (step, ruling) = (&self.analysis.steps[at], self.steps[at]);
        let rule = if ruling.hold == Hold::None { ruling.allowed_by } else { ruling.held_by };
        match (&step.action, rule, ruling.hold) {
            (Action::Unknown(why), ..) => format!("Sayso cannot tell what this runs: {why}."),
            (Action::Opaque(why), None, _) => {
                format!("Only a rule that spells out the whole command can allow this: {why}.")
            }
            (_, None, _) => why_not_allowed(step).to_owned(),
            (_, Some(rule), hold) => match (rule.built_in_class(), hold) {
                (Some(class), Hold::Withheld | Hold::Doubted) => {
                    format!("Sayso cannot rule out that this {}.", class.meaning())
                }
                (Some(class), _) => ["This ", class.meaning(), "."].concat(),
                (None, Hold::Withheld | Hold::Doubted) => format!("The rule {} may match {what}.", rule.id),
                (None, _) if rule.origin == Origin::Grant => format!("The grant {} covers {what}.", rule.id),
                (None, _) => ["The rule ", &rule.id, " matches ", what, "."].concat(),
            },
        }
    }

    fn parts(&self) -> Vec<Part> {
        let steps = &self.analysis.steps;
        let is_shown = |at: &usize| {
            !matches!(steps[*at].action, Action::Call)
                && (steps[*at].need == Need::OwnAllow || self.stands_in_the_way(*at))
        };
        let mut shown: Vec<usize> = (0..steps.len()).filter(is_shown).collect();
        if shown.len() > MAX_PARTS {
            shown.sort_by_key(|at| std::cmp::Reverse((self.steps[*at].hold, self.stands_in_the_way(*at))));
            shown.truncate(MAX_PARTS);
        }
        shown.sort_by_key(|at| (steps[*at].span.0, *at));
        let mut parts: Vec<Part> = shown.into_iter().map(|at| self.part(at)).collect();
        parts.dedup();
        parts
    }

    fn part(&self, at: usize) -> Part {
        let step = &self.analysis.steps[at];
        // A rule about the whole call holds for each of its parts.
        let whole = self.steps[0];
        let judged_at = if self.analysis.is_shell && whole.hold > self.steps[at].hold { 0 } else { at };
        let ruling = self.steps[judged_at];
        let (effect, rule) = match ruling.hold {
            Hold::Denied => (Effect::Deny, ruling.held_by),
            Hold::Asked | Hold::Doubted => (Effect::Ask, ruling.held_by),
            _ if ruling.is_allowed() => (Effect::Allow, ruling.allowed_by),
            _ => (self.default, None),
        };
        let script =
            self.call.input.string(COMMAND_FIELD).filter(|_| self.analysis.is_shell).unwrap_or_default();
        let written = script.get(step.span.0..step.span.1).unwrap_or_default();
        let mut part = Part {
            text: String::new(),
            span: if self.analysis.is_shell { step.span } else { (0, 0) },
            effect,
            rule_id: rule.map(|rule| rule.id.to_string()),
            reason: self.reason(judged_at, "it"),
            kind: PartKind::Unknown,
            words: Vec::new(),
            assignments: Vec::new(),
            path: None,
            is_doubt: matches!(ruling.hold, Hold::Withheld | Hold::Doubted),
        };
        match &step.action {
            Action::Run(command) => {
                let is_literal = step.parent.is_none() && !written.is_empty() && !written.starts_with('`');
                part.text = if is_literal { written.to_owned() } else { command.text() };
                part.kind = PartKind::Command;
                part.words = command.words().map(Into::into).collect();
                part.assignments = command.assignments.iter().map(|it| readable(it).into()).collect();
            }
            Action::File(access) => {
                let path = readable(&self.analysis.place.native(&access.path)).into_owned();
                let is_spelled = !crate::arg::has_marker(&access.written) && access.written != ".";
                part.text = if is_spelled {
                    access.written.clone()
                } else if access.is_vague() && !written.is_empty() {
                    written.to_owned()
                } else {
                    path.clone()
                };
                part.kind = if access.mode.changes() { PartKind::Write } else { PartKind::Read };
                part.path = (!access.is_vague()).then_some(path);
            }
            _ => part.text = written.to_owned(),
        }
        part
    }
}

fn why_not_allowed(step: &Step) -> &'static str {
    let Action::File(access) = &step.action else { return "No rule allows it." };
    let is_inside = step.classes.get(Class::ProjectFile) == Truth::Yes;
    match access.mode {
        _ if access.is_vague() => "Which file this is cannot be known.",
        _ if step.classes.get(Class::Protected) != Truth::No => {
            "Only a rule that names this protected file can allow changing it."
        }
        Mode::List | Mode::Read if step.classes.get(Class::Secret) != Truth::No => {
            "It may hold credentials, and no rule allows reading it."
        }
        Mode::List | Mode::Read if is_inside => "No rule allows reading it.",
        Mode::List | Mode::Read => "It is outside the project, and no rule allows reading it.",
        _ if is_inside => "No rule allows changing it.",
        _ => "It is outside the project, and no rule allows changing it.",
    }
}
