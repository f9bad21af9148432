//! `sayso policy`

use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::AnsiColor;
use anyhow::Result;
use clap::{Args, Subcommand};
use sayso_desk::text::{visible, visible_line};
use sayso_desk::{Home, PolicyInForce};
use sayso_policy::{Direction, Effect, POLICY_SCHEMA, Policy, Source, one_line};
use serde_json::{Value, json};

use crate::output::{self, BOLD, DIM, Output};
use crate::policy_files;

#[derive(Subcommand)]
pub enum PolicyCommand {
    /// List every rule in force, those of the presets and the guard included
    Show(Which),
    /// Find rules that do not do what they seem to, in a policy or in Claude Code's settings
    Lint {
        #[command(flatten)]
        which: Which,
        /// A Claude Code settings file
        #[arg(long, value_name = "FILE", conflicts_with_all = ["file", "policy"])]
        settings: Option<PathBuf>,
    },
    /// Run the examples that the rules carry
    Test(Which),
    /// Compare two policies, or your own with another, loosenings first
    Diff {
        #[arg(value_name = "FILE", num_args = 1..=2, required = true)]
        files: Vec<PathBuf>,
    },
    /// Print a Claude Code settings file as a policy
    Import { file: PathBuf },
    /// Print the policy as Claude Code settings, and list what they cannot express
    Export {
        #[command(flatten)]
        which: Which,
        /// Print a hosted agent's `tools:` block instead, mended so that every deny and ask rule can fire.
        /// Takes an agent.md or a connected agent's id; without one, every connected agent
        #[arg(long, value_name = "AGENT")]
        agent: Option<Option<PathBuf>>,
    },
    /// Print the JSON Schema of a policy file
    Schema,
}

#[derive(Args)]
pub struct Which {
    /// A policy file instead of your own
    file: Option<PathBuf>,
    #[arg(long, value_name = "FILE", conflicts_with = "file", hide = true)]
    policy: Option<PathBuf>,
}

impl Which {
    fn path(&self) -> Option<&PathBuf> {
        self.file.as_ref().or(self.policy.as_ref())
    }

    fn load(&self, home: &Home) -> Result<Policy> {
        self.path().map_or_else(|| policy_files::own(home), |path| policy_files::load(path))
    }
}

impl PolicyCommand {
    pub fn run(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        match self {
            Self::Lint { which, settings } => return lint(home, which, settings, out),
            Self::Test(which) => return test(&which.load(home)?, out),
            Self::Show(which) => show(&which.load(home)?, out)?,
            Self::Diff { files } => {
                let mut policies =
                    files.iter().map(|path| policy_files::load(path)).collect::<Result<Vec<_>>>()?;
                if policies.len() == 1 {
                    policies.insert(0, policy_files::own(home)?);
                }
                diff(&policies[0], &policies[1], out)?;
            }
            Self::Import { file } => document(&policy_files::import(home, &file)?.policy_text(), out)?,
            Self::Export { which, agent: Some(agent) } => {
                crate::tools::export(home, &which.load(home)?, agent.as_deref(), out)?;
            }
            Self::Export { which, agent: None } => {
                let export = which.load(home)?.export();
                export
                    .notes
                    .iter()
                    .for_each(|note| output::say(format_args!("{}: {}", note.subject, note.message)));
                document(&serde_json::to_string_pretty(&json!({ "permissions": export.permissions }))?, out)?;
            }
            Self::Schema => document(POLICY_SCHEMA, out)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A JSON document, which `--json` puts on one line.
fn document(text: &str, out: &mut Output) -> Result<()> {
    match out.json {
        true => out.item(&serde_json::from_str::<Value>(text)?),
        false => text.lines().try_for_each(|line| out.line(sayso_desk::text::visible_json(line))),
    }
}

fn show(policy: &Policy, out: &mut Output) -> Result<()> {
    let rules = policy.rules_in_force();
    if out.json {
        let mut whole = policy.to_json();
        whole["built_in_rules"] =
            rules.into_iter().filter(|it| it.meaning.is_some()).map(|it| it.rule).collect();
        return out.item(&whole);
    }
    out.line(format_args!(
        "Version {}. A call that no rule decides: {}.",
        policy.version(),
        out.effect(policy.default_effect())
    ))?;
    for effect in [Effect::Deny, Effect::Ask, Effect::Allow] {
        for summary in rules.iter().filter(|summary| summary.rule["effect"] == effect.as_str()) {
            let mut rest = summary.rule.clone();
            rest.as_object_mut()
                .into_iter()
                .for_each(|rule| rule.retain(|key, _| !["id", "effect", "examples"].contains(&key.as_str())));
            let id = out.paint(BOLD, visible_line(summary.rule["id"].as_str().unwrap_or_default()));
            let meaning = summary.meaning.as_ref().map(|meaning| format!("  {meaning}")).unwrap_or_default();
            out.line(format_args!("\n{:<5}  {id}{meaning}", out.effect(effect)))?;
            out.line(format_args!("       {}", out.paint(DIM, visible(&one_line(&rest)))))?;
        }
    }
    out.line(format_args!(
        "\n{}",
        out.paint(BOLD, "A file is a secret by these, unless its name marks it as an example:")
    ))?;
    sayso_policy::secret_files()
        .try_for_each(|(heading, names)| out.line(format_args!("  {heading}: {}", names.join(" "))))
}

fn lint(home: &Home, which: Which, settings: Option<PathBuf>, out: &mut Output) -> Result<ExitCode> {
    let path = settings.as_ref().or(which.path()).cloned();
    let path = path.or_else(|| Some(home.policy_path()).filter(|path| path.exists()));
    let Some(path) = path else {
        output::say("You have no policy file yet, so the starter policy is in force.");
        return Ok(ExitCode::SUCCESS);
    };
    let file = policy_files::settings(&path)?;
    let is_settings = serde_json::from_str::<Value>(file.text.trim_start_matches('\u{feff}'))
        .is_ok_and(|json| json.get("permissions").is_some() && json.get("version").is_none());
    let findings = match settings.is_some() || is_settings {
        true => sayso_policy::lint_settings(
            &file,
            &PolicyInForce::trying(home, Policy::starter()).surroundings(Source::ClaudeCode),
        ),
        false => sayso_policy::lint(&file.text),
    };
    for finding in &findings {
        if out.json {
            out.item(finding)?;
            continue;
        }
        let place = out.paint(DIM, format!("{}:{}:{}:", path.display(), finding.line, finding.column));
        let rule = finding.rule_id.as_ref().map(|id| format!("{}: ", visible_line(id))).unwrap_or_default();
        out.line(format_args!("{place} {}{}", out.paint(BOLD, rule), visible_line(&finding.message)))?;
    }
    out.flush()?;
    output::say(format_args!("{} found.", counted(findings.len(), "problem")));
    Ok(if findings.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn test(policy: &Policy, out: &mut Output) -> Result<ExitCode> {
    let results = policy.test_examples();
    for result in &results {
        match &result.failure {
            _ if out.json => out.item(result)?,
            Some(why) => {
                out.line(visible_line(&format!("{}: {}: {why}", result.rule_id, one_line(&result.example))))?
            }
            None => {}
        }
    }
    let failed = results.iter().filter(|result| result.failure.is_some()).count();
    out.flush()?;
    output::say(format_args!("{}, {failed} failed.", counted(results.len(), "example")));
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn diff(old: &Policy, new: &Policy, out: &mut Output) -> Result<()> {
    let changes = sayso_policy::diff(old, new);
    if changes.is_empty() {
        output::say("No changes.");
    }
    for change in changes {
        if out.json {
            out.item(&change)?;
            continue;
        }
        let direction = match change.direction {
            Direction::Loosens => out.paint(AnsiColor::Red.on_default().bold(), "loosens"),
            Direction::Tightens => out.paint(AnsiColor::Green.on_default(), "tightens"),
            Direction::Neutral => out.paint(DIM, "neutral"),
        };
        let rule = change.rule_id.map(|id| format!("{id}: ")).unwrap_or_default();
        out.line(format_args!("{direction:<8}  {}", visible_line(&format!("{rule}{}", change.summary))))?;
        for (sign, value) in [('-', change.before), ('+', change.after)] {
            value.map_or(Ok(()), |value| {
                out.line(format_args!("        {sign} {}", out.paint(DIM, visible_line(&one_line(&value)))))
            })?;
        }
    }
    Ok(())
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
