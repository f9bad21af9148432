//! Programs that take a script as an argument: sed, awk and jq.

use super::flags::Parsed;
use super::{Findings, Invocation, Scrutiny, Use};
use crate::arg::Arg;
use crate::class::Class;
use crate::paths::Mode;
use crate::words::{is_in, listed};

const SED: &str = "-nErsuz -e= -f< -iI? --quiet --silent --regexp-extended --separate --null-data --posix \
    --sandbox --expression= --file< --in-place#";
const AWK: &str = "-Fv= -f< -e~ -i~ --field-separator= --assign= --file< --source~";
const JQ: &str = "-rjacnsSCMeRP -oIp= -f< -i# --raw-output --join-output --compact-output --null-input --slurp \
    --sort-keys --raw-input --exit-status --tab --stream --seq --color-output --monochrome-output --ascii-output \
    --indent= --from-file< --inplace# --in-place#";

pub fn study(call: Invocation, found: &mut Findings) -> bool {
    match call.program {
        "sed" | "gsed" => sed(call, found),
        "awk" | "gawk" | "mawk" | "nawk" => awk(call, found),
        "jq" | "gojq" | "jaq" | "yq" => jq(call, found),
        _ => return false,
    }
    if call.args.iter().any(|arg| arg.origin.environment) {
        found.read_only_if(false);
    }
    true
}

fn sed(call: Invocation, found: &mut Findings) {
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
            found.uses.push(Use::Opaque("its script may write files or run commands"));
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
    found.read_only_if(parsed.is_harmless() && is_plain && !edits && !has_late_script);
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
            // Versions of sed differ on a delimiter inside a set.
            (_, Some(_)) if c == delimiter => return None,
            ('\\', Some(_)) if text[at + 1..].starts_with([delimiter, ']', '\\']) => return None,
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

fn awk(call: Invocation, found: &mut Findings) {
    let (parsed, at) = Parsed::leading(call.args, &[AWK]);
    parsed.report(found);
    let mut files = call.args[at..].iter();
    let inline = if parsed.has("f file e source") { None } else { files.next() };
    let mut is_plain = inline.is_some();
    for program in inline.into_iter().chain(parsed.values("e source")) {
        if !program.is_exact() || !awk_only_prints(&program.text) {
            found.uses.push(Use::Code(program.clone()));
            found.uses.push(Use::Opaque("its script may write files or run commands"));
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
    found.read_only_if(parsed.is_harmless() && is_plain);
}

fn awk_only_prints(program: &str) -> bool {
    const REACHING_OUT: &str = "system getline ENVIRON ARGV ARGC SYMTAB FUNCTAB PROCINFO extension @ \\\n";
    let printing = program.find("print").map_or("", |at| &program[at..]);
    // Without regular expressions, comments or escaped quotes, every other stretch between quotes is a string.
    let has_clear_strings =
        !program.contains(['/', '#']) && !program.contains("\\\"") && !program.contains("\"print");
    let is_in_string = program[..program.len() - printing.len()].matches('"').count() % 2 == 1;
    let stretches = printing.split('"').step_by(if has_clear_strings && !is_in_string { 2 } else { 1 });
    let redirects =
        stretches.into_iter().any(|code| code.contains('>') || code.replace("||", "").contains('|'));
    !redirects && !REACHING_OUT.split(' ').any(|word| program.contains(word))
}

fn jq(call: Invocation, found: &mut Findings) {
    // These flags take two words.
    let (mut args, mut rest) = (Vec::new(), call.args);
    let mut is_plain = true;
    while let Some((first, others)) = rest.split_first() {
        match (first.text.as_str(), others) {
            ("--arg" | "--argjson" | "--rawfile" | "--slurpfile", [name, value, after @ ..]) => {
                if first.text.ends_with("file") {
                    found.file(value, Mode::Read);
                }
                is_plain &= name.is_exact() && !value.splits && !crate::arg::has_glob(&value.text);
                rest = after;
            }
            ("e" | "eval", _) if call.program == "yq" && args.is_empty() => rest = others,
            _ => {
                args.push(first.clone());
                rest = others;
            }
        }
    }
    let parsed = Parsed::new(&args, &[JQ]);
    parsed.report(found);
    let mut files = parsed.operands.iter();
    let filter = if parsed.has("f from-file") { None } else { files.next() };
    let uses_word = |words: &str| {
        let is_part = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
        let mut names = filter.into_iter().flat_map(|filter| filter.text.split(move |c| !is_part(c)));
        names.any(|name| is_in(words, name.split('.').next().unwrap_or_default()))
    };
    let tells_environment = uses_word("env ENV strenv envsubst");
    if tells_environment
        && filter.is_some_and(|it| listed!("env $ENV", &it.text) || crate::paths::is_secret_word(&it.text))
    {
        found.classes.add(Class::PrintsSecret);
    }
    is_plain &= !tells_environment
        && !uses_word("import include modulemeta get_search_list")
        && !parsed.has("f from-file");
    if call.program == "yq" {
        let text = filter.map_or("", |filter| &filter.text);
        is_plain &=
            !["load", "env", "eval", "system"].iter().any(|word| text.contains(word)) && !parsed.has("s");
        // Its first operand is a file if there is one by that name.
        let is_path = !text.starts_with('.')
            || text.contains('/')
            || (files.len() == 0 && crate::paths::looks_secret(text));
        filter.into_iter().filter(|_| is_path).for_each(|it| found.file(it, Mode::Read));
    } else {
        // jq itself has no flags with these letters, so what follows them is a file.
        is_plain &= !parsed.has("o I p");
    }
    for file in files {
        found.file(file, Mode::Read);
        if parsed.has("i inplace in-place") {
            found.file(file, Mode::Write);
        }
    }
    found.read_only_if(parsed.is_harmless() && is_plain && filter.is_none_or(|filter| filter.is_exact()));
}
