//! Gitignore patterns, anchored as in Claude Code's rules.

use std::borrow::Cow;

use super::access::{Access, Mode};
use super::place::{Place, beneath, has_drive};
use crate::Disk;
use crate::arg::{UNKNOWN, as_glob, has_marker, has_unknown};
use crate::truth::{Breadth, Truth};
use crate::wildcard::{GLOB_SYNTAX, fold, name_matches, overlap};
use crate::words::{listed, pieces};

/// Positions in a pattern are the bits of a `u64`.
const MAX_SEGMENTS: usize = 60;
const TOP_FOLDERS: &str =
    "home Users root etc var tmp opt usr private mnt srv Volumes workspace workspaces proc dev";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Anchor {
    /// `//p` or `C:\p`
    Root,
    /// `~/p`
    Home,
    /// `/p`
    Project,
    /// `./p`
    Here,
    /// `p`
    None,
}

#[derive(Debug, Clone)]
pub struct PathPattern {
    pub source: String,
    pub negated: bool,
    anchor: Anchor,
    /// What follows the anchor.
    body: String,
}

/// How a path stands to a pattern.
#[derive(Clone, Copy, Default)]
struct Fit {
    /// The pattern matches the path or a folder above it.
    covers: bool,
    /// The pattern matches the path itself.
    names_it: bool,
    /// The pattern could match something inside it.
    reaches_inside: bool,
}

impl PathPattern {
    pub fn parse(source: &str) -> Result<Self, &'static str> {
        let (negated, text) = source.strip_prefix('!').map_or((false, source), |rest| (true, rest));
        let text = if text.ends_with("\\ ") { text } else { text.trim_end_matches(' ') };
        let is_windows =
            has_drive(text) || ["\\\\", ".\\", "~\\"].iter().any(|start| text.starts_with(start));
        let text = if is_windows { Cow::Owned(text.replace('\\', "/")) } else { Cow::Borrowed(text) };
        let (anchor, body) = match &*text {
            text if has_drive(text) => (Anchor::Root, format!("{}{}", text[..1].to_lowercase(), &text[2..])),
            text if text.starts_with("//") && is_windows => (Anchor::Root, format!("unc{}", &text[1..])),
            text if text.starts_with("//") && has_drive(&text[2..]) => {
                (Anchor::Root, text[2..].replacen(':', "", 1))
            }
            text if text.starts_with("//") => (Anchor::Root, text[2..].to_owned()),
            text if text == "~" || text.starts_with("~/") => (Anchor::Home, text[1..].to_owned()),
            text if text.starts_with("$HOME/") => (Anchor::Home, text[5..].to_owned()),
            text if text.starts_with('/') => (Anchor::Project, text[1..].to_owned()),
            text if text == "." || text.starts_with("./") => (Anchor::Here, text[1..].to_owned()),
            text => (Anchor::None, text.to_owned()),
        };
        let pattern = Self { source: source.to_owned(), negated, anchor, body };
        if text.is_empty() || has_marker(&text) {
            Err("a path pattern cannot be empty or hold control characters")
        } else if pattern.segments().count() > MAX_SEGMENTS {
            Err("a path pattern can have at most 60 names")
        } else if pattern.body.contains('[')
            && fast_glob::validate(pattern.body.replace(['{', '}'], "_")).is_err()
        {
            Err("this path pattern has a `[` that is never closed; write `\\\\[` for the character itself")
        } else {
            Ok(pattern)
        }
    }

    /// The pattern that matches this very path, as `const` does.
    pub fn literal(path: &str) -> Option<Self> {
        let is_windows = has_drive(path) || path.starts_with("\\\\");
        let escaped: String =
            path.chars().map(|c| if "*?[".contains(c) { format!("[{c}]") } else { c.into() }).collect();
        let anchor = match path.as_bytes() {
            [b'~', b'/', ..] => "",
            _ if is_windows => "",
            _ => "/",
        };
        Self::parse(&format!("{anchor}{escaped}")).ok()
    }

    fn segments(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.body.split('/').filter(|segment| !matches!(*segment, "" | "."))
    }

    /// A name that every matching path has in it, or else the ending of one.
    pub fn landmark(&self) -> Option<&str> {
        let name = self.segments().rfind(|segment| !segment.contains(GLOB_SYNTAX) && *segment != "..");
        let ending = || {
            let last = self.segments().next_back()?;
            Some(&last[last.rfind('.')?..])
                .filter(|ending| !ending.contains(GLOB_SYNTAX) && !ending.contains(']'))
        };
        name.or_else(ending).filter(|_| !self.climbs() && !self.body.contains('\\'))
    }

    /// Whether it has one leading slash, yet reads like an absolute path.
    pub fn looks_absolute(&self) -> bool {
        self.anchor == Anchor::Project
            && self.segments().next().is_some_and(|first| listed!(TOP_FOLDERS, first))
    }

    pub fn starts_at_project(&self) -> bool {
        self.anchor == Anchor::Project
    }

    pub fn climbs(&self) -> bool {
        self.segments().any(|segment| segment == "..")
    }

    /// Whether it spells out a hidden name of the path, and so does not reach it by accident.
    pub fn names_hidden_part_of(&self, path: &str) -> bool {
        let hidden = path.rsplit('/').find(|name| name.starts_with('.'));
        self.segments().any(|segment| Some(segment) == hidden)
    }

    /// Later patterns in a list override earlier ones, as in a `.gitignore` file.
    pub fn list_matches(
        list: &[Self],
        access: &Access,
        place: &Place,
        disk: Option<&dyn Disk>,
        breadth: Breadth,
    ) -> Truth {
        list.iter().fold(Truth::No, |truth, pattern| match pattern.negated {
            false if truth == Truth::Yes => truth,
            false => truth.max(pattern.matches(access, place, disk, breadth)),
            true => match pattern.matches(access, place, disk, breadth.opposite()) {
                Truth::No => truth,
                Truth::Yes => Truth::No,
                _ => truth.min(Truth::Maybe),
            },
        })
    }

    fn matches(&self, access: &Access, place: &Place, disk: Option<&dyn Disk>, breadth: Breadth) -> Truth {
        let judge = |pattern: &Self| match breadth {
            Breadth::Wide => Truth::any(access.forms().map(|path| pattern.wide(path, access, place))),
            Breadth::Narrow => {
                Truth::all(access.forms().map(|path| pattern.narrow(path, access, place).into()))
            }
        };
        let truth = judge(self);
        let Some(real) = self.behind_links(place, disk).filter(|_| truth != Truth::Yes) else { return truth };
        match breadth {
            Breadth::Wide => truth.max(judge(&real)),
            Breadth::Narrow => access
                .forms()
                .all(|path| self.narrow(path, access, place) || real.narrow(path, access, place))
                .into(),
        }
    }

    /// The pattern with the links in its leading folders followed. Links in the project are the agent's to make.
    fn behind_links(&self, place: &Place, disk: Option<&dyn Disk>) -> Option<Self> {
        disk?;
        let mut folder = match self.anchor {
            Anchor::Root => String::new(),
            Anchor::Home => place.home.clone(),
            _ => return None,
        };
        let mut rest = self.segments().peekable();
        let last = self.segments().count().saturating_sub(1);
        for _ in 0..last {
            let Some(name) =
                rest.next_if(|name| !name.contains(GLOB_SYNTAX) && place.in_project(&folder).is_none())
            else {
                break;
            };
            folder = format!("{folder}/{name}");
        }
        let target = place.target(&folder, disk)?;
        let body = rest.fold(target, |body, name| format!("{body}/{name}"));
        let body = body + if self.body.ends_with('/') { "/" } else { "" };
        Some(Self { source: String::new(), negated: self.negated, anchor: Anchor::Root, body })
    }

    fn narrow(&self, path: &str, access: &Access, place: &Place) -> bool {
        let rest = match self.anchor {
            Anchor::Root => Some(path),
            Anchor::Home => beneath(path, &place.home),
            _ => place.in_project(path),
        };
        let body = self.body_for(place, place.windows);
        let floats = self.anchor == Anchor::None && !body.trim_end_matches('/').contains('/');
        // A glob in the path is only covered by a wildcard that covers all it could become.
        let same = |name: &str, segment: &str| {
            if has_marker(name) { segment == "*" } else { name_matches(segment, name) }
        };
        let Some(mut rest) = rest.filter(|_| !has_unknown(path) && !self.climbs()) else { return false };
        let is_of_folders = body.ends_with('/');
        // As in git, taking a folder back out takes out none of its files.
        if self.negated {
            let takes_out =
                !is_of_folders && (access.search.is_none() || access.is_fully_listed || body.ends_with("**"));
            return takes_out && fit(&body, floats, rest, same).names_it;
        }
        let is_file = access.search.is_none() && access.mode != Mode::List;
        if is_of_folders && is_file && self.segments().next_back().is_some_and(|it| it.contains(GLOB_SYNTAX))
        {
            rest = rest.rsplit_once('/').unwrap_or_default().0;
        }
        fit(&body, floats, rest, same).covers
    }

    fn body_for(&self, place: &Place, ignores_case: bool) -> Cow<'_, str> {
        let body = if ignores_case { fold(&self.body) } else { Cow::Borrowed(self.body.as_str()) };
        if place.windows && body.contains('\\') { Cow::Owned(body.replace('\\', "/")) } else { body }
    }

    fn wide(&self, path: &str, access: &Access, place: &Place) -> Truth {
        let (path, body) = (fold(path), self.body_for(place, true));
        let mut body = body.trim_start_matches('/');
        let is_relative = matches!(self.anchor, Anchor::Here | Anchor::None);
        let is_one_name = !body.trim_end_matches("/**").trim_end_matches('/').contains('/');
        let floats =
            !place.is_known() && self.anchor != Anchor::Root || is_relative && is_one_name && !self.climbs();
        let mut bases: Vec<Cow<str>> = match self.anchor {
            Anchor::Root => vec!["".into()],
            Anchor::Home => vec![fold(&place.home)],
            _ => place.bases().map(fold).collect(),
        };
        while let Some(rest) = body.strip_prefix("../") {
            body = rest;
            bases.iter_mut().for_each(|base| *base = base[..base.rfind('/').unwrap_or(0)].to_owned().into());
        }
        let is_outside = bases.iter().all(|base| beneath(&path, base).is_none());
        if is_outside && (floats || (is_relative && body.starts_with("**/"))) {
            // Outside the project, such a pattern holds from where the two paths part.
            let shared = path
                .match_indices('/')
                .map(|(at, _)| &path[..at])
                .rfind(|it| beneath(&bases[0], it).is_some());
            bases.push(shared.unwrap_or_default().to_owned().into());
        }
        let names_project = || beneath(&format!("/{body}"), &fold(&place.base)).is_some();
        if self.anchor == Anchor::Project && (self.looks_absolute() && is_outside || names_project()) {
            bases.push("".into());
        }
        let under = |base: &Cow<str>| self.wide_under(base, body, floats, &path, access);
        let truth = Truth::any(bases.iter().map(under));
        if truth == Truth::Yes || !path.contains(UNKNOWN) {
            return truth;
        }
        // Unknown text can lead anywhere, but a known last name still rules out other files.
        let (name, last) =
            (path.rsplit('/').next().unwrap_or_default(), body.rsplit('/').next().unwrap_or_default());
        let is_other_file = last.contains('.') && !overlap(name, last);
        truth.max(if is_other_file { Truth::Faint } else { Truth::Maybe }.when(access.mode != Mode::Mention))
    }

    fn wide_under(&self, base: &str, body: &str, floats: bool, path: &str, access: &Access) -> Truth {
        let could_match = |name: &str, segment: &str| !name.starts_with(UNKNOWN) && overlap(name, segment);
        let fit = match beneath(path, base) {
            Some(rest) if fit(body, floats, rest, |name, segment| name_matches(segment, name)).covers => {
                return Truth::Yes;
            }
            Some(rest) => fit(body, floats, rest, could_match),
            None => fit(&format!("{base}/{body}"), false, path, could_match),
        };
        if fit.covers {
            return Truth::Maybe;
        }
        let Some(search) =
            access.search.as_ref().filter(|_| !access.is_fully_listed && access.mode != Mode::List)
        else {
            return Truth::No;
        };
        // The folder's files are unknown, so the pattern is taken at its word.
        let last = body.rsplit('/').find(|segment| !segment.is_empty()).unwrap_or("**");
        let is_taken = match search.names.is_empty() {
            true => search.hidden || !last.starts_with('.'),
            false => {
                last == "**"
                    || search
                        .names
                        .iter()
                        .any(|glob| overlap(&as_glob(&format!("x{}", fold(glob))), &format!("x{last}")))
            }
        };
        let names_a_place = !(floats || body.starts_with("**/")) || body.ends_with("/**");
        let rooted = format!("{base}/{}", body.trim_start_matches("**/"));
        match self::fit(&rooted, false, path, could_match).reaches_inside && is_taken {
            true if names_a_place => Truth::Maybe,
            reaches => Truth::Faint.when(reaches && access.mode == Mode::Read),
        }
    }
}

/// Walks the path once, keeping the set of positions that the pattern could be at.
fn fit(body: &str, floats: bool, path: &str, same: impl Fn(&str, &str) -> bool) -> Fit {
    let written = pieces(body, b'/').filter(|segment| !matches!(*segment, "" | "."));
    let segments: Vec<&str> = floats.then_some("**").into_iter().chain(written).collect();
    if segments.len() >= u64::BITS as usize {
        return Fit::default();
    }
    let skip_globstars = |positions: u64| {
        (0..segments.len())
            .fold(positions, |set, at| set | (u64::from(segments[at] == "**") & set >> at) << (at + 1))
    };
    let end = 1 << segments.len();
    let (mut positions, mut covers) = (skip_globstars(1), false);
    for name in pieces(path, b'/').filter(|name| !name.is_empty()) {
        covers |= positions & end != 0;
        if positions == 0 {
            break;
        }
        let moves = segments.iter().enumerate().filter(|(at, _)| positions >> at & 1 == 1);
        positions = skip_globstars(moves.fold(0, |set, (at, segment)| match *segment {
            "**" => set | 1 << at,
            _ => set | u64::from(same(name, segment)) << (at + 1),
        }));
    }
    let names_it = positions & end != 0;
    Fit { covers: covers || names_it, names_it, reaches_inside: covers || positions != 0 }
}
