//! The input fields of the built-in tools, local and hosted.

use crate::conditions::PATH_FIELDS;
use crate::tool::{FILE_CHANGERS, FILE_READERS};

pub fn is_file_tool(tool: &str) -> bool {
    FILE_READERS.contains(&tool) || FILE_CHANGERS.contains(&tool)
}

/// `None` for a tool whose fields are not listed.
pub fn fields_of(tool: &str) -> Option<impl Iterator<Item = &'static str>> {
    let own = match tool {
        "Bash" | "PowerShell" | "Monitor" => {
            "command description timeout timeout_ms run_in_background dangerouslyDisableSandbox restart persistent"
        }
        "Read" => "offset limit pages view_range",
        "Edit" => "old_string new_string replace_all edits",
        "Write" => "content",
        "MultiEdit" => "edits",
        "NotebookEdit" => "cell_id cell_type edit_mode new_source",
        "Glob" => "pattern",
        "Grep" => {
            "pattern glob include type output_mode context head_limit offset multiline -A -B -C -i -n -o"
        }
        "WebFetch" => "url prompt",
        "WebSearch" => "query allowed_domains blocked_domains",
        _ => return None,
    };
    let paths = if is_file_tool(tool) { &PATH_FIELDS[..] } else { &[] };
    Some(paths.iter().copied().chain(own.split(' ')))
}

/// `None` if that is not known.
pub fn has_field(tool: &str, field: &str) -> Option<bool> {
    Some(fields_of(tool)?.any(|it| it == field))
}
