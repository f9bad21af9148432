//! `jq` and `yq`, whose filters can read files and the environment.

use super::flags::Parsed;
use super::{Findings, Invocation};
use crate::class::Class;
use crate::paths::Mode;
use crate::words::{is_in, listed};

const JQ: &str = "-rjacnsSCMeRP -oIp= -f< -i# --raw-output --join-output --compact-output --null-input --slurp \
    --sort-keys --raw-input --exit-status --tab --stream --seq --color-output --monochrome-output --ascii-output \
    --raw-output0 --unbuffered --yaml-output --output-format= --input-format= --indent= --from-file< --inplace# \
    --in-place#";

pub fn study(call: Invocation, found: &mut Findings) -> bool {
    if !matches!(call.program, "jq" | "gojq" | "jaq" | "yq") {
        return false;
    }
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
    let text = filter.map_or("", |filter| &filter.text);
    // Without escapes or comments, every other stretch between quotes is a string.
    let has_clear_strings = call.program != "yq" && !text.contains(['\\', '#']);
    let uses_word = |words: &str| {
        let is_part = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
        let code = text.split('"').step_by(if has_clear_strings { 2 } else { 1 });
        let mut names = code.flat_map(|code| code.split(move |c| !is_part(c)));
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
        let calls_out =
            text.contains('(') && ["load", "env", "eval", "system"].iter().any(|word| text.contains(word));
        is_plain &= !calls_out && !text.contains("envsubst") && !parsed.has("s");
        // Its first operand is a file if there is one by that name.
        is_plain &=
            !(text.starts_with(".env") || (text.rfind('.') == Some(0) && crate::paths::looks_secret(text)));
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
    found.read_only_if(
        parsed.is_harmless()
            && !call.tells_environment()
            && is_plain
            && filter.is_none_or(|filter| filter.is_exact()),
    );
    true
}
