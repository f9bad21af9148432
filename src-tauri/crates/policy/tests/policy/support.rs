//! A made-up machine. Nothing here touches the real disk.

use std::collections::BTreeMap;

use sayso_policy::{Call, Disk, Effect, Entry, Input, Policy, Source, Surroundings, Tool, Verdict};
use serde_json::{Value, json};

pub const HOME: &str = "/home/dev";
pub const PROJECT: &str = "/home/dev/shop";
pub const SAYSO_HOME: &str = "/home/dev/.local/share/sayso";

/// Files, and links with their targets.
#[derive(Default)]
pub struct Tree(pub BTreeMap<String, Option<String>>);

impl Tree {
    /// `name` is a file under `root`, and `name>target` a link.
    pub fn new(root: &str, names: &str) -> Self {
        let entry = |name: &str| match name.split_once('>') {
            Some((name, target)) => (format!("{root}/{name}"), Some(target.to_owned())),
            None => (format!("{root}/{name}"), None),
        };
        Self(names.split_whitespace().map(entry).collect())
    }

    pub fn shop() -> Self {
        Self::new(
            PROJECT,
            ".env .env.example .gitignore README.md package.json Cargo.toml a.txt b.txt src/main.rs src/lib.rs \
             src/token/token.go docs/guide.md config/app.yml config/server.key ledger/2026.csv ledger/README.md \
             .git/config .claude/settings.json innocent>.env outside>/etc keys>../.ssh docs-link>docs \
             desk>../.local/share/sayso ../.ssh/id_rsa ../.aws/credentials ../notes/plan.md",
        )
        .tidied()
    }

    fn tidied(self) -> Self {
        Self(self.0.into_iter().map(|(path, link)| (path.replace("/shop/../", "/"), link)).collect())
    }

    pub fn surroundings(&self) -> Surroundings<'_> {
        Surroundings {
            home: Some(HOME),
            sayso_home: Some(SAYSO_HOME),
            disk: Some(self),
            ..Default::default()
        }
    }
}

impl Disk for Tree {
    fn read_link(&self, path: &str) -> Option<String> {
        self.0.get(path)?.clone()
    }

    fn entries(&self, folder: &str) -> Option<Vec<Entry>> {
        let folder = format!("{}/", folder.replace("/./", "/").trim_end_matches("/.").trim_end_matches('/'));
        let mut entries: Vec<Entry> = Vec::new();
        for (rest, link) in self.0.iter().filter_map(|(path, link)| Some((path.strip_prefix(&folder)?, link)))
        {
            let (name, is_folder) = rest.split_once('/').map_or((rest, false), |(name, _)| (name, true));
            if entries.iter().all(|entry| entry.name != name) {
                entries.push(Entry {
                    name: name.to_owned(),
                    is_folder,
                    is_link: !is_folder && link.is_some(),
                });
            }
        }
        (!entries.is_empty()).then_some(entries)
    }
}

pub fn call(tool: &str, input: Value) -> Call {
    let input = Input::parse(&input.to_string()).expect("the input is an object");
    Call { cwd: Some(PROJECT.to_owned()), ..Call::new(Source::ClaudeCode, Tool::named(tool), input) }
}

pub fn bash(command: &str) -> Call {
    call("Bash", json!({ "command": command }))
}

pub fn load(document: Value) -> Policy {
    Policy::parse(&document.to_string()).unwrap_or_else(|error| panic!("{error}"))
}

/// A policy of these rules alone. Those without an id are numbered.
pub fn rules(mut rules: Value) -> Policy {
    for (index, rule) in rules.as_array_mut().into_iter().flatten().enumerate() {
        if rule.get("id").is_none() {
            rule["id"] = format!("r{index}").into();
        }
    }
    load(json!({ "version": 1, "default": "inherit", "rules": rules }))
}

pub fn runs(effect: &str, patterns: &[&str]) -> Value {
    json!({ "effect": effect, "tool": "Bash", "input": { "command": { "runs": patterns } } })
}

pub fn path(effect: &str, tool: &str, patterns: &[&str]) -> Value {
    json!({ "effect": effect, "tool": tool, "input": { "file_path": { "path": patterns } } })
}

pub fn judge(policy: &Policy, call: &Call) -> Verdict {
    policy.judge(call, &Tree::shop().surroundings())
}

/// Reports every command with another effect, not just the first.
#[track_caller]
pub fn assert_commands(policy: &Policy, effect: Effect, commands: &[&str]) {
    let verdicts = commands.iter().map(|command| (command, judge(policy, &bash(command))));
    let wrong: Vec<String> = verdicts
        .filter(|(_, verdict)| verdict.effect != effect)
        .map(|(command, verdict)| format!("{command:?}: {:?}, {}", verdict.effect, verdict.reason))
        .collect();
    assert!(wrong.is_empty(), "expected {effect:?}:\n{}", wrong.join("\n"));
}
