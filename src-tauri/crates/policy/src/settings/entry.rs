//! One entry of a permission list, such as `Bash(npm test *)`.

use serde_json::{Value, json};

use super::meant;
use crate::Effect;
use crate::paths::PathPattern;
use crate::tool_fields::{has_field, is_file_tool};

const SHELL_FIELDS: [&str; 4] = ["run_in_background", "dangerouslyDisableSandbox", "timeout", "description"];

/// The tool, and what stands in the parentheses.
pub fn split(entry: &str) -> Result<(&str, Option<&str>), &'static str> {
    let entry = entry.trim();
    let (tool, content) = match entry.split_once('(') {
        None => (entry, None),
        Some((tool, rest)) => {
            (tool, Some(rest.strip_suffix(')').ok_or("it does not end with the closing parenthesis")?))
        }
    };
    match !tool.is_empty() && tool.chars().all(|c| c.is_alphanumeric() || "_-.*".contains(c)) {
        true => Ok((tool, content)),
        false => Err("it does not start with a tool's name"),
    }
}

/// The two halves of `name:value`.
pub fn parameter(content: &str) -> Option<(&str, &str)> {
    content.split_once(':').filter(|(name, _)| crate::shell::is_name(name))
}

/// The `tool` and `input` of the rule. `anchor` is the folder that a leading slash stands for, if not the project.
pub fn translate(
    tool: &str,
    content: Option<&str>,
    effect: Effect,
    anchor: Option<&str>,
) -> Result<(Value, Option<Value>), &'static str> {
    let is_allow = effect == Effect::Allow;
    let common = crate::tool::common_name(tool).unwrap_or(tool);
    if (common != tool && is_allow) || meant::tool(tool, content.is_some()).is_some() {
        return Err("Claude Code has no tool of this name");
    }
    let content = match (common, content) {
        // Claude Code lets this one change files in the project, and create none.
        ("Edit", Some("*")) if is_allow => {
            let input = json!({ "file_path": { "path": "*" }, "old_string": { "pattern": "^" } });
            return Ok((tool.into(), Some(input)));
        }
        ("Read", Some("*")) if is_allow => "*",
        ("Read" | "Edit" | "Write", Some("*")) if !is_allow => "//**",
        (_, None | Some("*")) => return Ok((tool.into(), None)),
        (_, Some(content)) => content,
    };
    // `Bash(a), Bash(b)` in one string would be a pattern that matches nothing.
    let starts_an_entry = |rest: &str| {
        rest.trim_start_matches([',', ';', ' '])
            .split_once('(')
            .is_some_and(|(name, _)| crate::tool::is_known(name))
    };
    if content.split(')').skip(1).any(starts_an_entry) {
        return Err("it holds more than one entry");
    }
    if content.trim().is_empty() {
        return if is_allow { Err("its parentheses are empty") } else { Ok((tool.into(), None)) };
    }
    if !is_allow && meant::without_main_field(common, content).is_some() {
        return Err("a command or a path takes no field's name before it");
    }
    let paths = |tools: Value| {
        let mut patterns = anchored(content, effect, anchor)?;
        let others = if is_allow { Vec::new() } else { meant::paths(content) };
        let is_unknown = |path: &str| meant::leading_variable(path).is_some_and(|(name, _)| name != "HOME");
        if !is_allow && is_unknown(others.first().map_or(content, String::as_str)) {
            return Err("a path cannot start with a variable");
        }
        for other in others {
            let more = anchored(&other, effect, anchor).ok();
            patterns = [patterns].into_iter().chain(more).flat_map(as_list).collect();
        }
        Ok((tools, Some(json!({ "file_path": { "path": patterns } }))))
    };
    let input = match (common, parameter(content)) {
        ("Bash" | "PowerShell" | "Monitor", Some((name, value)))
            if SHELL_FIELDS.contains(&name) && !is_allow =>
        {
            field_is(name, value)
        }
        ("Bash" | "PowerShell" | "Monitor", _) => match meant::command(content).filter(|_| !is_allow) {
            Some(other) => json!({ "command": { "runs": [content, other] } }),
            None => json!({ "command": { "runs": content } }),
        },
        (_, Some((name, value)))
            if is_file_tool(common) && has_field(common, name) == Some(true) && !is_allow =>
        {
            field_is(name, value)
        }
        // Claude Code lets an Edit allow read, and a Read deny stop changes.
        ("Read", _) if effect == Effect::Deny => return paths(json!(["Read", "Edit"])),
        ("Edit", _) if is_allow => return paths(json!(["Read", "Edit"])),
        (name @ ("Read" | "Edit"), _) => return paths(name.into()),
        ("Write" | "MultiEdit" | "NotebookEdit" | "Glob" | "Grep", _) if is_allow => {
            return Err(
                "Claude Code ignores a path on this tool, and takes only `Read(...)` and `Edit(...)`",
            );
        }
        ("Write" | "MultiEdit" | "NotebookEdit", _) => return paths("Edit".into()),
        (name @ ("Glob" | "Grep"), _) => return paths(name.into()),
        ("WebFetch", Some(("domain", host))) => json!({ "url": { "domain": host.trim() } }),
        ("WebFetch", it) if it.is_none_or(|(name, _)| has_field(common, name) != Some(true)) => {
            return Err("a host is written as `domain:example.com`");
        }
        ("Skill", _) => match content.strip_suffix(" *").or(content.strip_suffix(":*")) {
            Some(name) if content.ends_with(":*") => {
                json!({ "skill": { "pattern": format!("^{}(:|$)", regex::escape(name)) } })
            }
            name => field_is("skill", name.unwrap_or(content)),
        },
        ("Agent" | "Task", it)
            if it.is_none_or(|(name, _)| {
                !["model", "isolation", "run_in_background", "subagent_type"].contains(&name)
            }) =>
        {
            field_is("subagent_type", content)
        }
        (_, Some((name, value))) if !is_allow && has_field(common, name) != Some(false) => {
            field_is(name, value)
        }
        _ => return Err("Claude Code takes no such condition on this tool"),
    };
    Ok((tool.into(), Some(input)))
}

pub fn as_list(value: Value) -> Vec<Value> {
    if let Value::Array(items) = value { items } else { vec![value] }
}

fn field_is(name: &str, value: &str) -> Value {
    let condition = match serde_json::from_str::<Value>(value) {
        _ if value.contains('*') => {
            json!({ "pattern": format!("(?s)^{}$", regex::escape(value).replace("\\*", ".*")) })
        }
        Ok(literal @ (Value::Bool(_) | Value::Number(_))) => json!({ "enum": [literal, value] }),
        _ => json!({ "const": value }),
    };
    json!({ name: condition })
}

/// The patterns that mean in a policy what this one means in its settings file.
fn anchored(pattern: &str, effect: Effect, anchor: Option<&str>) -> Result<Value, &'static str> {
    let parsed = PathPattern::parse(pattern)?;
    let Some(folder) = anchor.filter(|_| parsed.starts_at_project()) else { return Ok(pattern.into()) };
    let (negation, path) = pattern.split_at(usize::from(parsed.negated));
    let moved = format!("{negation}{folder}{path}");
    let was_meant_absolute = parsed.looks_absolute() && effect != Effect::Allow && !parsed.negated;
    Ok(if was_meant_absolute { json!([moved, format!("/{path}")]) } else { moved.into() })
}
