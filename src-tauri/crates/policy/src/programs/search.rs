//! Programs that go through folders and read the files in them.

use std::sync::Arc;

use super::flags::Parsed;
use super::{Findings, Invocation};
use crate::arg::{Arg, has_glob, readable};
use crate::paths::{Mode, Search, seeks_secrets};
use crate::words::is_in;

const GREP: &str = "-9EFGPiyvwxcLloqsbHhnTZzaIrRU -emABCd= -f< --extended-regexp --fixed-strings --basic-regexp \
    --perl-regexp --ignore-case --invert-match --word-regexp --line-regexp --count --color? --colour? \
    --files-with-matches --files-without-match --only-matching --quiet --silent --no-messages --byte-offset \
    --with-filename --no-filename --line-number --line-buffered --null --text --recursive \
    --dereference-recursive --no-ignore-case --initial-tab --null-data --label= --group-separator= \
    --no-group-separator --regexp= --max-count= --after-context= --before-context= --context? --binary-files= \
    --directories= --include= --exclude= --exclude-dir= --file< --exclude-from<";
const RIPGREP: &str = "-.0abcFHIiLlNnoPpqSsUuvwx -ABCdeEgjMmrTt= -f< -z# --hidden --no-ignore --no-ignore-vcs \
    --unrestricted --follow --files --files-with-matches --files-without-match --count --count-matches \
    --fixed-strings --ignore-case --smart-case --case-sensitive --invert-match --word-regexp --line-regexp \
    --line-number --no-line-number --with-filename --no-filename --heading --no-heading --only-matching --pcre2 \
    --multiline --multiline-dotall --quiet --text --json --vimgrep --column --stats --trim --null --pretty \
    --no-ignore-parent --no-require-git --byte-offset --crlf --max-columns-preview --include-zero --one-file-system \
    --glob-case-insensitive --no-context-separator --context-separator= --field-match-separator= --engine= --colors= \
    --no-messages --no-config --passthru --type-list --regexp= --glob= --iglob= --type= --type-not= --type-add~ \
    --context= --after-context= --before-context= --max-count= --max-depth= --max-columns= --max-filesize= \
    --replace= --color= --sort= --sortr= --threads= --encoding= --file< --ignore-file< --pre! --hostname-bin! \
    --pre-glob~ --search-zip#";
const DIFF: &str = "-9abBcdEiNpqrstTuwyZ -CUWIx= -X< --brief --recursive --unified? --context? --color? \
    --side-by-side --suppress-common-lines --new-file --text --ignore-case --ignore-all-space \
    --ignore-space-change --ignore-trailing-space --minimal --expand-tabs --ignore-matching-lines= \
    --ignore-blank-lines --strip-trailing-cr --report-identical-files --label= --exclude= --width= \
    --exclude-from< --from-file< --to-file<";

fn texts<'a>(args: impl Iterator<Item = &'a Arg>) -> Vec<String> {
    args.map(|arg| readable(&arg.text).into_owned()).collect()
}

impl Search {
    /// Narrows the search by one of ripgrep's globs.
    pub fn add_glob(&mut self, glob: &str) {
        let name = glob.rsplit('/').next().unwrap_or(glob);
        if let Some(excluded) = glob.strip_prefix('!') {
            // One with a slash inside is anchored, and matches no bare name.
            let name = excluded.strip_prefix("**/").map_or(excluded, |rest| rest.trim_end_matches("**"));
            self.skipped_folders.push(name.trim_end_matches('/').to_owned());
            self.skipped.push(name.to_owned());
            return;
        }
        // A later glob can bring anything back.
        self.skipped.clear();
        self.skipped_folders.clear();
        let choices = name.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?)));
        match choices {
            Some((start, (choices, end))) if !choices.contains('{') && !end.contains('{') => {
                self.names.extend(choices.split(',').map(|choice| format!("{start}{choice}{end}")));
            }
            _ if name.contains(['{', '}', '\\', '…']) || name.is_empty() => self.names.push("*".to_owned()),
            _ => self.names.push(name.to_owned()),
        }
    }

    /// Narrows the search by one of ripgrep's file types. Types of source code hold no credentials.
    pub fn add_type(&mut self, name: &str) {
        let endings = match name {
            "rust" => "rs",
            "py" | "python" => "py pyi",
            "js" => "js jsx mjs cjs vue",
            "ts" | "typescript" => "ts tsx mts cts",
            "md" | "markdown" => "md mdx markdown",
            "go" | "java" | "swift" | "html" | "css" | "scala" | "php" | "dart" | "lua" | "sql" | "vue"
            | "svelte" | "zig" => name,
            "haskell" => "hs lhs",
            "protobuf" => "proto",
            "c" | "cpp" => "c h cc cpp hpp",
            "kotlin" => "kt kts",
            "cs" | "csharp" => "cs",
            "ruby" => "rb",
            "elixir" => "ex exs heex eex",
            _ => return self.names.push("*".to_owned()),
        };
        self.names.extend(endings.split(' ').map(|ending| format!("*.{ending}")));
    }
}

/// What is left of a list of found files when some of its lines are dropped or moved.
pub fn some_lines(input: Option<&Arg>) -> Option<Arg> {
    let search = Search { selective: true, ..input?.found.as_deref()?.clone() };
    Some(Arg { found: Some(Arc::new(search)), ..input?.clone() })
}

pub fn study(call: Invocation, found: &mut Findings) -> bool {
    let is_grep = matches!(call.program, "grep" | "egrep" | "fgrep" | "zgrep" | "ggrep");
    let flags = match call.program {
        _ if is_grep => GREP,
        "rg" => RIPGREP,
        "diff" | "colordiff" => DIFF,
        "ag" | "ack" | "select-string" | "findstr" => "",
        _ => return false,
    };
    let parsed = Parsed::new(call.args, &[flags]);
    parsed.report(found);
    let is_diff = flags == DIFF;
    // Its pattern and its files come in any order.
    let has_pattern =
        !is_diff && call.program != "select-string" && !parsed.has("e f regexp file files type-list");
    let (patterns, files) = parsed.operands.split_at(usize::from(has_pattern).min(parsed.operands.len()));
    let patterns = || patterns.iter().copied().chain(parsed.values("e regexp"));
    let mut search =
        Search { seeks_secrets: patterns().any(|it| seeks_secrets(&it.text)), ..Search::everything() };
    let mut is_recursive = true;
    if is_grep {
        is_recursive = parsed.has("r R d recursive dereference-recursive directories");
        search.follows_links = parsed.has("R dereference-recursive");
        search.skipped_folders = texts(parsed.values("exclude-dir"));
        // With both kinds of filter, GNU grep reads the files that match neither.
        match (texts(parsed.values("include")), texts(parsed.values("exclude"))) {
            (names, skipped) if skipped.is_empty() => search.names = names,
            (names, skipped) if names.is_empty() => search.skipped = skipped,
            _ => {}
        }
    } else if is_diff {
        search.follows_links = true;
    } else {
        search.hidden = parsed.has(". u hidden unrestricted") || parsed.has_strange_flag;
        search.honours_gitignore = !parsed.has("u unrestricted no-ignore no-ignore-vcs");
        search.follows_links = parsed.has("L follow");
        texts(parsed.values("g glob iglob")).iter().for_each(|glob| search.add_glob(glob));
        texts(parsed.values("t type")).iter().for_each(|name| search.add_type(name));
    }
    let mode = if parsed.has("files type-list") { Mode::List } else { Mode::Read };
    let search = is_recursive.then(|| Arc::new(search));
    // With `< /dev/null`, ripgrep searches the folder.
    let reads_stdin =
        call.stdin.is_some_and(|input| !input.text.is_empty()) && !is_grep && mode == Mode::Read;
    if files.is_empty() && is_recursive && !is_diff && !reads_stdin {
        found.folder(&call.here(), mode, search.as_ref());
    }
    // A pattern that turns into several words leaves files behind.
    let spilled =
        patterns().filter(|pattern| pattern.splits || pattern.found.is_some() || has_glob(&pattern.text));
    for file in files.iter().copied().chain(spilled) {
        // A file that it is handed is read whatever its name, and a link is followed.
        let handed = search.as_ref().filter(|_| file.found.is_some()).map(|own| {
            Arc::new(Search { seeks_secrets: own.seeks_secrets, follows_links: true, ..Search::everything() })
        });
        found.folder(file, mode, handed.as_ref().or(search.as_ref()));
    }
    let is_known = !flags.is_empty() && !matches!(call.program, "zgrep" | "colordiff");
    found.read_only_if(
        is_known && parsed.is_harmless() && !parsed.has_loose_file() && !call.tells_environment(),
    );
    if call.is_captured && !is_diff && parsed.is_harmless() {
        let only_has = |names| parsed.flags.iter().all(|flag| is_in(names, flag.name));
        let lists_names = parsed.has("l files-with-matches")
            && only_has(
                "l files-with-matches r recursive i ignore-case w E F I e include exclude-dir g glob t type",
            );
        found.output = match (files, &search) {
            ([root], Some(search)) if lists_names && root.is_exact() => Some(Arg {
                found: Some(Arc::new(Search { selective: true, ..(**search).clone() })),
                ..(*root).clone()
            }),
            ([], None) if only_has("v i E F e") && patterns().all(Arg::is_exact) => some_lines(call.stdin),
            _ => None,
        };
    }
    true
}
