//! The form in which inputs and searches are compared.

/// An input as a search sees it: without JSON's escapes, in lower case.
pub fn searchable(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        text += &rest[..at];
        rest = &rest[at..];
        let decoded = |length: usize| {
            let escape = rest.get(..length)?;
            Some((serde_json::from_str::<char>(&format!("\"{escape}\"")).ok()?, length))
        };
        let (character, length) = match rest.as_bytes().get(1) {
            Some(b'n') => ('\n', 2),
            Some(b't') => ('\t', 2),
            Some(plain @ (b'"' | b'\\' | b'/')) => (char::from(*plain), 2),
            _ => [2, 6, 12].into_iter().find_map(decoded).unwrap_or(('\\', 1)),
        };
        text.push(character);
        rest = &rest[length..];
    }
    folded(text + rest)
}

pub fn folded(mut text: String) -> String {
    if text.is_ascii() {
        text.make_ascii_lowercase();
        return text;
    }
    // Letter by letter, since a final sigma would make a word fold differently from its start.
    text.chars().flat_map(char::to_lowercase).map(|c| if c == 'ς' { 'σ' } else { c }).collect()
}
