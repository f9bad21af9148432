//! Laws that hold for any policy and any call.

use sayso_policy::{Call, Effect};
use serde_json::{Value, json};

use crate::generate::{Dice, rounds};
use crate::starter::{FILES, labelled};
use crate::support::{bash, call, judge, load, path, runs};

fn some_rule(dice: &mut Dice, effect: &str, id: usize) -> Value {
    const COMMANDS: &[&str] = &[
        "good *",
        "bad *",
        "git *",
        "git push --force *",
        "rm -rf *",
        "cat *",
        "* | sh",
        "sudo *",
        "ls",
        "*",
    ];
    const PATHS: &[&str] = &["**", "src/**", ".env*", "*.txt", "~/**", "//etc/**", "/docs", "ledger/*.csv"];
    let on_command = |test: Value| json!({"effect": effect, "tool": "Bash", "input": {"command": test}});
    let mut rule = match dice.below(7) {
        0 => json!({"effect": effect, "tool": dice.pick(&["Bash", "Read", "Write"])}),
        1 => on_command(json!({"pattern": dice.pick(&["^git", "a", "^ls( |$)"])})),
        2 | 3 => path(effect, dice.pick(&["Read", "Edit"]), &[dice.pick(PATHS)]),
        _ => runs(effect, &[dice.pick(COMMANDS), dice.pick(COMMANDS)]),
    };
    match dice.below(8) {
        0 => rule["except"] = json!({"command": {"runs": dice.pick(COMMANDS)}}),
        1 => rule["except"] = json!({"file_path": {"path": dice.pick(PATHS)}}),
        _ => {}
    }
    rule["id"] = format!("r{id}").into();
    rule
}

/// Gives `law` the effects without and with one more rule, under the default.
fn with_one_more(effect: &str, law: impl Fn(Effect, Effect, &str) -> bool) {
    let lines: Vec<String> = FILES
        .iter()
        .flat_map(|file| labelled(file))
        .map(|(_, line)| line)
        .filter(|line| !line.starts_with('@'))
        .collect();
    let (mut dice, mut changed) = (Dice::new(), 0);
    for _ in 0..rounds(150) {
        let default = dice.pick(&["ask", "deny", "inherit"]);
        let include = &["read-only", "secrets", "destructive"][..dice.below(4)];
        let mut rules: Vec<Value> = (0..dice.below(6))
            .map(|id| {
                let effect = dice.pick(&["allow", "allow", "ask", "deny"]);
                some_rule(&mut dice, effect, id)
            })
            .collect();
        let policy = |rules: &[Value]| {
            load(json!({"version": 1, "default": default, "include": include, "rules": rules}))
        };
        let before = policy(&rules);
        rules.insert(dice.below(rules.len() + 1), some_rule(&mut dice, effect, 99));
        let after = policy(&rules);
        for _ in 0..20 {
            let call: Call = match dice.below(5) {
                0 => bash(&dice.command()),
                1 => call(
                    dice.pick(&["Read", "Write"]),
                    json!({"file_path": dice.pick(&["a.txt", "innocent", "src/a", "/etc/a"])}),
                ),
                _ => bash(&dice.pick(&lines)),
            };
            let (was, is) = (judge(&before, &call).effect, judge(&after, &call).effect);
            assert!(
                law(was, is, default),
                "{was:?} became {is:?} for {} under {}",
                call.input.text(),
                after.text()
            );
            changed += usize::from(was != is);
        }
    }
    assert!(changed > 30, "only {changed} verdicts changed");
}

#[test]
fn adding_a_deny_never_loosens_a_verdict() {
    with_one_more("deny", |was, is, _| is >= was);
}

#[test]
fn adding_an_ask_never_loosens_a_verdict() {
    // Under the default `deny`, holding a call for a person is what an ask rule is for.
    with_one_more("ask", |was, is, default| is >= was || (default == "deny" && is == Effect::Ask));
}

#[test]
fn adding_an_allow_lifts_no_deny_and_no_ask() {
    with_one_more("allow", |was, is, default| is == was || (was.as_str() == default && is < was));
}
