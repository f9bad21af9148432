//! The log in forms that leave the machine.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use ts_rs::TS;

use crate::text::{MASK, masked, visible, visible_json};
use crate::{Record, Result};

const COLUMNS: [&str; 18] = [
    "call",
    "at",
    "source",
    "session_id",
    "project",
    "tool_use_id",
    "tool_name",
    "effect",
    "status",
    "rule_id",
    "reason_code",
    "actor",
    "channel",
    "approval_id",
    "policy_version",
    "wrote_back",
    "cwd",
    "input",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum ExportFormat {
    Jsonl,
    Csv,
}

impl ExportFormat {
    pub fn header(self) -> String {
        match self {
            Self::Jsonl => String::new(),
            Self::Csv => COLUMNS.join(",") + "\r\n",
        }
    }

    /// One call, with its line end.
    pub fn line(self, record: &Record) -> Result<String> {
        let json = serde_json::to_string(&record.log_line())?;
        if self == Self::Jsonl {
            return Ok(visible_json(&json).into_owned() + "\n");
        }
        let fields: std::collections::HashMap<String, &RawValue> = serde_json::from_str(&json)?;
        Ok(COLUMNS.map(|name| fields.get(name).map_or_else(String::new, |value| cell(value))).join(",")
            + "\r\n")
    }
}

fn cell(value: &RawValue) -> String {
    let text = match serde_json::from_str::<String>(value.get()) {
        Ok(text) => visible(&text).into_owned(),
        Err(_) if value.get().starts_with('{') => visible_json(value.get()).into_owned(),
        Err(_) => return value.get().replace("null", ""),
    };
    // A spreadsheet runs a formula even in quotes, and rewrites what looks like a number.
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let needs_guard = is_formula || text.starts_with(['\t', '\n']) || text.trim().parse::<f64>().is_ok();
    format!("\"{}{}\"", if needs_guard { "'" } else { "" }, text.replace('"', "\"\""))
}

impl Record {
    /// Hides what looks like a key, a token or a password. An input without any stays as it was sent.
    pub fn masked(mut self) -> Result<Self> {
        if let Some(raw) = &mut self.call.input {
            let mut input =
                sayso_policy::Input::from_raw(raw).map(|it| it.value().clone()).unwrap_or_default();
            if mask(&mut input) || input.is_null() {
                *raw = to_raw_value(&input)?;
            }
        }
        if let Some(title) = &mut self.call.session.title {
            *title = masked(title).into_owned();
        }
        Ok(self)
    }
}

/// Returns whether it hid anything.
fn mask(value: &mut Value) -> bool {
    match value {
        Value::String(text) => {
            let hidden = masked(text).into_owned();
            hidden != std::mem::replace(text, hidden.clone())
        }
        Value::Array(items) => {
            let mut follows_secret_flag = false;
            let each = |item: &mut Value| {
                let is_flag =
                    item.as_str().is_some_and(|word| word.starts_with("--") && hides_next(word, " "));
                let is_secret = std::mem::replace(&mut follows_secret_flag, is_flag);
                (is_secret && hide(item)) || mask(item)
            };
            items.iter_mut().map(each).filter(|hid| *hid).count() > 0
        }
        Value::Object(fields) => {
            let is_secret = |name: &str| hides_next(name, "=") || name.eq_ignore_ascii_case("authorization");
            fields
                .iter_mut()
                .map(|(name, value)| (is_secret(name) && hide(value)) || mask(value))
                .filter(|hid| *hid)
                .count()
                > 0
        }
        _ => false,
    }
}

/// Whether this name says that what follows it is a secret.
fn hides_next(name: &str, separator: &str) -> bool {
    masked(&[name, separator, "x"].concat()).ends_with(MASK)
}

fn hide(value: &mut Value) -> bool {
    let can_be_secret = !value.is_null() && !value.is_boolean();
    if can_be_secret {
        *value = MASK.into();
    }
    can_be_secret
}
