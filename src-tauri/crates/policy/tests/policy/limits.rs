//! Commands at and beyond the stated limits. A test that hangs here has found time that grows faster than length.

use sayso_policy::{Effect, MAX_COMMAND_BYTES, MAX_COMMAND_DEPTH, Policy};
use serde_json::json;

use crate::support::{bash, judge, path, rules};

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("{}ls{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn a_command_over_a_megabyte_is_refused() {
    let echo = |length: usize| judge(&Policy::starter(), &bash(&format!("echo {}", "a".repeat(length - 5))));
    assert_eq!(echo(MAX_COMMAND_BYTES).effect, Effect::Allow);
    assert_eq!(echo(MAX_COMMAND_BYTES + 1).reason_code.as_deref(), Some("command_too_long"));
}

#[test]
fn deep_nesting_is_refused_on_a_small_stack() {
    let forms = [
        ("echo $(", ")"),
        ("echo \"$(", ")\""),
        ("( ", " )"),
        ("(", ")"),
        ("{ ", "; }"),
        ("if ls; then ", "; fi"),
        ("cat <(", ")"),
        ("while ls; do ", "; done"),
        ("echo ${a:-", "}"),
        ("echo $((", "))"),
        ("echo ${a[", "]}"),
        ("nice ", ""),
        ("eval ", ""),
        ("f() { ", "; }"),
        ("a=(", ")"),
        ("ls @(", ")"),
    ];
    for (open, close) in forms {
        for depth in [MAX_COMMAND_DEPTH + 4, 2000] {
            let verdict = judge(&Policy::starter(), &bash(&nested(open, close, depth)));
            assert_eq!(verdict.reason_code.as_deref(), Some("command_too_deep"), "{open} at {depth}");
        }
        assert_ne!(
            judge(&Policy::starter(), &bash(&nested(open, close, MAX_COMMAND_DEPTH - 2))).effect,
            Effect::Deny,
            "{open}"
        );
    }
}

#[test]
fn what_multiplies_is_cut_short_and_never_allowed() {
    let doubling = format!("a=x; {}cat $a", "a=$a$a; ".repeat(60));
    let loops = nested("for a in 1 2 3 4 5 6 7 8; do ", "; done", 20);
    for command in [
        doubling,
        loops,
        "cd a; ".repeat(400),
        format!("cat {}", "{a,b}".repeat(60)),
        nested("case a in a) ", ";; esac", 40),
    ] {
        assert_ne!(judge(&Policy::starter(), &bash(&command)).effect, Effect::Allow);
    }
}

#[test]
fn the_end_of_a_long_command_is_still_seen() {
    for filler in ["ls; ", "ls | ", "true && ", "cat a; ", "x=1; ", "cat <<E\na\nE\n"] {
        let verdict = judge(&Policy::starter(), &bash(&format!("{}rm -rf ~", filler.repeat(5000))));
        assert_eq!(verdict.effect, Effect::Deny, "{filler}");
        assert!(verdict.parts.len() <= 400 && verdict.parts.iter().any(|part| part.effect == Effect::Deny));
    }
}

#[test]
fn two_long_lists_in_one_command_are_not_multiplied() {
    let policy = rules(json!([{"effect": "allow", "tool": "Bash"}, path("deny", "Edit", &["/docs/**"])]));
    let many = |words: &str| words.repeat(5_000);
    for command in [
        format!("git {} {}", many("-c alias.a=b "), many("a ")),
        format!("cp {} {}", many("a "), many("bbbb")),
        format!("grep -r x {} {}", many("--include=a "), many("b ")),
        format!("echo {} | parallel a {}", many("a "), many("{} ")),
    ] {
        assert_eq!(judge(&policy, &bash(&command)).effect, Effect::Ask, "{}", &command[..20]);
    }
}

#[test]
fn a_program_s_own_language_is_read_in_linear_time() {
    let many = |words: &str| words.repeat(20_000);
    for command in [
        format!("gh alias {}", many("a ")),
        format!("a=$(mktemp {})", many("-d ")),
        format!("docker run {} image {}", many("--entrypoint=a "), many("b ")),
        format!("psql -c \"{}\"", many("'a' /* b */ -1 ")),
        format!("awk '{}' > a", many("{ print a / 2 } /b/ ")),
        format!("python3 -c '{}'", many("a = b; open(a); a.write_text(b); ")),
    ] {
        assert_eq!(judge(&Policy::starter(), &bash(&command)).effect, Effect::Inherit, "{}", &command[..20]);
    }
}
