//! `find` and `fd`.

use std::sync::Arc;

use super::flags::Parsed;
use super::{Findings, Invocation, Scrutiny, Use};
use crate::arg::{Arg, UNKNOWN, has_glob, readable};
use crate::paths::{Mode, Search};
use crate::words::listed;

const SWITCHES: &str = "-ls -prune -quit -depth -xdev -mount -daystart -true -false -a -and ( )";
const SELECTING_SWITCHES: &str = "-empty -readable -writable -executable -nouser -nogroup";
const TESTS: &str = "-path -ipath -wholename -iwholename -regex -iregex -lname -ilname -Bmin -Btime -size -mtime \
    -mmin -atime -amin -ctime -cmin -newermt -perm -user -group -uid -gid -links -inum";
const OPTIONS: &str = "-type -xtype -maxdepth -mindepth -regextype -printf";
const FD: &str = "-0HIisgFaplu1 -tedESc= -L# --hidden --no-ignore --unrestricted --ignore-case --case-sensitive \
    --glob --fixed-strings --absolute-path --full-path --print0 --type= --extension= --max-depth= --min-depth= \
    --exclude= --no-ignore-vcs --one-file-system --exact-depth= --size= --color= --max-results= \
    --changed-within= --changed-before= --search-path@ --base-directory~ --ignore-file<";

pub fn study(call: Invocation, found: &mut Findings) -> bool {
    match call.program {
        "find" | "gfind" => find(call, found),
        "fd" | "fdfind" => fd(call, found),
        _ => return false,
    }
    true
}

fn find(call: Invocation, found: &mut Findings) {
    let options = call.args.iter().take_while(|arg| listed!("-H -L -P -E -X -x -s", &arg.text)).count();
    let is_root = |arg: &&Arg| !arg.is_flag() && !listed!("( !", &arg.text);
    let mut roots: Vec<Arg> = call.args[options..].iter().take_while(is_root).cloned().collect();
    let mut at = options + roots.len();
    if roots.is_empty() {
        roots.push(call.here());
    }
    let mut search = Search { follows_links: call.has("-L -follow"), ..Search::everything() };
    let mut is_harmless =
        !search.follows_links && !call.args.iter().any(|arg| arg.may_hide_flag() || arg.origin.environment);
    let (mut commands, mut deletes, mut has_acted) = (Vec::new(), false, false);
    // The names narrow the search only if every branch tests one before it acts.
    let (mut names_hold, mut branch_is_named, mut is_negated) = (true, false, false);
    while let Some(arg) = call.args.get(at) {
        let (word, value) = (arg.text.as_str(), call.args.get(at + 1));
        let was_negated = std::mem::take(&mut is_negated);
        at += 1;
        match word {
            "!" | "-not" => is_negated = true,
            "(" if was_negated => names_hold = false,
            "-o" | "-or" | "," => names_hold &= std::mem::take(&mut branch_is_named),
            "-name" | "-iname" => {
                if !was_negated && !has_acted {
                    search.names.extend(value.map(|name| readable(&name.text).replace(['…', '\\'], "*")));
                    branch_is_named = true;
                }
                is_harmless &= !value.is_some_and(|name| has_glob(&name.text) && name.text.contains('/'));
                at += 1;
            }
            "-print" | "-print0" => names_hold &= branch_is_named,
            "-delete" => (deletes, has_acted) = (true, true),
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let ends = |end: &usize| {
                    call.word(*end) == ";" || (call.word(*end) == "+" && call.word(*end - 1) == "{}")
                };
                let end = (at..call.args.len()).find(ends).unwrap_or(call.args.len());
                commands.push((at, end, word.ends_with("dir")));
                (at, has_acted) = (end + 1, true);
            }
            "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                value.into_iter().for_each(|file| found.file(file, Mode::Write));
                is_harmless = false;
                at += 1;
            }
            "-newer" | "-anewer" | "-cnewer" | "-samefile" => {
                value.into_iter().for_each(|file| found.file(file, Mode::List));
                search.selective = true;
                at += 1;
            }
            "-files0-from" => {
                value.into_iter().for_each(|file| found.file(file, Mode::Read));
                roots.push(Arg::anything(arg.span));
                is_harmless = false;
            }
            _ if listed!(TESTS, word) || listed!(OPTIONS, word) => {
                search.selective |= listed!(TESTS, word) && !was_negated;
                at += 1;
            }
            _ if listed!(SELECTING_SWITCHES, word) => search.selective = true,
            _ => is_harmless &= listed!(SWITCHES, word),
        }
    }
    if !(names_hold && branch_is_named) || search.names.iter().any(|name| name == "*") {
        search.names.clear();
    }
    // Whatever is handed a link follows it.
    let only_files = call.args.windows(2).any(|pair| pair[0].text == "-type" && pair[1].text == "f");
    search.opens_links = !only_files || call.has("-o -or , ! -not");
    let search = Arc::new(search);
    let files: Vec<Arg> =
        roots.iter().map(|root| Arg { found: Some(search.clone()), ..root.clone() }).collect();
    roots.iter().for_each(|root| found.file(root, Mode::List));
    if deletes {
        // Nothing is lost with what is empty.
        let ends = [call.word(at.saturating_sub(2)), call.word(at - 1)];
        let only_empty = ends == ["-empty", "-delete"]
            && commands.is_empty()
            && !call.has("-o -or , ! -not")
            && call.args.iter().filter(|arg| arg.text == "-delete").count() == 1;
        files.iter().for_each(|file| found.file(file, if only_empty { Mode::Write } else { Mode::Delete }));
        found.must_spell = Some("-delete");
    }
    if call.args.iter().skip(options + roots.len()).any(|arg| arg.splits) {
        found.uses.push(Use::Opaque("its expression is not known"));
    }
    for (start, end, moves) in commands {
        if moves {
            found.uses.push(Use::Folder(Arg::new(UNKNOWN, call.span)));
        }
        run_on(&call.args[start..end], start, &files, found);
        found.must_spell = found.must_spell.or(Some("-exec"));
    }
    found.read_only_if(is_harmless && !has_acted);
    if let ([file], false) = (files.as_slice(), has_acted || call.has("-printf -ls")) {
        found.output = Some(file.clone());
    }
}

/// A command in which `{}` stands for the files found.
fn run_on(words: &[Arg], at: usize, files: &[Arg], found: &mut Findings) {
    let mut args = Vec::new();
    for word in words {
        match word.text.as_str() {
            "{}" => args.extend(files.iter().take(16).map(|file| Arg { span: word.span, ..file.clone() })),
            text => args.push(word.with_text(text.replace("{}", "\0"))),
        }
    }
    args.extend((files.len() > 16).then(|| Arg::anything((0, 0))));
    found.command(args, at, Scrutiny::Judged);
}

fn fd(call: Invocation, found: &mut Findings) {
    let is_exec = |arg: &Arg| match arg.text.strip_prefix('-') {
        Some(long) if long.starts_with("-exec") => true,
        Some(letters) => !letters.starts_with('-') && letters.ends_with(['x', 'X']),
        None => false,
    };
    let own = call.args.iter().position(is_exec).unwrap_or(call.args.len());
    let parsed = Parsed::new(&call.args[..own], &[FD]);
    parsed.report(found);
    let mut roots: Vec<Arg> = parsed.operands.iter().skip(1).map(|root| (*root).clone()).collect();
    if roots.is_empty() {
        roots.push(call.here());
    }
    roots.iter().for_each(|root| found.file(root, Mode::List));
    found.list_globs(parsed.operands.first().copied());
    found.read_only_if(parsed.is_harmless() && own == call.args.len());
    let Some(flag) = call.args.get(own) else { return };
    let names = parsed.values("e extension").map(|ending| format!("*.{}", ending.text)).collect();
    let search = Arc::new(Search { names, selective: !parsed.operands.is_empty(), ..Search::everything() });
    let files: Vec<Arg> = roots.into_iter().map(|root| Arg { found: Some(search.clone()), ..root }).collect();
    let attached = flag.text.split_once('=').map(|(_, program)| flag.with_text(program));
    let mut words: Vec<Arg> = attached.into_iter().chain(call.args[own + 1..].iter().cloned()).collect();
    if words.iter().any(|word| word.text == ";") && words.iter().any(is_exec) {
        found.uses.push(Use::Unknown("it runs several commands"));
    }
    if !words.iter().any(|word| word.text.contains("{}")) {
        words.push(flag.with_text("{}"));
    }
    run_on(&words, own + 1, &files, found);
}
