//! What `sayso doctor` checks for every agent that is connected by a hook.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use sayso_desk::Desk;
use serde_json::{Value, json};

use super::hook_file::HookFile;
use super::json_file::JsonFile;
use super::{HookState, SettingsError};
use crate::doctor::{Condition, Finding, Patient};

const PROGRAM_ENDS_WITHIN: Duration = Duration::from_secs(20);
const RECENT_SESSIONS: u32 = 50;

pub(crate) struct Connection {
    pub name: &'static str,
    pub settings: Result<HookFile, SettingsError>,
    /// The files, relative to a project, that can switch the hooks off.
    pub project_files: &'static [&'static str],
    /// The event and tool name of a shell command.
    pub probe: Value,
}

impl Connection {
    /// `more` has the agent's own checks, which run if it is connected.
    pub fn check(&self, patient: &Patient, more: impl FnOnce(&HookFile) -> Vec<Finding>) -> Vec<Finding> {
        let finding = |condition, summary: String| Finding::new(self.name, condition, summary);
        let Ok(file) = &self.settings else { return Vec::new() };
        let connect = format!("Run `sayso connect {}`.", file.agent);
        let status = match file.status(patient.sayso) {
            Ok(status) => status,
            Err(error) => {
                return vec![
                    finding(Condition::Fault, error.to_string())
                        .with_remedy(format!("Mend the file. {connect}")),
                ];
            }
        };
        let Some(program) = status.program else {
            let is_installed = file.path.parent().is_some_and(Path::exists);
            let missing = finding(Condition::Note, "It is not connected.".to_owned()).with_remedy(connect);
            return Vec::from_iter(is_installed.then_some(missing));
        };

        let mut findings = Vec::new();
        let shown = program.display();
        if let Err(why) = self.probe(&program, file.agent) {
            findings.push(
                finding(Condition::Fault, format!("The hook {shown} does not work: {why}."))
                    .with_remedy(&connect),
            );
        } else if file.status(&program).is_ok_and(|as_it_is| as_it_is.state == HookState::Outdated) {
            findings.push(
                finding(Condition::Fault, "A hook is missing or was changed.".to_owned())
                    .with_remedy(&connect),
            );
        } else if status.state == HookState::Outdated {
            findings.push(
                finding(Condition::Warning, format!("The hooks run another copy, {shown}."))
                    .with_remedy(&connect),
            );
        }
        let projects = projects(patient);
        let project_files =
            projects.iter().flat_map(|project| self.project_files.iter().map(|name| project.join(name)));
        for path in BTreeSet::from_iter(project_files.chain([file.path.clone()])) {
            if JsonFile::open(&path, file.dialect)
                .is_ok_and(|settings| (file.switches_hooks_off)(&settings.value()))
            {
                let off = finding(Condition::Fault, format!("{} switches the hooks off.", path.display()));
                findings.push(
                    off.with_remedy("Remove that setting. Where it applies, no call meets the policy."),
                );
            }
        }
        findings.extend(more(file));
        if findings.iter().all(|finding| finding.condition < Condition::Warning) {
            findings.insert(
                0,
                finding(Condition::Good, "It is connected, and its hook denied a trial call.".to_owned()),
            );
        }
        findings
    }

    /// Sends the hook a call that a throwaway policy denies. The real log is not touched.
    fn probe(&self, program: &Path, agent: &str) -> io::Result<()> {
        let home = tempfile::tempdir()?;
        let rule = json!({ "id": "doctor-probe", "effect": "deny", "tool": "Bash" });
        fs::write(
            home.path().join("policy.json"),
            json!({ "version": 1, "default": "deny", "rules": [rule] }).to_string(),
        )?;
        let mut event =
            json!({ "session_id": "doctor", "tool_use_id": "probe", "tool_input": { "command": "true" } });
        self.probe.as_object().into_iter().flatten().for_each(|(key, value)| event[key] = value.clone());

        let mut hook = Command::new(program);
        match run_briefly(hook.args(["hook", agent]).env("SAYSO_HOME", home.path()), &event.to_string())? {
            (Some(2), answer) if answer.contains("doctor-probe") => Ok(()),
            (code, answer) => {
                Err(io::Error::other(format!("it exited with {code:?} and printed {:?}", answer.trim())))
            }
        }
    }
}

/// The folder being checked with those above it, and the projects of recent sessions.
fn projects(patient: &Patient) -> BTreeSet<PathBuf> {
    let sessions =
        Desk::open(patient.home).and_then(|desk| desk.sessions(RECENT_SESSIONS)).unwrap_or_default();
    let repository =
        patient.folder.and_then(|folder| folder.ancestors().find(|above| above.join(".git").exists()));
    let recent = sessions.into_iter().filter_map(|session| session.project).map(PathBuf::from);
    patient.folder.into_iter().chain(repository).map(Path::to_owned).chain(recent).collect()
}

/// A program's exit code and output. One that hangs is killed.
pub(crate) fn run_briefly(command: &mut Command, input: &str) -> io::Result<(Option<i32>, String)> {
    let (mut stdin, mut stdout) = (tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    let mut child = command.stdin(stdin).stdout(stdout.try_clone()?).stderr(Stdio::null()).spawn()?;
    let start = Instant::now();
    while child.try_wait()?.is_none() && start.elapsed() < PROGRAM_ENDS_WITHIN {
        std::thread::sleep(Duration::from_millis(5));
    }
    child.kill()?;
    let code = child.wait()?.code();
    stdout.rewind()?;
    Ok((code, io::read_to_string(stdout)?))
}
