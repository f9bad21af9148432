//! Tool names, plain conditions, domains and scopes.

use sayso_policy::Effect::{Allow, Ask, Deny, Inherit};
use sayso_policy::{Call, Effect, Policy, Source, Tool};
use serde_json::{Value, json};

use crate::support::{bash, call, judge, load, rules, runs};

fn effect(policy: &Policy, tool: &str, input: Value) -> Effect {
    judge(policy, &call(tool, input)).effect
}

#[test]
fn deny_comes_before_ask_before_allow_and_then_the_earlier_rule() {
    let policy = rules(json!([
        {"effect": "allow", "tool": "refund"},
        {"id": "first", "effect": "ask", "tool": "refund", "input": {"amount": {"minimum": 100}}, "expires_in": "2h"},
        {"id": "second", "effect": "ask", "tool": "refund", "input": {"amount": {"minimum": 50}}},
        {"effect": "deny", "tool": "refund", "input": {"amount": {"minimum": 1000}}, "except": {"/by/role": {"const": "owner"}}},
    ]));
    let verdict = judge(&policy, &call("refund", json!({"amount": 100})));
    assert_eq!(
        (verdict.rule_id.as_deref(), verdict.expires_in.map(|it| it.as_hours())),
        (Some("first"), Some(2))
    );
    for (input, expected) in [
        (json!({"amount": 49.9}), Allow),
        (json!({}), Allow),
        (json!({"amount": 1e3}), Deny),
        (json!({"amount": 1000, "by": {"role": "owner"}}), Ask),
        (json!({"amount": "500"}), Ask),
        (json!({"amount": null}), Ask),
    ] {
        assert_eq!(effect(&policy, "refund", input.clone()), expected, "{input}");
    }
}

#[test]
fn a_value_of_the_wrong_type_is_doubt() {
    let on = |effect: &str| {
        rules(json!([{"effect": effect, "tool": "pr", "input": {"base": {"enum": ["main", "master"]}}}]))
    };
    for (base, if_denied, if_allowed) in
        [(json!("main"), Deny, Allow), (json!("dev"), Inherit, Inherit), (json!(["main"]), Ask, Inherit)]
    {
        assert_eq!(effect(&on("deny"), "pr", json!({"base": base})), if_denied);
        assert_eq!(effect(&on("allow"), "pr", json!({"base": base})), if_allowed);
    }
}

#[test]
fn large_numbers_compare_exactly() {
    let policy = rules(
        json!([{"effect": "allow", "tool": "t", "input": {"n": {"maximum": 9007199254740992u64}, "k": {"const": 1}}}]),
    );
    assert_eq!(effect(&policy, "t", json!({"n": 9007199254740992u64, "k": 1.0})), Allow);
    assert_eq!(effect(&policy, "t", json!({"n": 9007199254740993u64, "k": 1})), Inherit);
}

#[test]
fn a_tool_has_one_name() {
    let matched = |effect: &str, pattern: &str, tool: Tool| {
        judge(&rules(json!([{"effect": effect, "tool": pattern}])), &Call { tool, ..call("x", json!({})) })
            .effect
            != Inherit
    };
    assert!(
        matched("deny", "web_fetch", Tool::named("WebFetch")) && matched("deny", "Bash", Tool::named("bash"))
    );
    assert!(
        matched("allow", "mcp__github", Tool::mcp("github", "x"))
            && !matched("allow", "mcp__git", Tool::mcp("github", "x"))
    );
    assert!(matched("deny", "mcp__my.srv__do.it", Tool::mcp("my_srv", "do_it")));
    assert!(matched("deny", "mcp__my-srv__do_it", Tool::mcp("my_srv", "do.it")));
    assert!(
        matched("ask", "mcp__*__delete_*", Tool::mcp("a", "delete_b"))
            && matched("ask", "*", Tool::custom("Bash"))
    );
    assert!(!matched("allow", "mcp__srv__do_it", Tool::mcp("srv", "do.it")));
    assert!(
        !matched("allow", "Bash", Tool::custom("Bash"))
            && matched("allow", "custom:Bash", Tool::custom("Bash"))
    );
    assert!(
        !matched("allow", "mcp__a__*", Tool::custom("mcp__a__b"))
            && !matched("allow", "custom:Bash", Tool::named("Bash"))
    );
    assert!(matched("allow", "custom:refund", Tool::custom("refund")));
}

#[test]
fn a_domain_is_the_host_that_is_really_reached() {
    let on = |effect: &str| {
        rules(
            json!([{"effect": effect, "tool": "WebFetch", "input": {"url": {"domain": ["shop.test", "*.cdn.test", "127.0.0.1", "bücher.test"]}}}]),
        )
    };
    for (url, if_denied, if_allowed) in [
        ("https://SHOP.test.:8443/a", Deny, Allow),
        ("https://a.b.cdn.test", Deny, Allow),
        ("http://0x7f.1/", Deny, Allow),
        ("http://[::ffff:127.0.0.1]/", Deny, Allow),
        ("https://xn--bcher-kva.test", Deny, Allow),
        ("https://other.test@shop.test/", Deny, Allow),
        ("https://shop.test@other.test/", Inherit, Inherit),
        ("https://shop.test.other.test/", Inherit, Inherit),
        ("https://other.test/shop.test", Inherit, Inherit),
        ("https://evilcdn.test", Inherit, Inherit),
        ("https://shop.test\\@other.test/", Deny, Inherit),
        ("https://other.test\\@shop.test/", Ask, Inherit),
        ("shop.test/a", Deny, Inherit),
        ("not a url", Ask, Inherit),
    ] {
        assert_eq!(effect(&on("deny"), "WebFetch", json!({"url": url})), if_denied, "{url}");
        assert_eq!(effect(&on("allow"), "WebFetch", json!({"url": url})), if_allowed, "{url}");
    }
}

#[test]
fn an_allow_reaches_hosted_sessions_only_by_its_scope() {
    let hosted =
        |policy: &Policy, command| judge(policy, &Call { source: Source::Managed, ..bash(command) }).effect;
    let mut scoped = runs("allow", &["make *"]);
    assert_eq!(hosted(&rules(json!([scoped])), "make"), Inherit);
    scoped["scope"] = json!({"source": "managed"});
    assert_eq!(hosted(&rules(json!([scoped])), "make"), Allow);
    assert_eq!(judge(&rules(json!([scoped])), &bash("make")).effect, Inherit);
    assert_eq!((hosted(&Policy::starter(), "ls"), hosted(&Policy::starter(), "cat .env")), (Inherit, Ask));
    let policy = load(
        json!({"version": 1, "default": "ask", "include": [{"preset": "read-only", "scope": {"source": ["managed"]}}]}),
    );
    // The link to /etc is on this machine, not in the sandbox.
    assert_eq!((hosted(&policy, "ls outside"), hosted(&policy, "ls /etc")), (Allow, Ask));
}

#[test]
fn a_scope_names_projects_and_agents() {
    let scoped = |scope: Value| rules(json!([{"effect": "allow", "tool": "t", "scope": scope}]));
    for (project, expected) in [
        ("~/shop", Allow),
        ("/home/dev", Allow),
        ("//home/dev/sh*", Allow),
        ("~/sho", Inherit),
        ("~/shop/src", Inherit),
    ] {
        assert_eq!(effect(&scoped(json!({"project": project})), "t", json!({})), expected, "{project}");
    }
    let by = |name: &str| Call { agent_name: Some(name.to_owned()), ..call("t", json!({})) };
    let policy = scoped(json!({"agent": "Support bot"}));
    assert_eq!(
        (judge(&policy, &by("Support bot")).effect, judge(&policy, &by("Other")).effect),
        (Allow, Inherit)
    );
}

#[test]
fn doubt_does_not_open_what_the_default_denies() {
    let policy = load(json!({"version": 1, "default": "deny", "rules": [
        {"id": "a", "effect": "allow", "tool": "Bash", "input": {"command": {"runs": "git *"}}},
        {"id": "d", "effect": "deny", "tool": "Bash", "input": {"command": {"runs": ["git push -f *", "rm -r *"]}}},
    ]}));
    assert_eq!(
        ["git push $X", "rm $X", "$X"].map(|command| judge(&policy, &bash(command)).effect),
        [Ask, Deny, Deny]
    );
}

#[test]
fn doubt_against_an_ask_rule_asks_under_any_default() {
    let policy = load(json!({"version": 1, "default": "deny", "rules": [
        {"id": "big", "effect": "ask", "tool": "refund", "input": {"amount": {"minimum": 100}}},
        {"id": "push", "effect": "ask", "tool": "Bash", "input": {"command": {"runs": "git push *"}}},
    ]}));
    assert_eq!(
        [json!("500"), json!(5)].map(|it| effect(&policy, "refund", json!({"amount": it}))),
        [Ask, Deny]
    );
    assert_eq!(["git $X", "$X", "git log"].map(|it| judge(&policy, &bash(it)).effect), [Ask, Ask, Deny]);
}

#[test]
fn only_a_leading_wildcard_spans_dots_in_an_allowed_domain() {
    let policy =
        rules(json!([{"effect": "allow", "tool": "WebFetch", "input": {"url": {"domain": "*.shop.*"}}}]));
    let urls = ["https://a.b.shop.test", "https://a.shop.other.test"];
    assert_eq!(urls.map(|url| effect(&policy, "WebFetch", json!({"url": url}))), [Allow, Inherit]);
}

#[test]
fn a_wrong_type_on_the_way_to_a_nested_field_is_doubt() {
    let policy = rules(json!([
        {"effect": "allow", "tool": "refund"},
        {"effect": "deny", "tool": "refund", "input": {"/order/amount": {"minimum": 100}}},
        {"effect": "deny", "tool": "refund", "input": {"force": {"enum": [true, null]}}},
    ]));
    for (input, expected) in [
        (json!({"order": r#"{"amount": 500}"#}), Ask),
        (json!({"order": [{"amount": 500}]}), Ask),
        (json!({"force": "true"}), Ask),
        (json!({"order": {}, "force": false}), Allow),
        (json!({"order": null}), Allow),
    ] {
        assert_eq!(effect(&policy, "refund", input.clone()), expected, "{input}");
    }
}
