//! An agent's text, made safe to show.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

/// Control, format and unassigned characters, every space but the plain one, and whatever else draws as nothing.
static UNSEEN: LazyLock<Regex> =
    LazyLock::new(|| compile(r"[\p{Other}\p{Separator}\p{Default_Ignorable_Code_Point}\x{2800}--[ \n\t]]"));

/// The first group, if it matched, names the secret and stays.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"(?x-u)
          -----BEGIN[\ A-Z]*PRIVATE\ KEY[\ A-Z]*-----(?u:[^\x00])*?(?:-----END[\ A-Z]*-----|\z)
        | \b(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|pypi-|hf_|whsec_|sayso_(?:key|invite)_|AIza|ya29\.)[\w-]{16,}
        | \b(?:AKIA|ASIA)[A-Z0-9]{16}\b
        | \beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*
        | (?i:
            ( \b(?:bearer|authorization:\ ?(?:basic|token))\ +
            | (?:secret|token|passw(?:or)?d|passphrase|pwd|credentials?|cookie|(?:api|access|private|secret|auth)[_-]?key)
              (?:\\?["'])?\ ?[=:]\ ?
            | --(?:[a-z]+-)*(?:secret|token|password|api-key)\ +
            | \b(?:mysql\w*(?:\ (?u:[^\n|;&])*?)??\ -p|sshpass\ -p\ ?)
            | \ (?:-u|--user)\ ["']?[\w.@-]+:
            )
            (?u: \\"[^"\\]+\\" | "[^"\n]+" | '[^'\n]+' | [^\s"'\\&;,(){}\[\]]+ )
          )
        | (://[\w.~%+-]*:)(?u:[^\s/@"\\])+(@)
        "#,
    )
});

#[expect(clippy::unwrap_used, reason = "the patterns are constants that the tests compile")]
fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap()
}

/// Spells out each character that could hide or reorder text, as in `⟨U+202E⟩`. Line ends and tabs stay.
pub fn visible(text: &str) -> Cow<'_, str> {
    replace_unseen(text, |unseen| format!("⟨U+{:04X}⟩", u32::from(unseen)))
}

/// Like [`visible`], on one line.
pub fn visible_line(text: &str) -> String {
    visible(text).replace('\n', "⏎").replace('\t', "⇥")
}

/// JSON with the same meaning, in which such characters are escapes, so that it is safe on a terminal too.
pub fn visible_json(json: &str) -> Cow<'_, str> {
    replace_unseen(json, |unseen| {
        unseen.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
    })
}

fn replace_unseen(text: &str, spell: impl Fn(char) -> String) -> Cow<'_, str> {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')) {
        return Cow::Borrowed(text);
    }
    UNSEEN.replace_all(text, |found: &Captures| found[0].chars().map(&spell).collect::<String>())
}

pub(crate) const MASK: &str = "••••";

/// Hides what looks like a key, a token or a password. Mask before cutting a text short.
pub fn masked(text: &str) -> Cow<'_, str> {
    SECRET.replace_all(text, |found: &Captures| {
        let kept = |group| found.get(group).map_or("", |kept| kept.as_str());
        [kept(1), kept(2), MASK, kept(3)].concat()
    })
}

/// The field that says most about an input, such as its command or path, else all of it.
pub fn gist(input_json: &str) -> String {
    const TELLING_FIELDS: [&str; 7] =
        ["command", "file_path", "notebook_path", "url", "pattern", "query", "path"];
    let input: Value = serde_json::from_str(input_json).unwrap_or_default();
    TELLING_FIELDS.iter().find_map(|field| input.get(field)?.as_str()).unwrap_or(input_json).to_owned()
}

/// At most `limit` characters, followed by how many more there are.
pub fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((cut, _)) => format!("{}… (+{} characters)", &text[..cut], text[cut..].chars().count()).into(),
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn characters_that_hide_text_are_spelled_out() {
        let text = "a\u{1b}[2K\r\u{202e}b\u{200b}\u{a0}\u{e0041}\u{9b}\u{3164} é😀\n\tc";
        assert_eq!(
            visible(text),
            "a⟨U+001B⟩[2K⟨U+000D⟩⟨U+202E⟩b⟨U+200B⟩⟨U+00A0⟩⟨U+E0041⟩⟨U+009B⟩⟨U+3164⟩ é😀\n\tc"
        );
        assert_eq!(visible_line("a\nb"), "a⏎b");
        let json = serde_json::to_string(text).unwrap();
        assert!(!visible_json(&json).contains(['\u{202e}', '\u{9b}']));
        assert_eq!(serde_json::from_str::<String>(&visible_json(&json)).unwrap(), text);
    }

    #[test]
    fn secrets_are_masked_and_the_rest_stays() {
        let key = format!("sk-ant-{}", "a1".repeat(12));
        for (text, expected) in [
            (&*format!("use {key} now"), "use •••• now"),
            ("curl -H 'Authorization: Bearer abc.def' x", "curl -H 'Authorization: Bearer ••••' x"),
            ("DB_PASSWORD='two words' make", "DB_PASSWORD=•••• make"),
            ("AWS_SECRET_ACCESS_KEY=abc/def aws s3 ls", "AWS_SECRET_ACCESS_KEY=•••• aws s3 ls"),
            ("psql postgres://app:hunter2@db/x", "psql postgres://app:••••@db/x"),
            ("login --password hunter2 -v", "login --password •••• -v"),
            ("curl -u me:hunter2 x", "curl -u me:•••• x"),
            ("mysql -h db -phunter2", "mysql -h db -p••••"),
            ("mysql -phunter2 app", "mysql -p•••• app"),
            (r#"{"api_key":"hunter2","n":1}"#, r#"{"api_key":••••,"n":1}"#),
            ("x\n-----BEGIN RSA PRIVATE KEY-----\nabc", "x\n••••"),
            ("git commit -m 'count tokens' && mkdir -p a", "git commit -m 'count tokens' && mkdir -p a"),
        ] {
            assert_eq!(masked(text), expected);
        }
    }

    #[test]
    fn a_cut_says_how_much_is_missing() {
        assert_eq!(shortened("ééééé", 2), "éé… (+3 characters)");
        assert_eq!(shortened("éé", 2), "éé");
    }
}
