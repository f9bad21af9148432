//! Programs with work of their own that also run a command: one given to a flag, or one in their own language.

use super::{Findings, Invocation, Scrutiny, Use};
use crate::arg::Arg;
use crate::paths::Mode;
use crate::words::{is_in, pieces};

/// The flags that take a command. `--` takes all the words after it.
fn command_flags(call: Invocation) -> Option<(&'static str, Scrutiny)> {
    use Scrutiny::*;
    Some(match call.program {
        "man" => ("-P --pager", Judged),
        "zip" => ("-TT --unzip-command", Judged),
        "split" => ("--filter", Judged),
        "nc" | "ncat" => ("-e --exec --sh-exec", Judged),
        "fzf" => ("--preview", Judged),
        "chokidar" => ("-c --command", Watched),
        "gnome-terminal" => ("--", Judged),
        "docker" | "podman" => ("--health-cmd", Remote),
        "ansible" => ("-a --args", Remote),
        "gcloud" | "gh" if call.has("ssh") => ("--command --", Remote),
        "vagrant" if call.has("ssh") => ("-c --command --", Remote),
        "fly" | "flyctl" if call.has("console") => ("-C --command", Remote),
        "aws" if call.has("execute-command") => ("--command", Remote),
        "az" if call.has("run-command") => ("--scripts", Remote),
        "multipass" | "lxc" | "incus" if call.has("exec") => ("--", Remote),
        "kubectl" | "oc" if call.has("debug") => ("--", Remote),
        _ => return None,
    })
}

/// What starts a line that the program hands to a shell. A `_` is a space.
fn shell_escapes(program: &str) -> Option<&'static str> {
    Some(match program {
        "vi" | "vim" | "nvim" | "gvim" | "view" | "ex" => {
            "! silent_! silent!_! %! w_! r_! r! terminal_ term_"
        }
        "ed" | "less" | "sftp" | "ftp" | "lftp" | "ipython" => "!",
        "gdb" | "lldb" => "! shell_ platform_shell_",
        "sqlite3" | "duckdb" => ".shell_ .system_",
        "psql" | "pgcli" => "\\!",
        "mysql" | "mariadb" | "mycli" => "\\! system_",
        _ => return None,
    })
}

pub fn study(call: Invocation, found: &mut Findings) {
    if let Some((flags, scrutiny)) = command_flags(call) {
        follow_flags(call, flags, scrutiny, found);
    }
    let texts = || call.args.iter().chain(call.stdin);
    let lines = || texts().flat_map(|text| text.text.lines().map(move |line| (text, line)));
    if let Some(escapes) = shell_escapes(call.program) {
        let escapes: Vec<String> = pieces(escapes, b' ').map(|escape| escape.replace('_', " ")).collect();
        for (text, line) in lines() {
            let line = without_flag(line).trim_start_matches([' ', '\t', '+', ':']);
            let script = escapes.iter().find_map(|escape| line.strip_prefix(escape));
            // In SQL, a line may start with a column called `system`.
            let scrutiny = if line.starts_with("system") { Scrutiny::Guessed } else { Scrutiny::Judged };
            found.uses.extend(script.map(|script| Use::Script(text.with_text(script), scrutiny)));
        }
    }
    let mut guess =
        |text: &Arg, script: &str| found.uses.push(Use::Script(text.with_text(script), Scrutiny::Guessed));
    match call.program {
        "make" | "gmake" => {
            for (text, line) in lines() {
                let inline = || Some(line.split_once(':')?.1.split_once(';')?.1);
                let recipe = line.strip_prefix('\t').or_else(inline);
                recipe.into_iter().for_each(|it| guess(text, it.trim_start_matches([' ', '@', '-'])));
            }
        }
        "crontab" => {
            for (text, line) in lines() {
                let fields = if line.starts_with('@') { 1 } else { 5 };
                line.splitn(fields + 1, ' ').nth(fields).into_iter().for_each(|it| guess(text, it));
            }
        }
        "expect" => {
            for (text, line) in lines() {
                let spawned = line.split(';').filter_map(|it| it.trim_start().strip_prefix("spawn "));
                spawned.for_each(|it| guess(text, it));
            }
        }
        "socat" => {
            for (text, (kind, rest)) in lines().filter_map(|(text, line)| Some((text, line.split_once(':')?)))
            {
                if is_in("EXEC exec SYSTEM system", kind) {
                    guess(text, rest.split(',').next().unwrap_or(rest));
                }
            }
        }
        // These type their words into a shell, or start one with them.
        "tmux" | "screen" => {
            call.args.iter().filter(|arg| arg.text.contains(' ')).for_each(|arg| guess(arg, &arg.text))
        }
        // The program that it has built is added to the command.
        "go" => {
            let runners = call.args.windows(2).filter(|pair| is_in("-exec -toolexec", &pair[0].text));
            runners.for_each(|pair| guess(&pair[1], &format!("{} a.out", pair[1].text)));
        }
        "gh" | "hg" if call.has("alias --config") => {
            for arg in call.args {
                arg.text.split_once('!').into_iter().for_each(|(_, script)| guess(arg, script));
            }
        }
        "vi" | "vim" | "nvim" | "emacs" | "r" | "ipython" | "rails" | "manage.py" | "artisan" => {
            let code = call.args.iter().filter(|arg| arg.text.contains('('));
            found.uses.extend(code.cloned().map(Use::Code));
        }
        "sqlite3" => {
            for (text, line) in lines() {
                let mut words = line.split_whitespace().filter(|word| !word.starts_with('-'));
                let mode = match words.next() {
                    Some(".import" | ".read") => Mode::Read,
                    Some(".output" | ".once" | ".backup") => Mode::Write,
                    _ => continue,
                };
                found.uses.extend(words.next().map(|file| Use::Glimpse(text.with_text(file), mode)));
            }
        }
        _ => {}
    }
}

/// The value in `--flag=value` or `-fvalue`.
pub fn without_flag(word: &str) -> &str {
    match word.as_bytes() {
        [b'-', b'-', letter, ..] if letter.is_ascii_alphabetic() => {
            word.split_once('=').map_or(word, |it| it.1)
        }
        [b'-', letter, ..] if letter.is_ascii_alphabetic() => &word[2..],
        _ => word,
    }
}

fn follow_flags(call: Invocation, flags: &str, scrutiny: Scrutiny, found: &mut Findings) {
    for (at, arg) in call.args.iter().enumerate().filter(|(_, arg)| arg.is_flag()) {
        let (flag, attached) =
            arg.text.split_once('=').map_or((&*arg.text, None), |(it, value)| (it, Some(value)));
        if !is_in(flags, flag) {
            continue;
        }
        if flag != "--" {
            let script = attached.map(|text| arg.with_text(text)).or_else(|| call.args.get(at + 1).cloned());
            found.uses.extend(script.map(|script| Use::Script(script, scrutiny)));
            continue;
        }
        let start = at + 1 + call.args[at + 1..].iter().take_while(|arg| arg.is_flag()).count();
        match &call.args[start..] {
            [] => {}
            [script] => found.uses.push(Use::Script(script.clone(), scrutiny)),
            words => found.command(words.to_vec(), start, scrutiny),
        }
        return;
    }
}
