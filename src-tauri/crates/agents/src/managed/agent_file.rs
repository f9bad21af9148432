//! Reads an agent's definition: `agent.md`, YAML, JSON, or a saved session or thread.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::toolbox::Toolbox;

const MAX_FILE_BYTES: u64 = 16 * 1024 * 1024;

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct AgentFileError {
    path: PathBuf,
    problem: String,
}

/// An agent, as far as its tools go.
#[derive(Debug, Clone, PartialEq)]
pub struct AgentConfig {
    pub id: Option<String>,
    pub name: Option<String>,
    pub toolbox: Toolbox,
}

impl AgentConfig {
    pub fn read(path: &Path) -> Result<Self, AgentFileError> {
        let document = read_document(path)?;
        let agent = document.get("agent").filter(|agent| agent.is_object()).unwrap_or(&document);
        if !["name", "model", "tools"].iter().any(|key| agent.get(key).is_some()) {
            return Err(problem(path, "this is no agent: it has no `name`, `model` or `tools`"));
        }
        let mut entries = Vec::new();
        match &agent["tools"] {
            Value::Null => {}
            Value::Array(tools) => tools.iter().try_for_each(|tool| splice(path, tool, &mut entries))?,
            _ => return Err(problem(path, "`tools` must be a list")),
        }
        let text = |key: &str| agent[key].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        Ok(Self { id: text("id"), name: text("name"), toolbox: Toolbox::new(entries) })
    }
}

/// A string under `tools` names files whose content takes its place.
fn splice(agent: &Path, tool: &Value, entries: &mut Vec<Value>) -> Result<(), AgentFileError> {
    let Some(pattern) = tool.as_str() else { return add(agent, tool.clone(), entries) };
    let folder = glob::Pattern::escape(&agent.parent().unwrap_or(agent).to_string_lossy());
    let files = glob::glob(&Path::new(&folder).join(pattern).to_string_lossy())
        .map_err(|error| problem(agent, format!("{pattern:?} under `tools`: {error}")))?
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| problem(agent, error))?;
    if files.is_empty() {
        return Err(problem(agent, format!("{pattern:?} under `tools` matches no file")));
    }
    files.iter().try_for_each(|file| match read_document(file)? {
        Value::Array(tools) => tools.into_iter().try_for_each(|tool| add(file, tool, entries)),
        tool => add(file, tool, entries),
    })
}

fn add(file: &Path, tool: Value, entries: &mut Vec<Value>) -> Result<(), AgentFileError> {
    let number = entries.len() + 1;
    let fault = |what: &str| Err(problem(file, format!("entry {number} of `tools` {what}")));
    let settings =
        || tool["configs"].as_array().into_iter().flatten().chain([&tool["default_config"], &tool]);
    match tool["type"].as_str() {
        None => return fault("has no `type`"),
        Some("mcp_toolset") if !tool["mcp_server_name"].is_string() => {
            return fault("has no `mcp_server_name`");
        }
        Some("custom") if !tool["name"].is_string() => return fault("has no `name`"),
        _ if !tool["configs"].is_null() && !tool["configs"].is_array() => {
            return fault("needs a list as `configs`");
        }
        _ if settings()
            .any(|it| !it["permission_policy"].is_null() && !it["permission_policy"]["type"].is_string()) =>
        {
            return fault("needs its `permission_policy` in the form {type: always_ask}");
        }
        _ if settings().any(|it| !it["enabled"].is_null() && !it["enabled"].is_boolean()) => {
            return fault("needs true or false as `enabled`");
        }
        _ => {}
    }
    entries.push(tool);
    Ok(())
}

fn read_document(path: &Path) -> Result<Value, AgentFileError> {
    if std::fs::metadata(path).is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
        return Err(problem(path, "the file is larger than 16 MB"));
    }
    let text = std::fs::read_to_string(path).map_err(|error| problem(path, error))?;
    let text = text.trim_start_matches('\u{feff}');
    if path.extension().is_some_and(|kind| kind == "json") {
        return serde_json::from_str(text).map_err(|error| problem(path, error));
    }
    let is_markdown = path.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("md"));
    let yaml = match front_matter(text) {
        Some(yaml) => yaml,
        None if is_markdown => {
            return Err(problem(path, "it must start with front matter between two `---` lines"));
        }
        None => text,
    };
    serde_saphyr::from_str(yaml).map_err(|error| problem(path, error))
}

/// The text up to the second `---` line. The first stays, so that an error's line number is the file's.
fn front_matter(text: &str) -> Option<&str> {
    let mut end = 0;
    let mut opened = false;
    for line in text.split_inclusive('\n') {
        match line.trim_end() {
            "---" if opened => return Some(&text[..end]),
            "---" => opened = true,
            "" => {}
            _ if !opened => return None,
            _ => {}
        }
        end += line.len();
    }
    None
}

fn problem(path: &Path, problem: impl ToString) -> AgentFileError {
    AgentFileError { path: path.to_owned(), problem: problem.to_string() }
}
