//! The folders that a past call is measured against. No disk is read, since it may come from another machine.

use sayso_desk::{Home, PolicyInForce};
use sayso_policy::{Call, Policy, Source, Surroundings};

#[derive(Debug, Clone, Default)]
pub struct Machine {
    home: Option<String>,
    sayso_home: Option<String>,
    claude_config: Option<String>,
}

impl Machine {
    pub fn local(home: &Home) -> Self {
        let live = PolicyInForce::trying(home, Policy::starter());
        let Surroundings { home, sayso_home, claude_config, .. } = live.surroundings(Source::ClaudeCode);
        let owned = |folder: Option<&str>| folder.map(str::to_owned);
        Self { home: owned(home), sayso_home: owned(sayso_home), claude_config: owned(claude_config) }
    }

    pub(crate) fn surroundings<'a>(&'a self, call: &'a Call) -> Surroundings<'a> {
        Surroundings {
            home: call.cwd.as_deref().and_then(home_around).or(self.home.as_deref()),
            sayso_home: self.sayso_home.as_deref(),
            claude_config: self.claude_config.as_deref(),
            ..Surroundings::default()
        }
    }
}

/// The home folder that a path lies in, going by its form.
fn home_around(path: &str) -> Option<&str> {
    let mut names = path.split(['/', '\\']);
    let drive = names.next().filter(|drive| drive.is_empty() || drive.ends_with(':'))?;
    let length = match (names.next()?, names.next()) {
        ("root", _) if drive.is_empty() => "root".len(),
        (homes @ ("home" | "Users" | "users"), Some(user)) if !user.is_empty() => {
            homes.len() + 1 + user.len()
        }
        _ => return None,
    };
    path.get(..drive.len() + 1 + length)
}
