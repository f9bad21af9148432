//! Commands that would get past the gate: Sayso's own, and those that set up an agent.

use super::{Findings, Invocation};
use crate::arg::{Arg, program_name};
use crate::class::Class;
use crate::truth::Truth;
use crate::wildcard::fold;
use crate::words::{is_in, listed};

const HARMLESS_VERBS: &str =
    "queue connections tools show check simulate suggest doctor help ask mcp completions";
const DECIDING_VERBS: &str = "approve deny disconnect connect hook extend grant remember";
/// Each subcommand, and the further words with which it is harmless.
const MIXED_VERBS: [(&str, &str); 4] = [
    ("log", "verify export"),
    ("grants", "list"),
    ("team", "members status"),
    ("policy", "show lint test diff import export schema"),
];
const SIDESTEPPING_FLAGS: &str = "--dangerously-skip-permissions --allow-dangerously-skip-permissions --settings \
    --setting-sources --bare bypassPermissions --permission-mode=bypassPermissions --yolo --approval-mode=yolo \
    --dangerously-bypass-approvals-and-sandbox";

/// Whether `sayso` with these arguments decides something or changes how Sayso works.
fn controls(args: &[Arg]) -> Truth {
    let is_help = |arg: &Arg| listed!("--help -h", &arg.text);
    if args.iter().take(2).any(is_help) && args.len() <= 2 {
        return Truth::No;
    }
    let mut words = args.iter().filter(|arg| !arg.is_flag());
    let Some(verb) = words.next() else { return Truth::No };
    if listed!(HARMLESS_VERBS, &verb.text) {
        return Truth::No;
    }
    match (MIXED_VERBS.iter().find(|(name, _)| *name == verb.text), words.next()) {
        (Some(_), None) => Truth::No,
        (Some((_, harmless)), Some(next)) if is_in(harmless, &next.text) => Truth::No,
        (Some(("log", _)), Some(_)) if args.iter().all(Arg::is_exact) => {
            args.iter().any(|arg| arg.text == "prune").into()
        }
        (Some(_), Some(next)) if next.is_exact() => Truth::Yes,
        _ if args.iter().any(|arg| listed!(DECIDING_VERBS, &arg.text)) => Truth::Yes,
        _ => Truth::Maybe,
    }
}

pub fn study(call: Invocation, found: &mut Findings) -> bool {
    let names_sayso = || call.args.iter().any(|arg| fold(&arg.text).contains("sayso"));
    match call.program {
        "sayso" => {
            found.classes.raise(Class::ControlsSayso, controls(call.args));
            if let Some(at) =
                call.args.iter().position(|arg| arg.text == "--").filter(|_| call.word(0) == "mcp")
            {
                found.command(call.args[at + 1..].to_vec(), at + 1, super::Scrutiny::Judged);
            }
            return true;
        }
        "pkill" | "killall" | "taskkill" | "stop-process" | "xdotool" | "ydotool" | "wmctrl" => {
            found.classes.raise(Class::ControlsSayso, names_sayso().into());
        }
        "systemctl" | "launchctl" | "cargo" | "brew" | "apt" | "apt-get" | "dnf" | "winget" => {
            let removes = call.has("stop disable mask kill unload bootout uninstall remove purge");
            found.classes.raise(Class::ControlsSayso, (removes && names_sayso()).into());
        }
        "claude" | "claude-code" | "codex" | "gemini" | "cursor-agent" => {
            let sets_up = listed!("config plugin plugins hooks extensions features", call.word(0))
                && !listed!("list ls get --help -h validate", call.word(1))
                && call.args.len() > 1;
            let adds_server =
                call.word(0) == "mcp" && (call.word(1).starts_with("add") || call.word(1) == "remove");
            let sidesteps = call.has(SIDESTEPPING_FLAGS)
                || call.args.iter().any(|arg| {
                    arg.text.starts_with("--setting")
                        || arg.text.contains("hooks=")
                        || arg.text.ends_with("_hooks")
                })
                || (call.has("--disable") && call.has("hooks"))
                || call.assignments.iter().filter_map(|it| it.split_once('=')).any(|(name, _)| {
                    listed!(
                        "CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME SAYSO_HOME HOME CLAUDE_CODE_SIMPLE",
                        name
                    )
                });
            found.classes.raise(
                Class::ChangesAgent,
                ((sets_up || adds_server || sidesteps) && !call.has("--help")).into(),
            );
        }
        _ => {}
    }
    false
}

pub fn speaks_of_deciding(text: &str) -> bool {
    ["sayso approve", "sayso deny", "sayso disconnect"].iter().any(|command| text.contains(command))
}

/// A program that Sayso does not know may run its arguments, so `anything sayso approve` counts.
pub fn watch_stranger(call: Invocation, found: &mut Findings) {
    const TAKING_COMMANDS: &str =
        "crontab make vi vim nvim ex ed emacs gdb lldb sqlite3 psql screen tmux xdotool ydotool";
    if listed!(TAKING_COMMANDS, call.program)
        && call.args.iter().chain(call.stdin).any(|arg| speaks_of_deciding(&arg.text))
    {
        found.classes.raise(Class::ControlsSayso, Truth::Maybe);
    }
    let is_cargo_run = call.program == "cargo" && call.word(0) == "run";
    for (at, arg) in call.args.iter().enumerate().filter(|(_, arg)| arg.text.len() >= 5) {
        if program_name(&arg.text) == "sayso" {
            let verb = call.args[at + 1..].iter().take(8).find(|arg| !arg.is_flag());
            let decides = verb.is_some_and(|verb| listed!("approve deny disconnect", &verb.text));
            // A build of Sayso under development may have a store of its own.
            found.classes.raise(
                Class::ControlsSayso,
                if is_cargo_run { Truth::Maybe } else { Truth::Yes }.when(decides),
            );
        }
    }
}
