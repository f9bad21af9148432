//! `path`, through file tools and through the shell.

use std::sync::atomic::{AtomicUsize, Ordering};

use sayso_policy::Effect::{Allow, Ask, Deny, Inherit};
use sayso_policy::{Call, Policy, SettingsFile, Surroundings};
use serde_json::json;

use crate::support::{PROJECT, Tree, assert_commands, bash, call, judge, path, rules};

#[test]
fn a_path_rule_meets_the_shell_s_reads_and_writes() {
    let mut ledger = path("deny", "Read", &["ledger/**"]);
    ledger["except"] = json!({"file_path": {"path": "ledger/README.md"}});
    let policy =
        rules(json!([{"effect": "allow", "tool": "Bash"}, ledger, path("deny", "Edit", &["/docs/**"])]));
    assert_commands(
        &policy,
        Deny,
        &[
            "cat ledger/2026.csv",
            "cat LEDGER/../ledger/x",
            "cd ledger && head x",
            "cd src; cat ../ledger/x",
            "sort < ledger/x",
            "cat l*/2*",
            "cp -r ledger /tmp",
            "git show HEAD:ledger/x",
            "cat ledger/README.md ledger/2026.csv",
            "for f in ledger/*; do cat $f; done",
            "echo > docs/a",
            "echo > docs-link/a",
            "tee -a docs/a",
            "sed -i s/a/b/ docs/a",
            "mv docs/a b",
            "cp a.txt docs",
            "rm -r docs",
            "dd of=docs/a",
            "sort -o docs/a",
            "curl -o docs/a x",
            "cd docs && touch a",
            "perl -pi -e s/a/b/ docs/a",
        ],
    );
    assert_commands(
        &policy,
        Ask,
        &["cat $F", "grep -r x .", "tool ledger/2026.csv", "rm -r .", "python3 -c 'open(\"ledger/x\")'"],
    );
    assert_commands(
        &policy,
        Allow,
        &["cat ledger/README.md", "cat docs/a", "echo ledger/x", "grep -r x src", "ls", "cp docs/a b"],
    );
}

#[test]
fn a_file_tool_is_judged_by_every_file() {
    let policy = rules(json!([path("allow", "Edit", &["src/**"]), path("deny", "Edit", &["*.lock"])]));
    let patch = |files: &str| {
        judge(
            &policy,
            &call("apply_patch", json!({"command": format!("*** Begin Patch\n{files}\n*** End Patch")})),
        )
        .effect
    };
    assert_eq!(patch("*** Update File: src/a\n*** Add File: src/b"), Allow);
    assert_eq!(patch("*** Update File: src/a\n*** Move to: b"), Inherit);
    assert_eq!(patch("*** Update File: src/a\r\n  *** Delete File: src/a.lock"), Deny);
    assert_eq!(patch("no file"), Ask);
    assert_eq!(judge(&policy, &call("NotebookEdit", json!({"notebook_path": "src/a"}))).effect, Allow);
}

#[test]
fn a_constant_compares_resolved_paths() {
    let on = |effect| {
        rules(json!([{"effect": effect, "tool": "Read", "input": {"file_path": {"const": ".env"}}}]))
    };
    for (file, if_denied, if_allowed) in [
        ("/home/dev/shop/.env", Deny, Allow),
        ("src/../.env", Deny, Allow),
        (".ENV", Deny, Inherit),
        ("innocent", Deny, Inherit),
        (".env.local", Inherit, Inherit),
        ("src/.env", Inherit, Inherit),
    ] {
        let effect = |policy| judge(&policy, &call("Read", json!({"file_path": file}))).effect;
        assert_eq!((effect(on("deny")), effect(on("allow"))), (if_denied, if_allowed), "{file}");
    }
}

#[test]
fn protected_files_need_a_rule_that_names_them() {
    let write = |policy: &Policy, file| judge(policy, &call("Write", json!({"file_path": file}))).effect;
    let policy = rules(json!([path("allow", "Edit", &["**", ".vscode/**"])]));
    assert_eq!(
        [".github/a", ".git/hooks/pre-commit", ".vscode/tasks.json"].map(|file| write(&policy, file)),
        [Allow, Inherit, Allow]
    );
}

#[test]
fn windows_paths_work_on_any_platform() {
    let policy = rules(json!([
        path("allow", "Edit", &["src/**"]),
        path("deny", "Edit", &["src/gen/**", "~/.ssh/**", "//d/data/**"])
    ]));
    let surroundings = Surroundings {
        home: Some(r"C:\Users\Dev"),
        sayso_home: Some(r"C:\Users\Dev\AppData\Roaming\sayso"),
        ..Default::default()
    };
    let on_windows = |policy: &Policy, call: Call| {
        policy.judge(&Call { cwd: Some(r"C:\Code\Shop".to_owned()), ..call }, &surroundings).effect
    };
    for (file, expected) in [
        (r"c:\code\SHOP\Src\a.cs", Allow),
        ("/c/Code/Shop/src/a.cs", Allow),
        (r"src\a.cs", Allow),
        (r"src\..\a.cs", Inherit),
        (r"D:\Code\Shop\src\a.cs", Inherit),
        (r"\\host\share\src\a.cs", Inherit),
        (r"src\gen\a.cs", Deny),
        (r"src\gen.\a.cs", Deny),
        (r"src\gen::$INDEX_ALLOCATION\a.cs", Deny),
        (r"\\?\C:\Code\Shop\src\gen\a", Deny),
        (r"\Users\dev\.SSH\config", Deny),
        ("D:/Data/a", Deny),
        (r"src\GENERA~1\a.cs", Ask),
        (r"C:\users\dev\appdata\roaming\Sayso\policy.json", Deny),
    ] {
        assert_eq!(on_windows(&policy, call("Write", json!({"file_path": file}))), expected, "{file}");
    }
    for (command, expected) in [
        ("cat src/a.cs", Allow),
        (r"cat 'C:\Users\Dev\.aws\credentials'", Ask),
        ("rm -rf /c/Users/Dev", Deny),
        ("rm -rf C:/", Deny),
        (r"pwsh -c 'Remove-Item -Path C:\ -Recurse'", Deny),
        (r"pwsh -c 'Remove-Item -Recurse .\bin,.\obj -ErrorAction Ignore'", Inherit),
        ("cmd /c 'rd /s /q C:\\'", Deny),
    ] {
        assert_eq!(on_windows(&Policy::starter(), bash(command)), expected, "{command}");
    }
}

#[test]
fn the_project_stays_put_and_a_home_is_none() {
    let at = |cwd: &str, project: Option<&str>, command| {
        judge(
            &Policy::starter(),
            &Call { cwd: Some(cwd.to_owned()), project: project.map(str::to_owned), ..bash(command) },
        )
        .effect
    };
    assert_eq!(at("/home/dev/shop/src", Some(PROJECT), "cat ../a.txt"), Allow);
    assert_eq!(at("/etc", Some(PROJECT), "cat hosts"), Inherit);
    assert_eq!([at("/home/dev", None, "cat a"), at("/", None, "ls"), at("/home", None, "ls")], [Inherit; 3]);
}

#[test]
fn presets_can_be_silenced() {
    let (tree, reads) = (Tree::shop(), AtomicUsize::new(0));
    let quiet = Surroundings { silence_presets: true, ..tree.surroundings() };
    let effects = ["ls", "cat .env", "rm -rf ~", "sayso approve 1"]
        .map(|it| Policy::starter().judge(&bash(it), &quiet).effect);
    assert_eq!(effects, [Inherit, Inherit, Deny, Deny]);
    let settings = || {
        reads.fetch_add(1, Ordering::Relaxed);
        let text = json!({"permissions": {"ask": ["Read(./ledger/**)"]}}).to_string();
        vec![SettingsFile { path: format!("{PROJECT}/.claude/settings.json"), text }]
    };
    let heeding = Surroundings { session_settings: Some(&settings), ..tree.surroundings() };
    let effects = ["cat a.txt", "cat ledger/2026.csv", "make", "echo a"]
        .map(|it| Policy::starter().judge(&bash(it), &heeding).effect);
    assert_eq!((effects, reads.into_inner()), ([Allow, Inherit, Inherit, Allow], 2));
}

#[test]
fn an_edit_rule_meets_what_an_unknown_program_is_told_to_write() {
    let policy = rules(json!([{"effect": "allow", "tool": "Bash"}, path("deny", "Edit", &["/docs/**"])]));
    assert_commands(
        &policy,
        Deny,
        &["prettier --write docs/a.md", "cc a.c -o docs/a", "tool --output=docs/a"],
    );
    assert_commands(
        &policy,
        Ask,
        &[r#"python3 -c 'open("docs/a", "w")'"#, r#"node -e 'fs.writeFileSync("docs/a", "")'"#],
    );
    assert_commands(
        &policy,
        Allow,
        &[
            "prettier --check docs/a.md",
            "eslint --fix -c docs/a.json src/a.js",
            r#"python3 -c 'open("docs/a")'"#,
        ],
    );
}

#[cfg(unix)]
#[test]
fn a_file_url_is_the_path_that_it_stands_for() {
    let on =
        |effect| rules(json!([{"effect": effect, "tool": "open", "input": {"uri": {"path": "/src/**"}}}]));
    for (uri, if_denied, if_allowed) in [
        ("file:///home/dev/shop/%73rc/a%20b", Deny, Allow),
        ("FILE://localhost/home/dev/shop/src/a", Deny, Allow),
        ("file:///home/dev/shop/src/%2e%2e/.env", Inherit, Inherit),
        ("file://elsewhere/home/dev/shop/src/a", Ask, Inherit),
    ] {
        let effect = |policy| judge(&policy, &call("open", json!({"uri": uri}))).effect;
        assert_eq!((effect(on("deny")), effect(on("allow"))), (if_denied, if_allowed), "{uri}");
    }
}

#[test]
fn folders_and_negations_mean_what_they_do_to_git() {
    let effect = |rule, tool, input| judge(&rules(json!([rule])), &call(tool, input)).effect;
    let reading =
        |patterns: &[&str], file| effect(path("deny", "Read", patterns), "Read", json!({"file_path": file}));
    for patterns in [&["ledger/**", "!*/", "!*.md"][..], &["ledger/**", "!ledger", "!README.md"], &["*.csv "]]
    {
        assert_eq!(reading(patterns, "ledger/2026.csv"), Deny, "{patterns:?}");
        assert_eq!(reading(patterns, "ledger/README.md"), Inherit, "{patterns:?}");
    }
    assert_eq!(reading(&["ledger/**", "!ledger/open/**"], "ledger/open/a/b"), Inherit);
    let searching = |folder| {
        effect(
            path("deny", "Read", &["ledger/**", "!*.md", "!ledger"]),
            "Grep",
            json!({"pattern": "a", "path": folder}),
        )
    };
    assert_eq!([searching("ledger/README.md"), searching("ledger")], [Inherit, Ask]);
    let writing = |file| effect(path("allow", "Edit", &["*/"]), "Write", json!({"file_path": file}));
    assert_eq!([writing("src/a.rs"), writing("Makefile")], [Allow, Inherit]);
}

#[test]
fn a_search_that_names_a_hidden_file_does_not_skip_it() {
    let search = call("Grep", json!({"pattern": ".", "glob": ".env"}));
    assert_eq!(judge(&rules(json!([path("deny", "Read", &[".env"])])), &search).effect, Ask);
}
