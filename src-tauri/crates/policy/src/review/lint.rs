//! Finds rules that do not do what their author thinks.

use std::cmp::Ordering;
use std::collections::HashMap;

use serde::Serialize;
use ts_rs::TS;

use crate::conditions::{Check, Test, compare};
use crate::document::Rule;
use crate::load_error::{LoadError, Locator, closest, position, without_mark};
use crate::paths::PathPattern;
use crate::runs::{RunPattern, split_assignments};
use crate::settings::leading_variable;
use crate::tool::{SHELLS, built_in_names, is_known};
use crate::tool_fields::{fields_of, has_field};
use crate::{Effect, Policy, SettingsFile, Span, Surroundings, import, runs_anything};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum LintCode {
    /// The file does not load.
    Invalid,
    /// An entry of a settings file that Claude Code ignores.
    Malformed,
    Duplicate,
    Shadowed,
    RunsAnything,
    LooseMatch,
    NeverMatches,
    SingleSlash,
    MisspelledTool,
}

#[derive(Debug, Clone, Serialize, TS)]
#[ts(export)]
pub struct LintFinding {
    pub code: LintCode,
    pub rule_id: Option<String>,
    pub message: String,
    /// Start and end in the text, in UTF-8 bytes.
    pub span: Span,
    pub line: usize,
    pub column: usize,
}

/// A finding about the rule at this index, under this key.
struct Remark {
    rule: usize,
    key: &'static str,
    code: LintCode,
    message: String,
}

fn finding(text: &str, code: LintCode, rule_id: Option<String>, message: String, span: Span) -> LintFinding {
    let (line, column) = position(text, span.0);
    LintFinding { code, rule_id, message, span, line, column }
}

fn invalid(text: &str, error: LoadError) -> Vec<LintFinding> {
    let message = [Some(error.problem), error.hint].into_iter().flatten().collect::<Vec<_>>().join("; ");
    vec![finding(text, LintCode::Invalid, None, message, error.span)]
}

/// The findings for a policy's text, in the order of the text.
pub fn lint(text: &str) -> Vec<LintFinding> {
    // What kind of file it is shows only once it is JSON.
    if let Err(error) = serde_json::from_str::<serde_json::Value>(without_mark(text)) {
        return invalid(text, LoadError::from_json(text, &error));
    }
    let policy = match Policy::parse(text) {
        Ok(policy) => policy,
        Err(error) => return invalid(text, error),
    };
    let locator = Locator::new(text);
    place(text, &policy, Vec::new(), |remark| locator.span(&["rules", &remark.rule.to_string(), remark.key]))
}

/// The findings for a Claude Code settings file.
pub fn lint_settings(file: &SettingsFile, surroundings: &Surroundings) -> Vec<LintFinding> {
    let (policy, import) =
        match import(file, surroundings).and_then(|import| Ok((import.as_settings()?, import))) {
            Ok(both) => both,
            Err(error) => return invalid(&file.text, error),
        };
    let malformed = import.notes.iter().filter_map(|note| {
        let message = format!("In `{}`: {}", note.effect?.as_str(), note.message);
        Some(finding(&file.text, LintCode::Malformed, Some(note.entry.clone()), message, note.span))
    });
    place(&file.text, &policy, malformed.collect(), |remark| import.spans[remark.rule])
}

fn place(
    text: &str,
    policy: &Policy,
    mut findings: Vec<LintFinding>,
    span: impl Fn(&Remark) -> Span,
) -> Vec<LintFinding> {
    let rules: Vec<&Rule> = policy.rules().authored().collect();
    let mut remarks = overlaps(&rules);
    for (at, rule) in rules.iter().enumerate() {
        check_rule(rule, &mut |key, code, message| remarks.push(Remark { rule: at, key, code, message }));
    }
    findings.extend(remarks.iter().map(|remark| {
        finding(
            text,
            remark.code,
            Some(rules[remark.rule].id.to_string()),
            remark.message.clone(),
            span(remark),
        )
    }));
    findings.sort_by_key(|finding| finding.span);
    findings
}

fn overlaps(rules: &[&Rule]) -> Vec<Remark> {
    let topics: Vec<Option<String>> = rules.iter().map(|rule| rule.topic()).collect();
    let mut by_topic: HashMap<&Option<String>, Vec<usize>> = HashMap::new();
    topics.iter().enumerate().for_each(|(at, topic)| by_topic.entry(topic).or_default().push(at));
    let overlap = |(at, rule): (usize, &&Rule)| {
        let rivals = [&topics[at], &None].into_iter().flat_map(|topic| by_topic.get(topic)).flatten();
        let wins = |other: &&usize| (rules[**other].effect, at) > (rule.effect, **other);
        let winner = rules[*rivals.filter(wins).find(|other| rules[**other].covers(rule))?];
        let (code, message) = match winner.effect == rule.effect {
            true if rule.covers(winner) => {
                (LintCode::Duplicate, format!("It repeats the rule `{}`.", winner.id))
            }
            true => (
                LintCode::Shadowed,
                format!("It adds nothing: the earlier rule `{}` matches all that it does.", winner.id),
            ),
            false => (
                LintCode::Shadowed,
                format!(
                    "It never decides: the {} rule `{}` matches all that it does. Give that rule an `except`.",
                    winner.effect.as_str(),
                    winner.id
                ),
            ),
        };
        Some(Remark { rule: at, key: "id", code, message })
    };
    rules.iter().enumerate().filter_map(overlap).collect()
}

type Report<'a> = dyn FnMut(&'static str, LintCode, String) + 'a;

fn check_rule(rule: &Rule, report: &mut Report) {
    for name in rule.tool.iter().map(|name| &*name.0).filter(|name| !is_known(name) && !name.contains('*')) {
        let is_almost_mcp = name.to_lowercase().starts_with("mcp")
            && name.contains(['_', ':', '.'])
            && !name.starts_with("mcp__");
        let meant = closest(name, built_in_names()).filter(|meant| {
            name.starts_with(char::is_uppercase) || name.replace('_', "").eq_ignore_ascii_case(meant)
        });
        if let Some(meant) = meant.or(is_almost_mcp.then_some("mcp__SERVER__TOOL")) {
            report(
                "tool",
                LintCode::MisspelledTool,
                format!("No built-in tool is called `{name}`. Did you mean `{meant}`?"),
            );
        }
    }
    for name in rule.tool.iter().map(|name| &*name.0) {
        if name.contains(['|', ',']) || (name.contains(' ') && name.split(' ').any(is_known)) {
            report(
                "tool",
                LintCode::NeverMatches,
                format!("`{name}` is read as one name. Write a list of names."),
            );
        } else if name.starts_with("mcp__") && name.ends_with("__") {
            report(
                "tool",
                LintCode::NeverMatches,
                format!("`{name}` names no tool. Did you mean `{name}*`?"),
            );
        }
    }
    for why in rule.checks().filter_map(|check| why_never(rule, check)) {
        report("input", LintCode::NeverMatches, why);
    }
    let is_shell_allow =
        rule.effect == Effect::Allow && rule.tool.iter().any(|name| SHELLS.contains(&&*name.0));
    if is_shell_allow && !rule.checks().any(Check::is_on_command) {
        report(
            "tool",
            LintCode::RunsAnything,
            "It allows every command. Name the commands with `runs`.".to_owned(),
        );
    }
    for check in rule.checks() {
        match &check.test {
            Test::Runs(patterns) if rule.effect == Effect::Allow => {
                patterns.iter().for_each(|it| check_allowed_command(it, report))
            }
            Test::Pattern(regex) if rule.effect == Effect::Allow && !regex.source.contains('^') => {
                report(
                    "input",
                    LintCode::LooseMatch,
                    format!("`{}` matches anywhere in the text. Start it with `^`.", regex.source),
                );
            }
            Test::Path(patterns) => {
                for pattern in patterns.iter() {
                    let source = &pattern.source;
                    if pattern.looks_absolute() {
                        report(
                            "input",
                            LintCode::SingleSlash,
                            format!(
                                "`{source}` starts at the project. An absolute path takes two slashes: `/{source}`."
                            ),
                        );
                    } else if source
                        .split_once('{')
                        .is_some_and(|(_, rest)| rest.contains(',') && rest.contains('}'))
                    {
                        report(
                            "input",
                            LintCode::NeverMatches,
                            format!(
                                "Braces in `{source}` are plain characters, as in gitignore. List each pattern."
                            ),
                        );
                    } else if pattern.climbs() && rule.effect == Effect::Allow {
                        report(
                            "input",
                            LintCode::NeverMatches,
                            format!(
                                "An allow does not follow `..` in `{source}`. Start it with `//` or `~/`."
                            ),
                        );
                    }
                }
            }
            _ => {}
        }
        let is_of_shell_only = rule.tool.iter().all(|name| SHELLS.contains(&&*name.0));
        if is_of_shell_only && (check.is_on_path() || matches!(check.test, Test::Path(_) | Test::Domain(_))) {
            report(
                "input",
                LintCode::NeverMatches,
                "A command is matched with `runs`. Rules about its files name `Read` or `Edit`.".to_owned(),
            );
        }
    }
}

/// Why no call can meet this condition.
fn why_never(rule: &Rule, check: &Check) -> Option<String> {
    let field = &*check.field;
    let key = field.strip_prefix('/').and_then(|pointer| pointer.split('/').next()).unwrap_or(field);
    if !check.is_on_path() && rule.tool.iter().all(|name| has_field(&name.0, key) == Some(false)) {
        let tool = &rule.tool.first()?.0;
        let fields: Vec<&str> = fields_of(tool)?.collect();
        return Some(format!("`{tool}` has no field `{key}`. It has `{}`.", fields.join("`, `")));
    }
    let has_variable =
        |it: &&PathPattern| !it.source.starts_with("$HOME/") && leading_variable(&it.source).is_some();
    match &check.test {
        Test::Path(patterns) if patterns.first()?.negated => Some(format!(
            "`{}` takes files out of earlier patterns, and there is none. Put `**` before it.",
            patterns.first()?.source
        )),
        Test::Path(patterns) => patterns.iter().find(has_variable).map(|it| {
            format!(
                "The variable in `{}` is plain text. Start with `~/` for home, or `/` for the project.",
                it.source
            )
        }),
        Test::Minimum(least) => rule.checks().filter(|it| it.field == field).find_map(|it| match &it.test {
            Test::Maximum(most) if compare(least, most) == Some(Ordering::Greater) => {
                Some(format!("No `{field}` is both at least {least} and at most {most}."))
            }
            _ => None,
        }),
        _ => None,
    }
}

fn check_allowed_command(pattern: &RunPattern, report: &mut Report) {
    let source = &pattern.source;
    let Some((start, after)) = split_assignments(pattern.text()).1.split_once('*') else { return };
    let words: Vec<&str> = start.split_whitespace().collect();
    if pattern.is_compound() {
        report(
            "input",
            LintCode::NeverMatches,
            format!("`{source}` never matches: an allow is matched against one command at a time."),
        );
    } else if runs_anything(&words) {
        report(
            "input",
            LintCode::RunsAnything,
            format!("`{source}` amounts to allowing any code. Name the script or the subcommand."),
        );
    } else if matches!(words[..], ["sudo" | "doas" | "env"]) {
        report(
            "input",
            LintCode::RunsAnything,
            format!(
                "`{source}` lets any allowed command run with other rights or variables. Name the command too."
            ),
        );
    } else if words.len() == 1 && start.ends_with(' ') && after.starts_with(' ') {
        report(
            "input",
            LintCode::LooseMatch,
            format!("The first `*` in `{source}` can stand for any subcommand and any options."),
        );
    }
}
