//! One condition on one tool, as what stands in the parentheses of Claude Code's entries.

use serde_json::Value;

use crate::Effect;
use crate::conditions::{Check, Test, URL_FIELD};
use crate::paths::PathPattern;
use crate::tool::{SHELLS, server_of};

type Contents = Vec<Result<String, &'static str>>;

/// Each of the condition's patterns or values, or why it cannot be written.
pub fn contents(tool: &str, check: &Check, effect: Effect) -> Contents {
    let is_path = matches!(tool, "Read" | "Edit") && check.is_on_path();
    match &check.test {
        Test::Runs(patterns) if SHELLS.contains(&tool) && check.is_on_command() => {
            patterns.iter().map(|pattern| Ok(pattern.source.clone())).collect()
        }
        Test::Path(patterns)
            if is_path && effect == Effect::Allow && patterns.iter().any(|it| it.negated) =>
        {
            vec![Err("Claude Code makes no `!` exception to an allow")]
        }
        Test::Path(patterns) if is_path => patterns.iter().flat_map(|it| path(it, effect)).collect(),
        Test::Domain(patterns) if tool == "WebFetch" && check.field == URL_FIELD => {
            patterns.iter().map(|it| Ok(format!("domain:{}", it.source))).collect()
        }
        Test::OneOf(values) if is_path => values.iter().flat_map(|it| one_path(it, effect)).collect(),
        Test::OneOf(values) => values.iter().map(|it| literal(tool, check, it, effect)).collect(),
        _ => vec![Err("settings have no such condition for this tool")],
    }
}

fn literal(tool: &str, check: &Check, value: &Value, effect: Effect) -> Result<String, &'static str> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let is_main_field = match (tool, &*check.field) {
        ("Agent" | "Task", "subagent_type") | ("Skill", "skill") => true,
        _ => SHELLS.contains(&tool) && check.is_on_command(),
    };
    let is_ignored = match server_of(tool) {
        Some(server) => server == tool,
        None => check.is_on_path() || check.field == URL_FIELD || tool == "Skill",
    };
    if text.contains(['*', '\n']) || text.is_empty() || value.is_object() || value.is_array() {
        Err("its value would read as a pattern")
    } else if is_main_field {
        Ok(text)
    } else if effect == Effect::Allow || check.field.starts_with('/') {
        Err("settings cannot allow by a field, or look into a nested one")
    } else if is_ignored || tool.contains('*') {
        Err("settings have no such condition for this tool")
    } else {
        Ok(format!("{}:{text}", check.field))
    }
}

fn one_path(value: &Value, effect: Effect) -> Contents {
    let text = value.as_str().unwrap_or_default();
    // An entry covers all that is inside, so an allow has to look like a file.
    let name = text.rsplit(['/', '\\']).next().unwrap_or_default();
    let is_file =
        name.rsplit_once('.').is_some_and(|(stem, end)| !stem.is_empty() && !["", "d"].contains(&end));
    match PathPattern::literal(text.trim_start_matches("./")).filter(|_| !text.is_empty()) {
        Some(_) if effect == Effect::Allow && !is_file => vec![Err("its path would cover a whole folder")],
        Some(_) if text.contains('\\') && !text.contains(':') => {
            vec![Err("its value would read as a pattern")]
        }
        Some(pattern) if pattern.starts_at_project() && effect != Effect::Allow => {
            let here = PathPattern::parse(&format!(".{}", pattern.source));
            here.map_or_else(|why| vec![Err(why)], |here| path(&here, effect))
        }
        Some(pattern) => path(&pattern, effect),
        None => vec![Err("its value is no path")],
    }
}

/// The pattern in the forms that Claude Code reads.
fn path(pattern: &PathPattern, effect: Effect) -> Contents {
    let (negation, written) = pattern.source.split_at(usize::from(pattern.negated));
    let is_allow = effect == Effect::Allow;
    let text = match written.as_bytes() {
        [b'\\', b'\\', ..] => return vec![Err("settings have no form for a network path")],
        [b'/', b'/', drive, b':', ..] if drive.is_ascii_alphabetic() => written.replacen(':', "", 1),
        [drive, b':', b'/' | b'\\', ..] | [drive, b':'] if drive.is_ascii_alphabetic() => {
            format!("//{}{}", written[..1].to_lowercase(), written[2..].replace('\\', "/"))
        }
        [b'.' | b'~', b'\\', ..] => written.replace('\\', "/"),
        [b'.' | b'~'] => format!("{written}/**"),
        [b'*'] => "**".to_owned(),
        _ => written.strip_prefix("$HOME/").map_or_else(|| written.to_owned(), |rest| format!("~/{rest}")),
    };
    let is_one_name = |rest: &&str| !rest.trim_end_matches('/').contains('/');
    if pattern.climbs() {
        // Wherever `..` leads, the names after it are the end of the path.
        let end = text.rsplit_once("../").map(|(_, end)| end);
        let end =
            end.filter(|end| !is_allow && !pattern.negated && !end.trim_matches(['*', '/', '.']).is_empty());
        vec![end.map(|end| format!("//**/{end}")).ok_or("Claude Code does not follow `..`")]
    } else if let Some(name) = text.strip_prefix("./").filter(is_one_name).filter(|_| is_allow) {
        // Claude Code finds `./name` at any depth.
        vec![Ok(format!("/{name}"))]
    } else {
        vec![Ok(format!("{negation}{text}"))]
    }
}
