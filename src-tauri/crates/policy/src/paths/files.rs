//! Which files a word stands for, on the disk as it is.

use std::sync::Arc;

use super::access::{Access, Mode, Search};
use super::kinds::classify;
use super::place::{Place, is_some_home, tidy};
use super::secrets::secrecy;
use crate::arg::{Arg, GLOB_STAR, UNKNOWN, as_glob, has_glob, has_marker, has_unknown};
use crate::class::{Class, Classes};
use crate::truth::Truth;
use crate::wildcard::{could_be, fold};
use crate::words::{listed, pieces};
use crate::{Disk, Entry};

/// How many names one call may look at, for its globs and searches together.
const MAX_NAMES: usize = 20_000;
/// Harmless to read or write.
const STREAMS: &str = "/dev/null /dev/stdin /dev/stdout /dev/stderr /dev/fd/0 /dev/fd/1 /dev/fd/2 /dev/fd/63";

/// Finds the files that words stand for.
pub struct Files<'a> {
    pub place: &'a Place,
    pub disk: Option<&'a dyn Disk>,
    names_left: usize,
}

impl<'a> Files<'a> {
    pub fn new(place: &'a Place, disk: Option<&'a dyn Disk>) -> Self {
        Self { place, disk: disk.filter(|_| !place.remote), names_left: MAX_NAMES }
    }

    pub fn find(
        &mut self,
        word: &Arg,
        cwd: &str,
        mode: Mode,
        search: Option<Arc<Search>>,
    ) -> Vec<(Access, Classes)> {
        let joined = self.place.join(&word.text, cwd);
        if listed!(STREAMS, &joined) && !mode.removes() {
            return Vec::new();
        }
        // What is found may be a folder, and a program that goes into it reads more than the names found.
        let search =
            if mode == Mode::Read { search.or(word.found.clone()) } else { word.found.clone().or(search) };
        let mut paths = Vec::new();
        let mut is_settled = !has_glob(&joined);
        if !is_settled && mode != Mode::Mention && !has_unknown(&joined) {
            is_settled = self.expand(&joined, &mut paths) && !paths.is_empty();
            // The shell would hand such a name to the program as a flag.
            let is_flag = |path: &String| path.strip_prefix(cwd).is_some_and(|name| name.starts_with("/-"));
            let may_match_dots = pieces(&joined, b'/').any(|name| has_glob(name) && could_be(name, ".."));
            if may_match_dots || (word.text.starts_with(crate::arg::is_marker) && paths.iter().any(is_flag)) {
                paths.push(format!("/{UNKNOWN}"));
            }
        }
        // What a deletion sweeps up is told by the glob itself.
        if paths.is_empty() || !is_settled || mode.removes() {
            paths.push(joined);
        }
        paths.into_iter().map(|path| self.access(word, &path, mode, search.clone())).collect()
    }

    fn access(
        &mut self,
        word: &Arg,
        joined: &str,
        mode: Mode,
        search: Option<Arc<Search>>,
    ) -> (Access, Classes) {
        let mut access =
            Access { splits: word.splits, search, ..Access::plain(mode, &word.text, tidy(joined)) };
        // Deleting or moving a link leaves its target alone.
        let (followed, name) = match joined.rsplit_once('/') {
            Some((folder, name)) if mode.removes() && !matches!(name, "" | "." | "..") => (folder, name),
            Some((folder, name)) if has_marker(name) => (folder, name),
            _ => (joined, ""),
        };
        access.target =
            self.place.target(followed, self.disk).map(|target| tidy(&format!("{target}/{name}")));
        let has_short_name = |name: &str| {
            name.split_once('~').is_some_and(|(_, n)| n.starts_with(|c: char| c.is_ascii_digit()))
        };
        if self.place.windows && self.place.in_project(&access.path).is_some_and(has_short_name) {
            access.target = Some(format!("/{UNKNOWN}"));
        }
        let mut hidden_secret = Truth::No;
        if let Some(search) = access.search.clone().filter(|_| mode == Mode::Read) {
            hidden_secret = self.look_inside(&mut access, &search);
        }
        let mut classes = classify(&access, self.place);
        // A folder of sources may well be called `token` or `credentials`: its files tell.
        let is_named_secret = classes.get(Class::Secret) == Truth::Yes && mode == Mode::Read;
        if is_named_secret && access.search.is_none() && classes.get(Class::ProjectFile) == Truth::Yes {
            hidden_secret = self.look_inside(&mut access, &Search::everything());
        }
        // `rm -rf` of a file deletes one file.
        let is_swept = classes.get(Class::DeletedWork) == Truth::Yes && word.found.is_none();
        if is_swept
            && !name.is_empty()
            && !access.is_filtered()
            && self.entry(&access.path).is_some_and(|it| !it.is_folder)
        {
            access.search = None;
            classes = classify(&access, self.place);
        }
        if access.is_fully_listed
            && !access.inside.is_empty()
            && classes.get(Class::ProjectFile) == Truth::Yes
        {
            let is_secret = classes.get(Class::Secret) == Truth::Yes && hidden_secret != Truth::No;
            classes.set(Class::Secret, is_secret.into());
        }
        classes.raise(Class::Secret, hidden_secret);
        if access.inside.iter().any(|path| self.place.in_project(path).is_none()) {
            classes.set(Class::ProjectFile, Truth::No);
        }
        (access, classes)
    }

    /// Lists what a search would read, and says whether credentials are among it.
    fn look_inside(&mut self, access: &mut Access, search: &Search) -> Truth {
        let root = access.target.as_ref().unwrap_or(&access.path).clone();
        let is_listable =
            !has_marker(&root) && root != "/" && root != self.place.home && !is_some_home(&root);
        let top = if is_listable { self.entries(&root) } else { None };
        let named = Truth::any(search.names.iter().map(|glob| secrecy(&as_glob(glob))));
        let if_found =
            if search.seeks_secrets || named >= Truth::Maybe { Truth::Maybe } else { Truth::Faint };
        let Some(top) = top else {
            // Unseen, the top of a project is where `.env` lives.
            let is_top = self.place.bases().any(|base| super::beneath(base, &root).is_some());
            let is_file = !is_top
                && root.rsplit('/').next().is_some_and(|name| name.contains('.') && !has_marker(name));
            let is_suspect = (is_top && search.takes(".env")) || self.place.remote || self.names_left == 0;
            let by_filter = if named == Truth::Yes { Truth::Maybe } else { named };
            access.is_fully_listed = is_file;
            return by_filter.max(Truth::Faint.when(is_suspect && search.names.is_empty())).when(!is_file);
        };
        let mut folders = std::collections::VecDeque::from([(root.clone(), Some(top))]);
        let mut hidden_secret = Truth::No;
        while let Some((folder, entries)) = folders.pop_front() {
            for entry in entries.or_else(|| self.entries(&folder)).unwrap_or_default() {
                let path = format!("{folder}/{}", entry.name);
                let target = if entry.is_link
                    && (search.follows_links || (search.opens_links && search.takes(&entry.name)))
                {
                    self.place.target(&path, self.disk)
                } else {
                    None
                };
                if let Some(target) = target {
                    folders.extend(self.place.in_project(&target).map(|_| (target.clone(), None)));
                    hidden_secret = hidden_secret.max(if_found.when(secrecy(&target) != Truth::No));
                    access.inside.push(target);
                } else if entry.is_folder && search.enters(&entry.name) {
                    // `xargs` would cut such a path into two.
                    hidden_secret =
                        hidden_secret.max(Truth::Faint.when(entry.name.ends_with([' ', '\t', '\n', '.'])));
                    folders.push_back((path, None));
                } else if !entry.is_folder && !entry.is_link && search.takes(&entry.name) {
                    let is_secret = secrecy(self.place.in_project(&path).unwrap_or(&path)) != Truth::No;
                    let may_be_skipped =
                        search.honours_gitignore && search.names.is_empty() && entry.name.starts_with('.');
                    hidden_secret = hidden_secret
                        .max(if may_be_skipped { Truth::Faint } else { if_found }.when(is_secret));
                    access.inside.push(path);
                }
            }
        }
        access.is_fully_listed = self.names_left > 0;
        hidden_secret.max(Truth::Faint.when(!access.is_fully_listed))
    }

    /// What is at this path, if anything is.
    pub fn entry(&mut self, path: &str) -> Option<Entry> {
        let (folder, name) = path.rsplit_once('/').filter(|_| !has_marker(path))?;
        self.entries(folder)?.into_iter().find(|entry| entry.name == name)
    }

    fn entries(&mut self, folder: &str) -> Option<Vec<Entry>> {
        let folder = if folder.is_empty() { "/" } else { folder };
        let mut entries = self.disk.filter(|_| self.names_left > 0)?.entries(&self.place.native(folder))?;
        entries.truncate(self.names_left);
        self.names_left = self.names_left.saturating_sub(entries.len() + 1);
        for entry in entries.iter_mut().filter(|_| self.place.windows) {
            entry.name = fold(&entry.name).into_owned();
        }
        Some(entries)
    }

    /// Adds the paths that a glob matches, and says whether that is all of them.
    fn expand(&mut self, glob: &str, paths: &mut Vec<String>) -> bool {
        *paths = vec![String::new()];
        let mut must_exist = false;
        for segment in glob.split('/').skip(1) {
            must_exist |= has_glob(segment);
            let mut next = Vec::new();
            while let Some(folder) = paths.pop() {
                if !must_exist || matches!(segment, "" | "." | "..") {
                    next.push(format!("{folder}/{segment}"));
                    continue;
                }
                // In zsh, and in bash with `globstar`, `**` goes to any depth.
                let is_deep = segment.len() == 2 && segment.chars().all(|c| c == GLOB_STAR);
                for entry in self.entries(&folder).unwrap_or_default() {
                    if could_be(segment, &entry.name) {
                        let found = if is_deep && entry.is_folder { &mut *paths } else { &mut next };
                        found.push(format!("{folder}/{}", entry.name));
                    }
                }
                next.extend(is_deep.then_some(folder));
            }
            *paths = next;
        }
        if self.names_left == 0 {
            paths.push(format!("/{UNKNOWN}"));
        }
        self.names_left > 0
    }
}
