//! The starter policy and users' settings, on the model-labelled commands in `data/`.
//!
//! A line `[effect]` gives the effects that the commands below it may get. `⏎` is a line break, and a line that
//! starts with `@` is a tool's name and its input. After `@settings`, those permissions take the starter's place.

use sayso_policy::Policy;

use crate::settings::imported;
use crate::support::{PROJECT, bash, call, judge};

pub const FILES: [&str; 6] = [
    include_str!("data/read-only.txt"),
    include_str!("data/secrets.txt"),
    include_str!("data/destructive.txt"),
    include_str!("data/guard.txt"),
    include_str!("data/ecosystems.txt"),
    include_str!("data/user-rules.txt"),
];

/// Each line with its heading.
pub fn labelled(text: &str) -> impl Iterator<Item = (&str, String)> {
    let mut heading = "";
    text.lines().filter(|line| !line.is_empty() && !line.starts_with("# ")).filter_map(move |line| {
        match line
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'))
            .filter(|it| !it.starts_with([' ', '[']))
        {
            Some(effects) => heading = effects,
            None => return Some((heading, line.replace('⏎', "\n"))),
        }
        None
    })
}

fn check(text: &str) {
    let mut policy = Policy::starter();
    let mut wrong = Vec::new();
    for (effects, line) in labelled(text) {
        let verdict = match line.strip_prefix('@').and_then(|rest| rest.split_once(' ')) {
            Some(("settings", permissions)) => {
                let import = imported(PROJECT, serde_json::from_str(permissions).expect(permissions));
                policy = import.as_settings().expect(permissions);
                continue;
            }
            Some((tool, input)) => judge(&policy, &call(tool, serde_json::from_str(input).expect(input))),
            None => judge(&policy, &bash(&line)),
        };
        if !effects.split(' ').any(|effect| effect == verdict.effect.as_str()) {
            wrong.push(format!("[{effects}] {line:?}: {:?}, {}", verdict.effect, verdict.reason));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn read_only_allows_looking_around_and_nothing_else() {
    check(FILES[0]);
}

#[test]
fn secrets_asks_before_credentials_are_read() {
    check(FILES[1]);
}

#[test]
fn destructive_stops_harm_and_leaves_everyday_work_alone() {
    check(FILES[2]);
}

#[test]
fn the_guard_keeps_an_agent_from_opening_the_gate() {
    check(FILES[3]);
}

#[test]
fn the_presets_know_the_common_tools_of_each_ecosystem() {
    check(FILES[4]);
}

#[test]
fn a_user_s_rules_meet_everyday_spellings_and_programs_that_run_their_argument() {
    check(FILES[5]);
}
