//! The git repository that a folder belongs to, read from its files.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

const LONGEST_POINTER: u64 = 4096;

/// The folder that stands for a project's whole repository, or the project itself if it is in none.
/// A home folder, and any above it, stands for nothing.
pub fn repository_of(project: &str) -> Option<String> {
    let (project, home) = (Path::new(project), std::env::home_dir().unwrap_or_default());
    let root = checkout_of(project).map(|root| main_worktree(root).unwrap_or_else(|| root.to_owned()));
    let is_own =
        |folder: &PathBuf| folder.is_absolute() && folder.parent().is_some() && !home.starts_with(folder);
    let folder = root.into_iter().chain([project.to_owned()]).find(is_own)?;
    // A scope would read a `*` as a wildcard.
    folder.to_str().filter(|folder| !folder.contains('*')).map(str::to_owned)
}

/// If the folder is in a linked worktree: the same folder in the main one.
pub(crate) fn in_main_worktree(folder: &Path) -> Option<PathBuf> {
    let root = checkout_of(folder)?;
    Some(main_worktree(root)?.join(folder.strip_prefix(root).ok()?))
}

fn checkout_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.is_absolute() && folder.join(".git").exists())
}

fn main_worktree(linked: &Path) -> Option<PathBuf> {
    let link = linked.join(".git");
    let entry = follow(&link, "gitdir: ")?;
    // Any folder can claim to be a worktree. It is one only if the repository says so too.
    let is_mutual = follow(&entry.join("gitdir"), "")? == fs::canonicalize(&link).ok()?;
    let common = entry.parent().filter(|list| is_mutual && list.ends_with("worktrees"))?.parent()?;
    Some(if common.ends_with(".git") { common.parent()? } else { common }.to_owned())
}

/// The path that a small file of git's points to.
fn follow(pointer: &Path, prefix: &str) -> Option<PathBuf> {
    let mut text = String::new();
    let file = File::open(Some(pointer).filter(|pointer| pointer.is_file())?).ok()?;
    file.take(LONGEST_POINTER).read_to_string(&mut text).ok()?;
    fs::canonicalize(pointer.parent()?.join(text.strip_prefix(prefix)?.trim_end())).ok()
}
