//! Mutated commands and policies never panic, and their explanations stay inside the text.

use sayso_policy::{Call, Policy, SettingsFile, import, lint};
use serde_json::json;

use crate::generate::{Dice, rounds};
use crate::starter::{FILES, labelled};
use crate::support::{bash, call, judge, load, path, runs};

fn busy_policy() -> Policy {
    let mut rules = [
        runs("allow", &["git * main", "A=* good *", "cat *"]),
        runs("deny", &["rm -rf *", "curl * | sh", "* > .env", "*bad*", "git push -f origin"]),
        path("ask", "Read", &["ledger/**", "!*.md", "../x", "C:\\a\\**", "[a-c]?.é"]),
    ];
    rules.iter_mut().enumerate().for_each(|(id, rule)| rule["id"] = format!("r{id}").into());
    load(
        json!({"version": 1, "default": "ask", "include": ["read-only", "secrets", "destructive"], "rules": rules}),
    )
}

#[test]
fn any_command_gets_a_verdict() {
    let lines: Vec<String> = FILES.iter().flat_map(|file| labelled(file)).map(|(_, line)| line).collect();
    let lines: Vec<&str> = lines.iter().map(String::as_str).collect();
    let (policy, mut dice) = (busy_policy(), Dice::new());
    for _ in 0..rounds(8000) {
        let mut words: Vec<String> = dice.pick(&lines).split(' ').map(str::to_owned).collect();
        let (at, stray) = (dice.below(words.len()), dice.pick(&lines).split(' ').collect::<Vec<_>>());
        match dice.below(4) {
            0 => words = vec![dice.command()],
            1 => words.truncate(at + 1),
            _ => words.insert(at + 1, dice.pick(&stray).to_owned()),
        }
        let text = (0..dice.below(4)).fold(words.join(" "), |text, _| dice.mutate(&text));
        let call = match dice.below(10) {
            0 => call("PowerShell", json!({"command": text})),
            1 => call(
                dice.pick(&["Read", "Grep", "Glob", "mcp__a__b"]),
                json!({"path": text, "pattern": text, "glob": text, "code": text}),
            ),
            2 => Call { cwd: Some("C:\\a".to_owned()), ..bash(&text) },
            _ => bash(&text),
        };
        let verdict = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| judge(&policy, &call)));
        for part in verdict.unwrap_or_else(|_| panic!("panicked on {text:?}")).parts {
            assert!(text.get(part.span.0..part.span.1).is_some(), "{:?} is not in {text:?}", part.span);
        }
    }
}

#[test]
fn any_policy_or_settings_text_gets_an_answer() {
    let settings = r#"{"permissions": {"allow": ["Bash(git * main)", "Edit(/src/**)"], "deny": ["Read(!.env)", "Bash(a | b:*)", "WebFetch(domain:a.test)"]}}"#;
    let (policy, mut dice) = (busy_policy(), Dice::new());
    for _ in 0..rounds(1500) {
        let text = (0..=dice.below(2)).fold(policy.text().to_owned(), |text, _| dice.mutate(&text));
        for finding in lint(&text) {
            assert!(text.get(finding.span.0..finding.span.1).is_some(), "{finding:?} is not in {text:?}");
        }
        if let Ok(mutated) = Policy::parse(&text) {
            judge(&mutated, &bash("git push -f origin main > a | rm -r ledger/*"));
        }
        let file = SettingsFile { path: "/a/.claude/settings.json".to_owned(), text: dice.mutate(settings) };
        if let Ok(import) = import(&file, &Default::default()) {
            Policy::parse(&import.policy_text()).unwrap_or_else(|error| panic!("{error} for {}", file.text));
        }
    }
}
