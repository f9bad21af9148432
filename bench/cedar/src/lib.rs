//! Asks Cedar about a tool call: the tool is the action, and the fields that rules look at are the context.

use std::error::Error;

use cedar_policy::{Context, EntityId, EntityTypeName, EntityUid, Request, RestrictedExpression};
use serde_json::Value;

const FIELDS: [&str; 3] = ["command", "file_path", "url"];

/// What every request shares.
pub struct Requests {
    agent: EntityUid,
    action: EntityTypeName,
    machine: EntityUid,
}

impl Requests {
    pub fn new() -> Result<Self, Box<dyn Error>> {
        Ok(Self {
            agent: r#"Agent::"agent""#.parse()?,
            action: "Action".parse()?,
            machine: r#"Machine::"machine""#.parse()?,
        })
    }

    pub fn request(&self, tool: &str, input_json: &str) -> Result<Request, Box<dyn Error>> {
        let input: Value = serde_json::from_str(input_json)?;
        let context = Context::from_pairs(FIELDS.map(|field| {
            let text = input[field].as_str().unwrap_or_default();
            (field.to_owned(), RestrictedExpression::new_string(text.to_owned()))
        }))?;
        let action = EntityUid::from_type_name_and_id(self.action.clone(), EntityId::new(tool));
        Ok(Request::new(self.agent.clone(), action, self.machine.clone(), context, None)?)
    }
}
