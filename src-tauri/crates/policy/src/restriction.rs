//! Which tools a deny or ask rule has to see for it to hold in a hosted session.

use crate::document::{Origin, Rule};
use crate::tool::{FILE_CHANGERS, FILE_READERS, server_of};
use crate::wildcard::matches;
use crate::{Effect, Policy, Source, Tool};

pub struct Restriction<'a>(&'a Rule);

impl Policy {
    /// The author's and the presets' deny and ask rules for a hosted agent that goes by these names.
    pub fn hosted_restrictions(&self, agent: &[&str]) -> Vec<Restriction<'_>> {
        let in_scope = |rule: &Rule| {
            rule.scope.as_deref().is_none_or(|scope| {
                let names_agent = |pattern: &String| agent.iter().any(|name| matches(pattern, name));
                (scope.source.is_empty() || scope.source.contains(&Source::Managed))
                    && scope.project.is_empty()
                    && (scope.agent.is_empty() || scope.agent.iter().any(names_agent))
            })
        };
        let restricts =
            |rule: &&Rule| rule.effect != Effect::Allow && rule.origin != Origin::Guard && in_scope(rule);
        self.rules().all().iter().filter(restricts).map(Restriction).collect()
    }
}

impl Restriction<'_> {
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// The preset that it comes from.
    pub fn preset(&self) -> Option<&str> {
        self.0.id.split('/').next().filter(|_| self.0.origin == Origin::Preset)
    }

    /// A rule on paths also covers the other file tools and the shell.
    pub fn covers(&self, tool: &Tool) -> bool {
        let (focus, name) = (self.0.focus, tool.name());
        self.0.tool.iter().any(|pattern| tool.is_matched_by(&pattern.0, true, Source::Managed))
            || (focus.reads && FILE_READERS.contains(&name))
            || (focus.changes && FILE_CHANGERS.contains(&name))
            || ((focus.reads || focus.changes) && name == "Bash")
    }

    /// The tools that it names on an MCP server, whose tools no configuration lists. `*` stands for several.
    pub fn tools_on(&self, server: &str) -> Vec<Tool> {
        let on_server = |pattern: &str| {
            let own = server_of(pattern).map_or(pattern, |named| &pattern[named.len()..]);
            let own = own.strip_prefix("__").or((own.is_empty() || own.contains('*')).then_some(own))?;
            let is_named = Tool::mcp(server, own).is_matched_by(pattern, true, Source::Managed);
            is_named.then(|| Tool::mcp(server, if own.is_empty() || own.contains('*') { "*" } else { own }))
        };
        self.0.tool.iter().filter_map(|pattern| on_server(&pattern.0)).collect()
    }
}
