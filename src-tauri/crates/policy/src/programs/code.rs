//! What can be gleaned from words and code that Sayso does not understand.

use super::{Findings, Invocation, Use};
use crate::arg::{Arg, UNKNOWN};
use crate::paths::Mode;
use crate::words::listed;

const MAX_PATH_LENGTH: usize = 1024;
/// After these, a file is used or left out, and its content is not shown.
const USING_FLAGS: &str = "--env-file --envfile --env_file --dotenv --kubeconfig --key --key-file --keyfile --cert \
    --cacert --identity --identity-file --private-key --ssl-keyfile --ssl-certfile --vault-password-file -var-file \
    -state -keystore -keyout -out -key -CAfile -backend-config --secret";
const LEAVING_FLAGS: &str = "--exclude --ignore --ignore-pattern -m --message --title --body --description --jq \
    -q --query -target -run -k";

const OUTPUT_FLAGS: &str = "-o -out --out --output --outfile --out-file --output-file";
/// With these, a formatter or linter changes the files that it is given.
const REWRITING_FLAGS: &str = "--write --fix --in-place --inplace";

/// The path in a word such as `--in=a.txt`, `@a.txt` or `file:///a.txt`.
pub fn mentioned_path(word: &str) -> Option<&str> {
    if !word.bytes().any(|byte| b"/.\\_".contains(&byte)) {
        return None;
    }
    let value = word.rsplit_once('=').map_or(word, |(_, value)| value);
    let path = value.trim_start_matches('@');
    let path = ["file://", "file:", "sqlite:///", "sqlite:"]
        .iter()
        .find_map(|scheme| path.strip_prefix(scheme))
        .unwrap_or(path);
    let path = path.split('?').next().unwrap_or(path);
    let is_rooted = path.starts_with(['/', '~', UNKNOWN]) || path.get(1..3) == Some(":\\");
    let is_path = (path.contains(['/', '.', '\\']) || path.starts_with("id_"))
        && path.len() < MAX_PATH_LENGTH
        && !path.starts_with('-')
        && (!word.contains("://") || word.contains("file:") || word.contains("sqlite:"))
        && !is_dotted_setting(path)
        && !path.contains('\n')
        && (is_rooted || !word.contains(' '));
    is_path.then_some(path)
}

/// `auth.token` and `process.env` are far more often names in a program than files.
fn is_dotted_setting(word: &str) -> bool {
    let Some((start, end)) = word.rsplit_once('.').filter(|_| !word.contains('/')) else { return false };
    !start.is_empty() && (listed!("token secret secrets", end) || listed!("process import.meta", start))
}

pub fn note_mentions(args: &[Arg], found: &mut Findings) {
    let rewrites = args.iter().any(|arg| listed!(REWRITING_FLAGS, &arg.text));
    for (at, arg) in args.iter().enumerate() {
        let Some(path) = mentioned_path(&arg.text) else { continue };
        let flag = match arg.text.split_once('=') {
            Some((flag, _)) if arg.is_flag() => flag,
            _ => at.checked_sub(1).map_or("", |before| &args[before].text),
        };
        let is_operand = !flag.starts_with('-') || listed!(REWRITING_FLAGS, flag);
        // `-o jsonpath={.a}` names a format.
        let is_setting = !arg.is_flag() && arg.text.contains('=');
        if !is_setting && (listed!(OUTPUT_FLAGS, flag) || (rewrites && is_operand)) {
            found.uses.push(Use::Glimpse(arg.with_text(path), Mode::Write));
        }
        if !listed!(LEAVING_FLAGS, flag) {
            found.uses.push(Use::Glimpse(
                arg.with_text(path),
                if listed!(USING_FLAGS, flag) { Mode::List } else { Mode::Mention },
            ));
        }
    }
}

/// Editors, and formatters that change their operands under a short flag or none.
pub fn note_rewriting(call: Invocation, found: &mut Findings) {
    let skipped = match call.program {
        "prettier" | "goimports" | "gofumpt" | "shfmt" if call.has("-w") => 0,
        "clang-format" | "swift-format" | "yapf" | "autopep8" if call.has("-i") => 0,
        "rubocop" if call.has("-a -A --autocorrect") => 0,
        "black" | "isort" | "rustfmt" | "vi" | "vim" | "nvim" | "nano" | "emacs" | "ed" | "ex" => 0,
        "ruff" if call.word(0) == "format" => 1,
        "sd" => 2,
        _ => return,
    };
    if call.has("--check --check-only --diff --preview -R") {
        return;
    }
    let is_value =
        |at: usize| at > 0 && listed!("-c --config --config-path --style --exclude", call.word(at - 1));
    let operands = call.args.iter().enumerate().filter(|(at, arg)| !arg.is_flag() && !is_value(*at));
    found.uses.extend(operands.skip(skipped).map(|(_, file)| Use::Glimpse(file.clone(), Mode::Write)));
}

/// The string literals of a program in any common language, with those inside them.
pub fn strings_in(code: &str) -> Vec<&str> {
    let mut strings = Vec::new();
    for quote in ['"', '\'', '`'] {
        strings.extend(
            code.split(quote)
                .skip(1)
                .step_by(2)
                .map(|text| text.trim_end_matches('\\'))
                .filter(|text| !text.is_empty()),
        );
    }
    strings
}

/// Whether a program prints its whole environment, or a credential from it.
pub fn prints_environment(code: &str) -> bool {
    let prints = |source: &&str| {
        code.match_indices(*source).any(|(at, _)| {
            let wrappers = ["dict(", "json.dumps(", "JSON.stringify("];
            let before = wrappers.iter().fold(&code[..at], |code, call| code.trim_end_matches(call));
            let before = before.trim_end_matches(['(', ' ']);
            let after = code[at + source.len()..]
                .trim_start_matches(".get")
                .trim_start_matches(['.', '[', '(', '{', '"', '\'']);
            let name = after.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
            let is_printed = listed!("p pp", before)
                || before.is_empty()
                || ["print", "print_r", "log", "puts", " in"].iter().any(|verb| before.ends_with(verb));
            is_printed
                && ((name.is_empty() && (!before.ends_with(" in") || code.contains("for")))
                    || crate::paths::is_secret_variable(name))
        })
    };
    ["os.environ", "os.getenv", "process.env", "ENVIRON", "ENV", "getenv"].iter().any(prints)
        || (code.contains("%ENV") && code.contains("print"))
}
