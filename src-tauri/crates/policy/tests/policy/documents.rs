//! Loading a policy, and what is said when it does not load.

use sayso_policy::{Effect, POLICY_SCHEMA, Policy, STARTER_POLICY};
use serde_json::{Value, json};

use crate::support::{bash, call, judge, load, rules, runs};

fn with_rule(rule: &str) -> String {
    format!("{{\n  \"version\": 1,\n  \"default\": \"ask\",\n  \"rules\": [\n    {rule}\n  ]\n}}")
}

#[track_caller]
fn assert_refused(text: &str, pointed_at: &str, words: &str) {
    let error = Policy::parse(text).expect_err(text);
    assert!(error.to_string().contains(words), "{error}");
    assert!(text[error.span.0..].starts_with(pointed_at), "{error} points at {:?}", &text[error.span.0..]);
    assert!(!error.to_string().contains('\n'));
}

#[test]
fn an_error_points_at_its_cause() {
    let rule = r#"{"id": "a", "effect": "deny", "tool": "Bash"}"#;
    assert_refused(
        &with_rule(&format!("{rule},")),
        ",\n  ]",
        "line 5, column 50: JSON allows no trailing comma",
    );
    assert_refused(
        &with_rule(&format!("// why\n{rule}")),
        "// why",
        "line 5, column 5: JSON has no comments",
    );
    assert_refused(&with_rule(&format!("{rule} /* why */")), "/* why", "no comments");
    assert_refused(
        &with_rule(&format!("{rule},\n{rule}")),
        "\"a\"",
        "line 6, column 8: the id `a` is repeated",
    );
    for (rule, pointed_at, words) in [
        (r#"{"id": "a", "efect": "deny"}"#, r#""efect""#, "unknown key `efect`; did you mean `effect`?"),
        (
            r#"{"id": "é", "effect": "block"}"#,
            r#""block""#,
            "column 27: unknown value `block`; expected one of `allow`",
        ),
        (r#"{"id": "a", "effect": "deny"}"#, "}", "the key `tool` is missing"),
        (r#"{"id": "a", "effect": "deny", "effect": "allow"}"#, r#""effect": "allow""#, "repeated"),
        (r#"{"id": "a", "effect": "allow", "tool": "*"}"#, r#""*""#, "must name its tool or its MCP server"),
        (r#"{"id": "a", "effect": "allow", "tool": ["Read", "mcp__*"]}"#, "[", "must name its tool"),
        (r#"{"tool": "Bash(ls)"}"#, r#""Bash(ls)""#, "sayso policy import"),
        (
            r#"{"input": {"command": {"run": "ls"}}}"#,
            r#""run""#,
            "unknown condition `run`; did you mean `runs`?",
        ),
        (r#"{"input": {"command": {"pattern": "a("}}}"#, r#""a(""#, "no regular expression"),
        (r#"{"input": {"url": {"domain": "https://a.test"}}}"#, r#""https"#, "no scheme"),
        (r#"{"input": {"command": {}}}"#, "}", "at least one condition"),
        (r#"{"except": {}}"#, "}", "would switch the rule off"),
        (r#"{"expires_in": "soon"}"#, r#""soon""#, "15m"),
        (r#"{"scope": {"source": "claude"}}"#, r#""claude""#, "claude-code"),
        (r#"{"scope": {"project": ""}}"#, r#""""#, "names no folder; write its whole path"),
        (r#"{"scope": {"project": "."}}"#, r#"".""#, "names no folder"),
        (r#"{"scope": {"project": ["~/a", ".."]}}"#, r#""..""#, "names no folder"),
        (r#"{"scope": {"project": "$HOME/notes"}}"#, r#""$HOME"#, "names no folder"),
        (r#"{"input": {"url": {"domain": ".a.test"}}}"#, r#"".a"#, "*.example.com"),
        (r#"{"input": {"url": {"domain": "a.test,b.test"}}}"#, r#""a.test"#, "as a list"),
        ("{'id': 1}", "'", "double quotes"),
    ] {
        assert_refused(&with_rule(rule), pointed_at, words);
    }
    assert_refused(r#"{"version": 1, "default": "allow"}"#, r#""allow""#, "cannot be the default");
    assert_refused(
        r#"{"version": 1, "default": "ask", "include": ["readonly"]}"#,
        r#""readonly""#,
        "`read-only`?",
    );
    assert_refused(r#"{"permissions": {}}"#, r#""permissions""#, "sayso policy import");
    assert_refused("", "", "empty");
    assert_refused("```json\n{}\n```", "`", "Markdown");
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(judge(&Policy::parse(&saved(STARTER_POLICY)).unwrap(), &bash("ls")).effect, Effect::Allow);
    assert_refused(&saved(&with_rule(r#"{"efect": 1}"#)), r#""efect""#, "line 5, column 6");
    assert_refused("\u{feff}{\"x\": 1}", "\"x\"", "line 1, column 2");
}

#[test]
fn the_schema_and_the_loader_agree() {
    let schema: Value = serde_json::from_str(POLICY_SCHEMA).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();
    let names = |name: &str| schema["$defs"][name]["enum"].clone();
    let full = json!({
        "version": 7, "default": "deny", "expires_in": "1d",
        "include": ["secrets", {"preset": "read-only", "scope": {"source": names("source")}, "without": "read-only/files"}],
        "rules": [{
            "id": "a", "effect": "ask", "tool": ["Bash", "x"], "reason_code": "c", "message": "m", "expires_in": "2h",
            "input": {"command": {"runs": "a *", "is": names("class")}, "/a/b": {"minimum": 1, "maximum": 2.5, "const": null}},
            "except": [{"url": {"domain": "a.test", "pattern": "^h", "enum": [1]}}, {"path": {"path": ["a", "!b"]}}],
            "scope": {"project": "~/a", "agent": ["b"]}, "reviewers": {"count": 2, "not_requester": true},
            "examples": {"match": ["a"], "not_match": []}
        }]
    });
    assert!(validator.is_valid(&full));
    assert_eq!(load(full.clone()).expires_in().map(|it| it.as_hours()), Some(24));
    for object in [
        "",
        "/include/1",
        "/include/1/scope",
        "/rules/0",
        "/rules/0/input/command",
        "/rules/0/reviewers",
        "/rules/0/examples",
    ] {
        let mut broken = full.clone();
        broken.pointer_mut(object).unwrap()["surplus"] = 1.into();
        assert!(!validator.is_valid(&broken) && Policy::parse(&broken.to_string()).is_err(), "{object}");
    }
    for (name, wrong) in [
        ("source", json!({"scope": {"source": "zzzzzz"}})),
        ("class", json!({"input": {"a": {"is": "zzzzzz"}}})),
    ] {
        let hint = Policy::parse(&with_rule(&wrong.to_string())).unwrap_err().hint.unwrap();
        assert_eq!(json!(hint.split('`').skip(1).step_by(2).collect::<Vec<_>>()), names(name));
    }
}

#[test]
fn the_input_schema_is_checked_first() {
    let policy = rules(json!([{"effect": "allow", "tool": "refund"}]));
    let reason_code = |schema: Value, input: Value| {
        judge(&policy, &sayso_policy::Call { input_schema: Some(schema), ..call("refund", input) })
            .reason_code
    };
    let schema = json!({"properties": {"amount": {"type": "number"}}, "required": ["amount"]});
    assert_eq!(reason_code(schema.clone(), json!({"amount": 5})), None);
    for (schema, input) in [
        (schema, json!({"amount": "5"})),
        (json!({"type": 7}), json!({})),
        (json!({"$ref": "https://schemas.invalid/a.json"}), json!({})),
    ] {
        assert_eq!(reason_code(schema, input).as_deref(), Some("schema_invalid"));
    }
}

#[test]
fn while_the_file_is_broken_denials_hold_and_all_else_is_asked() {
    let mut two = runs("ask", &["deploy *"]);
    two["reviewers"] = json!({"count": 2});
    let mut deny = runs("deny", &["git push *"]);
    deny["reason_code"] = json!("default");
    let last_good = rules(json!([deny, runs("allow", &["make *"]), two]));
    let broken = |command| last_good.judge_while_broken(&bash(command), &Default::default(), "a comma");
    assert_eq!(broken("git push").effect, Effect::Deny);
    assert_eq!(
        (broken("make").effect, broken("make").reason_code.as_deref()),
        (Effect::Ask, Some("policy_broken"))
    );
    assert_eq!(broken("deploy").reviewers.map(|it| it.count), Some(2));
}
