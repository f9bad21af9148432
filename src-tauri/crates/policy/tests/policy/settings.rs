//! Import and export.

use sayso_policy::Effect::{Allow, Ask, Deny, Inherit};
use sayso_policy::{Call, Import, Policy, SettingsFile, import};
use serde_json::{Value, json};

use crate::support::{PROJECT, Tree, bash, call, judge, path, rules, runs};

pub fn imported(folder: &str, permissions: Value) -> Import {
    let text = format!("\u{feff}{}", json!({"permissions": permissions}));
    import(
        &SettingsFile { path: format!("{folder}/.claude/settings.json"), text },
        &Tree::shop().surroundings(),
    )
    .expect("the settings import")
}

#[test]
fn junk_is_reported_and_the_rest_kept() {
    let junk = json!([
        "Bash(make *)",
        7,
        "",
        "Bash()",
        "Bash(rm *",
        "Write(src/**)",
        "mcp__*",
        "*",
        "bash",
        "WebFetch(a.test)"
    ]);
    let import = imported(PROJECT, json!({"allow": junk}));
    assert_eq!((import.rules.len(), import.notes.len()), (1, 9));
}

#[test]
fn an_unreadable_deny_is_never_dropped() {
    for (entry, call, expected) in [
        (json!("Bash(npm publish)*"), bash("npm publish --tag a"), Deny),
        (json!("Bash(npm publish"), bash("npm publish"), Deny),
        (json!("Bash (npm publish)"), bash("npm publish"), Deny),
        (json!("Bash(npm) publish"), bash("make"), Ask),
        (json!("Bash(npm publish), Bash(rm *)"), bash("rm a"), Ask),
        (json!("Bash(npm\u{a0}pub\u{200b}lish *)"), bash("npm publish"), Deny),
        (json!("Read(a[)"), bash("cat a.txt"), Ask),
        (json!({"tool": 1}), call("mcp__a__b", json!({})), Ask),
    ] {
        let import = imported(PROJECT, json!({"allow": ["Bash", "mcp__a"], "deny": [entry]}));
        assert_eq!(
            (import.notes.len(), judge(&import.as_settings().unwrap(), &call).effect),
            (1, expected),
            "{entry}"
        );
    }
}

#[test]
fn a_project_s_allows_stay_in_that_project() {
    let elsewhere = Call { cwd: Some("/srv/other".to_owned()), ..bash("make") };
    for (folder, expected) in [(PROJECT, Inherit), ("/home/dev", Allow)] {
        let policy =
            Policy::parse(&imported(folder, json!({"allow": ["Bash(make)"]})).policy_text()).unwrap();
        assert_eq!(
            (judge(&policy, &bash("make")).effect, judge(&policy, &elsewhere).effect),
            (Allow, expected)
        );
    }
}

#[test]
fn importing_twice_adds_nothing() {
    let import = imported("/home/dev", json!({"allow": ["Bash(make)"], "deny": ["Bash(make)"]}));
    let once = Policy::parse(&import.added_to(&Policy::starter()).unwrap()).unwrap();
    assert_eq!((once.version(), judge(&once, &bash("make")).effect), (2, Deny));
    assert_eq!(import.added_to(&once), None);
}

#[test]
fn export_gives_the_entries_back_and_lists_the_rest() {
    let permissions = json!({
        "allow": ["Bash(npm test:*)", "WebFetch(domain:a.test)", "mcp__a", "Read(~/notes/**)", "Skill(review)"],
        "ask": ["Agent(Explore)", "mcp__a__b(x:main)"],
        "deny": ["Edit(vendor/**)", "Edit(!vendor/ours/**)", "Bash(run_in_background:true)"],
    });
    let export = imported("/home/dev", permissions.clone()).as_settings().unwrap().export();
    assert_eq!(json!(export.permissions), permissions);

    let with_exception = |mut rule: Value| {
        rule["except"] = json!({"command": {"runs": "make a"}});
        rule
    };
    let limit = json!({"effect": "ask", "tool": "mcp__a__b", "input": {"n": {"minimum": 1}}});
    let export = rules(json!([
        with_exception(runs("allow", &["make *"])),
        with_exception(path("deny", "Read", &["a"])),
        limit
    ]))
    .export();
    assert_eq!(json!(export.permissions), json!({"allow": [], "ask": [], "deny": ["Read(a)"]}));
    assert_eq!(export.notes.iter().map(|note| &*note.subject).collect::<Vec<_>>(), ["r0", "r1", "r2"]);
}

#[test]
fn a_deny_that_is_repeated_after_its_exception_holds_again() {
    let import =
        imported(PROJECT, json!({"deny": ["Read(*.txt)", "Read(*.txt)", "Read(!a.txt)", "Read(*.txt)"]}));
    assert_eq!(
        (import.rules.len(), judge(&import.as_settings().unwrap(), &bash("cat a.txt")).effect),
        (2, Deny)
    );
}
