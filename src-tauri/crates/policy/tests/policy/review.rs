//! Lint, diff and examples.

use sayso_policy::Direction::{Loosens, Neutral, Tightens};
use sayso_policy::LintCode::*;
use sayso_policy::{Policy, STARTER_POLICY, SettingsFile, diff, lint, lint_settings};
use serde_json::{Value, json};

use crate::support::{load, path, rules, runs};

#[test]
fn lint_finds_each_kind_of_slip() {
    for (written, expected) in [
        (json!([runs("allow", &["make *"]), runs("allow", &["make:*"])]), vec![Duplicate]),
        (json!([runs("allow", &["git log *"]), runs("ask", &["git *"])]), vec![Shadowed]),
        (json!([path("deny", "Read", &["docs/**"]), path("deny", "Read", &["docs/a.md"])]), vec![Shadowed]),
        (
            json!([
                runs("allow", &["git *"]),
                runs("ask", &["git push *"]),
                runs("allow", &["python -m pytest *", "npm run *"])
            ]),
            vec![],
        ),
        (json!([runs("allow", &["python3 *", "bash -c *", "uv run *", "node*"])]), vec![RunsAnything; 4]),
        (json!([{"effect": "allow", "tool": "Bash"}]), vec![RunsAnything]),
        (json!([runs("allow", &["sudo *", "sudo apt *"])]), vec![RunsAnything]),
        (json!([path("deny", "Read", &["*.{pem,key}"])]), vec![NeverMatches]),
        (json!([runs("allow", &["git * main", "a * | b"])]), vec![LooseMatch, NeverMatches]),
        (json!([path("deny", "Read", &["/etc/**", "/src/**", "//etc/**"])]), vec![SingleSlash]),
        (
            json!([{"effect": "deny", "tool": ["Bahs", "webfetch", "mcp_github_x", "refund", "bash"]}]),
            vec![MisspelledTool; 3],
        ),
    ] {
        let findings = lint(rules(written.clone()).text());
        assert_eq!(findings.iter().map(|finding| finding.code).collect::<Vec<_>>(), expected, "{written}");
    }
    assert!(lint(STARTER_POLICY).is_empty());
    assert_eq!(lint("{")[0].code, Invalid);
}

#[test]
fn a_finding_points_into_the_file() {
    let text = "{\"permissions\": {\n\"deny\": [\"Bash(é)\", \"Bash(rm -rf *)*\"]}}".to_owned();
    let findings = lint_settings(
        &SettingsFile { path: "/a/settings.json".to_owned(), text: text.clone() },
        &Default::default(),
    );
    let [finding] = findings.as_slice() else { panic!("{findings:?}") };
    assert_eq!((finding.code, &text[finding.span.0..finding.span.1]), (Malformed, "\"Bash(rm -rf *)*\""));
    assert_eq!((finding.line, finding.column), (2, 21));
}

#[test]
fn diff_puts_loosenings_first() {
    let with = |mut rule: Value, key: &str, value: Value| {
        rule[key] = value;
        rule
    };
    let (allow, deny, ask) =
        (runs("allow", &["git log *"]), runs("deny", &["rm *"]), runs("ask", &["deploy *"]));
    let two = with(with(ask.clone(), "reviewers", json!({"count": 2})), "id", json!("two"));
    for (old, new, expected) in [
        (json!([]), json!([deny, allow]), vec![Loosens, Tightens]),
        (json!([allow, deny]), json!([]), vec![Loosens, Tightens]),
        (json!([allow]), json!([runs("allow", &["git *"])]), vec![Loosens]),
        (json!([allow]), json!([runs("allow", &["git log -1"])]), vec![Tightens]),
        (
            json!([allow]),
            json!([with(allow.clone(), "scope", json!({"source": ["managed", "claude-code"]}))]),
            vec![Loosens],
        ),
        (json!([deny]), json!([with(deny.clone(), "effect", json!("ask"))]), vec![Loosens]),
        (
            json!([deny]),
            json!([with(deny.clone(), "except", json!({"command": {"runs": "rm a"}}))]),
            vec![Loosens],
        ),
        (json!([deny]), json!([with(deny.clone(), "message", json!("No."))]), vec![Neutral]),
        (json!([deny]), json!([with(deny.clone(), "id", json!("renamed"))]), vec![Neutral, Neutral]),
        (json!([two]), json!([with(ask.clone(), "id", json!("two"))]), vec![Loosens]),
        (json!([two]), json!([ask, two]), vec![Loosens, Neutral]),
    ] {
        let changes = diff(&rules(old.clone()), &rules(new.clone()));
        assert_eq!(
            changes.iter().map(|change| change.direction).collect::<Vec<_>>(),
            expected,
            "{old} to {new}"
        );
    }
    let stricter = load(json!({"version": 1, "default": "ask", "include": ["read-only", "destructive"]}));
    let changes: Vec<_> =
        diff(&Policy::starter(), &stricter).into_iter().map(|it| (it.direction, it.rule_id)).collect();
    assert_eq!(
        changes,
        [
            (Loosens, Some("secrets/files".into())),
            (Loosens, Some("secrets/commands".into())),
            (Tightens, None)
        ]
    );
}

#[test]
fn examples_are_run_against_their_rule() {
    let mut rule = runs("deny", &["git push *"]);
    rule["examples"] = json!({"match": ["git -C a push", "git pull", {"command": "git push"}], "not_match": ["echo git push", "git push"]});
    let passed: Vec<bool> =
        rules(json!([rule])).test_examples().iter().map(|result| result.failure.is_none()).collect();
    assert_eq!(passed, [true, false, true, true, false]);
}

#[test]
fn presets_are_ordinary_rules() {
    let shown = Policy::starter().rules_in_force().into_iter().map(|mut summary| {
        summary.rule["id"] = format!("own {}", summary.rule["id"]).into();
        summary.rule
    });
    let spelled_out = rules(shown.collect());
    for command in ["ls src", "cat .env", "rm -rf ~", "git reset --hard", "make"] {
        let effect = |policy| crate::support::judge(policy, &crate::support::bash(command)).effect;
        assert_eq!(
            effect(&spelled_out),
            Policy::starter()
                .judge(&crate::support::bash(command), &crate::support::Tree::shop().surroundings())
                .effect
        );
    }
}

fn on(effect: &str, tool: &str, input: Value) -> Value {
    json!({"effect": effect, "tool": tool, "input": input})
}

#[test]
fn a_pattern_that_only_looks_stricter_loosens() {
    let domain = |host: &str| on("allow", "WebFetch", json!({"url": {"domain": host}}));
    let field = |tool: &str, name: &str| on("deny", tool, json!({name: {"path": "ledger/**"}}));
    let (allow, deny) = (|it: &str| runs("allow", &[it]), |it: &str| runs("deny", &[it]));
    let edit = |it: &str| path("allow", "Edit", &[it]);
    for (old, new, expected) in [
        (edit("~/shop/**"), edit("~/shop/.git/**"), Loosens),
        (edit("~/shop/**"), edit("~/shop/src/**"), Tightens),
        (allow("cat *"), allow("cat /etc/hosts"), Loosens),
        (allow("sudo *"), allow("sudo make *"), Loosens),
        (allow("cargo *"), allow("cargo test:*"), Tightens),
        (domain("example.*"), domain("example.evil.test"), Loosens),
        (domain("*.a.test"), domain("b.c.a.test"), Tightens),
        (field("mcp__fs__write", "path"), field("mcp__fs__write", "file_path"), Loosens),
        (field("Read", "path"), field("Read", "file_path"), Neutral),
        (deny("rm *"), on("deny", "Bash", json!({})), Loosens),
        (deny("git push --force *"), deny("git push --f*"), Loosens),
        (deny("rails db:*"), deny("rails db *"), Loosens),
        (deny("git push --force *"), deny("git push *"), Tightens),
    ] {
        assert_eq!(diff(&rules(json!([old])), &rules(json!([new])))[0].direction, expected, "{old} to {new}");
    }
}

#[test]
fn lint_finds_denials_that_cannot_match() {
    for rule in [
        on("deny", "Read|Edit", json!({})),
        on("deny", "Read, Edit", json!({})),
        on("deny", "mcp__github__", json!({})),
        on("deny", "Read", json!({"filepath": {"path": "a"}})),
        on("deny", "Bash", json!({"cmd": {"runs": "rm *"}})),
        on("deny", "WebFetch", json!({"domain": {"const": "a.test"}})),
        on("deny", "refund", json!({"n": {"minimum": 5, "maximum": 1}})),
        path("deny", "Read", &["!a"]),
        path("deny", "Read", &["${HOME}/.ssh/**"]),
    ] {
        let codes: Vec<_> = lint(rules(json!([rule])).text()).iter().map(|finding| finding.code).collect();
        assert_eq!(codes, [NeverMatches], "{rule}");
    }
    let sound = [
        path("deny", "Read", &["$HOME/a/**", "!b"]),
        on("deny", "Write", json!({"content": {"const": "a"}})),
    ];
    assert!(lint(rules(json!(sound)).text()).is_empty());
}

#[test]
fn lint_points_at_a_slip_in_the_json_of_settings() {
    let text = r#"{"permissions": {"deny": ["a",]}}"#;
    assert_eq!(&text[lint(text)[0].span.0..], ",]}}");
}
