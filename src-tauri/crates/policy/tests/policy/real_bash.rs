//! What Sayso allows is run in real bash, with only recording stubs and a few wrappers on the PATH.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use sayso_policy::{Call, Effect, Surroundings};
use serde_json::json;

use crate::generate::{Dice, rounds};
use crate::support::{bash, rules, runs};

const WRAPPERS: [&str; 7] = ["bash", "sh", "env", "timeout", "nice", "xargs", "find"];

/// Returns the names of the stubs that ran. Standard error stays open until every background job has ended.
fn run(root: &Path, command: &str) -> String {
    let output = Command::new(root.join("bin/timeout"))
        .args([
            "-s",
            "KILL",
            "2",
            "bash",
            "-c",
            "ulimit -f 64; exec bash -c \"$0\" 9>&2 2>/dev/null",
            command,
        ])
        .env_clear()
        .envs([("PATH", root.join("bin")), ("HOME", root.join("work"))])
        .current_dir(root.join("work"))
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .output();
    String::from_utf8_lossy(&output.expect("bash runs").stderr).into_owned()
}

#[test]
fn no_denied_program_runs_under_an_allow() {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path();
    ["bin", "work"].iter().for_each(|folder| fs::create_dir(root.join(folder)).unwrap());
    for name in WRAPPERS {
        let real = std::env::split_paths(&std::env::var_os("PATH").unwrap())
            .map(|it| it.join(name))
            .find(|it| it.exists());
        symlink(real.expect(name), root.join("bin").join(name)).unwrap();
    }
    for name in ["good", "bad"] {
        fs::write(root.join("bin").join(name), format!("#!/bin/sh\necho ran-{name} >&9\n")).unwrap();
        fs::set_permissions(root.join("bin").join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    assert_eq!(run(root, "good; (bad) &"), "ran-good\nran-bad\n");

    // The loosest policy that denies the program. Whatever a narrower one allows, this one does too.
    let policy = rules(json!([{"effect": "allow", "tool": "Bash"}, runs("deny", &["bad *"])]));
    let (mut dice, mut ran_good, mut ran_with_the_name) = (Dice::new(), 0, 0);
    for round in 0..rounds(2000) {
        let command = (0..round % 3).fold(dice.command(), |command, _| dice.mutate(&command));
        let call = Call { cwd: Some(root.join("work").to_string_lossy().into()), ..bash(&command) };
        // A mutation must not make a path out of the scratch folder.
        let is_contained = !command.replace("{v/a/", "").contains('/');
        if !is_contained || policy.judge(&call, &Surroundings::default()).effect != Effect::Allow {
            continue;
        }
        let ran = run(root, &command);
        assert!(!ran.contains("ran-bad"), "allowed, and ran the denied program: {command:?}");
        ran_good += usize::from(ran.contains("ran-good"));
        ran_with_the_name += usize::from(command.contains("bad"));
    }
    assert!(
        ran_good > 100 && ran_with_the_name > 30,
        "too few were allowed to show anything: {ran_good}, {ran_with_the_name}"
    );
}
