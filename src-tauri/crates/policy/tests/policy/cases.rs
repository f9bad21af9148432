//! Settings cases from public bug reports and from Claude Code's observed answers. `expect` is model-labelled.

use sayso_policy::{Call, Effect, SettingsFile, Surroundings, import};
use serde_json::{Value, json};

use crate::support::{Tree, call};

const ROOT: &str = "/srv/case";
const FILES: &str = "proj/.env proj/.env.local proj/a.txt proj/src/a.ts proj/src/deep/b.ts proj/src/.env \
    proj/lib/src/c.ts proj/secrets/k.txt home/notes/n.txt out/o.txt shop/README.md proj/link-env>.env \
    proj/link-out>../out/o.txt proj/src/link-dir>/srv/case/out";

fn effect_of(case: &Value) -> Effect {
    let text = |key: &str| case[key].as_str().unwrap_or_default();
    let mut tree = Tree::new(ROOT, FILES);
    for (link, target) in case["symlinks"].as_object().into_iter().flatten() {
        tree.0.insert(link.clone(), target.as_str().map(str::to_owned));
    }
    let home = format!("{ROOT}/home");
    let surroundings = Surroundings { home: Some(&home), disk: Some(&tree), ..Default::default() };
    let folder = if text("source") != "user" && text("cwd").starts_with(ROOT) { text("cwd") } else { &home };
    let settings = SettingsFile {
        path: format!("{folder}/.claude/settings.json"),
        text: json!({ "permissions": case["permissions"] }).to_string(),
    };
    let policy = import(&settings, &surroundings)
        .and_then(|import| import.as_settings())
        .expect("the settings import");
    let call = Call { cwd: Some(text("cwd").to_owned()), ..call(text("tool"), case["input"].clone()) };
    policy.judge(&call, &surroundings).effect
}

fn check(lines: &str, count: usize) {
    let cases: Vec<Value> =
        lines.lines().flat_map(|line| serde_json::from_str(&line.replace("<ROOT>", ROOT))).collect();
    assert_eq!(cases.len(), count);
    let fails = |case: &&Value| match (case["expect"].as_str().unwrap_or_default(), effect_of(case)) {
        ("undecided", effect) => !matches!(effect, Effect::Ask | Effect::Inherit),
        ("not_allow", effect) => effect == Effect::Allow,
        ("not_deny", effect) => effect == Effect::Deny,
        ("any", _) => false,
        (expected, effect) => expected != effect.as_str(),
    };
    let failed: Vec<String> =
        cases.iter().filter(fails).map(|case| format!("{:?} for {case}", effect_of(case))).collect();
    assert!(failed.is_empty(), "{}", failed.join("\n"));
}

#[test]
fn reported_bugs_are_not_repeated() {
    check(include_str!("data/reported.jsonl"), 55);
}

#[test]
fn settings_mean_what_they_mean_in_claude_code() {
    check(include_str!("data/settings_cases.jsonl"), 127);
}
