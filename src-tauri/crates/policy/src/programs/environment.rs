//! Variables, and the commands that print text or test it.

use super::{EVALUATED, Findings, Invocation, Use};
use crate::arg::{Arg, Origin, UNKNOWN};
use crate::class::Class;
use crate::paths::{Mode, is_secret_word};
use crate::words::listed;

/// Set before a command, these change its output or its build mode, and never what it runs or talks to.
const HARMLESS_VARIABLES: &str = "NODE_ENV CI NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE COLORTERM TERM COLUMNS LINES \
    TZ LANG LANGUAGE LC_ALL LC_CTYPE LC_COLLATE LC_TIME LC_NUMERIC RUST_LOG RUST_BACKTRACE RUST_TEST_THREADS \
    CARGO_TERM_COLOR GOOS GOARCH CGO_ENABLED GO111MODULE GOMAXPROCS GOEXPERIMENT PYTHONUNBUFFERED PYTHONUTF8 \
    PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONIOENCODING NODE_NO_WARNINGS DOTNET_NOLOGO \
    DOTNET_CLI_TELEMETRY_OPTOUT GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS";
const HARMLESS_SETTINGS: &str = "PAGER=cat PAGER= GIT_PAGER=cat GIT_PAGER= GH_PAGER=cat GH_PAGER= AWS_PAGER= \
    GIT_EDITOR=true RAILS_ENV=test RACK_ENV=test MIX_ENV=test APP_ENV=test";
/// Names in capitals that scripts use for their own ends.
const SCRIPT_VARIABLES: &str =
    "FILE FILES DIR SRC DEST OUT NAME COUNT TOTAL LINE PATTERN BASE BRANCH SHA COMMIT RESULT OUTPUT";

pub fn is_harmless_assignment(assignment: &str) -> bool {
    let (name, value) = assignment.split_once('=').unwrap_or((assignment, ""));
    let is_plain = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.,:=/".contains(&byte));
    let is_path = value.starts_with(['/', ':']) || value.contains("..");
    listed!(HARMLESS_SETTINGS, assignment) || (listed!(HARMLESS_VARIABLES, name) && is_plain && !is_path)
}

/// Whether setting this variable in the shell can change no program's behaviour, even if it is exported.
pub fn is_own_variable(name: &str) -> bool {
    let is_special = listed!(
        "path cdpath fpath manpath module_path histchars prompt psvar auto_resume aliases functions commands options",
        name
    ) || name.ends_with("_proxy")
        || name.starts_with("npm_");
    let is_lower_case = !name.contains(|c: char| c.is_ascii_uppercase());
    crate::shell::is_name(name)
        && ((is_lower_case && !is_special) || name.len() == 1 || listed!(SCRIPT_VARIABLES, name))
}

pub fn study(call: Invocation, found: &mut Findings) -> bool {
    let tells_environment = call.tells_environment();
    match call.program {
        "echo" | "printf" | "write-output" | "write-host" => {
            let format =
                call.args.get(usize::from(call.word(0) == "--")).filter(|_| call.program == "printf");
            // `-v` and `%n` assign to variables.
            let assigns = format.is_some_and(|format| {
                let is_modifier = |c: char| c.is_ascii_digit() || "-+ #.*'hjlLtz".contains(c);
                let stores = format
                    .text
                    .split('%')
                    .skip(1)
                    .any(|it| it.trim_start_matches(is_modifier).starts_with('n'));
                format.text.starts_with("-v") || !format.is_exact() || stores
            });
            if assigns && call.args.len() > 1 {
                found.uses.push(Use::Opaque("it may assign to a variable"));
            }
            found.read_only_if(!tells_environment && !assigns);
            found.classes.raise(
                Class::PrintsSecret,
                (call.args.iter().any(|arg| arg.origin.secret) && !call.is_captured).into(),
            );
            found.list_globs(call.args);
            found.output = call.is_captured.then(|| printed(call)).flatten();
        }
        "test" | "[" | "[[" => test(call, tells_environment, found),
        "printenv" | "declare"
            if (call.program == "printenv" || call.word(0) == "-p")
                && call.args.iter().any(|arg| !arg.is_flag()) =>
        {
            found.classes.raise(
                Class::PrintsSecret,
                call.args.iter().any(|arg| crate::paths::is_secret_variable(&arg.text)).into(),
            );
        }
        "printenv" | "env" | "export" | "declare" | "typeset"
            if call.args.iter().all(|arg| listed!("-0 -p -x -px", &arg.text)) =>
        {
            print_environment(call, found);
        }
        "set" if call.args.is_empty() => print_environment(call, found),
        "set" => {
            let is_strictness = |arg: &Arg| {
                listed!("pipefail errexit nounset", &arg.text)
                    || (arg.text.len() > 1
                        && arg
                            .text
                            .strip_prefix(['-', '+'])
                            .is_some_and(|it| it.chars().all(|c| "euoE".contains(c))))
            };
            found.read_only_if(
                call.args.iter().all(is_strictness) && !call.word(call.args.len() - 1).ends_with('o'),
            );
        }
        "exit" | "return" | "break" | "continue" | "wait" | "shift" => {
            found.read_only_if(
                call.args.iter().all(|arg| arg.text.bytes().all(|byte| byte.is_ascii_digit() || byte == 1)),
            );
        }
        _ => return false,
    }
    true
}

/// What `echo` or `printf` prints. With options, escapes or a format, only the gist of it is known.
fn printed(call: Invocation) -> Option<Arg> {
    let is_literal = !call.word(0).starts_with('-')
        && (call.program != "printf" || call.args.len() == 1)
        && call.args.iter().all(|arg| !arg.text.contains(['\\', '%']));
    let text = super::wrappers::joined(call.args.iter().skip_while(|arg| arg.is_flag()))?;
    if is_literal {
        return Some(text);
    }
    Some(text.with_text(format!("{UNKNOWN}\n{}\n{UNKNOWN}", text.text.replace("\\n", "\n"))))
}

fn print_environment(call: Invocation, found: &mut Findings) {
    found.classes.raise(Class::PrintsSecret, (!call.is_captured).into());
    let origin = Origin { environment: true, secret: true, download: false };
    found.output = Some(Arg { origin, ..Arg::new(UNKNOWN, call.span) });
}

/// Credentials that come down a pipe are printed by a program that passes them on.
pub fn follow_secrets(call: Invocation, found: &mut Findings) {
    const PASSING_ON: &str = "cat sort uniq head tail tee less more base64 xxd od rev tr sed awk grep egrep rg cut nl \
        column paste pbcopy xclip curl nc";
    /// Variables with one of these in their names often hold a login.
    const SERVICES: &str = "aws api auth .* anthropic openai claude gemini stripe github gh gitlab azure google gcp \
        database postgres mysql mongo redis db slack twilio supabase sentry npm";
    let Some(input) = call.stdin.filter(|input| input.origin.secret && listed!(PASSING_ON, call.program))
    else {
        return;
    };
    let mut patterns = call.args.iter().filter(|arg| !arg.is_flag());
    let picks_harmless_lines = listed!("grep egrep rg", call.program)
        && !call.args.iter().any(|arg| arg.is_flag() && arg.text.contains('v'))
        && patterns.all(|pattern| {
            pattern.text.len() > 1
                && !is_secret_word(&pattern.text)
                && !pattern
                    .text
                    .to_lowercase()
                    .split(['|', '\\', '(', ')', '^'])
                    .any(|word| listed!(SERVICES, word.trim_end_matches('_')))
        });
    let hides_values = match call.program {
        "cut" => call.args.iter().map(|arg| &*arg.text).collect::<String>() == "-d=-f1",
        _ => call.program.ends_with("grep") && call.has("-q -c -qi -iq -ci -ic"),
    };
    if picks_harmless_lines || hides_values {
        return;
    }
    found.classes.raise(Class::PrintsSecret, (!call.is_captured || listed!("curl nc", call.program)).into());
    found.output = Some(input.with_text(UNKNOWN));
}

fn test(call: Invocation, tells_environment: bool, found: &mut Findings) {
    const OF_FILES: &str = "-e -f -d -s -r -w -x -L -h -p -S -b -c -g -u -k -O -G -N";
    let is_number = |index: usize| {
        call.word(index).trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit() || byte == 1)
    };
    let mut is_plain = !tells_environment;
    for (at, arg) in call.args.iter().enumerate() {
        let before = at.checked_sub(1).map(|before| &call.args[before]);
        let word_before = before.map_or("", |before| &before.text);
        if listed!(OF_FILES, word_before)
            || listed!("-nt -ot -ef", word_before)
            || listed!("-nt -ot -ef", call.word(at + 1))
        {
            found.file(arg, Mode::List);
        }
        // A subscript in a name, or a name in a comparison of numbers, is evaluated.
        let is_evaluated = (listed!("-v -R", word_before) && !crate::shell::is_name(&arg.text))
            || (call.program == "[["
                && at > 0
                && listed!("-eq -ne -lt -le -gt -ge", &arg.text)
                && !(is_number(at - 1) && is_number(at + 1)));
        if is_evaluated {
            found.uses.push(Use::Opaque(EVALUATED));
        }
        is_plain &= call.program == "[["
            || !(arg.splits || (!arg.is_exact() && before.is_some_and(|it| !it.is_exact())));
    }
    found.read_only_if(is_plain);
}
