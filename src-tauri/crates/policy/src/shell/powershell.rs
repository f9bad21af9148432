//! PowerShell, which is not parsed: a lone command is matched whole, and anything more is doubt.

use super::command::{Pending, Redirections};
use super::syntax::Span;
use super::walk::Walker;
use crate::arg::{Arg, UNKNOWN, as_glob, has_marker};
use crate::paths::Mode;
use crate::step::{Action, Command, Need};
use crate::wildcard::fold;
use crate::words::listed;

const ALIASES: [(&str, &str); 11] = [
    ("get-childitem", "gci ls dir"),
    ("remove-item", "rm ri rmdir"),
    ("get-content", "gc cat type"),
    ("copy-item", "cp copy cpi"),
    ("move-item", "mv move mi"),
    ("set-content", "sc"),
    ("set-location", "sl"),
    ("invoke-expression", "iex"),
    ("invoke-webrequest", "iwr"),
    ("invoke-restmethod", "irm"),
    ("start-process", "start saps"),
];

const VERBS: &str = "get set add new remove copy move rename clear test select out import";

/// The text cut at separators, and whether it had any separator, substitution or redirection.
fn statements(text: &str) -> (Vec<Vec<Arg>>, bool) {
    let (mut statements, mut is_compound) = (vec![Vec::new()], false);
    let (mut word, mut quote): (Option<Arg>, Option<char>) = (None, None);
    for (at, c) in text.char_indices().chain([(text.len(), ' ')]) {
        // PowerShell also takes curly quotes and other line breaks.
        is_compound |= "‘’‚‛“”„\u{85}\u{2028}\u{2029}".contains(c);
        let substitutes = quote != Some('\'') && (c == '`' || text[at..].starts_with("$("));
        let separates = quote.is_none() && ";|&\n\r(){}<>".contains(c);
        is_compound |= substitutes || separates;
        if separates || (quote.is_none() && c.is_whitespace()) || at == text.len() {
            statements.last_mut().into_iter().for_each(|words: &mut Vec<Arg>| words.extend(word.take()));
            match c {
                '>' => statements.push(vec![Arg::new("out-file", (at, at + 1))]),
                _ if separates => statements.push(Vec::new()),
                _ => {}
            }
            continue;
        }
        let word = word.get_or_insert_with(|| Arg::new("", (at, at)));
        word.span.1 = at + c.len_utf8();
        match c {
            _ if quote == Some(c) => quote = None,
            '\'' | '"' if quote.is_none() => quote = Some(c),
            '`' => {}
            _ => word.text.push(c),
        }
    }
    (statements, is_compound || quote.is_some())
}

/// The words as a cmdlet binds them: `-Path:a,b` is three, and `-ErrorAction Stop` says nothing of its work.
fn bound(words: &[Arg], is_windows: bool) -> Vec<Arg> {
    const COMMON: &str = "-erroraction -ea -warningaction -progressaction -encoding";
    let (mut bound, mut words) = (words[..1].to_vec(), words[1..].iter());
    while let Some(word) = words.next() {
        let attached = word.text.split_once(':').filter(|_| word.is_flag() && !word.text.starts_with("--"));
        if listed!(COMMON, &fold(attached.map_or(&word.text, |(flag, _)| flag))) {
            attached.is_none().then(|| words.next());
            continue;
        }
        bound.extend(attached.map(|(flag, _)| word.with_text(flag)));
        let value = attached.map_or(&*word.text, |(_, value)| value);
        let items = value.split(',').filter(|item| !listed!("$true $false", item) && !item.is_empty());
        // PowerShell takes a backslash for a slash on any system.
        bound.extend(
            items.map(|item| word.with_text(if is_windows { item.into() } else { item.replace('\\', "/") })),
        );
    }
    bound.iter_mut().for_each(expand);
    bound
}

fn expand(word: &mut Arg) {
    const HOMES: [(&str, &str); 5] = [
        ("$env:userprofile", "~"),
        ("$home", "~"),
        ("%userprofile%", "~"),
        ("$env:appdata", "~/AppData/Roaming"),
        ("$env:localappdata", "~/AppData/Local"),
    ];
    let starts =
        |name: &str| word.text.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
    if let Some((name, folder)) = HOMES.iter().find(|(name, _)| starts(name)) {
        word.text.replace_range(..name.len(), folder);
    }
    if let Some(at) =
        word.text.find('$').filter(|_| !word.text.ends_with("$true") && !word.text.ends_with("$false"))
    {
        let end = word.text[at..].find(['/', '\\', ' ']).map_or(word.text.len(), |length| at + length);
        word.origin.secret = crate::paths::is_secret_word(&word.text[at..end]);
        word.text.replace_range(at..end, &UNKNOWN.to_string());
    }
    word.text = as_glob(&word.text);
}

impl Walker<'_> {
    /// Walks the command of a call.
    pub fn powershell(&mut self, command: &str) {
        self.refuel(command);
        self.powershell_text(command, (0, command.len()));
        self.finish(command);
    }

    pub(super) fn nested_powershell(&mut self, text: &Arg) {
        self.frame.whole_span = self.frame.whole_span.or(Some(text.span));
        self.frame.need = Need::Nothing;
        self.powershell_text(&text.text, text.span);
    }

    fn powershell_text(&mut self, text: &str, span: Span) {
        let (statements, is_compound) = statements(text.trim());
        let shift = text.len() - text.trim_start().len();
        let is_dynamic = statements
            .iter()
            .filter_map(|words| words.first())
            .any(|first| first.text.starts_with('$') || first.text == ".");
        if is_compound || has_marker(text) || is_dynamic {
            self.unknown("PowerShell with a separator or a substitution is not parsed", span);
        }
        let outer_need = self.frame.need;
        for mut words in statements.into_iter().filter(|words| !words.is_empty()) {
            words.iter_mut().for_each(|word| word.span = (word.span.0 + shift, word.span.1 + shift));
            let span = (words[0].span.0, words[words.len() - 1].span.1);
            let line =
                text.get(span.0..span.1).unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
            let bound = bound(&words, self.files.place.windows);
            words.iter_mut().for_each(expand);
            let written = Command { line, is_powershell: true, ..Command::new(Vec::new(), words) };
            let mut meant = written.clone();
            if let Some((cmdlet, _)) =
                ALIASES.iter().find(|(_, aliases)| crate::words::is_in(aliases, &meant.program))
            {
                meant.line =
                    format!("{cmdlet}{}", &meant.line[meant.line.find(' ').unwrap_or(meant.line.len())..]);
                meant.program = (*cmdlet).to_owned();
            }
            // Other programs get their words as they stand.
            if meant.program.split_once('-').is_some_and(|(verb, _)| listed!(VERBS, verb))
                || listed!("del erase rd", &meant.program)
            {
                meant.args = bound;
            }
            self.frame.need = outer_need;
            let parent = self.add(Action::Run(Box::new(written)), Need::OwnAllow, span);
            // What it is known to do is there for deny and ask rules only.
            self.frame.need = Need::Nothing;
            let outer_parent = self.frame.parent.replace(parent);
            if meant.program.starts_with('[') || meant.program.contains("::") {
                meant
                    .args
                    .iter()
                    .for_each(|arg| self.file(arg, Mode::Mention, None, Need::Nothing, Some(parent)));
            }
            self.run(Pending { command: meant, span, redirections: Redirections::default() });
            self.frame.parent = outer_parent;
        }
        self.frame.need = outer_need;
    }
}
