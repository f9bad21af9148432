//! Finding a file or a folder by typing its path.

use std::fs;
use std::path::{Path, PathBuf, is_separator};

use sayso_desk::Error;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{ApiError, ErrorCode, Result, Scene};

const MOST_ENTRIES: usize = 200;

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct TypedPath {
    /// A folder, and after its last separator a part of a name in it.
    pub path: String,
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct Folder {
    /// Present unless a part of a name was typed.
    pub path: Option<String>,
    pub parent: Option<String>,
    /// The very name comes first, and hidden ones last.
    pub entries: Vec<FolderEntry>,
    /// How many entries are left out.
    pub more: usize,
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct FolderEntry {
    pub name: String,
    /// A folder's ends in a separator.
    pub path: String,
    pub is_folder: bool,
}

pub fn list(_: &Scene, TypedPath { path }: TypedPath) -> Result<Folder> {
    let typed = unquoted(&path);
    let (folder, part) = typed.split_at(typed.rfind(is_separator).map_or(typed.len(), |at| at + 1));
    let (folder, wanted) = (existing(folder)?, part.to_lowercase());
    let names = fs::read_dir(&folder).map_err(Error::at(&folder))?.flatten();
    let mut names: Vec<String> = names.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| name.to_lowercase().contains(&wanted));
    names.sort_by_cached_key(|name| (name != part, name.starts_with('.'), name.to_lowercase()));

    let as_folder = |path: &Path| path.join("").display().to_string();
    let entry = |name: String| {
        let path = folder.join(&name);
        let is_folder = path.is_dir();
        FolderEntry {
            name,
            path: if is_folder { as_folder(&path) } else { path.display().to_string() },
            is_folder,
        }
    };
    Ok(Folder {
        path: part.is_empty().then(|| as_folder(&folder)),
        parent: folder.parent().map(as_folder),
        more: names.len().saturating_sub(MOST_ENTRIES),
        entries: names.into_iter().take(MOST_ENTRIES).map(entry).collect(),
    })
}

/// Windows copies a path in quotes.
fn unquoted(text: &str) -> &str {
    text.trim().trim_matches('"')
}

/// A file or folder as a person types it. Pipes and devices are refused, since reading one may never end.
pub(super) fn existing(text: &str) -> Result<PathBuf> {
    let path = PathBuf::from(unquoted(text));
    let in_home = path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    let path = Some(in_home.unwrap_or(path)).filter(|path| path.is_dir() || path.is_file());
    path.filter(|path| path.is_absolute()).ok_or_else(|| {
        ApiError::new(
            ErrorCode::NotFound,
            format!(
                "There is no file or folder at \"{}\". Give its path in full, or from ~.",
                unquoted(text)
            ),
        )
    })
}
