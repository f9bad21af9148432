//! The files that a tool other than a shell touches.

use std::sync::Arc;

use serde_json::Value;

use crate::arg::{Arg, UNKNOWN, has_marker};
use crate::conditions::{COMMAND_FIELD, PATH_FIELDS};
use crate::paths::{Files, Mode, Place, Search, seeks_secrets};
use crate::programs::mentioned_path;
use crate::shell::{MAX_COMMAND_BYTES, Walker};
use crate::step::{Action, Need, Step};
use crate::tool::{FILE_CHANGERS, FILE_READERS};
use crate::wildcard::fold;
use crate::words::listed;
use crate::{Call, Disk};

/// Built-in tools whose input is prose.
const PROSE_TOOLS: &str =
    "Task Agent TodoWrite TaskCreate TaskUpdate AskUserQuestion ExitPlanMode WebSearch Skill SendMessage";
const COMMAND_KEYS: &str = "command commands cmd script code shell args argv arguments keys";
const PATH_WORDS: [&str; 10] =
    ["path", "file", "dir", "folder", "source", "dest", "target", "uri", "url", "database"];
const LOOKING_WORDS: [&str; 9] = ["read", "get", "view", "search", "grep", "fetch", "show", "open", "lsp"];
const LISTING_WORDS: [&str; 4] = ["list", "tree", "info", "stat"];

/// The files that a patch in Codex's format names.
pub fn patched_files(patch: &str) -> impl Iterator<Item = (&str, Mode)> {
    const HEADERS: [(&str, Mode); 4] = [
        ("*** Add File:", Mode::Write),
        ("*** Update File:", Mode::Write),
        ("*** Move to:", Mode::Write),
        ("*** Delete File:", Mode::Delete),
    ];
    patch.lines().filter_map(|line| {
        HEADERS.iter().find_map(|(header, mode)| Some((line.trim().strip_prefix(header)?.trim(), *mode)))
    })
}

fn word(path: &str) -> Arg {
    Arg::new(if has_marker(path) || path.is_empty() { "\0" } else { path }, (0, 0))
}

/// One step for each file of a built-in file tool. Empty for any other call.
pub fn steps(call: &Call, place: &Place, disk: Option<&dyn Disk>) -> Vec<Step> {
    let (tool, input) = (call.tool.name(), call.input.value());
    let mode = match tool {
        "Glob" | "LS" => Mode::List,
        _ if FILE_READERS.contains(&tool) => Mode::Read,
        _ if FILE_CHANGERS.contains(&tool) => Mode::Write,
        _ => return Vec::new(),
    };
    let searches = matches!(tool, "Glob" | "Grep" | "LS");
    let given = PATH_FIELDS
        .iter()
        .filter_map(|field| input.get(field))
        .filter(|path| !searches || !(path.is_null() || *path == ""));
    let mut named: Vec<(Arg, Mode)> =
        given.map(|path| (word(path.as_str().unwrap_or_default()), mode)).collect();
    if tool == "apply_patch" {
        let patches =
            [COMMAND_FIELD, "patch", "input"].into_iter().filter_map(|field| call.input.string(field));
        named.extend(patches.flat_map(patched_files).map(|(path, mode)| (word(path), mode)));
    }
    if named.is_empty() && (searches || tool == "apply_patch") {
        named.push((word(if searches { "." } else { "" }), mode));
    }
    if let ("Glob", Some(glob), Some((folder, _))) = (tool, call.input.string("pattern"), named.first()) {
        let wild = glob.find(['*', '?', '[', '{']).unwrap_or(glob.len());
        let start = &glob[..glob[..wild].rfind('/').map_or(0, |slash| slash + 1)];
        let may_leave = glob[wild..].contains("..")
            || glob.contains("{/")
            || glob.contains(",/")
            || glob.contains(['\\', '~']);
        let inside =
            if may_leave { UNKNOWN.into() } else { place.join(start, &place.join(&folder.text, &place.cwd)) };
        named.extend((may_leave || !start.is_empty()).then(|| (Arg::new(inside, (0, 0)), mode)));
    }
    let search = (tool == "Grep").then(|| Arc::new(grep_search(call)));
    let mut files = Files::new(place, disk);
    let found = named.iter().flat_map(|(path, mode)| {
        // Programs differ on whether `..` is taken before or after links, and on blanks around a path.
        let tidied = Some(place.resolve(path.text.trim(), &place.cwd))
            .filter(|_| path.text.contains("..") || path.text.trim() != path.text);
        let mut found = files.find(path, &place.cwd, *mode, search.clone());
        let other = tidied
            .map(|text| files.find(&path.with_text(text), &place.cwd, *mode, search.clone()))
            .unwrap_or_default();
        let is_new =
            |it: &(crate::paths::Access, _)| found.iter().all(|(known, _)| !known.forms().eq(it.0.forms()));
        let other: Vec<_> = other.into_iter().filter(is_new).collect();
        found.extend(other);
        found
    });
    found
        .map(|(access, classes)| Step {
            classes,
            ..Step::new(Action::File(Box::new(access)), Need::OwnAllow, (0, 0))
        })
        .collect()
}

fn grep_search(call: &Call) -> Search {
    let shows_lines = call.input.string("output_mode").is_some_and(|mode| mode == "content");
    let seeks_secrets = shows_lines && call.input.string("pattern").is_some_and(seeks_secrets);
    let mut search = Search { honours_gitignore: true, seeks_secrets, ..Search::everything() };
    for globs in ["glob", "include"]
        .into_iter()
        .filter_map(|field| call.input.string(field))
        .flat_map(str::split_whitespace)
    {
        globs.split(|c| c == ',' && !globs.contains('{')).for_each(|glob| search.add_glob(glob));
    }
    call.input.string("type").into_iter().for_each(|name| search.add_type(name));
    search
}

/// The call itself, and whatever in an unfamiliar tool's input looks like a path or a command.
pub fn guesses(call: &Call, place: &Place, disk: Option<&dyn Disk>, whole: Step) -> Vec<Step> {
    if listed!(PROSE_TOOLS, call.tool.name()) {
        return vec![whole];
    }
    let name = fold(call.tool.name().rsplit("__").next().unwrap_or_default());
    let is_named = |words: &[&str]| {
        name.split(['_', '-', '.']).any(|part| {
            words.iter().any(|word| part.starts_with(word) || *word == "fetch" && part.ends_with(word))
        })
    };
    let mode = match () {
        () if is_named(&["write", "edit", "create", "delete", "move", "replace", "set", "update"]) => {
            Mode::Mention
        }
        () if is_named(&LOOKING_WORDS) => Mode::Read,
        () if is_named(&LISTING_WORDS) => Mode::List,
        () => Mode::Mention,
    };
    let mut walker = Walker::new(Files::new(place, disk), vec![whole]);
    visit("", call.input.value(), mode, &mut walker);
    walker.steps
}

fn visit(key: &str, value: &Value, mode: Mode, walker: &mut Walker) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| visit(&fold(key), value, mode, walker))
        }
        Value::Array(words)
            if listed!(COMMAND_KEYS, key) && words.iter().all(Value::is_string) && key != "commands" =>
        {
            let quoted = words
                .iter()
                .filter_map(Value::as_str)
                .map(|word| format!("'{}' ", word.replace('\'', "'\\''")));
            visit(key, &quoted.collect::<String>().into(), mode, walker);
        }
        Value::Array(items) => items.iter().for_each(|item| visit(key, item, mode, walker)),
        Value::String(text) if has_marker(text) || text.len() > MAX_COMMAND_BYTES => {}
        Value::String(text) if listed!(COMMAND_KEYS, key) => walker.guess_command(text),
        Value::String(text) => {
            let is_path_key = PATH_WORDS.iter().any(|word| key.contains(word))
                && (!key.starts_with("ur") || text.starts_with("file:"));
            let path = mentioned_path(text).filter(|path| is_path_key || path.starts_with(['/', '~']));
            path.into_iter().for_each(|path| walker.guess_file(path, mode));
        }
        _ => {}
    }
}
