//! Runs the examples that rules carry.

use serde::Serialize;
use serde_json::{Value, json};
use ts_rs::TS;

use crate::conditions::{COMMAND_FIELD, PATH_FIELDS};
use crate::decide::Decision;
use crate::document::Rule;
use crate::rules::RuleSet;
use crate::tool::SHELLS;
use crate::{Analysis, Call, Effect, Input, Policy, Source, Surroundings, Tool};

/// Examples are judged on a made-up machine, so that they give the same result everywhere.
const HOME: &str = "/home/user";
const PROJECT: &str = "/home/user/project";

#[derive(Debug, Clone, Serialize, TS)]
#[ts(export)]
pub struct ExampleResult {
    pub rule_id: String,
    pub example: Value,
    pub should_match: bool,
    /// What went wrong. Absent if the example passed.
    pub failure: Option<String>,
}

impl Policy {
    /// Tries each example against its rule alone, whatever the rule's scope.
    pub fn test_examples(&self) -> Vec<ExampleResult> {
        let mut results = Vec::new();
        for (rule, examples) in
            self.rules().authored().filter_map(|rule| Some((rule, rule.examples.as_ref()?)))
        {
            let alone = RuleSet::new(vec![Rule { scope: None, ..rule.clone() }], &[]);
            let all = examples
                .matching
                .iter()
                .map(|it| (it, true))
                .chain(examples.not_match.iter().map(|it| (it, false)));
            results.extend(all.map(|(example, should_match)| {
                let failure = match call_of(rule, example).map(|call| is_matched(rule, &alone, &call)) {
                    Ok(Some(matched)) if matched == should_match => None,
                    Ok(Some(true)) => Some("The rule matches it.".to_owned()),
                    Ok(Some(false)) => Some("The rule does not match it.".to_owned()),
                    Ok(None) => Some("The rule may match it, so it would be asked.".to_owned()),
                    Err(why) => Some(why),
                };
                ExampleResult {
                    rule_id: rule.id.to_string(),
                    example: example.clone(),
                    should_match,
                    failure,
                }
            }));
        }
        results
    }
}

/// An example is `{"name", "input"}`, an input, or the value of the rule's first field.
fn call_of(rule: &Rule, example: &Value) -> Result<Call, String> {
    let own_tool = rule.tool.first().map_or("", |name| &name.0);
    let usual_field = if SHELLS.contains(&own_tool) { COMMAND_FIELD } else { PATH_FIELDS[0] };
    let field = rule.checks().next().map_or(usual_field, |check| &check.field);
    let (tool, input) = match (example["name"].as_str(), &example["input"]) {
        (Some(name), input @ Value::Object(_)) => (name.to_owned(), input.clone()),
        _ if example.is_object() => (own_tool.replace('*', "x"), example.clone()),
        _ if field.starts_with('/') => {
            return Err("The rule's field is nested: give the example as a whole input.".to_owned());
        }
        _ => (own_tool.replace('*', "x"), json!({ field: example })),
    };
    let input = Input::parse(&input.to_string()).map_err(|error| error.to_string())?;
    let cwd = example["cwd"].as_str().filter(|_| example["input"].is_object()).unwrap_or(PROJECT);
    Ok(Call { cwd: Some(cwd.to_owned()), ..Call::new(Source::ClaudeCode, Tool::named(&tool), input) })
}

/// `None` is doubt.
fn is_matched(rule: &Rule, alone: &RuleSet, call: &Call) -> Option<bool> {
    let surroundings = Surroundings { home: Some(HOME), ..Surroundings::default() };
    let analysis = Analysis::of(call, &surroundings);
    let decision = Decision::new(&[alone], Effect::Inherit, call, &analysis, &surroundings);
    if rule.effect == Effect::Allow {
        return Some(decision.effect == Effect::Allow);
    }
    let holds = decision
        .steps
        .iter()
        .filter(|step| step.held_by.is_some_and(|it| it.id == rule.id))
        .map(|step| step.hold);
    match holds.max() {
        Some(crate::decide::Hold::Doubted) => None,
        hold => Some(hold > Some(crate::decide::Hold::Doubted)),
    }
}
