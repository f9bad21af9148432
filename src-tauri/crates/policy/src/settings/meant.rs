//! What a deny or ask was plainly meant to stop, where Claude Code reads it otherwise or not at all.

use super::entry::{parameter, split};
use crate::conditions::{COMMAND_FIELD, PATH_FIELDS};
use crate::load_error::closest;
use crate::runs::is_odd_space;
use crate::tool::{SHELLS, built_in_names, common_name, is_known};
use crate::tool_fields::is_file_tool;

const MAX_CHOICES: usize = 32;

/// The entries that a malformed one stands for. Empty if that is not plain.
pub fn entries(entry: &str) -> Vec<String> {
    let entry = repunctuated(entry).unwrap_or_else(|| entry.to_owned());
    let Ok((written, content)) = split(&entry) else { return Vec::new() };
    let tool = tool(written, content.is_some()).or(common_name(written)).unwrap_or(written);
    let contents = match content {
        None => return vec![tool.to_owned()],
        Some(content) if tool == "WebFetch" => hosts(content),
        Some(content) => vec![without_main_field(tool, content).unwrap_or(content).to_owned()],
    };
    contents.iter().map(|content| format!("{tool}({content})")).collect()
}

/// The built-in tool that this name is a slip for. A bare name may be a tool that is newer than our list.
pub fn tool(name: &str, has_content: bool) -> Option<&'static str> {
    if is_known(name) || common_name(name).is_some() || name.contains('*') {
        return None;
    }
    closest(name, built_in_names()).filter(|it| has_content || name.replace('_', "").eq_ignore_ascii_case(it))
}

/// `rm *` for `command:rm *`. Claude Code takes the command or the path without its field's name.
pub fn without_main_field<'c>(tool: &str, content: &'c str) -> Option<&'c str> {
    let (name, value) = parameter(content)?;
    // `command:*` is a rule about the shell's own `command`.
    let is_command = SHELLS.contains(&tool) && name == COMMAND_FIELD && value != "*";
    (is_command || (is_file_tool(tool) && PATH_FIELDS.contains(&name))).then_some(value.trim())
}

fn repunctuated(entry: &str) -> Option<String> {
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
    Some(format!("{}({content})", tool.trim()))
}

/// `domain:` conditions for a list of hosts or addresses. None if it has other words.
fn hosts(content: &str) -> Vec<String> {
    let content = content.to_lowercase().replace("domain:", " ").replace("domain=", " ");
    let items = content.split([',', ';', '|', ' ', '"', '\'']).filter(|item| !item.is_empty());
    let hosts = items.flat_map(|item| {
        let address = item.split_once("://").map_or(item, |(_, rest)| rest);
        let host = address.split('/').next().unwrap_or_default();
        let port =
            host.rsplit_once(':').filter(|(_, port)| port.chars().all(|c| c.is_ascii_digit() || c == '*'));
        let host = port.map_or(host, |(host, _)| host);
        match host.strip_prefix('.') {
            Some(parent) => vec![format!("domain:{parent}"), format!("domain:*.{parent}")],
            None => vec![format!("domain:{host}")],
        }
    });
    let hosts: Vec<String> = hosts.collect();
    let is_host = |it: &String| it.contains(['.', '*', '[']) || it.ends_with(":localhost");
    if hosts.iter().all(is_host) { hosts } else { Vec::new() }
}

/// A command in quotes, or with a colon for a space, as in `git push:*--force*` and `git:reset*`.
pub fn command(written: &str) -> Option<String> {
    let written = written.trim();
    let unquoted = ['"', '\''].into_iter().find_map(|quote| {
        written.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote))
    });
    let text = unquoted.unwrap_or(written);
    let is_space = |at: usize| {
        let (before, after) = (&text[..at], &text[at + 1..]);
        let ends_a_word = after.starts_with('*') && before.ends_with(char::is_alphanumeric);
        after != "*" && (ends_a_word || (before.len() > 1 && crate::shell::is_name(before)))
    };
    let meant: String =
        text.char_indices().map(|(at, c)| if c == ':' && is_space(at) { ' ' } else { c }).collect();
    (meant != written).then_some(meant)
}

/// A path that is written as in a shell or a `Bash` rule: `"${HOME}/*.{pem,key}"`, `.env:*`, `a/**, b/**`.
pub fn paths(written: &str) -> Vec<String> {
    let items = written.split(", ").filter(|_| !written.contains('{'));
    let all = [written].into_iter().chain(items.filter(|item| *item != written)).map(path);
    let all = all.flat_map(|path| without_braces(&path));
    let is_new = |path: &String| path != written && !path.starts_with('!') && !written.starts_with('!');
    all.filter(is_new).collect()
}

fn path(written: &str) -> String {
    let mut path = written.trim().trim_matches(['"', '\'']).to_owned();
    if let Some(start) = path.strip_suffix(":*") {
        path = format!("{start}*");
    }
    if path.split('\\').skip(1).any(|rest| rest.starts_with(char::is_alphanumeric) || rest.starts_with("**"))
        && !path.contains([':', '/'])
    {
        path = path.replace('\\', "/");
    }
    match leading_variable(&path) {
        Some(("HOME" | "USERPROFILE", rest)) if !written.starts_with("$HOME/") => format!("~{rest}"),
        Some(("CLAUDE_PROJECT_DIR" | "PWD", rest)) => format!(".{rest}"),
        _ => path,
    }
}

/// The name in `$NAME/`, `${NAME}/` or `%NAME%/` at the start of a path, and what follows it.
pub fn leading_variable(path: &str) -> Option<(&str, &str)> {
    let (first, rest) = path.split_at(path.find(['/', '\\']).unwrap_or(path.len()));
    let name = first.strip_prefix(['$', '%'])?.trim_matches(['{', '}', '%']);
    (crate::shell::is_name(name) && !name.contains(char::is_lowercase)).then_some((name, rest))
}

fn without_braces(path: &str) -> Vec<String> {
    let (mut all, mut rest) = (vec![String::new()], path);
    while let Some((start, after)) = rest.split_once('{')
        && let Some((choices, end)) = after.split_once('}').filter(|(choices, _)| choices.contains(','))
    {
        let longer = all
            .iter()
            .flat_map(|so_far| choices.split(',').map(move |it| format!("{so_far}{start}{}", it.trim())));
        (all, rest) = (longer.take(MAX_CHOICES).collect(), end);
    }
    all.into_iter().map(|start| start + rest).collect()
}
