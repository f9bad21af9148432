//! `xargs` and `parallel`, which make a command of their input.

use super::flags::Parsed;
use super::wrappers::joined;
use super::{Findings, Invocation, Scrutiny, Use};
use crate::arg::{Arg, UNKNOWN};
use crate::words::listed;

/// Longer input is not put in for each `{}`, which would take quadratic time.
const MAX_REPLACING_BYTES: usize = 64;

pub fn study(call: Invocation, found: &mut Findings) -> bool {
    let is_known = matches!(call.program, "xargs" | "gxargs" | "parallel");
    if is_known {
        xargs(call, found);
    }
    is_known
}

fn xargs(call: Invocation, found: &mut Findings) {
    const FLAGS: &str = "-0rtxk -nPLsdEIJRSj= -ile? -a% -po# --null --no-run-if-empty --verbose --max-args= --max-procs= \
        --max-lines? --max-chars= --exit --jobs= --delimiter= --replace? --arg-file% --process-slot-var~";
    let (parsed, at) = Parsed::leading(call.args, &[FLAGS]);
    parsed.report(found);
    let replaced =
        parsed.values("I J i replace").next().map(|arg| arg.text.as_str()).filter(|text| !text.is_empty());
    let replaced = replaced.or((parsed.has("i replace") || call.program == "parallel").then_some("{}"));
    let input = call.stdin.filter(|_| !parsed.has("a arg-file"));
    let unknown = Arg { origin: input.map(|it| it.origin).unwrap_or_default(), ..Arg::anything(call.span) };
    // Text that is split by plain blanks is known word for word.
    let is_plain = |text: &str| !text.contains(['\'', '"', '\\', UNKNOWN]) && parsed.flags.is_empty();
    let words: Vec<Arg> = match input {
        Some(files) if files.found.is_some() && parsed.values("d delimiter").all(|it| it.text == "\\n") => {
            vec![files.clone()]
        }
        Some(text)
            if text.found.is_none()
                && is_plain(&text.text)
                && (replaced.is_none() || text.text.len() <= MAX_REPLACING_BYTES) =>
        {
            text.text.split_ascii_whitespace().map(|word| text.with_text(word)).collect()
        }
        _ => vec![unknown],
    };
    let mut args: Vec<Arg> = Vec::new();
    for arg in call.args[at..].iter().take_while(|arg| !arg.text.starts_with(":::")) {
        match replaced {
            Some(mark) if arg.text == mark => args.extend(words.iter().cloned()),
            Some(mark) => args.push(arg.with_text(arg.text.replace(mark, "\0"))),
            None => args.push(arg.clone()),
        }
    }
    if call.program == "parallel" {
        found.uses.push(Use::Script(joined(args.iter().chain(&words)).unwrap_or_default(), Scrutiny::Judged));
        return;
    }
    if args.is_empty() {
        args.push(Arg::new("echo", call.span));
    }
    if replaced.is_none() || parsed.has("J") {
        args.extend(words);
    }
    if parsed.has_strange_flag {
        found.uses.push(Use::Unknown("xargs has a flag that is not known"));
    }
    found.is_transparent = parsed.is_harmless();
    // With flags, the command may run on any few of the words, so an allow must name xargs.
    found.is_transparent &= parsed.flags.iter().all(|flag| listed!("0 r null no-run-if-empty", flag.name));
    found.command(args, at, Scrutiny::Judged);
}
