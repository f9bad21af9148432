//! Checks a call's input against its tool's JSON Schema.

use std::cell::RefCell;
use std::rc::Rc;

use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use crate::{Call, Effect, Verdict};

/// A validation error quotes the value, which can be megabytes long.
const MAX_PROBLEM_CHARS: usize = 300;

/// The denial for an input that does not fit, or whose schema cannot be used.
pub fn refusal(call: &Call) -> Option<Verdict> {
    let problem = match validator_for(call.input_schema.as_ref()?) {
        Err(error) => format!("The tool's input schema cannot be used: {error}"),
        Ok(validator) => {
            let error = validator.validate(call.input.value()).err()?;
            let place = error.instance_path().to_string();
            let at = if place.is_empty() { "" } else { " at " };
            format!("The input does not fit the tool's schema{at}{place}: {}", error.masked())
        }
    };
    let reason: String = problem.chars().take(MAX_PROBLEM_CHARS).chain(['.']).collect();
    Some(Verdict {
        message: Some(reason.clone()),
        ..Verdict::without_rule(Effect::Deny, "schema_invalid", reason)
    })
}

/// Compiling takes longer than all the rest of a call, and the MCP gate meets the same few schemas again and again.
fn validator_for(schema: &Value) -> Result<Rc<Validator>, ValidationError<'static>> {
    const KEPT: usize = 32;
    thread_local!(static RECENT: RefCell<Vec<(Value, Rc<Validator>)>> = RefCell::default());
    RECENT.with_borrow_mut(|recent| {
        if let Some((_, validator)) = recent.iter().find(|(known, _)| known == schema) {
            return Ok(Rc::clone(validator));
        }
        let validator = Rc::new(jsonschema::validator_for(schema)?);
        recent.truncate(KEPT - 1);
        recent.insert(0, (schema.clone(), Rc::clone(&validator)));
        Ok(validator)
    })
}
