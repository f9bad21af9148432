//! One entry of a permission list, such as `Bash(npm test *)`.

use serde_json::{Value, json};

use crate::Effect;
use crate::paths::PathPattern;
use crate::runs::is_odd_space;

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

/// What a malformed deny or ask was plainly meant to say.
pub fn mend(entry: &str) -> Option<String> {
    if entry.contains(is_odd_space) {
        return Some(
            entry.replace(|c: char| is_odd_space(c) && c.is_whitespace(), " ").replace(is_odd_space, ""),
        );
    }
    // Slash commands have become skills.
    if let Some(command) = entry.trim().strip_prefix("SlashCommand") {
        let name = command.trim_start_matches([':', '(', '/']).split([':', ')', ' ']).next()?;
        return Some(format!("Skill({name}:*)")).filter(|_| !name.is_empty() && !name.contains('*'));
    }
    let (tool, rest) = entry.trim().split_once('(')?;
    let content = match rest.rsplit_once(')') {
        Some((content, after)) if after.contains('*') && after.chars().all(|c| " :*".contains(c)) => {
            format!("{}*", content.trim_end_matches('*'))
        }
        Some((content, after)) if after.chars().all(|c| " ,;".contains(c)) => content.to_owned(),
        Some(_) => return None,
        None if tool.trim() == "Bash" => format!("{}*", rest.trim_end_matches(":*").trim_end_matches('*')),
        None => rest.to_owned(),
    };
    Some(format!("{}({content})", tool.trim())).filter(|mended| split(mended).is_ok())
}

/// The `tool` and `input` of the rule. `anchor` is the folder that a leading slash stands for, if not the project.
pub fn translate(
    tool: &str,
    content: Option<&str>,
    effect: Effect,
    anchor: Option<&str>,
) -> Result<(Value, Option<Value>), &'static str> {
    let is_allow = effect == Effect::Allow;
    if crate::Tool::named(tool).name() != tool && is_allow {
        return Err("Claude Code has no tool of this name");
    }
    let Some(content) = content.filter(|content| *content != "*") else { return Ok((tool.into(), None)) };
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
    let parameter = content.split_once(':').filter(|(name, _)| crate::shell::is_name(name));
    let paths = |tools: Value| {
        let mut patterns = anchored(content, effect, anchor)?;
        for meant in plainly_meant(content).iter().filter(|_| !is_allow) {
            let more = anchored(meant, effect, anchor).ok();
            patterns = [patterns].into_iter().chain(more).flat_map(as_list).collect();
        }
        Ok((tools, Some(json!({ "file_path": { "path": patterns } }))))
    };
    let input = match (crate::Tool::named(tool).name(), parameter) {
        ("Bash" | "PowerShell" | "Monitor", Some((name, value)))
            if SHELL_FIELDS.contains(&name) && !is_allow =>
        {
            field_is(name, value)
        }
        ("Bash" | "PowerShell" | "Monitor", _) => json!({ "command": { "runs": content } }),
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
        ("WebFetch", _) if !is_allow && parameter.is_none_or(|(name, _)| name.starts_with("http")) => {
            let host = content.rsplit("://").next().and_then(|rest| rest.split('/').next());
            json!({ "url": { "domain": host } })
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
        (_, Some((name, value))) if !is_allow => field_is(name, value),
        _ => return Err("Claude Code takes no such condition on this tool"),
    };
    Ok((tool.into(), Some(input)))
}

pub fn as_list(value: Value) -> Vec<Value> {
    if let Value::Array(items) = value { items } else { vec![value] }
}

/// What a path was meant to stop if it is written as in a shell or a `Bash` rule: `"${HOME}/*.{pem,key}"`, `.env:*`.
fn plainly_meant(written: &str) -> Vec<String> {
    const MAX_CHOICES: usize = 32;
    let mut path = written.trim().trim_matches(['"', '\'']).replace("${HOME}", "~");
    if let Some(start) = path.strip_suffix(":*") {
        path = format!("{start}*");
    }
    if path.split('\\').skip(1).any(|rest| rest.starts_with(char::is_alphanumeric))
        && !path.contains([':', '/'])
    {
        path = path.replace('\\', "/");
    }
    let braces = path.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?)));
    match braces.filter(|(_, (choices, _))| choices.contains(',')) {
        _ if written.starts_with('!') || path.starts_with('!') => Vec::new(),
        Some((start, (choices, end))) => {
            choices.split(',').take(MAX_CHOICES).map(|choice| format!("{start}{choice}{end}")).collect()
        }
        None => Vec::from_iter((path != written).then_some(path)),
    }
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
