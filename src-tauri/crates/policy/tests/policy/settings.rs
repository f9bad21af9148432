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
    assert_eq!(json!(export.permissions), json!({"allow": [], "ask": ["mcp__a__b"], "deny": ["Read(a)"]}));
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

fn read(path: &str) -> Call {
    call("Read", json!({"file_path": path}))
}

fn fetch(url: &str) -> Call {
    call("WebFetch", json!({"url": url}))
}

#[test]
fn a_star_on_read_or_edit_is_a_path() {
    let effect = |permissions: Value, call: Call| {
        judge(&imported(PROJECT, permissions).as_settings().unwrap(), &call).effect
    };
    let write = || call("Write", json!({"file_path": "a.txt"}));
    let edit = |path: &str| call("Edit", json!({"file_path": path, "old_string": "a"}));
    assert_eq!(effect(json!({"deny": ["Read(*)"]}), bash("cat a.txt")), Deny);
    assert_eq!(effect(json!({"allow": ["Write"], "deny": ["Edit(*)"]}), write()), Deny);
    for (call, expected) in [
        (edit("src/lib.rs"), Allow),
        (edit("/etc/hosts"), Inherit),
        (read("/etc/hosts"), Inherit),
        (write(), Inherit),
    ] {
        assert_eq!(effect(json!({"allow": ["Read(*)", "Edit(*)"]}), call), expected);
    }
}

#[test]
fn a_deny_stops_what_it_was_meant_to() {
    for (entry, call, expected) in [
        ("WebFetch(localhost:3000)", fetch("http://localhost:3000/"), Deny),
        ("WebFetch(https://a.test/x)", fetch("https://a.test/x"), Deny),
        ("WebFetch(Domain:c.test)", fetch("https://c.test/"), Deny),
        ("WebFetch(domain:e.test,f.test)", fetch("https://f.test/"), Deny),
        ("WebFetch(domain:e.test,f.test)", fetch("https://g.test/"), Allow),
        ("WebFetch(domain:.e.test)", fetch("https://a.e.test/"), Deny),
        ("WebFetch(site:e.test)", fetch("https://e.test/"), Ask),
        ("WebFetch(all other sites)", fetch("https://e.test/"), Ask),
        ("Webfetch(domain:a.test)", fetch("https://a.test/"), Deny),
        ("Read(file_path:ledger/**)", read("ledger/2026.csv"), Deny),
        ("Read($CLAUDE_PROJECT_DIR/ledger/**)", read("ledger/2026.csv"), Deny),
        ("Read(${CLAUDE_PROJECT_DIR}/ledger/**)", read("a.txt"), Allow),
        ("Read($KEYS/**)", read("a.txt"), Ask),
        ("Read(docs/**, ledger/**)", read("ledger/2026.csv"), Deny),
        ("Read(ledger\\**)", read("ledger/2026.csv"), Deny),
        ("Read({a,b}.{md,txt})", read("b.txt"), Deny),
        ("Read(limit:5)", call("Read", json!({"file_path": "a.txt", "limit": 5})), Deny),
        ("Grep(pattern:password)", call("Grep", json!({"pattern": "password"})), Deny),
        ("Bash(command:rm *)", bash("rm a"), Deny),
        ("Bash(command:*)", bash("make"), Allow),
        ("Bash(git push:*--force*)", bash("git push origin --force"), Deny),
        ("Bash(git push:*--force*)", bash("git push origin"), Allow),
        ("Bash(git:reset*)", bash("git reset"), Deny),
        ("Bash(\"git clean *\")", bash("git clean -f"), Deny),
        ("BASH(curl:*)", bash("curl a.test"), Deny),
    ] {
        let import = imported(PROJECT, json!({"allow": ["Bash", "WebFetch"], "deny": [entry]}));
        assert_eq!(judge(&import.as_settings().unwrap(), &call).effect, expected, "{entry}");
    }
}

#[test]
fn a_misplaced_list_is_reported_and_only_its_denials_hold() {
    let from = |settings: Value| {
        import(
            &SettingsFile { path: "/a/s.json".to_owned(), text: settings.to_string() },
            &Default::default(),
        )
    };
    let lists = json!({"allow": ["Bash(make)"], "deny": ["Bash(rm *)"]});
    let misspelled = json!({"permissions": {"Allow": ["Bash(make)"], "denied": ["Bash(rm *)"]}});
    for settings in [json!({"Permissions": lists}), lists, misspelled] {
        let import = from(settings).unwrap();
        let effect = |command| judge(&import.as_settings().unwrap(), &bash(command)).effect;
        assert_eq!((import.notes.len(), effect("make"), effect("rm a")), (2, Inherit, Deny));
    }
    assert!(from(Policy::starter().to_json()).unwrap_err().problem.contains("Sayso policy"));
}

#[test]
fn an_export_keeps_each_denial_or_asks_in_its_place() {
    let on =
        |effect: &str, tool: Value, input: Value| json!({"effect": effect, "tool": tool, "input": input});
    let file =
        |effect, tool: &str, path: &str| on(effect, tool.into(), json!({"file_path": {"const": path}}));
    let texts = path("deny", "Read", &["*.txt", "!k.txt"]);
    for (written, expected) in [
        (
            json!([path("deny", "Read", &["secrets/**", "*.txt"]), texts]),
            json!({"deny": ["Read(*.txt)", "Read(!k.txt)", "Read(secrets/**)", "Read(*.txt)"]}),
        ),
        (
            json!([path("deny", "Read", &["a/**", "!b"]), texts]),
            json!({"deny": ["Read(a/**)", "Read(!b)", "Read(*.txt)"]}),
        ),
        (
            json!([
                file("allow", "Edit", "[id].ts"),
                file("allow", "Edit", "src"),
                file("deny", "Read", "a/[k].ts")
            ]),
            json!({"allow": ["Edit(/[[]id].ts)"], "deny": ["Read(./a/[[]k].ts)"]}),
        ),
        (
            json!([path("allow", "Read", &["./a.md"]), path("allow", "Edit", &["src/**", "!src/gen/**"])]),
            json!({"allow": ["Read(/a.md)"]}),
        ),
        (
            json!([path("deny", "Read", &["../out/**", "$HOME/a", "C:\\Keys\\**"])]),
            json!({"deny": ["Read(//**/out/**)", "Read(~/a)", "Read(//c/Keys/**)"]}),
        ),
        (
            json!([on("deny", json!("*"), json!({"file_path": {"path": "a/**"}}))]),
            json!({"ask": ["mcp__*"], "deny": ["Read(a/**)", "Edit(a/**)"]}),
        ),
        (
            json!([runs("deny", &["git push *"]), runs("ask", &["git push --force", "git pull"])]),
            json!({"ask": ["Bash(git pull)"], "deny": ["Bash(git push *)", "Bash(git push --force)"]}),
        ),
        (
            json!([on("deny", json!(["Read", "Grep", "Bash"]), json!({"file_path": {"path": "a/**"}}))]),
            json!({"deny": ["Read(a/**)"]}),
        ),
        (
            json!([on("deny", json!(["mcp__db__drop", "drop_table", "*"]), json!({}))]),
            json!({"deny": ["mcp__db__drop", "*"]}),
        ),
        (
            json!([
                runs("allow", &["git *"]),
                on("deny", json!("Bash"), json!({"command": {"pattern": "-f"}}))
            ]),
            json!({"allow": ["Bash(git *)"], "ask": ["Bash"]}),
        ),
        (
            json!([on("deny", json!("Read"), json!({"file_path": {"pattern": "key"}}))]),
            json!({"ask": ["Read(//**)", "Bash"]}),
        ),
        (
            json!([on("deny", json!("Bash"), json!({"command": {"runs": "rm *", "pattern": "-f"}}))]),
            json!({"ask": ["Bash(rm *)"]}),
        ),
    ] {
        let mut lists = json!(rules(written.clone()).export().permissions);
        lists.as_object_mut().unwrap().retain(|_, list| *list != json!([]));
        assert_eq!(lists, expected, "{written}");
    }
}

#[test]
fn an_export_says_that_one_slash_is_not_the_root() {
    let export = rules(json!([path("deny", "Read", &["/etc/**"])])).export();
    assert!(export.notes[0].message.contains("`//etc/**`"));
}
