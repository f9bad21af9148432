//! Reads a program's arguments by a list of its flags.
//!
//! The list has one entry for a long flag or for any number of letters, and a last character for what they take:
//!
//! | Ending | The flag |
//! |---|---|
//! | none | is a harmless switch |
//! | `=` | takes a harmless value |
//! | `?` | may have a harmless value attached |
//! | `<` `>` `@` | takes a file that it reads, writes, or only lists |
//! | `%` | takes a file with the names of more files to read |
//! | `!` | takes a command to run |
//! | `#` `~` | is not read-only, without a value or with one |
//!
//! `-9` stands for any number. A flag that is not listed is not read-only.

use super::{Findings, Scrutiny, Use};
use crate::arg::{Arg, has_glob};
use crate::paths::Mode;
use crate::words::{is_in, listed, pieces};

pub struct Flag {
    /// Without dashes.
    pub name: &'static str,
    pub value: Option<Arg>,
    role: u8,
}

#[derive(Default)]
pub struct Parsed<'a> {
    pub flags: Vec<Flag>,
    pub operands: Vec<&'a Arg>,
    /// How many operands come before `--`.
    pub dashes: Option<usize>,
    pub has_strange_flag: bool,
    /// Values of short flags in words of their own, which another version of the program may take for files.
    loose_values: Vec<&'a Arg>,
}

fn entries(list: &'static str) -> impl Iterator<Item = (&'static str, u8)> {
    pieces(list, b' ').filter(|entry| !entry.is_empty()).map(|entry| {
        match entry.as_bytes()[entry.len() - 1] {
            role @ (b'=' | b'?' | b'<' | b'>' | b'@' | b'%' | b'!' | b'#' | b'~') => {
                (&entry[..entry.len() - 1], role)
            }
            _ => (entry, b' '),
        }
    })
}

fn short(lists: &[&'static str], letter: char) -> Option<(&'static str, u8)> {
    // Letters come first in each list.
    let mut letters =
        lists.iter().flat_map(|list| entries(list).take_while(|(entry, _)| !entry.starts_with("--")));
    letters.find_map(|(entry, role)| entry[1..].find(letter).map(|at| (&entry[at + 1..at + 2], role)))
}

fn long(lists: &[&'static str], name: &str) -> Option<(&'static str, u8)> {
    lists.iter().find_map(|list| {
        let (after, role) = crate::words::starts(list, name)
            .map(|after| (after, after.bytes().next().unwrap_or(b' ')))
            .find(|(_, role)| b" =?<>@%!#~".contains(role))?;
        let end = list.len() - after.len();
        Some((&list[end + 2 - name.len()..end], role))
    })
}

/// The flag that `--out` may be short for, if it is one that matters.
fn abbreviated(lists: &[&'static str], name: &str) -> Option<(&'static str, u8)> {
    let mut all = lists.iter().flat_map(|list| entries(list));
    let matters = |entry: &str, role: u8| b"<>%!#".contains(&role) || entry == "--recursive";
    all.find(|(entry, role)| name.len() > 2 && entry.starts_with(name) && matters(entry, *role))
        .map(|(entry, role)| (&entry[2..], role))
}

fn takes_value(role: u8) -> bool {
    b"=<>@%!~".contains(&role)
}

impl<'a> Parsed<'a> {
    pub fn new(args: &'a [Arg], lists: &[&'static str]) -> Self {
        let (mut parsed, mut at) = (Self::default(), 0);
        while let Some(arg) = args.get(at) {
            parsed.has_strange_flag |= parsed.dashes.is_none() && arg.may_hide_flag();
            if parsed.dashes.is_some() || !arg.is_flag() {
                parsed.operands.push(arg);
            } else if arg.text == "--" {
                parsed.dashes = Some(parsed.operands.len());
            } else {
                at += parsed.flag(arg, args.get(at + 1), lists);
            }
            at += 1;
        }
        parsed
    }

    /// Reads flags up to the first operand, and gives its index too.
    pub fn leading(args: &'a [Arg], lists: &[&'static str]) -> (Self, usize) {
        let (mut parsed, mut at) = (Self::default(), 0);
        while let Some(arg) = args.get(at).filter(|arg| arg.is_flag()) {
            if arg.text == "--" {
                return (parsed, at + 1);
            }
            at += 1 + parsed.flag(arg, args.get(at + 1), lists);
        }
        (parsed, at)
    }

    /// Says how many more arguments the flag took.
    fn flag(&mut self, arg: &Arg, next: Option<&'a Arg>, lists: &[&'static str]) -> usize {
        if arg.text.starts_with("--") {
            let (name, attached) =
                arg.text.split_once('=').map_or((&*arg.text, None), |(name, it)| (name, Some(it)));
            let known = long(lists, name).filter(|_| !name.contains(' '));
            self.has_strange_flag |= known.is_none();
            let known = known.or_else(|| abbreviated(lists, name));
            return known
                .map_or(0, |known| self.record(known, attached.map(|text| arg.with_text(text)), next));
        }
        for (offset, letter) in arg.text.char_indices().skip(1) {
            let number = || short(lists, '9').filter(|_| letter.is_ascii_digit());
            let Some((name, role)) = short(lists, letter).or_else(number) else {
                self.has_strange_flag = true;
                continue;
            };
            if !takes_value(role) && role != b'?' {
                self.flags.push(Flag { name, value: None, role });
                continue;
            }
            let attached = Some(&arg.text[offset + 1..]).filter(|rest| !rest.is_empty());
            let taken = self.record((name, role), attached.map(|text| arg.with_text(text)), next);
            self.loose_values.extend(
                next.filter(|_| taken == 1 && role == b'=' && (name != "e" || !self.operands.is_empty())),
            );
            return taken;
        }
        0
    }

    fn record(
        &mut self,
        (name, role): (&'static str, u8),
        attached: Option<Arg>,
        next: Option<&Arg>,
    ) -> usize {
        let separate = next.filter(|_| attached.is_none() && takes_value(role));
        // A value that turns into several words leaves operands behind.
        self.has_strange_flag |= separate.is_some_and(|value| {
            value.splits || value.found.is_some() || (has_glob(&value.text) && role == b'=')
        });
        self.flags.push(Flag { name, value: attached.or_else(|| separate.cloned()), role });
        usize::from(separate.is_some())
    }

    /// Whether any of these space-separated flags is given.
    pub fn has(&self, names: &str) -> bool {
        self.flags.iter().any(|flag| is_in(names, flag.name))
    }

    pub fn values(&self, names: &'static str) -> impl Iterator<Item = &Arg> {
        self.flags.iter().filter(move |flag| is_in(names, flag.name)).filter_map(|flag| flag.value.as_ref())
    }

    pub fn is_harmless(&self) -> bool {
        !self.has_strange_flag && self.flags.iter().all(|flag| !b">%!#~".contains(&flag.role))
    }

    /// Notes the files and commands that the flags name.
    pub fn report(&self, found: &mut Findings) {
        for (value, role) in self.flags.iter().filter_map(|flag| Some((flag.value.as_ref()?, flag.role))) {
            match role {
                b'<' => found.file(value, Mode::Read),
                b'>' => found.file(value, Mode::Write),
                b'@' => found.file(value, Mode::List),
                b'%' => {
                    [value, &Arg::anything(value.span)].into_iter().for_each(|it| found.file(it, Mode::Read))
                }
                b'!' => found.uses.push(Use::Script(value.clone(), Scrutiny::Judged)),
                _ => {}
            }
        }
    }

    /// Whether a flag's value would be a file of note, if it were taken for one.
    pub fn has_loose_file(&self) -> bool {
        self.loose_values.iter().filter(|value| value.text.len() > 1).any(|value| {
            value.text.starts_with(['/', '~'])
                || value.text.contains("..")
                || crate::paths::looks_secret(&value.text)
        })
    }
}

/// Programs for which `-race` is one flag, not four.
pub fn has_long_single_dash_flags(program: &str) -> bool {
    const PROGRAMS: &str = "find go terraform tofu terragrunt java javac gcc g++ clang xcodebuild ffmpeg openssl \
        keytool swiftc powershell pwsh packer vault consul nomad sqlite3";
    listed!(PROGRAMS, program) || program.ends_with("-item")
}

/// Other spellings of a flag.
pub fn same_flags<'a>(program: &str, flag: &'a str) -> impl Iterator<Item = &'static str> + 'a {
    let groups: &[&str] = match program {
        "rm" | "cp" | "mv" => &["-r -R --recursive", "-f --force"],
        "chmod" | "chown" | "chgrp" => &["-R --recursive"],
        "git" => &["-f --force", "-d --delete", "-A --all", "-i --interactive"],
        "npm" | "pnpm" | "bun" => &["-g --global", "-f --force"],
        "docker" | "podman" => &["-a --all"],
        "curl" => &["-X --request", "-d --data", "-k --insecure", "-T --upload-file", "-F --form"],
        "gh" => &["-X --method"],
        "kill" | "pkill" | "killall" => &["-9 -KILL -SIGKILL"],
        "sed" => &["-i --in-place"],
        "kubectl" => &["-n --namespace", "-A --all-namespaces", "-o --output"],
        _ => &[],
    };
    groups.iter().filter(move |group| is_in(group, flag)).flat_map(|group| group.split(' '))
}
