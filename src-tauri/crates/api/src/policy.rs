//! The policy editor. The page gets text without a byte order mark and with `\n` for line ends; saving puts both back.

use std::sync::Arc;

use sayso_desk::{PolicyInForce, PolicyVersion};
use sayso_policy::{Call, Input, LintCode, POLICY_SCHEMA, Policy, PolicyChange, Source, Tool, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::{ApiError, ErrorCode, Nothing, Result, Scene};

const MOST_VERSIONS: u32 = 200;
const MARK: char = '\u{feff}';

#[derive(Serialize, TS)]
#[ts(export)]
pub struct PolicySource {
    pub text: String,
    pub revision: String,
    pub path: String,
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct PolicyText {
    pub text: String,
}

fn plain(text: &str) -> String {
    text.trim_start_matches(MARK).replace("\r\n", "\n")
}

fn parse(text: &str) -> Result<Policy> {
    Policy::parse(text).map_err(|error| ApiError::invalid(format!("The policy does not load: {error}")))
}

pub fn source(scene: &Scene, _: Nothing) -> Result<PolicySource> {
    let (file, path) = (scene.desk.policy_file()?, scene.desk.home().policy_path());
    Ok(PolicySource { text: plain(&file.text), revision: file.revision, path: path.display().to_string() })
}

pub fn schema(_: &Scene, _: Nothing) -> Result<Value> {
    Ok(serde_json::from_str(POLICY_SCHEMA)?)
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct PolicyProblem {
    /// In UTF-16 units, as the page counts.
    pub from: usize,
    pub to: usize,
    pub line: usize,
    /// The policy does not load.
    pub is_fatal: bool,
    pub message: String,
}

/// What the lint finds, and the examples that fail.
pub fn problems(_: &Scene, PolicyText { text }: PolicyText) -> Result<Vec<PolicyProblem>> {
    let problem = |(start, end): (usize, usize), is_fatal, message| {
        let before = |offset: usize| &text[..text.floor_char_boundary(offset)];
        let units = |offset| before(offset).encode_utf16().count();
        let line = before(start).matches('\n').count() + 1;
        PolicyProblem { from: units(start), to: units(end), line, is_fatal, message }
    };
    let findings = sayso_policy::lint(&text).into_iter();
    let mut problems: Vec<_> =
        findings.map(|it| problem(it.span, it.code == LintCode::Invalid, it.message)).collect();
    if let Ok(policy) = Policy::parse(&text) {
        problems.extend(policy.test_examples().into_iter().filter_map(|result| {
            let message = format!("the example {} fails: {}", result.example, result.failure?);
            Some(problem(policy.span_in_rule(&result.rule_id, "examples")?, false, message))
        }));
    }
    Ok(problems)
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct PolicyTrial {
    pub text: String,
    pub tool: String,
    /// JSON text.
    pub input: String,
    pub cwd: Option<String>,
    pub hosted: bool,
}

/// Judges one call by a text that need not be saved, and stores nothing.
pub fn try_call(scene: &Scene, trial: PolicyTrial) -> Result<Verdict> {
    let input = Input::parse(&trial.input).map_err(ApiError::invalid)?;
    let source = if trial.hosted { Source::Managed } else { Source::ClaudeCode };
    let call = Call { cwd: trial.cwd, ..Call::new(source, Tool::named(trial.tool.trim()), input) };
    let policy = Arc::new(PolicyInForce::trying(scene.desk.home(), parse(&trial.text)?));
    Ok(policy.judge(&call).verdict)
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct PolicyReview {
    /// The file that saving would replace.
    pub present: PolicySource,
    /// What would be saved: the text, with a version above the present one.
    pub text: String,
    /// From the policy in force, loosenings first.
    pub changes: Vec<PolicyChange>,
}

pub fn review(scene: &Scene, draft: PolicyText) -> Result<PolicyReview> {
    let (present, in_force) = (source(scene, Nothing {})?, scene.desk.policy()?);
    let (old, mut new) = (&in_force.policy, parse(&draft.text)?);
    if new.version() <= old.version() && plain(old.text()) != new.text() {
        new = new.with_version(old.version().saturating_add(1)).map_err(ApiError::invalid)?;
    }
    Ok(PolicyReview { present, text: new.text().to_owned(), changes: sayso_policy::diff(old, &new) })
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct SavePolicy {
    pub text: String,
    /// The revision that the author saw and means to replace.
    pub replaces: String,
}

pub fn save(scene: &Scene, SavePolicy { text, replaces }: SavePolicy) -> Result<PolicySource> {
    let (old, mut text) = (scene.desk.policy_file()?.text, plain(&text));
    if old.contains("\r\n") {
        text = text.replace('\n', "\r\n");
    }
    if old.starts_with(MARK) {
        text.insert(0, MARK);
    }
    scene.desk.save_policy(&parse(&text)?, &replaces)?;
    source(scene, Nothing {})
}

pub fn versions(scene: &Scene, _: Nothing) -> Result<Vec<PolicyVersion>> {
    Ok(scene.desk.policy_versions(MOST_VERSIONS)?)
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct WhichVersion {
    pub id: i64,
}

pub fn version_text(scene: &Scene, which: WhichVersion) -> Result<String> {
    let text = scene.desk.policy_text(which.id)?.map(|text| plain(&text));
    text.ok_or_else(|| ApiError::new(ErrorCode::NotFound, "There is no such version."))
}
