//! Turns a Claude Code settings file into a policy that allows no more than the file does.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ts_rs::TS;

use super::{entry, meant};
use crate::document::Rule;
use crate::load_error::{LoadError, Locator, closest, without_mark};
use crate::rules::RuleSet;
use crate::{Effect, Policy, Span, Surroundings, Unambiguous};

#[derive(Debug, Clone)]
pub struct SettingsFile {
    /// The absolute path, which tells user settings from a project's.
    pub path: String,
    pub text: String,
}

/// An entry that did not translate as it stands.
#[derive(Debug, Clone, Serialize, TS)]
#[ts(export)]
pub struct ImportNote {
    /// The list that it is in.
    pub effect: Option<Effect>,
    pub entry: String,
    /// What is wrong with it, and what became of it.
    pub message: String,
    /// Start and end in the settings file, in UTF-8 bytes.
    pub span: Span,
}

#[derive(Debug, Clone, Default, Serialize, TS)]
#[ts(export)]
pub struct Import {
    /// Each has its entry as its id. A project's allows are not yet scoped to it.
    pub rules: Vec<Value>,
    pub notes: Vec<ImportNote>,
    /// The project whose settings these are.
    pub project: Option<String>,
    /// Where each rule came from in the settings file.
    pub spans: Vec<Span>,
    #[serde(skip)]
    ids: FxHashSet<String>,
    /// The entries that have a rule.
    #[serde(skip)]
    seen: FxHashSet<(Effect, String)>,
}

impl SettingsFile {
    fn folder(&self) -> String {
        self.path.replace('\\', "/").rsplit_once('/').map(|(folder, _)| folder.to_owned()).unwrap_or_default()
    }

    /// For user settings, the pattern of the folder that a leading slash stands for.
    fn user_anchor(&self, surroundings: &Surroundings) -> Option<String> {
        let is_here = |other: &str| other.replace('\\', "/").trim_end_matches('/') == self.folder();
        if surroundings
            .home
            .is_some_and(|home| is_here(&format!("{}/.claude", home.trim_end_matches(['/', '\\']))))
        {
            return Some("~/.claude".to_owned());
        }
        let folder = self.folder();
        surroundings
            .claude_config
            .is_some_and(is_here)
            .then(|| if folder.starts_with('/') { format!("/{folder}") } else { folder })
    }

    fn settings(&self) -> Result<Value, LoadError> {
        let json = serde_json::from_str::<Unambiguous>(without_mark(&self.text));
        let settings = json.map_err(|error| LoadError::from_json(&self.text, &error))?.0;
        let fault =
            |key, message| Err(LoadError::new(&self.text, Locator::new(&self.text).span(&[key]), message));
        if !settings.is_object() || settings.get("permissions").is_some_and(|it| !it.is_object()) {
            fault("permissions", "expected Claude Code's settings, with an object under `permissions`")
        } else if settings["version"].is_number() && settings["default"].is_string() {
            fault("version", "this is a Sayso policy, not Claude Code's settings; use it as a policy")
        } else {
            Ok(settings)
        }
    }
}

/// A list, or a lone value that was meant as one.
fn entries(list: &Value) -> &[Value] {
    match list {
        Value::Array(entries) => entries,
        Value::Null => &[],
        lone => std::slice::from_ref(lone),
    }
}

/// The list that a key is, or is a slip for.
fn list_named(key: &str) -> Option<Effect> {
    match closest(key, ["allow", "ask", "deny", "denied", "disallowedTools"])? {
        "allow" => Some(Effect::Allow),
        "ask" => Some(Effect::Ask),
        _ => Some(Effect::Deny),
    }
}

/// Every list of entries with the keys that lead to it, also where Claude Code does not look for one.
fn lists(settings: &Value) -> Vec<(Effect, Vec<&str>, &Value)> {
    let mut lists = Vec::new();
    for (outer, value) in settings.as_object().into_iter().flatten() {
        lists.extend(list_named(outer).map(|effect| (effect, vec![outer.as_str()], value)));
        let inner = value.as_object().filter(|_| closest(outer, ["permissions"]).is_some());
        for (key, value) in inner.into_iter().flatten() {
            lists.extend(list_named(key).map(|effect| (effect, vec![outer.as_str(), key], value)));
        }
    }
    // Stray lists come first, so that a `!` in one takes nothing out of the real list.
    lists.sort_by_key(|(effect, keys, _)| (Reverse(*effect), *keys == ["permissions", effect.as_str()]));
    lists
}

pub fn import(file: &SettingsFile, surroundings: &Surroundings) -> Result<Import, LoadError> {
    let (settings, anchor) = (file.settings()?, file.user_anchor(surroundings));
    let project = file.folder().strip_suffix("/.claude").filter(|_| anchor.is_none()).map(str::to_owned);
    let (mut import, locator) = (Import { project, ..Import::default() }, Locator::new(&file.text));
    for (effect, keys, list) in lists(&settings) {
        let stray = (keys != ["permissions", effect.as_str()]).then(|| {
            format!("Claude Code reads `permissions.{}`, not `{}`", effect.as_str(), keys.join("."))
        });
        for (index, entry) in entries(list).iter().enumerate() {
            let span = locator.span(&[&keys[..], &[&index.to_string()]].concat());
            let note = match (&stray, effect) {
                (Some(why), Effect::Allow) => Some(format!("Left out: {why}.")),
                (None, Effect::Allow) if !list.is_array() => {
                    Some("Left out: `allow` is not a list.".to_owned())
                }
                (None, _) => import.add(entry, effect, anchor.as_deref()),
                (Some(why), _) => {
                    let outcome = import.add(entry, effect, anchor.as_deref());
                    Some(format!(
                        "Misplaced: {why}. {}",
                        outcome.as_deref().unwrap_or("Imported all the same.")
                    ))
                }
            };
            import.spans.resize(import.rules.len(), span);
            let entry = entry.as_str().map_or_else(|| entry.to_string(), str::to_owned);
            import.notes.extend(note.map(|message| ImportNote {
                effect: Some(effect),
                entry,
                message,
                span,
            }));
        }
    }
    let keys = settings["permissions"].as_object().into_iter().flat_map(|permissions| permissions.keys());
    import.notes.extend(keys.filter(|key| list_named(key).is_none()).map(|key| ImportNote {
        effect: None,
        entry: key.clone(),
        message: "Left out: it is no rule, and stays in force in Claude Code.".to_owned(),
        span: locator.span(&["permissions", key]),
    }));
    Ok(import)
}

impl Import {
    /// Returns a note if the entry could not be taken as it stands.
    fn add(&mut self, entry: &Value, effect: Effect, anchor: Option<&str>) -> Option<String> {
        let text = entry.as_str().map_or_else(|| entry.to_string(), str::to_owned);
        let written = entry.as_str().ok_or_else(|| "it is not a string".to_owned());
        let why = written.and_then(|written| self.add_as(&text, written, effect, anchor)).err()?;
        if effect == Effect::Allow {
            return Some(format!("Left out: {why}."));
        }
        let mended = entry.as_str().map(meant::entries).unwrap_or_default();
        if !mended.is_empty() && mended.iter().all(|it| self.add_as(&text, it, effect, anchor).is_ok()) {
            let mended = mended.join("` and `");
            return Some(format!("Malformed: {why}, so Claude Code ignores it. Imported as `{mended}`."));
        }
        // What it was meant to stop is unknown, so a person sees everything that it could have meant.
        let named =
            text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).find(|word| !word.is_empty());
        let tool =
            named.filter(|name| crate::tool::is_known(name) || name.starts_with("mcp__")).unwrap_or("*");
        let tools =
            if matches!(tool, "Read" | "Edit" | "Write") { json!(["Read", "Edit"]) } else { tool.into() };
        let mut rule = json!({ "id": self.unused_id(&text), "effect": "ask", "tool": tools, "reason_code": "unreadable_rule" });
        if rule["tool"].is_array() {
            rule["input"] = json!({ "file_path": { "path": "//**" } });
        }
        self.push(rule);
        let calls = if tool == "*" { "every call".to_owned() } else { format!("every {tool} call") };
        Some(format!("Malformed: {why}. Until it is mended, {calls} is asked."))
    }

    fn add_as(
        &mut self,
        id: &str,
        written: &str,
        effect: Effect,
        anchor: Option<&str>,
    ) -> Result<(), String> {
        let (tool, content) = entry::split(written)?;
        let (tools, input) = entry::translate(tool, content, effect, anchor)?;
        if content.is_some_and(|content| content.starts_with('!')) && matches!(tool, "Read" | "Edit") {
            return self.add_exception(effect, tool, &input.unwrap_or_default()["file_path"]["path"]);
        }
        if self.seen.contains(&(effect, written.to_owned())) {
            return Ok(());
        }
        let mut rule = json!({ "id": self.unused_id(id), "effect": effect, "tool": tools });
        input.into_iter().for_each(|input| rule["input"] = input);
        let loaded = Rule::deserialize(&rule).map_err(|error| error.to_string())?;
        loaded.validate().map_err(|(_, why)| why.split([',', ';']).next().unwrap_or(why))?;
        self.seen.insert((effect, written.to_owned()));
        self.push(rule);
        Ok(())
    }

    fn push(&mut self, rule: Value) {
        self.ids.extend(rule["id"].as_str().map(str::to_owned));
        self.rules.push(rule);
    }

    /// `!pattern` takes files back out of the earlier patterns in its list.
    fn add_exception(&mut self, effect: Effect, tool: &str, negated: &Value) -> Result<(), String> {
        // An entry that is repeated after this one takes the files in again.
        self.seen.clear();
        let is_earlier = |rule: &&mut Value| {
            rule["effect"] == effect.as_str() && rule["id"].as_str().is_some_and(|id| id.starts_with(tool))
        };
        for patterns in self
            .rules
            .iter_mut()
            .filter(is_earlier)
            .filter_map(|rule| rule.pointer_mut("/input/file_path/path"))
        {
            let mut all = entry::as_list(patterns.take());
            all.push(negated.clone());
            *patterns = all.into();
        }
        Ok(())
    }

    fn unused_id(&self, entry: &str) -> String {
        let start = if entry.trim().is_empty() { "empty entry" } else { entry };
        let mut ids = [start.to_owned()].into_iter().chain((2..).map(|number| format!("{start} #{number}")));
        ids.find(|id| !self.ids.contains(id)).unwrap_or_default()
    }

    /// The rules, with a project's allows kept to that project.
    pub fn scoped_rules(&self) -> Vec<Value> {
        let mut rules = self.rules.clone();
        for (rule, project) in
            rules.iter_mut().filter(|rule| rule["effect"] == "allow").zip(self.project.iter().cycle())
        {
            rule["scope"] = json!({ "project": project });
        }
        rules
    }

    /// A policy of these rules with the starter's presets.
    pub fn policy_text(&self) -> String {
        let mut policy = Policy::starter().to_json();
        policy["rules"] = self.scoped_rules().into();
        crate::format_policy(&policy)
    }

    /// The policy's next version, with those of these rules that it does not have yet. `None` if it has them all.
    pub fn added_to(&self, policy: &Policy) -> Option<String> {
        let mut next = policy.to_json();
        let mut merged = Self::default();
        next["rules"].as_array().into_iter().flatten().for_each(|rule| merged.push(rule.clone()));
        let known = merged.rules.len();
        for mut rule in self.scoped_rules() {
            let is_same = |other: &Value| {
                ["effect", "tool", "input", "scope"].iter().all(|key| other[key] == rule[key])
            };
            if !merged.rules.iter().any(is_same) {
                rule["id"] = merged.unused_id(rule["id"].as_str().unwrap_or_default()).into();
                merged.push(rule);
            }
        }
        let is_changed = merged.rules.len() > known;
        (next["version"], next["rules"]) = (policy.version().saturating_add(1).into(), merged.rules.into());
        is_changed.then(|| crate::format_policy(&next))
    }

    /// The settings as Claude Code would apply them: their rules, `read-only`, and no opinion otherwise.
    pub fn as_settings(&self) -> Result<Policy, LoadError> {
        Policy::parse(
            &json!({ "version": 1, "default": "inherit", "include": ["read-only"], "rules": self.rules })
                .to_string(),
        )
    }
}

/// The deny and ask rules about reading. `None` if a file that may have some cannot be read.
pub fn read_restrictions(files: &[SettingsFile], surroundings: &Surroundings) -> Option<Vec<Rule>> {
    let mut rules = Vec::new();
    for file in files.iter().filter(|file| file.text.contains("\"Read")) {
        let (settings, anchor, mut import) =
            (file.settings().ok()?, file.user_anchor(surroundings), Import::default());
        for effect in [Effect::Deny, Effect::Ask] {
            for entry in entries(&settings["permissions"][effect.as_str()])
                .iter()
                .filter(|entry| entry.as_str().is_some_and(|it| it.starts_with("Read")))
            {
                import.add(entry, effect, anchor.as_deref());
            }
        }
        rules.extend(import.rules.iter().filter_map(|rule| Rule::deserialize(rule).ok()));
    }
    Some(RuleSet::focused(rules))
}
