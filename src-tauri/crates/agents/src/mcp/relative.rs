//! A server resolves a relative path in a folder of its own, which the gate does not know.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sayso_desk::{Judgement, PolicyInForce};
use sayso_policy::{Call, Effect, Input};
use serde_json::Value;

use crate::local::translated::{is_held_by_rule, stricter};

/// The engine's mark for text that could be anything.
const ANY_FOLDER: &str = "\0";
const UNNAMED_FOLDER: &str = "<the server's folder>";
const PATH_KEYS: [&str; 6] = ["path", "file", "dir", "folder", "source", "dest"];

/// Judges the call in the gate's folder, and wherever else the server may be. `given` are its own folders.
pub fn judge(policy: &Arc<PolicyInForce>, call: &Call, given: &[PathBuf]) -> Judgement {
    let here = policy.judge(call);
    let mut texts = Vec::new();
    relative_texts("", call.input.value(), &mut texts);
    if texts.is_empty() || here.verdict.effect == Effect::Deny {
        return here;
    }
    let cwd = Path::new(call.cwd.as_deref().unwrap_or("/"));
    let top = cwd.ancestors().last().unwrap_or(cwd);
    let project = call.project.clone().or(call.cwd.clone());
    let mut moved = Call { project, input_schema: None, ..call.clone() };
    let mut judge_in = |folder: &Path, other_input: Option<Value>| {
        moved.cwd = Some(folder.to_string_lossy().into_owned());
        match other_input.and_then(|input| Input::parse(&input.to_string()).ok()) {
            Some(input) => policy.judge(&Call { input, ..moved.clone() }),
            None => policy.judge(&moved),
        }
    };

    // No allow and no exception names this folder.
    let unnamed = judge_in(&top.join(UNNAMED_FOLDER), None);
    // Every rule on this tool's paths may hold here. Rules on the built-in file tools reach the call by a guess,
    // and would make each relative path ask, so the paths that they met are marked, which ends the guessing.
    let mut others = vec![judge_in(&top.join(ANY_FOLDER), None)];
    if let Some(guessed) = others.pop_if(|it| is_held_by_rule(it) && !it.verdict.parts.is_empty()) {
        let paths: Vec<&str> = guessed.verdict.parts.iter().map(|part| part.text.as_str()).collect();
        let mut input = call.input.value().clone();
        mark(&mut input, &paths);
        others.push(judge_in(&top.join(ANY_FOLDER), Some(input)));
    }
    // Those rules and the guard are tried in each folder that the server is likely to be in.
    texts.retain(|(_, text)| text.contains(['/', '\\', '.']));
    if !texts.is_empty() {
        let machine = policy.surroundings(call.source);
        let above_sayso = machine.sayso_home.into_iter().flat_map(|home| Path::new(home).ancestors().skip(1));
        let folders = cwd.ancestors().skip(1).chain(above_sayso).chain(machine.home.map(Path::new));
        // The engine takes a text with a space for a path only if it is absolute.
        texts.retain(|(key, text)| {
            text.contains(' ') && PATH_KEYS.iter().any(|word| key.to_lowercase().contains(word))
        });
        for folder in BTreeSet::from_iter(folders.chain(given.iter().map(PathBuf::as_path))) {
            others.push(judge_in(folder, None));
            if !texts.is_empty() {
                let paths = texts.iter().map(|(_, text)| folder.join(text).to_string_lossy().into_owned());
                let mut input = call.input.value().clone();
                input[ANY_FOLDER] = paths.collect();
                others.push(judge_in(folder, Some(input)));
            }
        }
    }
    others.into_iter().filter(is_held_by_rule).chain([unnamed]).map(as_doubt).fold(here, stricter)
}

fn as_doubt(mut judgement: Judgement) -> Judgement {
    if is_held_by_rule(&judgement) {
        let verdict = &mut judgement.verdict;
        (verdict.effect, verdict.message) = (Effect::Ask, None);
        verdict.reason_code = Some("doubt".to_owned());
        verdict.reason =
            "The server decides where a relative path starts, so this rule may match.".to_owned();
        verdict.parts.clear();
    }
    judgement
}

/// Each text that is no absolute path, with its key.
fn relative_texts<'a>(key: &'a str, value: &'a Value, found: &mut Vec<(&'a str, &'a str)>) {
    match value {
        Value::Object(fields) => fields.iter().for_each(|(key, value)| relative_texts(key, value, found)),
        Value::Array(items) => items.iter().for_each(|item| relative_texts(key, item, found)),
        Value::String(text) if !Path::new(text).is_absolute() => found.push((key, text)),
        _ => {}
    }
}

fn mark(value: &mut Value, paths: &[&str]) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|value| mark(value, paths)),
        Value::Array(items) => items.iter_mut().for_each(|item| mark(item, paths)),
        Value::String(text) if paths.contains(&text.as_str()) => *text = format!("{ANY_FOLDER}/{text}"),
        _ => {}
    }
}
