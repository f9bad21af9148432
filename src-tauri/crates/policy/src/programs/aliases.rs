//! Commands that go by more than one name, so that a rule about `pip install` also meets `pip3 install`.

use super::{Findings, Invocation, Use};
use crate::arg::Arg;
use crate::words::pieces;

/// Groups of spellings, separated by `; `. A `+` joins the words of one spelling.
fn same_verbs(program: &str) -> &'static str {
    match program {
        "npm" => "install i add; uninstall un remove rm",
        "pnpm" | "bun" => "install i; remove rm uninstall",
        "docker" | "podman" => {
            "rm container+rm container+remove; rmi image+rm image+remove; run container+run; exec container+exec; \
            kill container+kill; stop container+stop; push image+push"
        }
        "helm" => "uninstall delete del un",
        "brew" => "uninstall remove rm",
        _ => "",
    }
}

fn same_programs(program: &str) -> &'static str {
    match program {
        "docker-compose" => "docker+compose",
        "apt" | "apt-get" => "apt apt-get",
        "grm" => "rm",
        "gsed" => "sed",
        _ if !program.starts_with('p') => "",
        _ => match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "python" | "py" => "python python3",
            "pip" => "pip pip3",
            _ => "",
        },
    }
}

/// `git push -u origin HEAD:main` is also `git push origin main`.
fn plain_push(call: Invocation, args: &[Arg]) -> Option<Vec<Arg>> {
    let operands = args.iter().filter(|arg| !arg.is_flag()).enumerate().map(|(at, arg)| {
        let branch = arg.text.rsplit(':').next().unwrap_or_default().trim_start_matches('+');
        arg.with_text(if at < 2 { &arg.text } else { branch.trim_start_matches("refs/heads/") })
    });
    let words: Vec<Arg> = [Arg::new("git", call.span)].into_iter().chain(operands).collect();
    let is_new = !words[1..].iter().map(|word| &word.text).eq(args.iter().map(|arg| &arg.text));
    (is_new && words.len() > 3 && !call.has("-n --dry-run")).then_some(words)
}

pub fn study(call: Invocation, found: &mut Findings) {
    let args = call.args.get(found.options_before_verb..).unwrap_or_default();
    match (call.program, call.word(found.options_before_verb)) {
        ("git", "push") => found.uses.extend(plain_push(call, args).map(Use::Alias)),
        ("git", "commit") if call.has("-n -nm -an -anm -nam") => {
            let start = ["git", "commit", "--no-verify"].map(|word| Arg::new(word, call.span));
            found.uses.push(Use::Alias(start.into_iter().chain(args[1..].iter().cloned()).collect()));
        }
        _ => {}
    }
    let (programs, verbs) = (same_programs(call.program), same_verbs(call.program));
    if programs.is_empty() && verbs.is_empty() {
        return;
    }
    let mut respell = |start: Option<&str>, spelling: &str, replaced: usize| {
        let words = start.into_iter().chain(pieces(spelling, b'+')).map(|word| Arg::new(word, call.span));
        found.uses.push(Use::Alias(words.chain(call.args[replaced..].iter().cloned()).collect()));
    };
    for other in pieces(programs, b' ').filter(|it| !it.is_empty() && *it != call.program) {
        respell(None, other, 0);
    }
    if (call.program, call.word(0)) == ("docker", "compose") {
        respell(None, "docker-compose", 1);
    }
    let is_given =
        |spelling: &&str| pieces(spelling, b'+').enumerate().all(|(at, word)| call.word(at) == word);
    for group in verbs.split_terminator("; ") {
        let Some(given) = pieces(group, b' ').find(is_given) else { continue };
        for other in pieces(group, b' ').filter(|other| *other != given) {
            respell(Some(call.program), other, pieces(given, b'+').count());
        }
    }
}
