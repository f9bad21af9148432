//! Gemini CLI's tools in the terms that rules use.

use std::path::Path;

use percent_encoding::percent_decode_str;
use sayso_policy::{Call, Tool};
use serde_json::Value;
use url::Url;

use crate::local::translated::Reading;

const NAMES: [(&str, &str); 11] = [
    ("run_shell_command", "Bash"),
    ("read_file", "Read"),
    ("read_many_files", "Read"),
    ("write_file", "Write"),
    ("replace", "Edit"),
    ("glob", "Glob"),
    ("list_directory", "Glob"),
    ("grep_search", "Grep"),
    ("search_file_content", "Grep"),
    ("google_web_search", "WebSearch"),
    ("invoke_agent", "Agent"),
];

pub fn common_name(name: &str) -> Tool {
    Tool::named(NAMES.iter().find(|(own, _)| *own == name).map_or(name, |(_, common)| common))
}

/// A shell command can name a folder of its own.
pub fn working_folder(call: &Call, cwd: String) -> String {
    match call.input.string("dir_path").filter(|_| call.tool.name() == "Bash") {
        Some(folder) => Path::new(&cwd).join(folder).to_string_lossy().into_owned(),
        None => cwd,
    }
}

/// A tool ignores the fields that it does not know, so none of them may stand in for one that it reads.
pub fn readings(call: &Call) -> Vec<Reading> {
    let input = call.input.value();
    let with = |tool, fields: &[(&str, Value)]| {
        let mut input = input.clone();
        for (key, value) in fields {
            match value {
                Value::Null => drop(input.as_object_mut().map(|input| input.remove(*key))),
                value => input[key] = value.clone(),
            }
        }
        Reading::As(tool, input)
    };
    let each_path = |tool, from, to, more: &[(&str, Value)]| match call.input.string(from) {
        Some(path) => spellings(path)
            .into_iter()
            .map(|path| with(tool, &[more, &[(to, path.into())]].concat()))
            .collect(),
        None => vec![with(tool, &[more, &[(to, input[from].clone())]].concat())],
    };
    let search = |glob: Value| {
        [("glob", glob), ("include", Value::Null), ("type", Value::Null), ("output_mode", "content".into())]
    };
    let has = |key| input.get(key).is_some();
    match call.tool.name() {
        "Read" if has("include") => {
            let patterns = input["include"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let read = |path: &str| match path.contains(['*', '?', '[', '{']) {
                true => with(
                    "Grep",
                    &[&search(path.into())[..], &[("pattern", ".".into()), ("path", Value::Null)]].concat(),
                ),
                false => with("Read", &[("file_path", path.into())]),
            };
            let one_file = has("file_path").then(|| each_path("Read", "file_path", "file_path", &[]));
            patterns.flat_map(spellings).map(|path| read(&path)).chain(one_file.unwrap_or_default()).collect()
        }
        "Read" => each_path("Read", "file_path", "file_path", &[]),
        "Write" => each_path("Write", "file_path", "file_path", &[]),
        "Edit" => {
            let mut readings = each_path("Edit", "file_path", "file_path", &[]);
            if is_searched_for(call) {
                readings.push(Reading::Doubt(
                    "No file has this path, so Gemini CLI would search for one that ends in it.",
                ));
            }
            readings
        }
        "Glob" => each_path("Glob", "dir_path", "path", &[]),
        "Grep" => each_path("Grep", "dir_path", "path", &search(input["include_pattern"].clone())),
        "Agent" => vec![with("Agent", &[("subagent_type", input["agent_name"].clone())])],
        "WebFetch" => {
            let words = call
                .input
                .string("prompt")
                .unwrap_or_default()
                .split(|c: char| c.is_whitespace() || c == '\u{feff}');
            words
                .filter(|word| word.contains("://"))
                .map(|url| with("WebFetch", &[("url", url.into())]))
                .chain(has("url").then_some(Reading::Unchanged))
                .collect()
        }
        _ => vec![Reading::Unchanged],
    }
}

/// Gemini CLI may drop a leading `@` and NUL characters from a path, and decode it as a URL.
fn spellings(path: &str) -> Vec<String> {
    let mut spellings = vec![path.to_owned()];
    let changes: [fn(&str) -> Option<String>; 5] = [
        |path| Some(path.replace('\0', "")),
        |path| Some(path.strip_prefix('@')?.trim_start_matches(['/', '\\']).to_owned()),
        |path| {
            Some(
                Url::parse(path)
                    .ok()
                    .filter(|url| url.scheme() == "file")?
                    .to_file_path()
                    .ok()?
                    .to_str()?
                    .to_owned(),
            )
        },
        |path| Some(percent_decode_str(path).decode_utf8().ok()?.into_owned()),
        |path| Some(percent_decode_str(path).decode_utf8().ok()?.into_owned()),
    ];
    for change in changes {
        for changed in spellings.iter().filter_map(|path| change(path)).collect::<Vec<_>>() {
            if !spellings.contains(&changed) {
                spellings.push(changed);
            }
        }
    }
    spellings
}

fn is_searched_for(call: &Call) -> bool {
    let path = Path::new(call.input.string("file_path").unwrap_or_default());
    call.input.string("old_string").is_some_and(|old| !old.is_empty())
        && path.is_relative()
        && !Path::new(call.cwd.as_deref().unwrap_or_default()).join(path).exists()
}

#[cfg(test)]
mod tests {
    use sayso_policy::{Input, Source};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_search_is_not_narrowed_by_fields_that_only_the_rules_would_read() {
        let input =
            Input::parse(r#"{"pattern": "key", "path": "docs", "glob": "*.md", "type": "md"}"#).unwrap();
        assert_eq!(
            readings(&Call::new(Source::Gemini, common_name("grep_search"), input)),
            [Reading::As("Grep", json!({ "pattern": "key", "output_mode": "content" }))]
        );
    }
}
