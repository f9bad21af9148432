//! `sayso tools`, and the `tools:` block of `sayso policy export`

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use sayso_agents::managed::{self, AgentConfig, Oversight};
use sayso_desk::text::{visible, visible_line};
use sayso_desk::{Desk, Home, PolicyInForce};
use sayso_policy::Policy;

use crate::managed::block_on;
use crate::output::{BOLD, Output, say};

#[derive(clap::Args)]
pub struct Tools {
    /// An agent.md, a YAML or JSON file, or a connected agent's id. Without it, every connected agent
    agent: Option<PathBuf>,
}

impl Tools {
    pub fn run(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        let policy = PolicyInForce::load(home)?.policy;
        for agent in agents(home, self.agent.as_deref())? {
            let oversight = agent.oversight(&policy);
            if out.json {
                out.item(&oversight)?;
                continue;
            }
            out.line(out.paint(BOLD, visible_line(&oversight.agent)))?;
            let width = oversight.tools.iter().map(|setting| setting.tool.len()).max().unwrap_or(0).min(60);
            for setting in &oversight.tools {
                out.line(format_args!(
                    "  {:<width$}  {}",
                    visible_line(&setting.tool),
                    setting.permission.describe()
                ))?;
            }
            out.flush()?;
            point_out_gaps(&oversight, self.agent.as_deref());
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub fn point_out_gaps(oversight: &Oversight, named_by: Option<&Path>) {
    for gap in &oversight.gaps {
        say(visible_line(&format!("{}: {}", oversight.agent, gap.summary)));
    }
    if !oversight.gaps.is_empty() {
        say(oversight.remedy(named_by));
    }
}

/// Prints each agent's `tools:` block, mended so that the policy's deny and ask rules can fire.
pub fn export(home: &Home, policy: &Policy, agent: Option<&Path>, out: &mut Output) -> Result<()> {
    let agents = agents(home, agent)?;
    for (index, agent) in agents.iter().enumerate() {
        let oversight = agent.oversight(policy);
        if out.json {
            out.item(&oversight)?;
            continue;
        }
        if agents.len() > 1 {
            out.line(format_args!(
                "{}# {}",
                if index > 0 { "---\n" } else { "" },
                visible_line(&oversight.agent)
            ))?;
        }
        // What goes into a file must be the configuration itself, character for character.
        let block = oversight.mended.trim_end();
        out.line(if io::stdout().is_terminal() { visible(block) } else { block.into() })?;
    }
    Ok(())
}

fn agents(home: &Home, named: Option<&Path>) -> Result<Vec<AgentConfig>> {
    let id =
        named.and_then(Path::to_str).filter(|name| name.starts_with("agent_") && !Path::new(name).exists());
    if let (Some(file), None) = (named, id) {
        return Ok(vec![AgentConfig::read(file)?]);
    }
    let mut agents = Vec::new();
    for (connection, _) in Desk::open(home)?.hosted_connections()? {
        let found = block_on(managed::connected_agents(home, &connection))?;
        for agent in found.with_context(|| format!("cannot read the agents of {}", connection.describe()))? {
            if !agents.contains(&agent) && id.is_none_or(|id| agent.id.as_deref() == Some(id)) {
                agents.push(agent);
            }
        }
    }
    if agents.is_empty() {
        bail!("no such agent is connected; name its agent.md, or run `sayso connect managed`");
    }
    Ok(agents)
}
