//! What the engine is told about a call and about the machine around it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ts_rs::TS;

use crate::conditions::COMMAND_FIELD;
use crate::{Input, InputError, SettingsFile, Tool};

/// The kind of agent that a call comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
#[ts(export)]
pub enum Source {
    ClaudeCode,
    /// A hosted Managed Agents session. Its paths are in a remote sandbox.
    Managed,
    /// Any program, through `sayso ask`.
    Ask,
    /// Any MCP client, through `sayso mcp`.
    Mcp,
    Codex,
    Gemini,
}

#[derive(Debug, Clone)]
pub struct Call {
    pub source: Source,
    pub tool: Tool,
    pub input: Input,
    /// The tool's JSON Schema, where the source knows it.
    pub input_schema: Option<Value>,
    pub cwd: Option<String>,
    /// The folder that the session started in.
    pub project: Option<String>,
    /// The agent's name and id, either of which a rule's `scope` may give.
    pub agent_name: Option<String>,
    pub agent_id: Option<String>,
}

impl Call {
    /// A shell command as Claude Code would send it.
    pub fn of_command(command: &str) -> Result<Self, InputError> {
        let input = Input::parse(&json!({ COMMAND_FIELD: command }).to_string())?;
        Ok(Self::new(Source::ClaudeCode, Tool::named("Bash"), input))
    }

    /// The same call from another working folder, in the same project.
    pub fn in_folder(&self, folder: &str) -> Self {
        let project = self.project.as_deref().or(self.cwd.as_deref()).unwrap_or(crate::paths::SOME_FOLDER);
        Self { cwd: Some(folder.to_owned()), project: Some(project.to_owned()), ..self.clone() }
    }

    pub fn new(source: Source, tool: Tool, input: Input) -> Self {
        Self {
            source,
            tool,
            input,
            input_schema: None,
            cwd: None,
            project: None,
            agent_name: None,
            agent_id: None,
        }
    }
}

/// The machine that a call would run on. The default knows nothing and reads no disk.
#[derive(Clone, Copy, Default)]
pub struct Surroundings<'a> {
    pub home: Option<&'a str>,
    /// The folder with Sayso's policy and store.
    pub sayso_home: Option<&'a str>,
    /// Claude Code's settings folder.
    pub claude_config: Option<&'a str>,
    /// Absent when paths are judged by their text alone.
    pub disk: Option<&'a dyn Disk>,
    /// Presets neither allow nor ask, as in Claude Code's `auto` mode.
    pub silence_presets: bool,
    /// Reads the session's own Claude Code settings. Called only when a preset is about to allow a file,
    /// which it then does not do if those settings deny or ask about it.
    pub session_settings: Option<&'a (dyn Fn() -> Vec<SettingsFile> + Sync)>,
}

/// The caller's way to look at files, since the engine does no I/O.
pub trait Disk: Sync {
    /// The target of the symbolic link at this absolute path, or `None` if it is no link.
    fn read_link(&self, path: &str) -> Option<String>;
    /// What is in this folder, or `None` if it is no readable folder.
    fn entries(&self, folder: &str) -> Option<Vec<Entry>>;
    /// If this folder is in a linked git worktree: the same folder in the repository's main one.
    fn in_main_worktree(&self, _folder: &str) -> Option<String> {
        None
    }
}

pub struct Entry {
    pub name: String,
    /// A link to a folder is no folder.
    pub is_folder: bool,
    pub is_link: bool,
}
