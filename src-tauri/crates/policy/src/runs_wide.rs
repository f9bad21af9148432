//! How a deny or ask matches a `runs` pattern: past folders and options, and with flags in any order.

use crate::arg::{Arg, BREAK, GLOB_STAR, has_glob, has_unknown, program_name, readable};
use crate::programs::{has_long_single_dash_flags, same_flags};
use crate::runs::{OPERATOR, RunPattern, split_assignments};
use crate::step::{Action, Command, Step};
use crate::truth::Truth;
use crate::wildcard::{could_be, fixed_ends, fold, matches};
use crate::words::{listed, pieces};

/// How far on the later stages of a pattern such as `curl * | sh` are looked for.
const LOOKAHEAD: usize = 32;
/// What follows these is prose, whatever it looks like.
const TEXT_FLAGS: &str = "-m -am --message --body --title --description --notes";
const SWITCHES: &str = "--verbose --quiet --silent --global --force --yes --offline --locked --";

impl RunPattern {
    /// `later` holds the steps that follow the command.
    pub fn catches(&self, command: &Command, later: &[Step]) -> Truth {
        if command.is_powershell && self.reach(command).is_some() {
            return Truth::Yes;
        }
        if !self.is_compound() {
            let truth = stage_catches(self.text(), command);
            let family = self.text().strip_suffix(" *").filter(|_| truth != Truth::Yes && self.names_tasks());
            return family.map_or(truth, |start| truth.max(stage_catches(&format!("{start}:* *"), command)));
        }
        let mut stages: Vec<(char, String)> = Vec::new();
        for (index, piece) in self.text().split(OPERATOR).enumerate() {
            match (piece.chars().next().filter(|_| index > 0), stages.last_mut()) {
                (Some('<' | '>'), Some((_, stage))) => {
                    stage.extend([OPERATOR].into_iter().chain(piece.chars()))
                }
                (Some(operator), _) => stages.push((operator, piece[1..].to_owned())),
                (None, _) => stages.push((' ', piece.to_owned())),
            }
        }
        let mut commands = later.iter().take(LOOKAHEAD).filter_map(|step| match &step.action {
            Action::Run(command) => Some(command),
            _ => None,
        });
        let first = stage_catches(&stages[0].1, command);
        Truth::all([first].into_iter().chain(stages[1..].iter().map(|(operator, stage)| {
            let mut candidates =
                commands.by_ref().filter(|command| *operator != '|' || command.is_piped_into);
            candidates.any(|command| stage_catches(stage, command) == Truth::Yes).into()
        })))
    }
}

fn stage_catches(pattern: &str, command: &Command) -> Truth {
    if let Some((words, _)) = pattern.split_once(OPERATOR) {
        let wanted = pattern[words.len()..].replace(OPERATOR, "");
        let has_redirects = matches(&format!("*{wanted}*"), &command.redirects);
        let is_command = if words.is_empty() { Truth::Yes } else { stage_catches(words, command) };
        return is_command.when(has_redirects);
    }
    let (assignments, pattern) = split_assignments(pattern);
    let is_assigned = |wanted| command.assignments.iter().any(|assignment| matches(wanted, assignment));
    if !assignments.split_terminator(' ').all(is_assigned) {
        return Truth::No;
    }
    let pattern = if pattern.contains([BREAK, GLOB_STAR]) { readable(pattern) } else { pattern.into() };
    let (program, rest) = pattern.split_once(' ').unwrap_or((&pattern, ""));
    let written = command.args.first().map_or("", |first| &first.text);
    let is_program = if program.contains('*') {
        // The wildcard may run on into the arguments.
        let text = |start: &str| {
            [start.into()].into_iter().chain(command.words().skip(1)).collect::<Vec<_>>().join(" ")
        };
        if [written, &command.program].iter().any(|start| text_matches(&pattern, &text(start))) {
            return Truth::Yes;
        }
        let name = program_name(program);
        name.trim_matches('*').len() > 1 && !program.ends_with("/**") && matches(&name, &command.program)
    } else {
        program_name(program) == command.program
    };
    if !is_program {
        return Truth::No;
    }
    let rest = if rest.is_empty() && program.ends_with('*') { "*" } else { rest };
    let from = |start: usize| command.args.get(start..).unwrap_or_default();
    let mut truth = arguments_match(rest, &command.program, from(command.verb_at));
    // Its operands are its options, and come in any order.
    if command.program == "dd" && rest.contains('=') {
        truth = truth.max(arguments_match(&format!("* {rest}"), "dd", from(1)));
    }
    if truth != Truth::Yes && command.verb_at > 1 && rest.starts_with('-') {
        truth = truth.max(arguments_match(rest, &command.program, from(1)));
    }
    let as_text = |start| command.words().skip(start).collect::<Vec<_>>().join(" ");
    let is_text_match =
        || [1, command.verb_at].iter().any(|start| text_matches(rest, as_text(*start).trim_end()));
    // Word by word says it all, unless a wildcard or a quoted argument spans words.
    let spans_words = rest.strip_suffix(" *").unwrap_or(rest).contains('*')
        || command.line.contains([BREAK, '\r', '\n'])
        || command.is_powershell;
    if truth != Truth::Yes && spans_words && is_text_match() { Truth::Yes } else { truth }
}

fn text_matches(pattern: &str, text: &str) -> bool {
    matches(pattern, text) || pattern.strip_suffix(" *").is_some_and(|bare| matches(bare, text))
}

/// Whether the arguments have the pattern's flags anywhere, and its other words in order.
/// A word of the pattern may list choices, as in `delete|destroy`.
pub fn arguments_match(pattern: &str, program: &str, args: &[Arg]) -> Truth {
    let is_open = pattern.ends_with('*');
    let mut wanted: Vec<&str> = Vec::new();
    let (mut flags, mut has_flags) = (Truth::Yes, false);
    if pattern.contains('-')
        && args.iter().all(|arg| !arg.is_flag() && !arg.may_hide_flag() && !arg.text.starts_with('+'))
        && pieces(pattern, b' ').any(|word| word.len() > 1 && word.starts_with('-'))
    {
        return Truth::No;
    }
    for word in pieces(pattern, b' ').filter(|word| !word.is_empty()) {
        if word.len() < 2 || !word.starts_with('-') {
            wanted.push(word);
            continue;
        }
        flags = flags.min(Truth::any(pieces(word, b'|').map(|flag| has_flag(flag, program, args))));
        if flags == Truth::No {
            return Truth::No;
        }
        // Once flags have moved, so may the words after them.
        if is_open && !has_flags {
            wanted.push("*");
        }
        has_flags = true;
    }
    if is_open {
        wanted.push("*");
    }
    if wanted.len() >= u64::BITS as usize {
        return Truth::No;
    }
    let takes_more_flags = is_open || has_flags;
    let sure = operands_match(&wanted, args, takes_more_flags, false);
    let possible = sure
        || (args.iter().any(|arg| !arg.is_exact()) && operands_match(&wanted, args, takes_more_flags, true));
    flags.min(if sure { Truth::Yes } else { Truth::Maybe.when(possible) })
}

/// Goes through the arguments once, keeping the set of positions that the pattern could be at.
fn operands_match(wanted: &[&str], args: &[Arg], takes_more_flags: bool, supposing: bool) -> bool {
    let skip_stars = |set: u64| {
        (0..wanted.len()).fold(set, |set, at| set | (u64::from(wanted[at] == "*") & set >> at) << (at + 1))
    };
    let end = 1u64 << wanted.len();
    let (mut positions, mut may_be_value, mut after_dashes) = (skip_stars(1), false, false);
    for arg in args {
        // An option before the first word is skipped even by an exact pattern.
        let skippable = if takes_more_flags { u64::MAX } else { 1 & !end };
        if (arg.is_flag() || arg.text.starts_with('+') && positions == 1) && !after_dashes {
            after_dashes = arg.text == "--";
            may_be_value = !arg.text.contains(['=', '+'])
                && !arg.text.starts_with("--no-")
                && !listed!(SWITCHES, &arg.text);
            positions &= if after_dashes { u64::MAX } else { skippable };
            continue;
        }
        let mut next = if may_be_value { positions & skippable } else { 0 };
        for (at, word) in wanted.iter().enumerate().filter(|(at, _)| positions >> at & 1 == 1) {
            next |= match *word {
                "*" => 1 << at,
                _ => u64::from(word_matches(word, arg, supposing)) << (at + 1),
            };
        }
        if supposing && arg.splits && positions != 0 {
            next |= !((1 << positions.trailing_zeros()) - 1) & (end | (end - 1));
        }
        (positions, may_be_value) = (skip_stars(next), false);
        if positions == 0 {
            return false;
        }
    }
    positions & end != 0
}

fn word_matches(choices: &str, arg: &Arg, supposing: bool) -> bool {
    let text = readable(&arg.text);
    // `dir/` and `./dir` are `dir`.
    let plain = Some(text.trim_end_matches(['/', '\r']).trim_start_matches("./")).filter(|it| !it.is_empty());
    pieces(choices, b'|').any(|word| {
        let is_match =
            matches(word, &text) || plain.is_some_and(|it| matches(word.trim_start_matches("./"), it));
        if arg.found.is_some() {
            return supposing && word.contains(['/', '.', '*']);
        }
        if is_match || !supposing || !(has_unknown(&arg.text) || has_glob(&arg.text)) {
            return is_match;
        }
        let ((start, end), (own_start, own_end)) =
            (fixed_ends(word, |c| c == '*'), fixed_ends(&arg.text, crate::arg::is_marker));
        match word.contains('*') {
            true if !has_unknown(&arg.text) => false,
            true => {
                (start.starts_with(own_start) || own_start.starts_with(start))
                    && (end.ends_with(own_end) || own_end.ends_with(end))
            }
            false => could_be(&arg.text.replace('/', "_"), &word.replace('/', "_")),
        }
    })
}

pub fn has_flag(wanted: &str, program: &str, args: &[Arg]) -> Truth {
    let options = &args[..args.iter().position(|arg| arg.text == "--").map_or(args.len(), |at| at + 1)];
    let is_prose = |at: usize| at > 0 && !options[at].splits && listed!(TEXT_FLAGS, &options[at - 1].text);
    let flags = || options.iter().enumerate().filter(|(at, arg)| arg.is_flag() && !is_prose(*at));
    let bundles = !has_long_single_dash_flags(program);
    let is_given = |wanted: &str| {
        flags().any(|(at, arg)| {
            let given = arg.text.trim_end_matches('\r');
            let name = given.split('=').next().unwrap_or(given);
            let next = options.get(at + 1).map(|next| next.text.as_str());
            match wanted.as_bytes() {
                _ if matches(wanted, given) || wanted == name => true,
                _ if wanted.contains('=') => {
                    next.is_some_and(|value| matches(wanted, &format!("{given}={value}")))
                }
                // Most programs accept the start of a long flag.
                [b'-', b'-', ..] => {
                    name.len() > 2
                        && wanted.strip_prefix(name).is_some_and(|rest| !rest.starts_with(['-', '*']))
                }
                [b'-', letter] if bundles => {
                    !name.starts_with("--")
                        && name[1..].bytes().take_while(u8::is_ascii_alphanumeric).any(|it| it == *letter)
                }
                _ => !bundles && fold(name.trim_start_matches('-')) == fold(&wanted[1..]),
            }
        })
    };
    let in_any_spelling =
        |flag: &str| is_given(flag) || same_flags(program, flag.trim_end_matches('*')).any(is_given);
    // `git push origin +main` forces without a flag.
    if program == "git"
        && listed!("-f --force", wanted.trim_end_matches('*'))
        && args.first().is_some_and(|verb| verb.text == "push")
        && args.iter().any(|arg| arg.text.starts_with('+'))
    {
        return Truth::Yes;
    }
    if (program, wanted) == ("git", "-D") && in_any_spelling("-d") && in_any_spelling("-f") {
        return Truth::Yes;
    }
    let letters = wanted[1..].trim_end_matches('*');
    let is_bundle =
        bundles && (1..=4).contains(&letters.len()) && letters.bytes().all(|it| it.is_ascii_alphabetic());
    if in_any_spelling(wanted)
        || (is_bundle && letters.chars().all(|letter| in_any_spelling(&format!("-{letter}"))))
    {
        return Truth::Yes;
    }
    Truth::Maybe.when(options.iter().enumerate().any(|(at, arg)| arg.may_hide_flag() && !is_prose(at)))
}
