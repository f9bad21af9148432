//! Shells and interpreters: programs that run the text or the file that they are given.

use super::flags::Parsed;
use super::wrappers::joined;
use super::{Findings, Invocation, Scrutiny, Use};
use crate::arg::{Arg, has_unknown};
use crate::class::Class;
use crate::paths::Mode;
use crate::words::listed;

const BOURNE_SHELLS: &str = "sh bash zsh dash ash ksh mksh rbash";
const OTHER_SHELLS: &str = "fish csh tcsh nu xonsh elvish";
const STANDARD_INPUT: &str = "- /dev/stdin /dev/fd/0 /proc/self/fd/0";

/// An interpreter's flags. Those marked `~` take code.
fn interpreter(program: &str) -> Option<&'static str> {
    Some(match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "python" | "pypy" | "py" => "-WX= -c~ -m#",
        "node" | "nodejs" | "tsx" | "ts-node" => {
            "-r= -ep~ --require= --import= --loader= --env-file= --eval~ --print~"
        }
        "ruby" => "-rIC= -i? -e~",
        "perl" => "-iMmIF? -eE~",
        "php" => "-dc= -r~",
        "lua" | "luajit" | "rscript" | "julia" | "osascript" | "elixir" | "groovy" | "tclsh" | "expect" => {
            "-ec~ --eval~"
        }
        _ => return None,
    })
}

/// Whether an allow for this start of a command, followed by anything, lets any code run.
pub fn runs_anything(words: &[&str]) -> bool {
    const PROGRAMS: &str = "eval exec source . npx bunx pnpx uvx deno bun pwsh powershell cmd ssh docker uv npm \
        pnpm yarn poetry pipenv bundle mise nix nix-shell go cargo export";
    const RUNNERS: &str = "run exec dlx x eval -c -e -m -lc --eval";
    let Some(program) = words.first().map(|word| crate::arg::program_name(word)) else { return true };
    let is_language = interpreter(&program).is_some()
        || listed!(BOURNE_SHELLS, &program)
        || listed!(OTHER_SHELLS, &program);
    match words[1..] {
        [] => is_language || listed!(PROGRAMS, &program),
        ["run"] if listed!("npm pnpm yarn cargo mise", &program) => false,
        [verb] => (is_language || listed!(PROGRAMS, &program)) && listed!(RUNNERS, verb),
        _ => false,
    }
}

pub fn study(call: Invocation, found: &mut Findings) -> bool {
    match call.program {
        shell if listed!(BOURNE_SHELLS, shell) || listed!(OTHER_SHELLS, shell) => run_shell(call, found),
        "source" | "." => call.args.first().into_iter().for_each(|file| run_file(call, file, true, found)),
        "eval" | "invoke-expression" => {
            run_text(joined(call.args.iter()).or_else(|| call.stdin.cloned()), Scrutiny::Judged, found);
            found.uses.push(Use::Unknown("eval runs text as commands"));
        }
        "trap" => {
            run_text(
                call.args.iter().find(|arg| !arg.text.starts_with('-')).cloned(),
                Scrutiny::Watched,
                found,
            );
            found.uses.push(Use::Opaque("its command runs later"));
        }
        "alias" => {
            let bodies = call.args.iter().filter_map(|arg| Some(arg.with_text(arg.text.split_once('=')?.1)));
            found.uses.extend(bodies.flat_map(|body| {
                [Use::Script(body, Scrutiny::Watched), Use::Opaque("it changes what a command means")]
            }));
        }
        "hash" | "enable" | "bind" | "compgen" | "fc" | "jobs"
            if call.args.iter().any(|arg| {
                arg.is_flag()
                    && arg.text.contains(['p', 'f', 'x', 'C', 'W', 'F', 's', 'e'])
                    && (call.program != "jobs" || arg.text.contains('x'))
            }) =>
        {
            found.uses.push(Use::Unknown("it changes what a command means, or runs one"));
        }
        "at" | "batch" => run_text(call.stdin.cloned(), Scrutiny::Judged, found),
        "pwsh" | "powershell" | "cmd" => {
            let flag = |arg: &Arg| arg.text.trim_start_matches(['-', '/']).to_ascii_lowercase();
            if call.args.iter().any(|arg| arg.is_flag() && listed!("e ec en enc encodedcommand", &flag(arg)))
            {
                found.uses.push(Use::Unknown("the command is encoded"));
            }
            let start =
                call.args.iter().position(|arg| listed!("c k command", &flag(arg))).map_or(0, |at| at + 1);
            let words = call.args[start..].iter().skip_while(|arg| arg.text.starts_with('-'));
            let script = joined(words).or_else(|| call.stdin.cloned());
            found
                .classes
                .raise(Class::RunsDownload, script.as_ref().is_some_and(|it| it.origin.download).into());
            found.uses.extend(script.map(Use::PowerShell));
        }
        "java" => {
            let jars = call.args.windows(2).filter(|pair| pair[0].text == "-jar");
            found.uses.extend(jars.map(|pair| Use::Program(pair[1].clone())));
            return false;
        }
        "deno" | "bun" if call.word(0) == "-" || (call.word(0) == "run" && call.has("-")) => {
            run_file(call, &Arg::new("-", call.span), false, found)
        }
        "deno" | "bun" if listed!("eval -e --eval", call.word(0)) => {
            found.uses.extend(call.args.get(1).cloned().map(Use::Code))
        }
        program => {
            let Some(flags) = interpreter(program) else { return false };
            interpret(call, flags, found);
        }
    }
    true
}

fn run_text(text: Option<Arg>, scrutiny: Scrutiny, found: &mut Findings) {
    let Some(text) = text else { return };
    found.classes.raise(Class::RunsDownload, text.origin.download.into());
    found.uses.push(Use::Script(text, scrutiny));
}

fn run_file(call: Invocation, file: &Arg, is_shell: bool, found: &mut Findings) {
    let is_stdin = listed!(STANDARD_INPUT, &file.text);
    let is_download =
        file.origin.download || (is_stdin && call.stdin.is_some_and(|input| input.origin.download));
    found.classes.raise(Class::RunsDownload, is_download.into());
    if is_shell && (is_stdin || file.text.starts_with("/dev/fd/")) {
        run_text(call.stdin.filter(|_| is_stdin).cloned(), Scrutiny::Judged, found);
        let is_in_sight = is_stdin && !call.is_piped_into && call.stdin.is_none_or(Arg::is_exact);
        found.uses.push(match is_in_sight {
            true => Use::Opaque("the shell's commands may read the rest of their own script"),
            false => Use::Unknown("the shell reads its commands from a pipe"),
        });
    } else if is_stdin {
        found.uses.extend(call.stdin.cloned().map(Use::Code));
    } else {
        found.uses.push(Use::Program(file.clone()));
    }
}

fn run_shell(call: Invocation, found: &mut Findings) {
    let (mut at, mut letters, mut is_plain) = (0, String::new(), listed!(BOURNE_SHELLS, call.program));
    while let Some(option) =
        call.args.get(at).map(|arg| arg.text.as_str()).filter(|it| it.starts_with(['-', '+']))
    {
        at += 1;
        match option {
            "--" | "-" => break,
            "--version" | "--help" => return,
            "--login" | "--norc" | "--noprofile" | "--posix" => {}
            "--command" => letters.push('c'),
            "--rcfile" | "--init-file" => (at, is_plain) = (at + 1, false),
            _ if option.starts_with("--") => is_plain = false,
            _ => {
                letters.push_str(&option[1..]);
                is_plain &= !option.contains('o') || listed!("pipefail errexit nounset", call.word(at));
                at += option.matches(['o', 'O']).count();
            }
        }
    }
    is_plain &= letters.chars().all(|letter| "cleuo".contains(letter));
    match call.args.get(at) {
        Some(script) if letters.contains('c') => {
            found.is_transparent = is_plain;
            run_text(Some(script.clone()), Scrutiny::Judged, found);
            super::code::note_mentions(&call.args[at + 1..], found);
        }
        Some(_) if letters == "n" => {}
        Some(file) if !letters.contains('s') => {
            run_file(call, file, true, found);
            if file.may_hide_flag() && (file.splits || call.args.len() > at + 1) {
                found.uses.push(Use::Unknown("the shell's arguments are not known"));
            } else if !has_unknown(&file.text) {
                // A rule about `./deploy.sh` also meets `bash deploy.sh`.
                found.command(call.args[at..].to_vec(), at, Scrutiny::Watched);
            }
        }
        _ => run_file(call, &Arg::new("-", call.span), true, found),
    }
}

fn interpret(call: Invocation, flags: &'static str, found: &mut Findings) {
    let (parsed, at) = Parsed::leading(call.args, &[flags]);
    let code_flags = if call.program.starts_with("php") { "r" } else { "c e E p eval print" };
    let mut has_code = false;
    for code in parsed.values(code_flags) {
        found.classes.raise(Class::RunsDownload, code.origin.download.into());
        if ["perl", "ruby", "php"].iter().any(|language| call.program.starts_with(language)) {
            let backquoted = code.text.split('`').skip(1).step_by(2);
            let quoted = ["%x(", "qx("].into_iter().flat_map(|start| code.text.split(start).skip(1));
            let backquoted = backquoted.chain(quoted.filter_map(|rest| rest.split(')').next()));
            found.uses.extend(backquoted.map(|text| Use::Script(code.with_text(text), Scrutiny::Guessed)));
        }
        found.uses.push(Use::Code(code.clone()));
        has_code = true;
    }
    let rest = call.args.get(at..).unwrap_or_default();
    match rest.first() {
        _ if has_code && parsed.has("i") => rest.iter().for_each(|file| found.file(file, Mode::Write)),
        _ if has_code => super::code::note_mentions(rest, found),
        Some(module) if parsed.has("m") && module.text == "json.tool" => {
            let mut files = rest[1..].iter().filter(|arg| !arg.is_flag());
            found.uses.extend(files.next().map(|file| Use::Glimpse(file.clone(), Mode::Read)));
            found.uses.extend(files.map(|file| Use::Glimpse(file.clone(), Mode::Write)));
        }
        // In `php -- --flag`, the program comes from standard input.
        Some(file) if !file.text.starts_with('-') => {
            if !parsed.has("m") {
                run_file(call, file, false, found);
            }
            if has_unknown(&file.text) {
                super::code::note_mentions(rest, found)
            } else {
                found.command(rest.to_vec(), at, Scrutiny::Watched)
            }
        }
        _ => run_file(call, &Arg::new("-", call.span), false, found),
    }
}
