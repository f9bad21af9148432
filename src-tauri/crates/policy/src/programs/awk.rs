//! `awk`, whose program can read, write and run.

use super::flags::Parsed;
use super::{Findings, Invocation, UNREAD_SCRIPT, Use};
use crate::paths::Mode;
use crate::words::pieces;

const AWK: &str = "-Fv= -f< -e~ -i~ --field-separator= --assign= --file< --source~";

pub fn study(call: Invocation, found: &mut Findings) -> bool {
    if !matches!(call.program, "awk" | "gawk" | "mawk" | "nawk") {
        return false;
    }
    let (parsed, at) = Parsed::leading(call.args, &[AWK]);
    parsed.report(found);
    let mut files = call.args[at..].iter();
    let inline = if parsed.has("f file e source") { None } else { files.next() };
    let mut is_plain = inline.is_some();
    for program in inline.into_iter().chain(parsed.values("e source")) {
        if !program.is_exact() || !only_prints(&program.text) {
            found.uses.push(Use::Code(program.clone()));
            found.uses.push(Use::Opaque(UNREAD_SCRIPT));
            is_plain = false;
        }
    }
    for file in files {
        is_plain &= !file.is_flag();
        found.file(file, Mode::Read);
        if parsed.has("i") {
            found.file(file, Mode::Write);
        }
    }
    found.read_only_if(parsed.is_harmless() && !call.tells_environment() && is_plain);
    true
}

fn only_prints(program: &str) -> bool {
    const REACHING_OUT: &str = "system getline ENVIRON ARGV ARGC SYMTAB FUNCTAB PROCINFO extension @";
    let bare = without_literals(program);
    // Where the literals cannot be told from the code, a statement has no end that can be trusted.
    let (code, ends): (&str, &[char]) = bare.as_deref().map_or((program, &[]), |code| (code, &[';', '}']));
    let redirects = code
        .split(ends)
        .filter_map(|statement| statement.split_once("print"))
        .any(|(_, rest)| rest.contains('>') || rest.replace("||", "").contains('|'));
    !redirects && !program.contains("\\\n") && !pieces(REACHING_OUT, b' ').any(|word| code.contains(word))
}

/// The program without comments, and with `()` for each string and regular expression.
/// `None` where versions of awk could differ on what a slash starts.
fn without_literals(program: &str) -> Option<String> {
    const KEYWORDS: &str = "print printf return case in else do exit length getline";
    let (mut code, mut rest) = (String::new(), program);
    while let Some(at) = rest.find(['"', '/', '#']) {
        code.push_str(&rest[..at]);
        let (opener, after) = (rest.as_bytes()[at], &rest[at + 1..]);
        if opener == b'#' {
            rest = &after[after.find('\n').unwrap_or(after.len())..];
            continue;
        }
        if opener == b'/' {
            let before = code.trim_end_matches([' ', '\t']);
            let starts_a_term = before.is_empty() || before.ends_with(|c| "\n{};(,~!&|=?:".contains(c));
            let follows_a_value = before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == ']')
                && !pieces(KEYWORDS, b' ').any(|word| before.ends_with(word));
            if follows_a_value && !after.starts_with('=') {
                code.push('/');
                rest = after;
                continue;
            }
            starts_a_term.then_some(())?;
        }
        let mut is_escaped = false;
        let end = after.bytes().position(|byte| {
            let ends = byte == opener && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
            ends
        })?;
        let text = &after[..end];
        if text.contains('\n') || (opener == b'/' && may_end_in_a_set(text)) {
            return None;
        }
        code.push_str("()");
        rest = &after[end + 1..];
    }
    Some(code + rest)
}

/// In some versions a slash inside `[...]` does not end the expression.
fn may_end_in_a_set(regex: &str) -> bool {
    let plain = regex.replace("\\\\", "x").replace("\\[", "x");
    let mut depth = 0usize;
    for byte in plain.bytes() {
        depth = if byte == b']' { depth.saturating_sub(1) } else { depth + usize::from(byte == b'[') };
    }
    depth > 0 || ["[]", "[^]", "\\]"].iter().any(|odd| plain.contains(odd))
}
