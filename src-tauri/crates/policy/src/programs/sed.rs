//! `sed`, whose script can read, write and run.

use super::flags::Parsed;
use super::{Findings, Invocation, Scrutiny, UNREAD_SCRIPT, Use};
use crate::arg::Arg;
use crate::paths::Mode;
use crate::words::listed;

const SED: &str = "-nErsuz -e= -f< -iI? --quiet --silent --regexp-extended --separate --null-data --posix \
    --sandbox --expression= --file< --in-place#";

pub fn study(call: Invocation, found: &mut Findings) -> bool {
    if !matches!(call.program, "sed" | "gsed") {
        return false;
    }
    let parsed = Parsed::new(call.args, &[SED]);
    parsed.report(found);
    let edits = parsed.has("i I in-place");
    // BSD sed takes the backup's ending as a word of its own.
    let is_ending = |arg: &&&Arg| edits && (listed!(".bak .orig", &arg.text) || arg.text.is_empty());
    let mut files = parsed.operands.iter().skip_while(is_ending).copied();
    let mut scripts: Vec<&Arg> = parsed.values("e expression").collect();
    if !parsed.has("e f expression file") {
        scripts.extend(files.next());
    }
    let uses_before = found.uses.len();
    for script in scripts {
        if !script.is_exact() || sed_script(script, found).is_none() {
            found.uses.push(Use::Opaque(UNREAD_SCRIPT));
        }
    }
    let is_plain = found.uses.len() == uses_before && !parsed.has("f file");
    // Where flags end at the first operand, that operand is the script.
    let has_late_script = parsed.has("e") && call.args.first().is_some_and(|first| !first.is_flag());
    for file in files {
        found.file(file, Mode::Read);
        if edits {
            found.file(file, Mode::Write);
        }
    }
    found.read_only_if(
        parsed.is_harmless() && !call.tells_environment() && is_plain && !edits && !has_late_script,
    );
    true
}

/// Notes what a script reads, writes and runs. `None` if it is not understood.
fn sed_script(script: &Arg, found: &mut Findings) -> Option<()> {
    let mut rest = script.text.as_str();
    loop {
        rest = rest
            .trim_start_matches(|c: char| c.is_ascii_digit() || c.is_whitespace() || ";,$!~+{}".contains(c));
        let Some(command) = rest.chars().next() else { return Some(()) };
        rest = &rest[command.len_utf8()..];
        let takes_line = "rRwWe".contains(command);
        let (line, after_line) = takes_line.then(|| rest.split_once('\n')).flatten().unwrap_or((rest, ""));
        match command {
            '/' => rest = after_delimited(rest, '/', true)?.trim_start_matches(['I', 'M']),
            '\\' => {
                let delimiter = rest.chars().next().filter(char::is_ascii_punctuation)?;
                rest = after_delimited(&rest[1..], delimiter, true)?;
            }
            's' | 'y' => {
                let delimiter =
                    rest.chars().next().filter(|c| c.is_ascii_punctuation() && !"\\[]".contains(*c))?;
                rest = after_delimited(
                    after_delimited(&rest[1..], delimiter, command == 's')?,
                    delimiter,
                    false,
                )?;
                rest = rest.trim_start_matches(|c: char| c.is_ascii_digit() || "gpiImM ".contains(c));
                if rest.starts_with('e') {
                    found.uses.push(Use::Unknown("sed runs its input as commands"));
                }
                rest.chars().next().is_none_or(|next| ";}\nw".contains(next)).then_some(())?;
            }
            'r' | 'R' | 'w' | 'W' => {
                found.file(
                    &script.with_text(line.trim()),
                    if "rR".contains(command) { Mode::Read } else { Mode::Write },
                );
                found.must_spell = Some("w ");
                rest = after_line;
            }
            'e' if line.trim().is_empty() => found.uses.push(Use::Unknown("sed runs its input as commands")),
            'e' => {
                found.uses.push(Use::Script(script.with_text(line), Scrutiny::Judged));
                rest = after_line;
            }
            'a' | 'i' | 'c' => {
                let ends = |(at, _): &(usize, &str)| {
                    (at - rest[..*at].trim_end_matches('\\').len()).is_multiple_of(2)
                };
                rest = rest.match_indices('\n').find(ends).map_or("", |(at, _)| &rest[at..]);
            }
            ':' | 'b' | 't' | 'T' => {
                rest = rest.trim_start_matches(' ').trim_start_matches(char::is_alphanumeric)
            }
            _ if "pPdDnNgGhHxlqQz=F".contains(command) => {}
            _ => return None,
        }
    }
}

fn after_delimited(text: &str, delimiter: char, is_regex: bool) -> Option<&str> {
    let (mut chars, mut set_start) = (text.char_indices(), None);
    while let Some((at, c)) = chars.next() {
        match (c, set_start) {
            // Versions of sed differ on a backslash inside a set.
            ('\\', Some(_)) if text[at + 1..].starts_with([']', '\\']) => return None,
            ('[', Some(_)) if text[at + 1..].starts_with([':', '.', '=']) => {
                let class = text[at + 2..]
                    .find(":]")
                    .filter(|end| text[at + 2..][..*end].chars().all(char::is_alphabetic))?;
                chars.nth(class + 2);
            }
            (']', Some(start)) if !matches!(&text[start..at], "[" | "[^") => set_start = None,
            (_, Some(_)) => {}
            ('\\', None) => drop(chars.next()),
            ('[', None) if is_regex => set_start = Some(at),
            _ if c == delimiter => return Some(&text[at + 1..]),
            _ => {}
        }
    }
    None
}
