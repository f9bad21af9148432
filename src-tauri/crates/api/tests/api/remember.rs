#![allow(clippy::unwrap_used, reason = "a failed step is a failed test")]

use sayso_api::{Access, ErrorCode};
use serde_json::{Value, json};

use crate::Rig;

fn with_ask_rule(more: Value) -> Rig {
    let mut rule =
        json!({ "id": "git", "effect": "ask", "tool": "Bash", "input": { "command": { "runs": "git *" } } });
    rule.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
    let policy = json!({ "version": 1, "default": "ask", "include": ["destructive"], "rules": [rule] });
    let rig = Rig::new();
    std::fs::write(rig.desk.home().policy_path(), policy.to_string()).unwrap();
    rig
}

#[test]
fn an_exception_to_a_preset_stays_exact_however_wide_the_rule() {
    let rig = with_ask_rule(json!({}));
    let call = rig.hold("Bash", r#"{"command":"git push --force origin scratch"}"#);
    let offers = rig.ask("remember_offers", json!({ "id": call }));
    let from_preset = |candidate: &Value| -> Vec<Value> {
        let patterns = candidate["patterns"].as_array().unwrap().iter();
        patterns
            .filter(|it| it["except_from"] == "destructive/rewrite-remote")
            .map(|it| it["text"].clone())
            .collect()
    };
    let exceptions: Vec<_> =
        offers["allow"]["candidates"].as_array().unwrap().iter().map(from_preset).collect();
    assert_eq!(exceptions, [["git push --force origin scratch"]; 3]);
}

#[test]
fn nothing_is_saved_that_would_not_decide_the_call_or_would_bypass_its_reviewers() {
    let rig = with_ask_rule(json!({ "reviewers": { "count": 2 } }));
    let (git, make) =
        (rig.hold("Bash", r#"{"command":"git push"}"#), rig.hold("Bash", r#"{"command":"make"}"#));
    let before = rig.desk.policy_file().unwrap().text;
    let runs = |text: &str, from: Option<&str>| json!({ "except_from": from, "tool": "Bash", "kind": "runs", "text": text });
    let remember = |call, reach: &str, patterns: Value| {
        let draft =
            json!({ "call": call, "outcome": "allow", "patterns": patterns, "reach": reach, "minutes": 5 });
        rig.ask_as(Access::Machine, "remember", json!({ "draft": draft, "also": [git] }))
            .map_err(|error| error.code)
    };
    let with_exception = json!([runs("git *", Some("git")), runs("git *", None)]);
    for (call, reach, patterns) in [
        (git, "session", json!([runs("git *", None)])),
        (git, "session", with_exception.clone()),
        (git, "everywhere", with_exception),
        (make, "everywhere", json!([runs("cargo *", None)])),
        (make, "time", json!([runs(" ", None)])),
    ] {
        assert_eq!(remember(call, reach, patterns), Err(ErrorCode::Invalid));
    }
    assert!(rig.desk.grants().unwrap().is_empty());

    let everything = json!([runs("make", None), runs("git *", None)]);
    assert_eq!(remember(make, "session", everything.clone()).unwrap()["answered"], 1);
    assert!(rig.desk.record(git).unwrap().is_pending());
    assert_eq!(remember(make, "everywhere", everything), Err(ErrorCode::AlreadyDecided));
    assert_eq!(rig.desk.policy_file().unwrap().text, before);
}
