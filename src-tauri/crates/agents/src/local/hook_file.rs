//! Sayso's entries in a file shaped `{"hooks": {EVENT: [{"matcher": ..., "hooks": [HANDLER]}]}}`.

use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstObject, CstObjectProp};
use serde::Serialize;
use serde_json::{Value, json};
use ts_rs::TS;

use super::is_sayso;
use super::json_file::{Dialect, JsonFile, SettingsError, has_comment, property, property_or_add, to_cst};

/// What `connect` or `disconnect` did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct HookChange {
    pub settings_file: PathBuf,
    /// False if the file was already as it should be.
    pub changed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct HookStatus {
    pub settings_file: PathBuf,
    pub state: HookState,
    /// The program that the hooks in the file run.
    pub program: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum HookState {
    NotConnected,
    Connected,
    /// A hook is missing, was edited or runs another copy of `sayso`. Connecting again mends it.
    Outdated,
    /// The hooks are there, but the settings turn all hooks off.
    SwitchedOff,
}

/// An agent's user settings, and the hooks that Sayso wants there.
pub struct HookFile {
    pub(crate) path: PathBuf,
    pub(crate) dialect: Dialect,
    /// The word after `sayso hook`.
    pub(crate) agent: &'static str,
    /// Each event with its handler, given the binary to run.
    pub(crate) hooks: fn(&Path) -> Vec<Wanted>,
    pub(crate) switches_hooks_off: fn(&Value) -> bool,
    /// The agent trusts a hook by its place in the list, so the user's own must not move up.
    pub(crate) trusts_by_place: bool,
}

pub(crate) type Wanted = (&'static str, Value);

/// 24 days, which is about the longest wait that a JavaScript timer can hold.
pub(crate) const HOOK_TIMEOUT_SECONDS: u64 = 24 * 24 * 60 * 60;

const OR_BLOCK: &str = " || exit 2";

/// A hook as a shell command. Any failure becomes exit 2, the one code that blocks in every agent.
pub(crate) fn shell_command(sayso: &Path, agent: &str) -> String {
    let program = sayso.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let or_block = if cfg!(windows) { "" } else { OR_BLOCK };
    format!("{} hook {agent}{or_block}", shlex::try_quote(&program).unwrap_or_default())
}

impl HookFile {
    /// `sayso` is the absolute path of the binary that the hooks will run.
    pub fn connect(&self, sayso: &Path) -> Result<HookChange, SettingsError> {
        let wanted = &(self.hooks)(sayso);
        let file = JsonFile::open(&self.path, self.dialect)?;
        if self.is_current(&file.value(), wanted) && !file.has_harmful_mark() {
            return Ok(self.change(false));
        }
        let hooks = property_or_add(&file.object()?, "hooks", json!({}));
        let hooks = hooks.object_value().ok_or_else(|| file.wrong_shape("\"hooks\"", "an object"))?;
        self.remove_ours(&hooks);
        for (event, handler) in wanted {
            property_or_add(&hooks, event, json!([]))
                .array_value()
                .ok_or_else(|| file.wrong_shape(&format!("\"hooks.{event}\""), "a list"))?
                .append(to_cst(json!({ "hooks": [handler] })));
        }
        file.save()?;
        Ok(self.change(true))
    }

    pub fn disconnect(&self) -> Result<HookChange, SettingsError> {
        let file = JsonFile::open(&self.path, self.dialect)?;
        if self.ours(&file.value()).next().is_none() {
            return Ok(self.change(false));
        }
        if let Some(property) = property(&file.object()?, "hooks")
            && let Some(hooks) = property.object_value()
        {
            self.remove_ours(&hooks);
            if hooks.properties().is_empty() && !has_comment(hooks) {
                property.remove();
            }
        }
        file.save()?;
        Ok(self.change(true))
    }

    pub fn status(&self, sayso: &Path) -> Result<HookStatus, SettingsError> {
        let file = JsonFile::open(&self.path, self.dialect)?;
        let settings = file.value();
        let program = self.ours(&settings).find_map(|(_, _, handler)| self.program_of(handler));
        let target = |path: &Path| path.canonicalize().ok();
        let link = program
            .as_deref()
            .filter(|program| target(program).is_some_and(|own| Some(own) == target(sayso)));
        let wanted = &(self.hooks)(link.unwrap_or(sayso));
        let state = match program {
            None => HookState::NotConnected,
            Some(_) if (self.switches_hooks_off)(&settings) => HookState::SwitchedOff,
            Some(_) if self.is_current(&settings, wanted) && !file.has_harmful_mark() => HookState::Connected,
            Some(_) => HookState::Outdated,
        };
        Ok(HookStatus { settings_file: self.path.clone(), state, program })
    }

    /// Sayso's handlers as the file has them.
    pub(crate) fn handlers(&self) -> Result<Vec<Value>, SettingsError> {
        let settings = JsonFile::open(&self.path, self.dialect)?.value();
        Ok(self.ours(&settings).map(|(_, _, handler)| handler.clone()).collect())
    }

    fn change(&self, changed: bool) -> HookChange {
        HookChange { settings_file: self.path.clone(), changed }
    }

    /// The event, group and handler of each of Sayso's hooks.
    fn ours<'a>(&self, settings: &'a Value) -> impl Iterator<Item = (&'a str, &'a Value, &'a Value)> {
        let items = |list: &'a Value| list.as_array().into_iter().flatten();
        let events = settings["hooks"].as_object().into_iter().flatten();
        events
            .flat_map(move |(event, groups)| items(groups).map(move |group| (event.as_str(), group)))
            .flat_map(move |(event, group)| items(&group["hooks"]).map(move |hook| (event, group, hook)))
            .filter(|(_, _, handler)| self.program_of(handler).is_some())
    }

    fn is_current(&self, settings: &Value, wanted: &[Wanted]) -> bool {
        let covers_every_tool = |group: &Value| matches!(group["matcher"].as_str(), None | Some("" | "*"));
        self.ours(settings).count() == wanted.len()
            && wanted.iter().all(|(event, handler)| {
                self.ours(settings)
                    .any(|ours| ours.0 == *event && covers_every_tool(ours.1) && ours.2 == handler)
            })
    }

    /// The `sayso` binary that this handler runs, if it is one of Sayso's.
    fn program_of(&self, handler: &Value) -> Option<PathBuf> {
        let command = handler["command"].as_str()?;
        let words = match handler.get("args") {
            Some(args) => [vec![command.to_owned()], serde_json::from_value(args.clone()).ok()?].concat(),
            None => shlex::split(command.trim_end_matches(OR_BLOCK))?,
        };
        let [program, hook, agent] = words.as_slice() else { return None };
        (is_sayso(program) && hook == "hook" && agent == self.agent).then(|| program.into())
    }

    /// Also removes each group and event that held nothing else, not even a comment.
    fn remove_ours(&self, hooks: &CstObject) {
        for event in hooks.properties() {
            let Some(groups) = event.array_value() else { continue };
            let mut emptied = false;
            let listed = groups.elements();
            for (at, group) in listed.iter().enumerate() {
                let Some(group) = group.as_object() else { continue };
                let holds_a_place = self.trusts_by_place && at + 1 < listed.len();
                if property(&group, "hooks").is_some_and(|handlers| self.empties(&handlers))
                    && !holds_a_place
                    && !has_comment(group.clone())
                {
                    group.remove();
                    emptied = groups.elements().is_empty();
                }
            }
            if emptied && !has_comment(groups) {
                event.remove();
            }
        }
    }

    /// Removes Sayso's handlers from the list, and says whether they were all that it held.
    fn empties(&self, handlers: &CstObjectProp) -> bool {
        let Some(handlers) = handlers.array_value() else { return false };
        let held = handlers.elements();
        for handler in held.iter().cloned() {
            if handler.to_serde_value().is_some_and(|handler| self.program_of(&handler).is_some()) {
                handler.remove();
            }
        }
        !held.is_empty() && handlers.elements().is_empty()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn hooks(program: &Path) -> Vec<Wanted> {
        let handler = json!({ "type": "command", "command": program, "args": ["hook", "agent"] });
        vec![("Before", handler.clone()), ("Prompt", handler)]
    }

    fn file_with(text: &str) -> (tempfile::TempDir, HookFile) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("settings.json");
        fs::write(&path, text).unwrap();
        (
            folder,
            HookFile {
                path,
                dialect: Dialect::Strict,
                agent: "agent",
                hooks,
                switches_hooks_off: |_| false,
                trusts_by_place: false,
            },
        )
    }

    fn text(file: &HookFile) -> String {
        fs::read_to_string(&file.path).unwrap()
    }

    fn state(file: &HookFile, program: &str) -> HookState {
        file.status(program.as_ref()).unwrap().state
    }

    const THEIRS: &str = r#"{
    "z": 1.50,
    "hooks": {
        "Stop": [],
        "Before": [
            { "matcher": "Bash", "hooks": [{ "type": "command", "command": "lint \u00e9" }] }
        ]
    },
    "a": [1,2]
}
"#;

    #[test]
    fn connecting_and_disconnecting_gives_back_the_same_bytes() {
        let saved_on_windows = format!("\u{feff}{}", THEIRS.replace('\n', "\r\n"));
        for original in [THEIRS, &saved_on_windows, &THEIRS.replace("    ", "\t"), "{\n  \"a\": 1\n}"] {
            let (_folder, file) = file_with(original);
            assert!(file.connect(Path::new("/bin/sayso")).unwrap().changed);
            assert_eq!(state(&file, "/bin/sayso"), HookState::Connected);
            let connected = text(&file);
            assert_eq!(connected.contains('\r'), !connected.replace("\r\n", "").contains('\n'));

            assert!(!file.connect(Path::new("/bin/sayso")).unwrap().changed);
            assert_eq!(text(&file), connected);
            assert!(file.disconnect().unwrap().changed);
            assert!(!file.disconnect().unwrap().changed);
            assert_eq!(text(&file), original);
        }
    }

    #[test]
    fn a_moved_binary_or_a_hook_written_by_hand_is_replaced() {
        let by_hand = json!({ "hooks": { "Old": [{ "matcher": "Bash", "hooks": [
            { "command": "'/old place/sayso' hook agent" }, { "command": "other hook agent" },
        ]}]}});
        let (_folder, file) = file_with(&by_hand.to_string());
        assert_eq!(state(&file, "/new/sayso"), HookState::Outdated);
        file.connect(Path::new("/old/sayso")).unwrap();
        assert_eq!(state(&file, "/new/sayso"), HookState::Outdated);
        file.connect(Path::new("/new/sayso")).unwrap();
        assert_eq!(state(&file, "/new/sayso"), HookState::Connected);
        assert!(!text(&file).contains("/old") && text(&file).contains("other hook agent"));
    }

    #[test]
    fn a_file_that_the_agent_would_reject_is_left_alone() {
        for (original, cause) in [
            ("{\n  // mine\n}", "line 2 column 3"),
            ("{\"a\": 1,}", "trailing comma"),
            ("[]", "the whole file must be an object"),
            ("{\"hooks\": []}", "\"hooks\" must be an object"),
            ("{\"hooks\": {\"Prompt\": {}}}", "\"hooks.Prompt\" must be a list"),
        ] {
            let (_folder, file) = file_with(original);
            let error = file.connect(Path::new("sayso")).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
            assert_eq!(text(&file), original);
        }
    }

    #[test]
    fn comments_outlive_the_hooks_around_them() {
        for original in [
            r#"{"hooks":{ /* mine */ }}"#,
            r#"{"hooks":{"Before":[ /* mine */ ]}}"#,
            r#"{"a":1 /* mine */ }"#,
            "{\n  \"a\": 1 // mine\n}",
            "{\n  \"hooks\": {\n    // mine\n  }\n}",
            "{\n  \"hooks\": {\n    \"Before\": [\n      // mine\n    ]\n  }\n}",
        ] {
            let (_folder, file) = file_with(original);
            let file = HookFile { dialect: Dialect::WithComments, ..file };
            file.connect(Path::new("sayso")).unwrap();
            file.disconnect().unwrap();
            assert!(
                text(&file).contains("mine") && !text(&file).contains("sayso"),
                "{original}: {}",
                text(&file)
            );
        }
    }

    #[test]
    fn of_a_repeated_key_the_one_that_the_agent_reads_is_edited() {
        let (_folder, file) = file_with(r#"{"hooks": {}, "hooks": {"Stop": []}}"#);
        file.connect(Path::new("sayso")).unwrap();
        let read: Value = serde_json::from_str(&text(&file)).unwrap();
        assert_eq!(read["hooks"]["Before"][0]["hooks"][0]["command"], "sayso");
    }

    #[cfg(unix)]
    #[test]
    fn a_linked_file_stays_linked_and_keeps_its_permissions() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let (folder, dotfile) = file_with("");
        fs::set_permissions(&dotfile.path, fs::Permissions::from_mode(0o664)).unwrap();
        let link = HookFile { path: folder.path().join("link.json"), ..dotfile };
        symlink("settings.json", &link.path).unwrap();
        link.connect(Path::new("sayso")).unwrap();
        assert!(link.path.is_symlink());
        assert_eq!(state(&dotfile, "sayso"), HookState::Connected);
        assert_eq!(fs::metadata(&dotfile.path).unwrap().permissions().mode() & 0o777, 0o664);
    }
}
