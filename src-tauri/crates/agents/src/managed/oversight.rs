//! The rules that a hosted agent's own configuration puts out of reach, and the `tools:` block that mends it.

use std::path::Path;

use sayso_desk::Home;
use sayso_desk::hosted::Connection;
use sayso_policy::{Policy, Tool};
use serde::Serialize;
use serde_json::json;
use ts_rs::TS;

use super::agent_file::AgentConfig;
use super::api::Failure;
use super::connect::{agents_of, open_api};
use super::toolbox::{ToolSetting, Toolbox};
use super::wire::Agent;

#[derive(Debug, Clone, Serialize, TS)]
#[ts(export, rename = "HostedOversight")]
pub struct Oversight {
    pub agent: String,
    pub agent_id: Option<String>,
    pub tools: Vec<ToolSetting>,
    pub gaps: Vec<Gap>,
    /// The agent's `tools:` block in YAML, with every gap closed.
    pub mended: String,
}

/// Deny or ask rules, and the tools on which they never get their say.
#[derive(Debug, Clone, Serialize, TS)]
#[ts(export, rename = "HostedGap")]
pub struct Gap {
    /// Rule ids. `NAME/*` stands for a preset's rules.
    pub rules: Vec<String>,
    pub tools: Vec<ToolSetting>,
    /// The same in a sentence.
    pub summary: String,
}

impl AgentConfig {
    pub fn oversight(&self, policy: &Policy) -> Oversight {
        let (toolbox, tools) = (&self.toolbox, self.toolbox.settings());
        let names: Vec<_> = self.name.iter().chain(&self.id).map(String::as_str).collect();
        let mut by_rule: Vec<(String, Vec<ToolSetting>)> = Vec::new();
        for rule in policy.hosted_restrictions(&names) {
            let id = rule.preset().map_or_else(|| rule.id().to_owned(), |preset| format!("{preset}/*"));
            let mut unseen =
                by_rule.pop_if(|(last, _)| *last == id).map(|(_, unseen)| unseen).unwrap_or_default();
            let listed =
                tools.iter().map(|setting| Tool::named(&setting.tool)).filter(|tool| rule.covers(tool));
            for tool in listed.chain(toolbox.servers().flat_map(|server| rule.tools_on(server))) {
                let setting =
                    ToolSetting { permission: toolbox.permission(&tool), tool: tool.name().to_owned() };
                if setting.permission.bypasses_sayso() && !unseen.contains(&setting) {
                    unseen.push(setting);
                }
            }
            by_rule.push((id, unseen));
        }

        let mut mended = toolbox.clone();
        let mut grouped: Vec<(Vec<String>, Vec<ToolSetting>)> = Vec::new();
        for (id, unseen) in by_rule.into_iter().filter(|(_, unseen)| !unseen.is_empty()) {
            unseen.iter().for_each(|setting| mended.make_ask(&Tool::named(&setting.tool)));
            match grouped.iter_mut().find(|(_, tools)| *tools == unseen) {
                Some((rules, _)) => rules.push(id),
                None => grouped.push((vec![id], unseen)),
            }
        }
        Oversight {
            agent: names.first().copied().unwrap_or("The agent").to_owned(),
            agent_id: self.id.clone(),
            tools,
            gaps: grouped
                .into_iter()
                .map(|(rules, tools)| Gap { summary: summary(&rules, &tools), rules, tools })
                .collect(),
            mended: serde_saphyr::to_string(&json!({ "tools": mended.entries() })).expect("any JSON is YAML"),
        }
    }
}

impl Oversight {
    /// How to close the gaps. `file` is where the agent was read from.
    pub fn remedy(&self, file: Option<&Path>) -> String {
        let agent = file.and_then(Path::to_str).or(self.agent_id.as_deref()).unwrap_or("agent.md");
        let agent = shlex::try_quote(agent).unwrap_or_default();
        format!("`sayso policy export --agent {agent}` prints the `tools:` block that makes those tools ask.")
    }
}

fn summary(rules: &[String], tools: &[ToolSetting]) -> String {
    let mut tools: Vec<_> = tools.iter().collect();
    tools.sort_by_key(|setting| setting.permission);
    let alike = tools.chunk_by(|one, other| one.permission == other.permission).map(|alike| {
        let names: Vec<_> = alike.iter().map(|setting| setting.tool.as_str()).collect();
        format!("{} ({})", names.join(", "), alike[0].permission.describe())
    });
    let plural = if rules.len() > 1 || rules[0].ends_with("/*") { "s" } else { "" };
    format!(
        "The rule{plural} {} can never fire on {}.",
        rules.join(", "),
        alike.collect::<Vec<_>>().join(" or ")
    )
}

/// The agents that a connection governs, as the API has them now, each configuration once.
pub async fn connected_agents(home: &Home, connection: &Connection) -> Result<Vec<AgentConfig>, Failure> {
    Ok(distinct(agents_of(&open_api(home, connection).await?, connection).await?))
}

pub(super) fn distinct(agents: Vec<Agent>) -> Vec<AgentConfig> {
    let mut configs: Vec<AgentConfig> = Vec::new();
    for agent in agents {
        let config = AgentConfig { toolbox: Toolbox::new(agent.tools()), id: agent.id, name: agent.name };
        if !configs.contains(&config) {
            configs.push(config);
        }
    }
    configs
}
