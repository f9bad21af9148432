//! Additions to a policy's text that leave the rest of it as its author wrote it.

use serde_json::{Value, json};

use crate::format::one_line;
use crate::load_error::Locator;
use crate::rules::BUILT_IN;
use crate::{Policy, Span};

impl Policy {
    /// Appends rules, one a line.
    pub fn with_rules(&self, rules: &[Value]) -> Result<Self, String> {
        if rules.is_empty() {
            return Ok(self.clone());
        }
        let (text, document) = (self.text(), self.to_json());
        let lines: Vec<_> = rules.iter().map(one_line).collect();
        let outer = gap_before_last(text, &[], &document);
        let new_list = || {
            let inner = format!("{outer}{}", outer.trim_start_matches(['\r', '\n']));
            let inner = if outer.contains('\n') { &inner } else { outer };
            format!("[{inner}{}{outer}]", lines.join(&format!(",{inner}")))
        };
        reload(&match &document["rules"] {
            Value::Array(old) if old.is_empty() => replaced(text, span(text, &["rules"]), &new_list()),
            Value::Null => appended(text, &[], &document, &[format!("\"rules\": {}", new_list())]),
            old => appended(text, &["rules"], old, &lines),
        })
    }

    /// Adds an exception to a rule of the author's, or to the preset that a built-in rule belongs to.
    pub fn with_exception(&self, rule_id: &str, fields: &Value) -> Result<Self, String> {
        let (text, document) = (self.text(), self.to_json());
        let preset = BUILT_IN.iter().find(|rule| rule.id == rule_id).map(|rule| rule.group());
        let list = if preset.is_some() { "include" } else { "rules" };
        let is_owner = |entry: &Value| match preset {
            Some(preset) => entry == preset || entry["preset"] == preset,
            None => entry["id"] == rule_id,
        };
        let mut entries = document[list].as_array().into_iter().flatten().enumerate();
        let (index, owner) = entries
            .find(|(_, entry)| is_owner(entry))
            .ok_or_else(|| format!("the rule `{rule_id}` takes no exception"))?;
        let (index, added) = (index.to_string(), one_line(fields));
        let (at_owner, at_except) = ([list, &index], [list, &index, "except"]);
        reload(&match &owner["except"] {
            _ if owner.is_string() => replaced(
                text,
                span(text, &at_owner),
                &one_line(&json!({ "preset": owner, "except": [fields] })),
            ),
            Value::Null => appended(text, &at_owner, owner, &[format!("\"except\": [{added}]")]),
            old @ Value::Array(_) => appended(text, &at_except, old, &[added]),
            _ => {
                let (start, end) = span(text, &at_except);
                replaced(text, (start, end), &format!("[{}, {added}]", &text[start..end]))
            }
        })
    }

    pub fn with_version(&self, version: u64) -> Result<Self, String> {
        reload(&replaced(self.text(), span(self.text(), &["version"]), &version.to_string()))
    }

    /// Where a rule of the author's has this key in the text, else where the rule is.
    pub fn span_in_rule(&self, rule_id: &str, key: &str) -> Option<Span> {
        let index = self.rules().authored().position(|rule| rule.id == rule_id)?;
        Some(span(self.text(), &["rules", &index.to_string(), key]))
    }

    /// An id made of these words that neither a rule nor `taken` has yet.
    pub fn unused_id(&self, words: &str, taken: &[String]) -> String {
        let words =
            words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| (1..24).contains(&word.len()));
        let stem = words.take(5).collect::<Vec<_>>().join("-").to_lowercase();
        let numbered =
            (1..).map(|number| if number == 1 { stem.clone() } else { format!("{stem}-{number}") });
        let mut unused = numbered.filter(|id| !taken.contains(id) && self.rule_ids().all(|used| used != id));
        unused.next().unwrap_or_default()
    }
}

fn reload(text: &str) -> Result<Policy, String> {
    Policy::parse(text).map_err(|error| error.problem)
}

fn span(text: &str, path: &[&str]) -> Span {
    Locator::new(text).span(path)
}

fn replaced(text: &str, (start, end): Span, new: &str) -> String {
    [&text[..start], new, &text[end..]].concat()
}

/// Adds members to the list or object at this path, set off like its last one.
fn appended(text: &str, path: &[&str], container: &Value, members: &[String]) -> String {
    let gap = gap_before_last(text, path, container);
    let end = text[..span(text, path).1 - 1].trim_end().len();
    replaced(text, (end, end), &members.iter().map(|member| format!(",{gap}{member}")).collect::<String>())
}

/// The line end and indentation of a container's last member, or a space if that is on the container's first line.
fn gap_before_last<'t>(text: &'t str, path: &[&str], container: &Value) -> &'t str {
    let last = match container {
        Value::Array(items) => items.len().saturating_sub(1).to_string(),
        other => other.as_object().and_then(|fields| fields.keys().next_back().cloned()).unwrap_or_default(),
    };
    let before = &text[span(text, path).0..span(text, &[path, &[&last]].concat()).0];
    let Some(line_end) = before.rfind('\n') else { return " " };
    let line = &before[before[..line_end].trim_end_matches('\r').len()..];
    &line[..line.len() - line.trim_start().len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    const ADDED: &str = r#"{ "id": "b", "effect": "allow", "tool": "y" }"#;

    #[test]
    fn a_rule_is_added_in_the_manner_of_the_file() {
        let old = r#"{"id":"a",   "effect":"ask","tool":"x"}"#;
        let start = "\u{feff}{\r\n\t\"version\": 1,\r\n\t\"default\": \"ask\"";
        for (before, after) in [
            (String::new(), format!(",\r\n\t\"rules\": [\r\n\t\t{ADDED}\r\n\t]")),
            (",\r\n\t\"rules\": [ ]".into(), format!(",\r\n\t\"rules\": [\r\n\t\t{ADDED}\r\n\t]")),
            (format!(",\"rules\":[\n {old}\n]"), format!(",\"rules\":[\n {old},\n {ADDED}\n]")),
            (format!(",\"rules\":[{old}]"), format!(",\"rules\":[{old}, {ADDED}]")),
        ] {
            let policy = Policy::parse(&format!("{start}{before}\r\n}}")).unwrap();
            let amended = policy.with_rules(&[serde_json::from_str(ADDED).unwrap()]).unwrap();
            assert_eq!(amended.text(), format!("{start}{after}\r\n}}"));
        }
    }

    #[test]
    fn exceptions_join_those_that_are_there() {
        let fields = |n: u8| json!({ "n": { "const": n } });
        let rule = json!({ "id": "a", "effect": "ask", "tool": "x", "except": fields(0) });
        let mut policy = Policy::starter().with_rules(&[rule]).unwrap().with_version(12).unwrap();
        for (id, n) in [("a", 1), ("a", 2), ("secrets/files", 3), ("secrets/commands", 4)] {
            policy = policy.with_exception(id, &fields(n)).unwrap();
        }
        let document = policy.to_json();
        assert_eq!(document["version"], 12);
        assert_eq!(document["rules"][0]["except"], json!([fields(0), fields(1), fields(2)]));
        assert_eq!(document["include"][1], json!({ "preset": "secrets", "except": [fields(3), fields(4)] }));
        assert!(policy.with_exception("guard/agent-settings", &fields(5)).is_err());
        assert_eq!(policy.unused_id("A", &["a-2".into()]), "a-3");
    }
}
