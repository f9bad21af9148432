//! The files that an `apply_patch` touches.

use std::collections::BTreeSet;

use serde_json::json;

use crate::local::translated::Reading;

#[derive(Default)]
struct Change<'a> {
    path: &'a str,
    verb: &'a str,
    old: String,
    new: String,
}

/// One reading for each file. Codex trims a line before it looks for a header, so this does too, even
/// inside a hunk: a file too many can only make the verdict stricter.
pub fn readings(patch: &str) -> Vec<Reading> {
    let mut changes: Vec<Change> = Vec::new();
    let mut doubt = None;
    for line in patch.lines() {
        let header = line.trim().strip_prefix("*** ").and_then(|header| header.split_once(':'));
        match header.map(|(verb, path)| (verb, path.strip_prefix(' ').unwrap_or(path))) {
            Some((verb @ ("Add File" | "Update File" | "Delete File" | "Move to"), path)) => {
                changes.push(Change { path, verb, ..Change::default() });
            }
            Some(_) if !line.starts_with(' ') => {
                doubt = Some(Reading::Doubt("The patch has a header that Sayso does not know."));
            }
            _ => {
                let (Some(change), Some((sign, text))) = (changes.last_mut(), line.split_at_checked(1))
                else {
                    continue;
                };
                for (side, signs) in [(&mut change.old, ["-", " "]), (&mut change.new, ["+", " "])] {
                    if signs.contains(&sign) {
                        side.extend([text, "\n"]);
                    }
                }
            }
        }
    }
    let each = changes.iter().flat_map(|change| spellings(change.path).map(|path| change.reading(&path)));
    each.chain(doubt).collect()
}

/// The files that a path may stand for. Codex joins a relative one as a URL, which drops tabs and line breaks.
pub fn spellings(path: &str) -> impl Iterator<Item = String> {
    let joined = path.replace(['\t', '\r', '\n'], "");
    let trimmed = joined.trim_matches(|c| c <= ' ').to_owned();
    BTreeSet::from([path.to_owned(), path.trim().to_owned(), joined, trimmed]).into_iter().rev()
}

impl Change<'_> {
    fn reading(&self, path: &str) -> Reading {
        match self.verb {
            // No common tool deletes, and the engine knows this one.
            "Delete File" => {
                Reading::As("apply_patch", json!({ "command": format!("*** Delete File: {path}") }))
            }
            "Add File" => Reading::As("Write", json!({ "file_path": path, "content": self.new })),
            _ => Reading::As(
                "Edit",
                json!({ "file_path": path, "old_string": self.old, "new_string": self.new }),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(patch: &str) -> Vec<String> {
        let name = |reading| match reading {
            Reading::As(tool, input) => match input["file_path"].as_str() {
                Some(path) => format!("{tool} {path}"),
                None => input["command"].as_str().unwrap().to_owned(),
            },
            other => format!("{other:?}").chars().take(5).collect(),
        };
        readings(patch).into_iter().map(name).collect()
    }

    #[test]
    fn every_file_is_found_however_the_patch_is_laid_out() {
        let patch = "*** Begin Patch\n*** Add File: a\n+*** Add File: text\n  *** Delete File: b c  \r\n\
            *** Update File: d\n*** Move to: ../e\n@@\n-x\n+y\n*** End of File\n*** End Patch";
        assert_eq!(files(patch), ["Write a", "*** Delete File: b c", "Edit d", "Edit ../e"]);
        assert_eq!(files("*** Add File:  a"), ["Write a", "Write  a"]);
        assert_eq!(files("*** Link File: a\n*** Delete File: b"), ["*** Delete File: b", "Doubt"]);
        assert_eq!(files("*** Add File: a\tb\rc"), ["Write abc", "Write a\tb\rc"]);
        assert!(files("no patch").is_empty());
    }

    #[test]
    fn a_rule_can_see_what_is_written() {
        assert_eq!(
            readings("*** Update File: a\n@@\n kept\n-old\n+new"),
            [Reading::As(
                "Edit",
                json!({ "file_path": "a", "old_string": "kept\nold\n", "new_string": "kept\nnew\n" })
            )]
        );
    }
}
