//! Programs that download, upload, pack and unpack files.

use std::sync::Arc;

use super::file_tools::write_into;
use super::flags::Parsed;
use super::{Findings, Invocation, Scrutiny, Use};
use crate::arg::Arg;
use crate::class::Class;
use crate::paths::{Mode, Search};
use crate::words::listed;

const CURL: &str = "-O -XHdFAeumwxbEr= -oDc> -TK< --remote-name --request= --header= --data= --data-binary= --data-raw= \
    --data-urlencode= --json= --form= --url= --user= --cert= --key= --cacert= --max-time= --output> --dump-header> \
    --stderr> --cookie-jar> --output-dir> --trace> --upload-file< --config<";
const WGET: &str = "-tTUe= -OoaP> -i< --header= --output-document> --output-file> --directory-prefix> --input-file< \
    --post-file< --body-file< --use-askpass!";
const TAR: &str = "-cxtruvzjJ -fC= -T% -X< -IF! --verbose --gzip --create --extract --get --list --append \
    --update --remove-files --file= --directory= --exclude= --files-from% --exclude-from< --to-command! \
    --use-compress-program! --info-script! --rsh-command! --checkpoint-action~";
const RSYNC: &str = "-ran -e! -f= --recursive --archive --dry-run --remove-source-files --rsh! --rsync-path= --exclude= \
    --include= --filter= --files-from% --exclude-from< --log-file>";

pub fn study(call: Invocation, found: &mut Findings) -> bool {
    match call.program {
        "curl" | "wget" => download(call, found),
        "http" | "https" | "xh" | "aria2c" | "fetch" | "lynx" | "nc" | "ncat" | "invoke-webrequest"
        | "invoke-restmethod" => {
            found.downloads = true;
            return false;
        }
        "gh" if call.word(0) == "api" => {
            found.downloads = true;
            return false;
        }
        "tar" | "gtar" | "bsdtar" => tar(call, found),
        "zip" => {
            let parsed = Parsed::new(call.args, &["-rm -xiP="]);
            let search = parsed.has("r").then(Search::whole);
            let excluded = call
                .args
                .iter()
                .skip_while(|arg| arg.text != "-x")
                .skip(2)
                .filter(|arg| !arg.is_flag())
                .count();
            parsed.operands.iter().take(1).for_each(|archive| found.file(archive, Mode::Write));
            let sources = parsed.operands.iter().rev().skip(excluded).rev().skip(1);
            sources.for_each(|file| found.folder(file, Mode::Read, search.as_ref()));
        }
        "unzip" => {
            let parsed = Parsed::new(call.args, &["-lpvt -dP="]);
            // Only before the archive is `-l` a flag.
            found.read_only_if(call.word(0) == "-l" && parsed.flags.len() == 1 && parsed.is_harmless());
            parsed.operands.iter().for_each(|file| found.file(file, Mode::Read));
            if !parsed.has("l p v t") {
                unpack_into(parsed.values("d").next().unwrap_or(&call.here()), found);
            }
        }
        "rsync" | "scp" => copy(call, found),
        "patch" => {
            let parsed = Parsed::new(call.args, &["-pd= -i< -o> --input< --output>"]);
            parsed.report(found);
            parsed.operands.iter().take(1).for_each(|file| found.file(file, Mode::Write));
            found.uses.extend(call.stdin.into_iter().flat_map(patched_files));
        }
        "apply_patch" | "applypatch" => {
            found.uses.extend(call.args.iter().chain(call.stdin).flat_map(patched_files))
        }
        _ => return false,
    }
    true
}

pub fn patched_files(patch: &Arg) -> Vec<Use> {
    let unified = patch.text.lines().filter_map(|line| line.strip_prefix("+++ ")?.split('\t').next());
    let unified = unified.map(|path| (path.strip_prefix("b/").unwrap_or(path), Mode::Write));
    let files = unified.chain(crate::file_calls::patched_files(&patch.text));
    // Codex drops tabs and carriage returns from a path.
    let spellings = files.flat_map(|(path, mode)| {
        let joined = path.contains(['\t', '\r']).then(|| path.replace(['\t', '\r'], ""));
        [path.to_owned()].into_iter().chain(joined).map(move |path| (path, mode))
    });
    spellings.map(|(path, mode)| Use::File(patch.with_text(path), mode, None)).collect()
}

fn unpack_into(folder: &Arg, found: &mut Findings) {
    found.folder(folder, Mode::Write, Some(&Search::whole()));
}

fn download(call: Invocation, found: &mut Findings) {
    let is_curl = call.program == "curl";
    let parsed = Parsed::new(call.args, &[if is_curl { CURL } else { WGET }]);
    parsed.report(found);
    found.downloads = true;
    for data in parsed.values("d F H data data-binary data-urlencode json form header") {
        let file = data
            .text
            .strip_prefix('@')
            .or_else(|| Some(data.text.split_once("=@").or(data.text.split_once("=<"))?.1))
            .or_else(|| Some(data.text.split_once('@').filter(|it| crate::shell::is_name(it.0))?.1));
        file.into_iter()
            .for_each(|file| found.file(&data.with_text(file.split(';').next().unwrap_or(file)), Mode::Read));
    }
    let named = || parsed.values(if is_curl { "o output" } else { "O output-document" });
    found.uses.extend(named().cloned().map(Use::Saves));
    let keeps_name = if is_curl { parsed.has("O remote-name") } else { named().next().is_none() };
    for url in parsed.operands.iter().copied().chain(parsed.values("url")) {
        if let Some(path) =
            url.text.get(..5).filter(|scheme| scheme.eq_ignore_ascii_case("file:")).map(|_| &url.text[5..])
        {
            found.file(&url.with_text(path.trim_start_matches("//localhost")), Mode::Read);
        } else if keeps_name && url.text.contains('/') {
            let name = url.with_text(
                url.text.split('?').next().and_then(|path| path.rsplit('/').next()).unwrap_or_default(),
            );
            found.file(&name, Mode::Write);
            found.uses.push(Use::Saves(name));
        }
    }
}

fn tar(call: Invocation, found: &mut Findings) {
    let mut args = call.args.to_vec();
    // In `tar cfz out.tgz`, the letters need no dash and the values follow them all.
    if let Some(first) = args.first_mut().filter(|first| !first.is_flag()) {
        let (valued, plain): (String, String) = first.text.chars().partition(|letter| "fC".contains(*letter));
        first.text = format!("-{plain}{}", valued.get(..1).unwrap_or_default());
    }
    let parsed = Parsed::new(&args, &[TAR]);
    parsed.report(found);
    for action in parsed.values("checkpoint-action") {
        found.uses.extend(
            action
                .text
                .strip_prefix("exec=")
                .map(|text| Use::Script(action.with_text(text), Scrutiny::Judged)),
        );
    }
    // `host:file` is fetched with ssh.
    let is_local = |archive: &Arg| !archive.text.contains(':') && archive.is_exact();
    found.read_only_if(
        parsed.is_harmless()
            && parsed.has("t list")
            && parsed.flags.iter().all(|flag| listed!("t list v verbose z gzip j J f file", flag.name))
            && parsed.values("f file").map(is_local).eq([true])
            && !call.word(0).contains('C')
            && parsed.operands.is_empty(),
    );
    let packs = parsed.has("c r u create append update");
    parsed
        .values("f file")
        .for_each(|archive| found.file(archive, if packs { Mode::Write } else { Mode::Read }));
    found.uses.extend(parsed.values("C directory").cloned().map(Use::Folder));
    if parsed.has("x extract get") {
        unpack_into(&call.here(), found);
    }
    let skipped: Vec<String> =
        parsed.values("exclude").map(|glob| crate::arg::readable(&glob.text).into_owned()).collect();
    let search = Arc::new(Search { skipped_folders: skipped.clone(), skipped, ..Search::everything() });
    for file in parsed.operands.iter().filter(|_| packs) {
        found.folder(file, Mode::Read, Some(&search));
        if parsed.has("remove-files") {
            found.folder(file, Mode::Delete, Some(&search));
        }
    }
}

fn copy(call: Invocation, found: &mut Findings) {
    let parsed = Parsed::new(call.args, &[if call.program == "rsync" { RSYNC } else { "-r -iPoFJcl= -S!" }]);
    parsed.report(found);
    let Some((destination, sources)) = parsed.operands.split_last() else { return };
    let is_local =
        |arg: &Arg| arg.text.split_once(':').is_none_or(|(host, _)| host.contains('/') || host.len() == 1);
    let whole = Search::whole();
    let search = parsed.has("r a recursive archive").then_some(&whole);
    sources
        .iter()
        .filter(|source| is_local(source))
        .for_each(|source| found.folder(source, Mode::Read, search));
    let deletes = call.args.iter().any(|arg| arg.text.starts_with("--delete") || listed!("--del", &arg.text))
        && !parsed.has("n dry-run");
    if is_local(destination) {
        write_into(destination, sources, search.is_some(), found);
        if deletes {
            found.folder(destination, Mode::Delete, Some(&whole));
        }
    } else {
        found.classes.raise(Class::DeletesData, deletes.into());
    }
}
