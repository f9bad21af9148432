//! Programs whose operands are files, or plain text.

use std::sync::Arc;

use super::flags::Parsed;
use super::{Findings, Invocation};
use crate::arg::{Arg, readable};
use crate::paths::{Mode, Search};
use crate::wildcard::fold;
use crate::words::listed;

const MAX_DESTINATION_BYTES: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
enum Operands {
    /// With any operand it is no longer read-only.
    None,
    Text,
    List,
    /// Lists the working folder if none is named.
    ListHere,
    Read,
    /// A second operand is written.
    ReadThenWrite,
    /// Reads them, and may do more: never read-only.
    Open,
    Write,
    /// The first operand is a mode or an owner.
    SettingThenWrite,
    /// Replaces them with what it makes of them.
    Convert,
    Delete,
    Copy,
    Move,
    Link,
}

fn table(program: &str) -> Option<(Operands, &'static str)> {
    use Operands::*;
    Some(match program {
        "cat" => (
            Read,
            "-AbeEnstTuv --number --number-nonblank --squeeze-blank --show-all --show-ends --show-tabs \
            --show-nonprinting",
        ),
        "head" => (Read, "-9qvz -nc= --lines= --bytes= --quiet --silent --verbose"),
        "tail" => (Read, "-9qvzrfF -nc= --lines= --bytes= --quiet --silent --verbose --follow?"),
        "wc" => (Read, "-clmwL --lines --words --bytes --chars --max-line-length --total= --files0-from%"),
        "nl" => (Read, "-p -bdfhilnsvw= --body-numbering= --number-width="),
        "tac" => (Read, "-br -s="),
        "rev" | "sum" | "tsort" => (Read, ""),
        "cut" => (
            Read,
            "-snz -bcdf= --bytes= --characters= --delimiter= --fields= --complement --only-delimited --output-delimiter=",
        ),
        "paste" => (Read, "-sz -d= --serial --delimiters="),
        "comm" => (Read, "-123iz --total --nocheck-order"),
        "join" => (Read, "-iz -12aejotv="),
        "column" => (Read, "-txne -csoN= --table --separator="),
        "fold" => (Read, "-9bs -w="),
        "fmt" => (Read, "-9csu -w="),
        "expand" | "unexpand" => (Read, "-9ai -t="),
        "od" => (Read, "-abcdfilosvx -AjNt= -w?"),
        "hexdump" | "hd" => (Read, "-bcCdovx -ens= -f<"),
        "strings" => (Read, "-9af -nte="),
        "cmp" => (Read, "-bls -in= --silent --quiet"),
        "base64" | "base32" => (Read, "-dDi -wb= -o> --decode --wrap= --input< --output>"),
        "md5sum" | "sha1sum" | "sha224sum" | "sha256sum" | "sha384sum" | "sha512sum" | "b2sum" | "cksum"
        | "shasum" | "md5" => (Read, "-btqr -a= -c# --tag --binary --text"),
        "zcat" | "gzcat" | "bzcat" | "xzcat" | "zstdcat" => (Read, "-f"),
        "sort" => (
            Read,
            "-bdfghiMnRrVcCmsuz -ktS= -o> -T> --reverse --unique --numeric-sort --human-numeric-sort \
            --general-numeric-sort --zero-terminated --ignore-leading-blanks --dictionary-order --month-sort \
            --version-sort --ignore-case --stable --check? --key= --field-separator= --output> --temporary-directory> \
            --compress-program! --files0-from% --random-source<",
        ),
        "shuf" => (Read, "-rz -ni= -o> -e# --output> --random-source<"),
        "uniq" => (ReadThenWrite, "-cdDiuz -fsw= --count --repeated --unique --ignore-case"),
        "xxd" => (ReadThenWrite, "-abeipus -cglo= -r#"),
        "iconv" => (Read, "-cs -ft= -o> --from-code= --to-code= --output>"),
        "gofmt" => (Read, "-lde -s -w#"),
        "file" => (
            List,
            "-bihLNkI -f% -m< -C# --brief --mime --mime-type --mime-encoding --files-from% --magic-file<",
        ),
        "stat" => (List, "-Lfltxs -c= --format= --printf= --dereference --terse"),
        "readlink" | "realpath" => (List, "-efmnqsz --canonicalize --relative-to@"),
        "ls" | "dir" => (
            ListHere,
            "-1aAbBcCdfFgGhHiklmnoOpqQrRsStTuUvxXZe -Iw= --all --almost-all --color? --classify --directory \
            --human-readable --recursive --reverse --size --inode --full-time --group-directories-first --sort= \
            --time= --time-style= --ignore= --hide= --format= --no-group --literal --si --numeric-uid-gid \
            --block-size= --indicator-style=",
        ),
        "eza" | "exa" | "lsd" => (
            ListHere,
            "-1aAlhRTFdrgiS -LI= --all --long --tree --recursive --oneline --header --git-ignore \
            --group-directories-first --icons? --color? --level= --depth= --sort= --ignore-glob=",
        ),
        "tokei" => (ListHere, "-fC -tes= --files --compact --hidden --types= --exclude= --sort="),
        "nm" => (
            Read,
            "-aCDgnpSuU --demangle? --dynamic --defined-only --extern-only --undefined-only --size-sort",
        ),
        "objdump" => (Read, "-CdDfhprRtTx -jM= --demangle? --disassemble? --no-show-raw-insn --section="),
        "readelf" => {
            (Read, "-aAdehlnrsSVW --all --wide --dynamic --symbols --dyn-syms --sections --file-header")
        }
        "size" => (Read, "-ABdtx"),
        "zipinfo" => (Read, "-12hlmst"),
        "tree" => (
            ListHere,
            "-adfFiCnpugshDtrvUJXAQN -LIP= -o> -Rl# --dirsfirst --noreport --prune --gitignore --du \
            --filesfirst --sort= --charset= --filelimit= --matchdirs",
        ),
        "du" => (
            ListHere,
            "-abchkmsxAg -dBt= -X< --all --human-readable --summarize --total --apparent-size --max-depth= \
            --exclude= --exclude-from< --files0-from%",
        ),
        "df" => (List, "-ahHiklPTmg --human-readable"),
        "basename" | "dirname" => (Text, "-az -s="),
        "seq" => (Text, "-9w -sf="),
        "tr" => (Text, "-cCdst --delete --squeeze-repeats --complement"),
        "which" | "type" => (Text, "-apst"),
        "sleep" | "expr" | "true" | "false" | ":" | "cal" => (Text, "-9"),
        "pwd" => (None, "-LP"),
        "whoami" | "nproc" | "uptime" | "groups" | "tty" | "sw_vers" => (None, ""),
        "free" => (None, "-bkmght"),
        "uname" => (None, "-amnoprsvi --all"),
        "id" => (None, "-ugGnr"),
        "hostname" => (None, "-sf"),
        "less" | "more" | "most" | "bat" | "batcat" | "view" | "zless" | "look" | "pr" | "split"
        | "csplit" | "sdiff" | "diff3" | "pygmentize" | "get-content" | "import-csv" | "get-filehash" => {
            (Open, "")
        }
        "tee" => (Write, "-ai --append"),
        "sponge" | "mkfifo" | "set-content" | "add-content" | "out-file" | "clear-content" | "new-item" => {
            (Write, "")
        }
        "touch" => (Write, "-acm -dt= -r@ --date= --reference@"),
        "mkdir" => (Write, "-pv -m= --mode="),
        "rmdir" => (Write, "-pv"),
        "truncate" => (Write, "-c -s= -r@ --size="),
        "chmod" | "chown" | "chgrp" | "chattr" | "chflags" | "setfacl" => {
            (SettingThenWrite, "-Rfhvc --recursive --reference@")
        }
        "gzip" | "gunzip" | "bzip2" | "bunzip2" | "xz" | "unxz" | "zstd" | "dos2unix" | "unix2dos" => {
            (Convert, "-9cdfkrtv -o> --stdout --recursive")
        }
        "rm" | "grm" => (Delete, "-rRfdiIvP --recursive --force"),
        "shred" | "srm" => (Delete, "-fuvzr -ns="),
        "rimraf" | "del-cli" | "unlink" => (Delete, ""),
        "cp" | "install" | "ditto" | "copy-item" => (
            Copy,
            "-rRafinpPLHuvdDTx -ls# -mogS= -t= --recursive --archive --link# --symbolic-link# --target-directory=",
        ),
        "mv" | "move-item" | "rename-item" | "trash" | "trash-put" => {
            (Move, "-finuvT -tS= --target-directory=")
        }
        "ln" | "link" => (Link, "-sfnrvT -t= --symbolic --target-directory="),
        _ => return Option::None,
    })
}

/// Programs that, asked for their version, run nothing of the project's.
pub fn only_tells_its_version(call: Invocation) -> bool {
    const PROGRAMS: &str = "git node npm deno bun python python3 pip pip3 uv ruby gem perl php java javac dotnet \
        rustc cargo rustup gcc g++ cc clang make cmake ninja docker gh jq rg tsc swift elixir erl ghc zig lua \
        bash zsh psql sqlite3 curl sayso";
    match (call.args.len(), call.word(0)) {
        (1, "--version") => listed!(PROGRAMS, call.program),
        (1, "version") => listed!("go git zig", call.program),
        (1, "-version") => listed!("java javac", call.program),
        (1, "-v") => listed!("node npm bun ruby php", call.program),
        (1, "-V") => listed!("python python3 rustc cargo", call.program),
        _ => false,
    }
}

pub fn study(call: Invocation, found: &mut Findings) -> bool {
    let is_cmd_rmdir = call.program == "rmdir" && call.has("/s /S //s");
    let Some((operands, flags)) = table(call.program).filter(|_| !is_cmd_rmdir) else {
        return study_irregular(call, found);
    };
    let parsed = Parsed::new(call.args, &[flags]);
    parsed.report(found);
    let files = parsed.operands.as_slice();
    let is_recursive = parsed.has("r R a recursive archive") || listed!("rimraf del-cli ditto", call.program);
    let each = |found: &mut Findings, files: &[&Arg], mode, deep: bool| {
        let search = deep.then(Search::whole);
        files.iter().for_each(|file| found.folder(file, mode, search.as_ref()));
    };
    let mut is_harmless = parsed.is_harmless() && !parsed.has_loose_file();
    is_harmless &= !call.args.iter().any(|arg| is_read_its_own_way(call.program, &arg.text));
    match operands {
        Operands::None => is_harmless &= files.is_empty(),
        Operands::Text => {
            let names_a_path =
                listed!("which type", call.program) && files.iter().any(|it| it.text.contains('/'));
            is_harmless = !call.tells_environment() && !names_a_path;
            found.list_globs(call.args);
            if let ("which", [program]) = (call.program, call.args) {
                found.output = super::wrappers::path_of(program);
            }
            // In PowerShell and cmd, `type` prints files.
            if call.program == "type" {
                super::code::note_mentions(call.args, found);
            }
        }
        Operands::ListHere if files.is_empty() => found.file(&call.here(), Mode::List),
        Operands::List | Operands::ListHere => each(found, files, Mode::List, false),
        Operands::Read if call.program == "gofmt" && !is_harmless => each(found, files, Mode::Write, false),
        Operands::Read | Operands::Open => {
            let shows_all = !call.program.ends_with("sum") && call.program != "wc";
            for file in files {
                let search = file
                    .found
                    .as_deref()
                    .filter(|_| shows_all)
                    .map(|it| Arc::new(Search { seeks_secrets: true, ..it.clone() }));
                found.folder(file, Mode::Read, search.as_ref());
            }
        }
        Operands::Write if parsed.values("s size").any(|size| size.text == "0") => {
            // Emptied, even a single file is lost for good.
            let content = Arc::new(Search { selective: true, ..Search::everything() });
            files.iter().for_each(|file| found.folder(file, Mode::Delete, Some(&content)));
        }
        Operands::ReadThenWrite => {
            is_harmless &= files.len() < 2 && files.iter().all(|file| file.is_exact());
            each(found, &files[..files.len().min(1)], Mode::Read, false);
            each(found, files.get(1..).unwrap_or_default(), Mode::Write, false);
        }
        Operands::Write => each(found, files, Mode::Write, false),
        Operands::SettingThenWrite => {
            // In `chmod -x file` the mode looks like a flag.
            let setting = usize::from(!parsed.has_strange_flag && !parsed.has("reference"));
            each(found, files.get(setting..).unwrap_or_default(), Mode::Write, is_recursive);
        }
        Operands::Convert => {
            each(found, files, Mode::Read, is_recursive);
            each(found, if parsed.has("c t stdout") { &[] } else { files }, Mode::Write, is_recursive);
        }
        Operands::Delete => {
            let may_recurse = is_recursive || (files.len() > 1 && files.iter().any(|file| file.splits));
            each(found, files, Mode::Delete, may_recurse);
        }
        Operands::Copy if call.program == "install" && parsed.has("d") => {
            each(found, files, Mode::Write, false)
        }
        Operands::Copy | Operands::Move | Operands::Link => {
            carry(call, &parsed, operands, is_recursive, found)
        }
    }
    let only_looks = (operands as u8) <= Operands::ReadThenWrite as u8;
    found.read_only_if(only_looks && is_harmless);
    if call.program == "cat" && call.args.is_empty() {
        found.output = call.stdin.cloned();
    } else if matches!(call.program, "sort" | "head" | "tail")
        && is_harmless
        && files.is_empty()
        && !parsed.has("c bytes z zero-terminated")
    {
        found.output = super::search::some_lines(call.stdin);
    }
    true
}

/// Spellings that these programs do not read as others would.
fn is_read_its_own_way(program: &str, word: &str) -> bool {
    let letters = word.strip_prefix('-').filter(|rest| !rest.starts_with('-')).unwrap_or_default();
    match program {
        "xxd" => letters.len() > 1 && letters != "ps",
        // In `-Lo 1 out`, each letter takes the next word.
        "tree" => letters
            .trim_end_matches(|c: char| c.is_ascii_digit())
            .chars()
            .rev()
            .skip(1)
            .any(|c| "LIP".contains(c)),
        "strings" | "nm" | "objdump" | "readelf" | "size" => word.starts_with('@'),
        _ => false,
    }
}

/// `cp`, `mv` and `ln`: the sources, the destination, and what the sources are called there.
fn carry(call: Invocation, parsed: &Parsed, kind: Operands, is_recursive: bool, found: &mut Findings) {
    let here = call.here();
    let (destination, sources) =
        match (parsed.values("t target-directory").next(), parsed.operands.split_last()) {
            (Some(folder), _) => (folder, parsed.operands.as_slice()),
            (None, Some((last, sources))) if !sources.is_empty() && !call.program.starts_with("trash") => {
                (*last, sources)
            }
            _ => (&here, parsed.operands.as_slice()),
        };
    let whole = Search::whole();
    for source in sources {
        found.folder(source, Mode::Read, (is_recursive && kind == Operands::Copy).then_some(&whole));
        // Under another name, the guard would not know the program.
        let is_sayso = source.text.ends_with("bin/sayso") && source.text.starts_with(['/', '~']);
        found.classes.raise(crate::Class::ControlsSayso, crate::truth::Truth::Maybe.when(is_sayso));
        if kind == Operands::Move {
            found.folder(source, Mode::Move, Some(&whole));
        } else if kind == Operands::Link || parsed.has("l s link symbolic-link") {
            // What is linked to can then be changed under the new name.
            found.uses.push(super::Use::Glimpse((*source).clone(), Mode::Mention));
        }
    }
    write_into(destination, sources, is_recursive || kind != Operands::Copy, found);
}

/// The destination may be a file, or a folder that the sources land in.
pub fn write_into(destination: &Arg, sources: &[&Arg], may_be_folders: bool, found: &mut Findings) {
    let whole = Search::whole();
    let name_of =
        |source: &Arg| source.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_owned();
    let brings_folders =
        |source: &Arg| may_be_folders && !name_of(source).trim_start_matches('.').contains('.');
    found.folder(destination, Mode::Write, sources.iter().any(|it| brings_folders(it)).then_some(&whole));
    // Joining such a path to every source would take quadratic time.
    if destination.text.len() > MAX_DESTINATION_BYTES {
        return found.file(&Arg::anything(destination.span), Mode::Write);
    }
    let name = name_of(destination);
    let looks_like_file = name.trim_start_matches('.').contains('.') && !destination.text.ends_with('/');
    for source in sources {
        let inside = destination.with_text(format!("{}/{}", destination.text, name_of(source)));
        if looks_like_file {
            found.uses.push(super::Use::Glimpse(inside, Mode::Write));
        } else {
            found.folder(&inside, Mode::Write, brings_folders(source).then_some(&whole));
        }
    }
}

fn study_irregular(call: Invocation, found: &mut Findings) -> bool {
    match call.program {
        "date" => {
            let parsed = Parsed::new(
                call.args,
                &["-uRj -dv= -I? -r@ -f< -s~ --utc --date= --iso-8601? --rfc-3339= --file< --set~"],
            );
            parsed.report(found);
            let is_exact = call.args.iter().all(|arg| !arg.origin.environment);
            found.read_only_if(
                parsed.is_harmless() && is_exact && parsed.operands.iter().all(|it| it.text.starts_with('+')),
            );
        }
        "dd" => {
            for arg in call.args {
                match arg.text.split_once('=') {
                    Some(("if", file)) if !listed!("/dev/zero /dev/urandom /dev/random", file) => {
                        found.file(&arg.with_text(file), Mode::Read);
                    }
                    Some(("of", file)) => {
                        found.classes.raise(
                            crate::Class::WipesDisk,
                            crate::truth::Truth::Maybe.when(file == "\0" || file == "/dev/\0"),
                        );
                        found.file(&arg.with_text(file), Mode::Write);
                    }
                    _ => {}
                }
            }
        }
        "test-path" | "get-childitem" | "get-item" => {
            found.classes.raise(
                crate::Class::PrintsSecret,
                call.args.iter().any(|arg| listed!("env: env:* env:/", &fold(&readable(&arg.text)))).into(),
            );
            call.args.iter().filter(|arg| !arg.is_flag()).for_each(|arg| found.file(arg, Mode::List));
        }
        "robocopy" if call.args.iter().any(|arg| listed!("/mir /purge //mir //purge", &fold(&arg.text))) => {
            call.args
                .get(1)
                .into_iter()
                .for_each(|it| found.folder(it, Mode::Delete, Some(&Search::whole())));
            return false;
        }
        // It uses the key, and shows nothing of it.
        "ssh-add" => {
            call.args.iter().filter(|arg| !arg.is_flag()).for_each(|arg| found.file(arg, Mode::List))
        }
        "remove-item" if call.has("-WhatIf -whatif") => {}
        "remove-item" | "del" | "erase" | "rd" | "rmdir" => {
            let folded = |arg: &Arg| arg.text.to_ascii_lowercase().replace("//", "/");
            let is_switch = |arg: &Arg| arg.is_flag() || listed!("/s /q /f /a /p", &folded(arg));
            let is_recursive = call
                .args
                .iter()
                .map(folded)
                .any(|it| it == "/s" || (it.len() > 1 && "-recurse".starts_with(&it)));
            let search = is_recursive.then(Search::whole);
            call.args
                .iter()
                .filter(|arg| !is_switch(arg))
                .for_each(|arg| found.folder(arg, Mode::Delete, search.as_ref()));
        }
        _ => return false,
    }
    true
}
