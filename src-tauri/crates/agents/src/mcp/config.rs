//! Puts the gate in front of the servers in a client's JSON configuration, and takes it out again.
//!
//! A wrapped entry holds all that is needed to restore it, so the file can be edited in between.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use jsonc_parser::cst::{CstArray, CstNode, CstObject, CstObjectProp};
use sayso_desk::Home;
use serde::Serialize;
use serde_json::{Map, Value, json};
use url::Url;

use crate::doctor::{Condition, Finding, Patient};
use crate::http::is_loopback;
use crate::local::json_file::{
    Dialect, JsonFile, has_comment, property, property_or_add, read_or_empty, rename, replace, to_cst,
};
use crate::local::{SettingsError, is_sayso};

/// The files that were wrapped, one path a line, for `sayso doctor`.
const KNOWN_FILES: &str = "mcp-clients.txt";
/// Given as `--url`, it stands for the environment variable of this name.
pub const URL_VARIABLE: &str = "SAYSO_URL";

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ServerChange {
    pub server: String,
    #[serde(flatten)]
    pub rewrite: Rewrite,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "result", content = "why", rename_all = "snake_case")]
pub enum Rewrite {
    Wrapped,
    Restored,
    Unchanged,
    Skipped(&'static str),
}

/// Wraps the servers named in `only`, or with none all that can be.
pub fn connect(
    home: &Home,
    path: &Path,
    only: &[String],
    sayso: &Path,
) -> Result<Vec<ServerChange>, SettingsError> {
    let changes = rewrite(path, only, |name, entry| {
        let mut gate = vec!["mcp".to_owned(), "--name".to_owned(), name.to_owned()];
        // Many clients start a server with next to no environment.
        if ["SAYSO_HOME", "XDG_CONFIG_HOME"].iter().any(|variable| env::var_os(variable).is_some()) {
            gate.extend(["--home".to_owned(), home.path().to_string_lossy().into_owned()]);
        }
        wrap(entry, &sayso.to_string_lossy(), gate, !only.is_empty())
    })?;
    let mut known = known_files(home);
    if known.insert(fs::canonicalize(path).unwrap_or(path.to_owned())) {
        let _ = home.create();
        replace(
            &home.path().join(KNOWN_FILES),
            &known.iter().map(|path| format!("{}\n", path.display())).collect::<String>(),
        )?;
    }
    Ok(changes)
}

pub fn disconnect(path: &Path, only: &[String]) -> Result<Vec<ServerChange>, SettingsError> {
    rewrite(path, only, |_, entry| restore(entry).map_or(Rewrite::Unchanged, |()| Rewrite::Restored))
}

fn rewrite(
    path: &Path,
    only: &[String],
    change: impl Fn(&str, &CstObject) -> Rewrite,
) -> Result<Vec<ServerChange>, SettingsError> {
    fs::metadata(path).map_err(|cause| SettingsError::Read { path: path.to_owned(), cause })?;
    let file = JsonFile::open(path, Dialect::Loose)?;
    let servers = servers(&file.object()?);
    if servers.is_empty() {
        return Err(file.wrong_shape("\"mcpServers\"", "an object with at least one server"));
    }
    if let Some(name) = only.iter().find(|name| servers.iter().all(|(listed, _)| listed != *name)) {
        return Err(file.wrong_shape(&format!("{name:?}"), "one of its servers"));
    }
    let before = file.value();
    let chosen = servers.into_iter().filter(|(name, _)| only.is_empty() || only.contains(name));
    let changes =
        chosen.map(|(server, entry)| ServerChange { rewrite: change(&server, &entry), server }).collect();
    if file.value() != before {
        file.save()?;
    }
    Ok(changes)
}

/// Most clients say `mcpServers`, and VS Code `servers`. Claude Code also keeps a list for each project.
fn servers(root: &CstObject) -> Vec<(String, CstObject)> {
    let members = |object: &CstObject, key| {
        let members =
            property(object, key).and_then(|list| list.object_value()).map(|list| list.properties());
        members
            .into_iter()
            .flatten()
            .filter_map(|member| Some((member.decoded_name()?, member.object_value()?)))
    };
    let in_projects = members(root, "projects").flat_map(|(_, project)| members(&project, "mcpServers"));
    members(root, "mcpServers").chain(members(root, "servers")).chain(in_projects).collect()
}

/// The arguments of an entry that already runs the gate. One that is no string is given as its JSON.
fn gate_arguments(entry: &Value) -> Option<Vec<String>> {
    let word = |word: &Value| word.as_str().map_or_else(|| word.to_string(), Into::into);
    let arguments: Vec<String> = entry["args"].as_array()?.iter().map(word).collect();
    let is_gate = arguments.first()? == "mcp" && arguments.iter().any(|word| word.starts_with("--name"));
    (is_gate && is_sayso(entry["command"].as_str()?)).then_some(arguments)
}

fn wrap(entry: &CstObject, sayso: &str, mut gate: Vec<String>, is_named: bool) -> Rewrite {
    let old = entry.to_serde_value().unwrap_or_default();
    let set = |key, value: &str| property(entry, key).map(|field| field.set_value(value.into()));
    if gate_arguments(&old).is_some() {
        if old["command"] == sayso {
            return Rewrite::Unchanged;
        }
        set("command", sayso);
        return Rewrite::Wrapped;
    }
    if let (Some(program), Some(command)) = (old["command"].as_str(), property(entry, "command")) {
        gate.extend(["--".to_owned(), program.to_owned()]);
        match property(entry, "args").map(|args| args.array_value()) {
            Some(Some(args)) => {
                gate.into_iter().enumerate().for_each(|(at, word)| drop(args.insert(at, word.into())))
            }
            Some(None) => return Rewrite::Skipped("its \"args\" is no list"),
            // Put before the command, which tells `restore` that there were none.
            None => drop(entry.insert(command.property_index(), "args", to_cst(json!(gate)))),
        }
        set("command", sayso);
        return Rewrite::Wrapped;
    }

    let (Some(url), Some(url_field), Some("http")) =
        (old["url"].as_str(), property(entry, "url"), old["type"].as_str())
    else {
        return Rewrite::Skipped("it has neither a \"command\" nor \"type\": \"http\"");
    };
    let headers = old["headers"].as_object();
    if old.get("env").is_some()
        || old.get("args").is_some()
        || old.get("oauth").is_some()
        || old.get("headersHelper").is_some()
        || !has_plain_headers(entry)
    {
        return Rewrite::Skipped("it has settings that the gate cannot carry over");
    }
    if !is_named && headers.is_none_or(Map::is_empty) && !Url::parse(url).is_ok_and(|url| is_loopback(&url)) {
        return Rewrite::Skipped(
            "it may sign in with OAuth, which the gate cannot do; --server wraps it anyway",
        );
    }
    // Other users of the machine can read a process's arguments, but not its environment.
    // Some servers take their key in the address, even in its path.
    gate.extend(["--url".to_owned(), URL_VARIABLE.to_owned()]);
    let variables = property(entry, "headers")
        .unwrap_or_else(|| entry.insert(url_field.property_index() + 1, "env", to_cst(json!({}))));
    rename(&variables, "env");
    let variables = variables.object_value_or_set();
    for (number, header) in (1..).zip(variables.properties()) {
        let variable = format!("SAYSO_HEADER_{number}");
        gate.extend([
            "--header".to_owned(),
            format!("{}={variable}", header.decoded_name().unwrap_or_default()),
        ]);
        rename(&header, &variable);
    }
    variables.append(URL_VARIABLE, url.into());
    set("type", "stdio");
    entry.insert(url_field.property_index() + 1, "args", to_cst(json!(gate)));
    url_field.replace_with("command", sayso.into());
    Rewrite::Wrapped
}

/// Whether its headers, if it has any, are texts under different names.
fn has_plain_headers(entry: &CstObject) -> bool {
    let Some(field) = property(entry, "headers") else { return true };
    field.object_value().is_some_and(|headers| {
        let read = headers.to_serde_value().unwrap_or_default();
        let texts = read.as_object().into_iter().flatten().filter(|(_, value)| value.is_string());
        texts.count() == headers.properties().len()
    })
}

fn restore(entry: &CstObject) -> Option<()> {
    let old = entry.to_serde_value()?;
    let gate = gate_arguments(&old)?;
    let (command, args) = (property(entry, "command")?, property(entry, "args")?);
    if let Some(separator) = gate.iter().position(|word| word == "--") {
        command.set_value(gate.get(separator + 1)?.as_str().into());
        if gate.len() == separator + 2 && args.property_index() + 1 == command.property_index() {
            args.remove();
        } else {
            remove_first(&args.array_value()?, separator + 2);
        }
        return Some(());
    }
    let values_of = |flag| gate.windows(2).filter(move |pair| pair[0] == flag).map(|pair| pair[1].as_str());
    let url = match values_of("--url").next()? {
        URL_VARIABLE => old["env"][URL_VARIABLE].as_str()?,
        url => url,
    };
    let headers: Vec<_> = values_of("--header").filter_map(|pair| pair.split_once('=')).collect();
    // An entry written by hand may take its headers from the client's own environment.
    if !headers.iter().all(|(_, variable)| old["env"][variable].is_string()) {
        return None;
    }
    restore_headers(entry, &headers, &old["env"]);
    match property(entry, "type") {
        Some(kind) => kind.set_value("http".into()),
        None => drop(entry.insert(0, "type", "http".into())),
    }
    args.remove();
    command.replace_with("url", url.into()).map(drop)
}

/// Turns the variables back into headers. Other variables stay where they are.
fn restore_headers(entry: &CstObject, headers: &[(&str, &str)], values: &Value) -> Option<()> {
    let field = property(entry, "env")?;
    let variables = field.object_value()?;
    property(&variables, URL_VARIABLE).into_iter().for_each(CstObjectProp::remove);
    let used: BTreeSet<&str> = headers.iter().map(|(_, variable)| *variable).collect();
    if used.len() == headers.len() && used.len() == variables.properties().len() {
        let named: Vec<_> =
            headers.iter().filter_map(|(name, it)| Some((property(&variables, it)?, name))).collect();
        named.iter().for_each(|(variable, name)| rename(variable, name));
        match headers.is_empty() && !has_comment(variables) {
            true => field.remove(),
            false => rename(&field, "headers"),
        }
        return Some(());
    }
    for (name, variable) in headers {
        let restored = property_or_add(entry, "headers", json!({})).object_value()?;
        restored.append(name, to_cst(values[variable].clone()));
        property(&variables, variable).into_iter().for_each(CstObjectProp::remove);
    }
    Some(())
}

fn remove_first(list: &CstArray, count: usize) {
    let leading_space = || list.child_at_index(1)?.as_whitespace();
    let was_padded = leading_space().is_some();
    list.elements().into_iter().take(count).for_each(CstNode::remove);
    if let Some(space) = leading_space().filter(|_| !was_padded) {
        space.remove();
    }
}

fn known_files(home: &Home) -> BTreeSet<PathBuf> {
    read_or_empty(&home.path().join(KNOWN_FILES)).unwrap_or_default().lines().map(PathBuf::from).collect()
}

pub(crate) fn check(patient: &Patient) -> Vec<Finding> {
    let in_folder = patient.folder.and_then(|folder| fs::canonicalize(folder.join(".mcp.json")).ok());
    let mut files = known_files(patient.home);
    files.extend(in_folder);
    files.iter().filter_map(|path| check_file(path)).collect()
}

fn check_file(path: &Path) -> Option<Finding> {
    let entries = servers(&JsonFile::open(path, Dialect::Loose).ok()?.object().ok()?);
    let entries = entries.into_iter().filter_map(|(name, entry)| Some((name, entry.to_serde_value()?)));
    let (gated, open): (Vec<_>, Vec<_>) = entries.partition(|(_, entry)| gate_arguments(entry).is_some());
    gated.first()?;
    let names = |entries: &[(String, Value)]| {
        entries.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")
    };
    let programs = gated.iter().filter_map(|(_, entry)| entry["command"].as_str()).map(Path::new);
    let moved = programs.filter(|program| program.is_absolute()).find(|program| !program.exists());

    let file = path.display();
    let finding =
        |condition, summary: String| Finding::new("MCP", condition, format!("In {file}, {summary}."));
    let connect = format!("Run `sayso connect mcp {file}`.");
    Some(match moved {
        Some(program) => finding(Condition::Fault, format!("the gate {} does not exist", program.display()))
            .with_remedy(connect),
        None if open.is_empty() => {
            finding(Condition::Good, format!("the gate is in front of {}", names(&gated)))
        }
        None => finding(Condition::Warning, format!("no gate is in front of {}", names(&open)))
            .with_remedy(connect),
    })
}
