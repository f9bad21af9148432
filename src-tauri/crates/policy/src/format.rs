//! Writes a policy the way people write one: a line for each rule.

use serde_json::Value;

/// JSON on one line, with a space after each comma and colon.
pub fn one_line(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(one_line).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) if !fields.is_empty() => {
            let fields = fields
                .iter()
                .map(|(key, value)| format!("{}: {}", Value::from(key.as_str()), one_line(value)));
            format!("{{ {} }}", fields.collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}

pub fn format_policy(policy: &Value) -> String {
    let entries = policy.as_object().into_iter().flatten().map(|(key, value)| {
        let text = match value.as_array().filter(|items| items.iter().any(Value::is_object)) {
            Some(items) => {
                format!("[\n    {}\n  ]", items.iter().map(one_line).collect::<Vec<_>>().join(",\n    "))
            }
            None => one_line(value),
        };
        format!("  {}: {text}", Value::from(key.as_str()))
    });
    format!("{{\n{}\n}}\n", entries.collect::<Vec<_>>().join(",\n"))
}
