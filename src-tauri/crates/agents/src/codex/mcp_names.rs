//! Codex adds a hash to the name of an MCP server or tool that collides with another, or that it has cut.

use std::sync::LazyLock;

use regex::Regex;

use crate::local::translated::Reading;

static HASH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(?:_[0-9a-f]{12})+(__|$)").expect("the pattern is valid"));
/// Codex cuts at 128 bytes, and then drops the underscores between server and tool but two.
const MAY_BE_CUT_FROM: usize = 120;

pub fn readings(name: &str) -> Vec<Reading> {
    // Spares nearly every call the compiling of the pattern.
    if !name.split('_').any(|part| part.len() == 12 && part.bytes().all(|byte| byte.is_ascii_hexdigit())) {
        return vec![Reading::Unchanged];
    }
    let plain = HASH.replace_all(name, "$1");
    let mut readings = vec![Reading::Unchanged];
    if plain != name {
        readings.push(Reading::AlsoNamed(plain.into_owned()));
        if name.len() >= MAY_BE_CUT_FROM {
            readings.push(Reading::Doubt("Codex has cut the tool's name, so a rule may mean it."));
        }
    }
    readings
}
