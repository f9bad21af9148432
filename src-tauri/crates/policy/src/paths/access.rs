//! What a call does to a file, and how it goes through a folder.

use std::sync::Arc;

use crate::arg::{as_glob, has_unknown};
use crate::wildcard::{could_be, fold};
use crate::words::listed;

/// Left out by a search that honours `.gitignore`, in nearly every project.
const USUALLY_IGNORED: &str = "node_modules target __pycache__ .venv venv";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Sees names and sizes only.
    List,
    Read,
    Write,
    Delete,
    /// Takes it away to another name.
    Move,
    /// Names it to a program that Sayso knows nothing about.
    Mention,
}

impl Mode {
    pub fn shows_content(self) -> bool {
        matches!(self, Self::Read | Self::Mention)
    }

    pub fn removes(self) -> bool {
        matches!(self, Self::Delete | Self::Move)
    }

    pub fn changes(self) -> bool {
        self == Self::Write || self.removes()
    }

    pub fn may_change(self) -> bool {
        self.changes() || self == Self::Mention
    }
}

/// How a program goes through a folder.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Search {
    /// Globs of which a file's name must match one. Empty for every file.
    pub names: Vec<String>,
    /// Globs for names of files that it leaves out.
    pub skipped: Vec<String>,
    pub skipped_folders: Vec<String>,
    /// Takes in names that start with a dot.
    pub hidden: bool,
    pub honours_gitignore: bool,
    pub follows_links: bool,
    /// Reads the links that it takes, without going through any others.
    pub opens_links: bool,
    /// Other tests, such as age, narrow it further.
    pub selective: bool,
    /// What it looks for speaks of credentials.
    pub seeks_secrets: bool,
}

impl Search {
    pub fn everything() -> Self {
        Self { hidden: true, ..Self::default() }
    }

    /// The same, ready to be shared by several operands.
    pub fn whole() -> Arc<Self> {
        Arc::new(Self::everything())
    }

    pub fn takes(&self, name: &str) -> bool {
        // Unlike the shell's globs, these match a leading dot.
        let fits =
            |glob: &String| could_be(&as_glob(&format!("x{}", fold(glob))), &format!("x{}", fold(name)));
        let is_wanted = if self.names.is_empty() {
            self.hidden || !name.starts_with('.')
        } else {
            self.names.iter().any(fits)
        };
        is_wanted && !self.skipped.iter().any(|glob| crate::wildcard::matches(glob, name))
    }

    pub(super) fn enters(&self, name: &str) -> bool {
        let is_left_out = name == ".git"
            || (self.honours_gitignore && listed!(USUALLY_IGNORED, name))
            || self.skipped_folders.iter().any(|glob| crate::wildcard::matches(glob, name));
        !is_left_out && (self.hidden || !name.starts_with('.') || self.takes(name))
    }
}

#[derive(Debug, Clone)]
pub struct Access {
    pub mode: Mode,
    /// As the call spells it.
    pub written: String,
    pub path: String,
    /// Where links lead it, if elsewhere.
    pub target: Option<String>,
    /// It may stand for several files.
    pub splits: bool,
    /// Present if it reaches into a folder.
    pub search: Option<Arc<Search>>,
    /// The files that a search would read, as far as they could be listed.
    pub inside: Vec<String>,
    pub is_fully_listed: bool,
}

impl Access {
    pub fn forms(&self) -> impl Iterator<Item = &str> {
        [Some(&self.path), self.target.as_ref()].into_iter().flatten().map(String::as_str)
    }

    pub fn is_vague(&self) -> bool {
        self.forms().any(has_unknown)
    }

    pub fn is_filtered(&self) -> bool {
        self.search.as_ref().is_some_and(|search| search.selective || !search.names.is_empty())
    }

    /// One of the files inside.
    pub fn to(&self, path: &str) -> Self {
        Self::plain(self.mode, path, path.to_owned())
    }

    pub(super) fn plain(mode: Mode, written: &str, path: String) -> Self {
        let written = written.to_owned();
        Self {
            mode,
            written,
            path,
            target: None,
            splits: false,
            search: None,
            inside: Vec::new(),
            is_fully_listed: false,
        }
    }
}
