//! A hosted shell keeps its working folder from one call to the next, and no call says which it is.

use sayso_desk::{Desk, Judgement};
use sayso_policy::{Analysis, Call, Effect, Surroundings};

const MOST_FOLDERS: usize = 32;

/// The folders that earlier commands may have left a session's shell in, oldest first.
#[derive(Default)]
pub struct ShellFolders(Vec<String>);

impl ShellFolders {
    pub fn note(&mut self, call: &Call) {
        if !call.input.string("command").is_some_and(|it| it.contains("cd") || it.contains("pushd")) {
            return;
        }
        let starts = self.0.iter().map(|folder| call.in_folder(folder)).chain([call.clone()]);
        let entered: Vec<_> =
            starts.flat_map(|call| Analysis::of(&call, &Surroundings::default()).folders_entered()).collect();
        for folder in entered {
            self.0.retain(|known| *known != folder);
            self.0.push(folder);
        }
        self.0.drain(..self.0.len().saturating_sub(MOST_FOLDERS));
    }

    /// Judges the call, and asks in place of an allow if a rule would stop it in one of these folders.
    pub fn judge(&self, desk: &Desk, session_id: &str, call: &Call) -> sayso_desk::Result<Judgement> {
        let judgement = desk.judge_in(session_id, call)?;
        if judgement.verdict.effect != Effect::Allow || call.tool.name() != "Bash" {
            return Ok(judgement);
        }
        for folder in &self.0 {
            let mut there = desk.judge_in(session_id, &call.in_folder(folder))?;
            let verdict = &mut there.verdict;
            if verdict.effect >= Effect::Ask && !verdict.is_default() {
                verdict.reason += " That is, in a folder that an earlier command may have left the shell in.";
                (verdict.effect, verdict.message) = (Effect::Ask, None);
                return Ok(there);
            }
        }
        Ok(judgement)
    }
}
