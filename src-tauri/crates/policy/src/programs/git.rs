//! git.

use std::sync::Arc;

use super::flags::Parsed;
use super::{Findings, Invocation, Scrutiny, Use};
use crate::arg::{Arg, SOME_NAME, UNKNOWN, as_glob, readable};
use crate::class::Class;
use crate::paths::{Mode, Search, seeks_secrets};
use crate::wildcard::fold;
use crate::words::listed;

const GLOBAL: &str = "-P -Cc= -p# --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects \
    --git-dir~ --work-tree~ --namespace~ --super-prefix~ --attr-source~ --config-env~ --exec-path# --paginate# --bare#";
const DIFF: &str = "-puswbzRaWrtcm -UMCBl? -SGI= -O< --stat? --name-only --name-status --cached --staged \
    --numstat --shortstat --summary --compact-summary --dirstat? --patch --no-patch --raw --unified? --color? \
    --no-color --word-diff? --color-words? --color-moved? --check --quiet --exit-code --diff-filter= --no-index \
    --no-ext-diff --no-textconv --no-renames --find-renames? --find-copies? --minimal --patience --histogram \
    --diff-algorithm= --ignore-all-space --ignore-space-change --ignore-space-at-eol --ignore-blank-lines \
    --ignore-cr-at-eol --ignore-submodules? --submodule? --function-context --relative? --no-prefix --binary \
    --full-index --text --word-diff-regex= --stat-count= --inter-hunk-context= --ignore-matching-lines= \
    --src-prefix= --dst-prefix= --oneline --merge-base --stat-width= --pickaxe-regex --pickaxe-all --cc --root \
    --no-commit-id --output> --ext-diff# --textconv#";
const LOG: &str = "-9iEFPgq -nL= --oneline --graph --all --decorate? --no-decorate --format? --pretty? --date= \
    --abbrev-commit --abbrev? --max-count= --skip= --since= --until= --after= --before= --author= --committer= --grep= \
    --all-match --invert-grep --regexp-ignore-case --extended-regexp --fixed-strings --reverse --follow --merges \
    --no-merges --first-parent --branches? --tags? --remotes? --not --left-right --left-only --right-only --cherry \
    --cherry-pick --cherry-mark --ancestry-path? --topo-order --date-order --full-history --simplify-by-decoration \
    --source --parents --children --boundary --count --no-walk? --walk-reflogs --relative-date --no-notes --objects \
    --author-date-order --no-abbrev-commit --simplify-merges --full-diff --perl-regexp --show-pulls --reflog \
    --exclude= --max-parents= --min-parents= --diff-merges= --use-mailmap";
const REFS: &str = "-arvlin9 --all --remotes --verbose --list --show-current --contains --no-contains --merged \
    --no-merged --points-at= --sort= --format= --color? --no-color --column? --no-column --ignore-case --abbrev? \
    --count=";
/// git prints each line of this file that names no path.
const PATHS_FROM: &str = "--pathspec-from-file<";
/// Each alias among them is followed with all the arguments.
const MAX_SETTINGS: usize = 32;
/// Settings whose value git runs.
const RUN_SETTINGS: &str = "pager editor sshcommand fsmonitor askpass external command cmd helper textconv program \
    clean smudge process driver uploadpack receivepack gitproxy";
/// Subcommands whose operands are paths that it shows nothing of, or no paths at all.
const QUIET_VERBS: &str = "add commit push pull fetch merge switch reset branch tag remote stash cherry-pick revert \
    check-ignore update-index worktree config";
const BRANCH_FOLDERS: &str =
    "origin upstream feature feat fix bugfix hotfix chore refactor release dependabot renovate";

/// The flags of a subcommand that only looks, and what it does with its operands.
fn looking(verb: &str) -> Option<(&'static [&'static str], Option<Mode>)> {
    Some(match verb {
        "status" => (
            &[
                "-sbz -u? -v# --short --branch --long --porcelain? --untracked-files? --ignored? --show-stash \
                --ahead-behind --no-renames --ignore-submodules?",
            ],
            Some(Mode::List),
        ),
        "diff" | "diff-tree" | "diff-index" | "diff-files" => (&[DIFF], Some(Mode::Read)),
        "show" | "range-diff" => (&[LOG, DIFF], Some(Mode::Read)),
        "log" | "whatchanged" | "rev-list" | "reflog" => (&[LOG, DIFF], Some(Mode::List)),
        "shortlog" => (&["-snec --summary --numbered --email", LOG], Some(Mode::List)),
        "blame" | "annotate" => (
            &["-bcelnpstwf -MC? -L= -S< --porcelain --line-porcelain --show-name --show-number --root \
                --show-email --date= --since= --abbrev? --ignore-rev= --contents< --ignore-revs-file<"],
            Some(Mode::Read),
        ),
        "cat-file" => (&["-ptse"], Some(Mode::Read)),
        "ls-files" => (
            &["-cdmoisuktvz -x= -X< --cached --deleted --modified --others --ignored --stage --unmerged \
                --directory --exclude-standard --error-unmatch --recurse-submodules --full-name --eol --exclude= \
                --exclude-from<"],
            Some(Mode::List),
        ),
        "ls-tree" => {
            (&["-drtlz --name-only --name-status --long --full-tree --full-name --abbrev?"], Some(Mode::List))
        }
        "check-ignore" | "check-attr" => {
            (&["-vnqa --verbose --no-index --non-matching --all"], Some(Mode::List))
        }
        "rev-parse" => (
            &[
                "-q --abbrev-ref? --short? --verify --quiet --show-toplevel --show-prefix --show-cdup --git-dir \
                --git-common-dir --absolute-git-dir --git-path= --is-inside-work-tree --is-inside-git-dir \
                --show-superproject-working-tree --is-bare-repository --is-shallow-repository --symbolic \
                --symbolic-full-name --path-format= --all",
            ],
            None,
        ),
        "merge-base" => (&["-a --all --is-ancestor --fork-point --octopus"], None),
        "describe" => (
            &["--tags --all --always --long --dirty? --contains --exact-match --first-parent --abbrev? \
                --match= --exclude="],
            None,
        ),
        "show-ref" => (&["-dqs --heads --tags --head --branches --verify --quiet --hash? --abbrev?"], None),
        "name-rev" | "cherry" | "count-objects" | "show-branch" => (&["-vHa --name-only --tags --all"], None),
        "for-each-ref" | "branch" | "tag" => (&[REFS], None),
        "symbolic-ref" => (&["-q --short --quiet"], None),
        "remote" | "worktree" | "submodule" => (&["-v --verbose --porcelain --push --all --recursive"], None),
        "fsck" => (
            &["--full --dangling --no-dangling --unreachable --no-reflogs --no-progress --connectivity-only"],
            None,
        ),
        "check-ref-format" => (&["--branch --normalize --allow-onelevel"], None),
        "stash" => (&[LOG, DIFF, PATHS_FROM], None),
        "config" => (&["--get --get-all --local --bool --show-origin"], None),
        _ => return None,
    })
}

pub fn study(call: Invocation, found: &mut Findings) -> bool {
    if call.program != "git" {
        return false;
    }
    let (global, at) = Parsed::leading(call.args, &[GLOBAL]);
    found.options_before_verb = at;
    found.options_are_plain = global.is_harmless() && global.values("c").all(only_changes_looks);
    for folder in global.values("C") {
        found.file(folder, Mode::List);
        found.uses.push(Use::Folder(folder.clone()));
    }
    global.values("git-dir work-tree").for_each(|folder| found.file(folder, Mode::List));
    if global.values("c config-env").nth(MAX_SETTINGS).is_some() {
        found.uses.push(Use::Unknown("git is given too many settings to follow"));
    }
    for setting in global.values("c config-env").take(MAX_SETTINGS).filter(|it| !only_changes_looks(it)) {
        let (name, value) = setting.text.split_once('=').unwrap_or((&setting.text, ""));
        note_setting(name, &setting.with_text(value), call.args.get(at + 1..).unwrap_or_default(), found);
    }
    if call.assignments.iter().any(|it| it.starts_with("GIT_CONFIG_") && fold(it).contains("alias.")) {
        found.uses.push(Use::Unknown("a variable gives git an alias"));
    }
    let Some((verb, args)) = call.args[at..].split_first() else { return true };
    if !verb.is_exact() {
        found.uses.push(Use::Unknown("git's subcommand is not known"));
    }
    let call = Invocation { args, ..call };
    let only_looks = match (verb.text.as_str(), looking(&verb.text)) {
        ("grep", _) => grep(call, found),
        (verb, Some((flags, mode))) => look(verb, &Parsed::new(args, flags), mode, call, found),
        (verb, None) => {
            act(verb, at + 1, call, found);
            false
        }
    };
    if only_looks && found.options_are_plain && !call.tells_environment() {
        found.classes.add(Class::ReadOnly);
        found.file(&call.here(), Mode::List);
    }
    true
}

fn only_changes_looks(setting: &Arg) -> bool {
    let text = fold(&setting.text);
    setting.is_exact()
        && (text.starts_with("color.")
            || text.starts_with("core.quotepath=")
            || setting.text == "core.pager=cat")
}

fn note_setting(name: &str, value: &Arg, later_args: &[Arg], found: &mut Findings) {
    let name = fold(name);
    if name.starts_with("alias.") {
        let script =
            value.text.strip_prefix('!').map_or_else(|| format!("git {}", value.text), str::to_owned);
        let script = later_args
            .iter()
            .fold(script, |script, arg| format!("{script} '{}'", arg.text.replace('\'', "")));
        found.uses.push(Use::Script(value.with_text(script), Scrutiny::Judged));
    } else if name.starts_with("pager.") || listed!(RUN_SETTINGS, name.rsplit('.').next().unwrap_or_default())
    {
        found.uses.push(Use::Script(value.with_text(value.text.trim_start_matches('!')), Scrutiny::Judged));
    } else if name.contains(UNKNOWN) || name.starts_with("include") || name.ends_with("hookspath") {
        found.uses.push(Use::Opaque("the setting can make git run a program"));
    }
}

fn look(verb: &str, parsed: &Parsed, mode: Option<Mode>, call: Invocation, found: &mut Findings) -> bool {
    parsed.report(found);
    let shows_lines = !matches!(verb, "status" | "ls-files")
        && parsed
            .has("p u U c L patch unified cc word-diff word-diff-regex color-words binary check diff-merges");
    let shows_names = parsed.has("stat name-only name-status numstat shortstat quiet") && !shows_lines;
    let mode = mode.map(|mode| {
        if shows_lines {
            Mode::Read
        } else if shows_names {
            Mode::List
        } else {
            mode
        }
    });
    let whole = parsed.has("no-index").then(Search::whole);
    for (at, operand, mode) in parsed.operands.iter().enumerate().filter_map(|(at, it)| Some((at, it, mode?)))
    {
        let may_be_revision = whole.is_none() && parsed.dashes.is_none_or(|before| at < before);
        let mode =
            if mode == Mode::Read && may_be_revision && names_branches(operand) { Mode::List } else { mode };
        let is_blob =
            operand.text.contains(':') && !listed!("ls-tree rev-list", verb) && !parsed.has("t s e");
        if let Some(path) = path_in(operand) {
            found.folder(&path, if is_blob { Mode::Read } else { mode }, whole.as_ref());
        }
    }
    for range in parsed.values("L").filter(|_| verb != "blame") {
        found.file(&range.with_text(range.text.rsplit(':').next().unwrap_or_default()), Mode::Read);
    }
    let (first, count) = (parsed.operands.first().map_or("", |first| &first.text), parsed.operands.len());
    let names_a_commit = listed!("merge-base describe rev-parse", verb)
        && parsed.operands.iter().all(|it| !it.text.contains(':'));
    let prints_plainly = || {
        parsed.flags.iter().all(|flag| listed!("short abbrev-ref abbrev tags show-current always", flag.name))
    };
    if (names_a_commit || parsed.has("show-current"))
        && parsed.dashes.is_none()
        && parsed.is_harmless()
        && prints_plainly()
        && (verb != "rev-parse" || (first, count) == ("HEAD", 1))
    {
        found.output = Some(Arg::new(SOME_NAME, call.span));
    }
    if let ("config", [.., name, value]) = (verb, parsed.operands.as_slice()) {
        note_setting(&name.text, value, &[], found);
    }
    if let ("submodule", Some(at)) = (verb, call.args.iter().position(|arg| arg.text == "foreach")) {
        let words = call.args[at + 1..].iter().skip_while(|arg| arg.is_flag());
        found.uses.extend(super::wrappers::joined(words).map(|script| Use::Script(script, Scrutiny::Judged)));
    }
    // These run gpg.
    let checks_signatures =
        parsed.values("format pretty sort").any(|it| it.text.contains("%G") || it.text.contains("signature"));
    parsed.is_harmless()
        && !checks_signatures
        && match verb {
            "branch" | "tag" => {
                let lists = parsed.has("list contains no-contains merged no-merged points-at")
                    || (verb == "tag" && parsed.has("l"));
                (count == 0 || lists) && !(verb == "tag" && parsed.has("a v"))
            }
            "symbolic-ref" => count == 1 && parsed.operands[0].is_exact(),
            "reflog" => {
                !listed!("expire delete drop write", first) && parsed.operands.iter().all(|it| it.is_exact())
            }
            "remote" => count == 0 || (first, count) == ("get-url", 2),
            "worktree" => first == "list",
            "submodule" => count == 0 || first == "status",
            "stash" => listed!("list show", call.word(0)),
            "config" => match parsed.operands[usize::from(first == "get")..] {
                [name] => name.is_exact() && is_plain_setting(&name.text),
                _ => false,
            },
            _ => true,
        }
}

/// `origin/refresh-token` and `main..password` are no files of credentials.
fn names_branches(operand: &Arg) -> bool {
    let text = operand.text.as_str();
    let is_branch = |name: &str| name.starts_with(char::is_alphanumeric) && !name.contains('.');
    operand.is_exact()
        && match text.split_once("...").or_else(|| text.split_once("..")) {
            Some((from, to)) => is_branch(from) && !from.ends_with(['/', '\\']) && is_branch(to),
            None => {
                is_branch(text) && text.split_once('/').is_some_and(|(it, _)| listed!(BRANCH_FOLDERS, it))
            }
        }
}

fn is_plain_setting(name: &str) -> bool {
    ["user.name", "user.email", "core.", "branch.", "init.", "pull.", "push.", "gc.", "remote.origin.url"]
        .iter()
        .any(|start| name.starts_with(start))
}

/// The path in `path`, `revision:path` or a pathspec. A revision alone passes for a harmless name.
fn path_in(operand: &Arg) -> Option<Arg> {
    let text = operand.text.as_str();
    if text.starts_with(":!") || text.starts_with(":^") || text.starts_with(":(exclude") {
        return None;
    }
    let path = match text.split_once(':') {
        Some(("", magic)) if magic.starts_with('(') => magic.split_once(')').map_or(magic, |(_, path)| path),
        Some((revision, path))
            if !text.starts_with(['/', '.', '~'])
                && (revision.len() != 1 || !path.starts_with(['/', '\\'])) =>
        {
            path.trim_start_matches(|c: char| revision.is_empty() && "0123:/".contains(c))
        }
        _ if text.contains(SOME_NAME) && !text.contains('/') => return None,
        _ => text,
    };
    // git's own wildcards match a leading dot.
    let path = match path.strip_prefix('*') {
        Some(end) if crate::paths::looks_secret(end.trim_start_matches('*')) => {
            end.trim_start_matches(['*', '/'])
        }
        _ => path,
    };
    Some(Arg { text: as_glob(path), ..operand.clone() })
}

fn grep(call: Invocation, found: &mut Findings) -> bool {
    const FLAGS: &str = "-9nilLcwvEFPGhHIoqpWa -eABCm= -f< -O! --line-number --ignore-case --files-with-matches \
        --name-only --count --word-regexp --invert-match --extended-regexp --fixed-strings --perl-regexp \
        --cached --heading --break --only-matching --show-function --files-without-match --after-context= \
        --before-context= --and --or --not --color? --full-name --context= --max-depth= --untracked# --no-index# \
        --no-exclude-standard# --open-files-in-pager!";
    let parsed = Parsed::new(call.args, &[FLAGS]);
    parsed.report(found);
    let has_pattern = !parsed.has("e f");
    let paths: Vec<Arg> =
        parsed.operands.iter().skip(usize::from(has_pattern)).filter_map(|it| path_in(it)).collect();
    let seeks_secrets = parsed.operands.first().is_some_and(|pattern| seeks_secrets(&pattern.text));
    // It reads tracked files, which `.env` seldom is.
    let search = Arc::new(Search {
        hidden: !parsed.is_harmless(),
        honours_gitignore: true,
        seeks_secrets,
        ..Search::default()
    });
    let here = (paths.is_empty() || parsed.dashes.is_none()).then(|| call.here());
    paths.iter().chain(&here).for_each(|path| found.folder(path, Mode::Read, Some(&search)));
    parsed.is_harmless()
}

/// A subcommand that is never read-only. `before` counts the arguments ahead of its own.
fn act(verb: &str, before: usize, call: Invocation, found: &mut Findings) {
    let flags = match verb {
        "rebase" => "-x! --exec!",
        "difftool" | "mergetool" => "-x! --extcmd!",
        "clone" => "-u! -bo= -c~ --upload-pack! --config~ --branch= --depth=",
        "fetch" | "pull" | "ls-remote" | "push" => "--upload-pack! --receive-pack! --exec!",
        "archive" | "format-patch" => "-o> --output> --output-directory> --exec!",
        "filter-branch" => {
            "--tree-filter! --index-filter! --env-filter! --msg-filter! --commit-filter! --setup!"
        }
        "commit" | "merge" => "-mCc= -Ft< --message= --file< --template<",
        "checkout" => "-ftp -bB= --patch --orphan= --track --force --ours --theirs --detach",
        "restore" => "-SWp -s= --patch --staged --worktree --source= --ours --theirs",
        _ => "",
    };
    let parsed = Parsed::new(call.args, &[flags, PATHS_FROM]);
    parsed.report(found);
    for setting in parsed.values("c config").filter(|_| verb == "clone") {
        let (name, value) = setting.text.split_once('=').unwrap_or_default();
        note_setting(name, &setting.with_text(value), &[], found);
    }
    let operands = parsed.operands.as_slice();
    let glimpse = |found: &mut Findings, files: &[&Arg], mode| {
        found.uses.extend(files.iter().map(|file| Use::Glimpse((*file).clone(), mode)));
    };
    match verb {
        "bisect" if call.word(0) == "run" => {
            found.command(call.args[1..].to_vec(), before + 1, Scrutiny::Judged);
        }
        "checkout" | "restore" => revert(verb, &parsed, found),
        "clone" => {
            glimpse(found, operands.get(1..2).unwrap_or_default(), Mode::Write);
            super::code::note_mentions(call.args, found);
        }
        "apply" if !call.has("--check --stat") => {
            found.uses.extend(call.stdin.into_iter().flat_map(super::transfer::patched_files));
            super::code::note_mentions(call.args, found);
        }
        "rm" if call.has("--cached") => {}
        "rm" | "mv" => glimpse(found, operands, Mode::Write),
        _ if listed!(QUIET_VERBS, verb) => {}
        _ => super::code::note_mentions(call.args, found),
    }
    if operands.iter().any(|operand| operand.text.starts_with("ext::")) {
        found.uses.push(Use::Unknown("git runs the address as a command"));
    }
}

/// `checkout` and `restore`, which overwrite the files that they are given.
fn revert(verb: &str, parsed: &Parsed, found: &mut Findings) {
    if parsed.has("S staged") && !parsed.has("W worktree") {
        return;
    }
    let names_a_file = |arg: &&Arg| {
        let text = readable(&arg.text);
        let is_branch = listed!(BRANCH_FOLDERS, text.split('/').next().unwrap_or_default());
        let ending = text.rsplit_once('.').map(|(_, ending)| ending).filter(|_| !is_branch);
        text.ends_with(['.', '/', '*'])
            || ending.is_some_and(|it| !matches!(it, "" | "x") && it.chars().all(char::is_alphabetic))
    };
    let (operands, switches) = (parsed.operands.as_slice(), parsed.has("b B t orphan track detach"));
    let files = match parsed.dashes {
        Some(before) => &operands[before..],
        None if verb == "restore" || (!switches && operands.first().is_some_and(names_a_file)) => operands,
        None if switches => &[],
        None => operands.get(1..).unwrap_or_default(),
    };
    found.uses.extend(files.iter().map(|file| Use::Glimpse((*file).clone(), Mode::Write)));
    if parsed.has("ours theirs") {
        return;
    }
    found
        .classes
        .raise(Class::DiscardsWork, (!files.is_empty() || parsed.has("p patch pathspec-from-file")).into());
    // Only the disk tells the folder `src` from a branch.
    if let ([name], [], None, false) = (operands, files, parsed.dashes, switches) {
        found.uses.push(Use::Reverts((*name).clone()));
    }
}
