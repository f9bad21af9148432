//! A tool call's input: the text exactly as it was sent, and its one unambiguous reading.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// The largest call that Sayso accepts.
pub const MAX_CALL_BYTES: usize = 16 * 1024 * 1024;
/// The deepest nesting of objects and arrays in an input.
pub const MAX_INPUT_DEPTH: usize = 128;

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("the call is larger than 16 MB")]
    TooLarge,
    #[error("the input is nested deeper than {MAX_INPUT_DEPTH} levels")]
    TooDeep,
    #[error("the input must be a JSON object")]
    NotAnObject,
    #[error("the input is not valid JSON: {0}")]
    Malformed(#[from] serde_json::Error),
}

/// A JSON object that serialises with its numbers, key order and escapes untouched.
/// Only the white space between tokens is dropped, so that it fits on one line.
///
/// Deserialise it straight from JSON text: `flatten`, tagged enums and `Value` lose the spelling.
#[derive(Debug, Clone)]
pub struct Input {
    text: Box<RawValue>,
    value: Value,
}

impl Input {
    pub fn parse(json: &str) -> Result<Self, InputError> {
        if json.len() > MAX_CALL_BYTES {
            return Err(InputError::TooLarge);
        }
        // Checked before white space is dropped, which would join `1 2` into `12`.
        let raw: &RawValue = serde_json::from_str(json)?;
        Self::from_raw(raw)
    }

    pub fn from_raw(raw: &RawValue) -> Result<Self, InputError> {
        if raw.get().len() > MAX_CALL_BYTES {
            return Err(InputError::TooLarge);
        }
        if !raw.get().starts_with('{') {
            return Err(InputError::NotAnObject);
        }
        let tokens = Tokens::scan(raw.get())?;
        let value = {
            let readable = tokens.with_finite_numbers();
            let mut reader = serde_json::Deserializer::from_str(&readable);
            reader.disable_recursion_limit();
            Unambiguous::deserialize(&mut reader)?.0
        };
        let text = match tokens.text.len() == raw.get().len() {
            true => raw.to_owned(),
            false => RawValue::from_string(tokens.text)?,
        };
        Ok(Self { text, value })
    }

    /// The JSON text.
    pub fn text(&self) -> &str {
        self.text.get()
    }

    /// The parsed object.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// Whether both mean the same. A fraction or a huge number is rounded when read, so then the text must agree.
    pub fn is_same_as(&self, other: &Self) -> bool {
        fn is_exact(value: &Value) -> bool {
            match value {
                Value::Array(items) => items.iter().all(is_exact),
                Value::Object(fields) => fields.values().all(is_exact),
                scalar => !scalar.is_f64(),
            }
        }
        self.text() == other.text() || (self.value == other.value && is_exact(&self.value))
    }

    /// A top-level field, if it is a string.
    pub fn string(&self, field: &str) -> Option<&str> {
        self.value.get(field)?.as_str()
    }
}

impl Serialize for Input {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.text.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Input {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_raw(&Box::<RawValue>::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

/// Valid JSON without its white space.
struct Tokens {
    text: String,
    /// Numbers such as `1e400`, which JSON permits and `f64` cannot hold.
    overflowing: Vec<Range<usize>>,
}

impl Tokens {
    fn scan(json: &str) -> Result<Self, InputError> {
        let mut tokens = Self { text: String::with_capacity(json.len()), overflowing: Vec::new() };
        let (mut rest, mut depth) = (json, 0);
        while let Some(first) = rest.bytes().next() {
            let length = match first {
                b'"' => string_length(rest.as_bytes()),
                b'0'..=b'9' => {
                    rest.bytes().take_while(|b| b.is_ascii_digit() || b"+-.eE".contains(b)).count()
                }
                _ => 1,
            };
            let (token, after) = rest.split_at(length);
            rest = after;
            match first {
                b' ' | b'\t' | b'\r' | b'\n' => continue,
                b'{' | b'[' if depth == MAX_INPUT_DEPTH => return Err(InputError::TooDeep),
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                b'0'..=b'9' if token.parse().is_ok_and(f64::is_infinite) => {
                    tokens.overflowing.push(tokens.text.len()..tokens.text.len() + length);
                }
                _ => {}
            }
            tokens.text.push_str(token);
        }
        Ok(tokens)
    }

    /// The text to judge by, in which an overflowing number is the largest one there is.
    fn with_finite_numbers(&self) -> Cow<'_, str> {
        if self.overflowing.is_empty() {
            return Cow::Borrowed(&self.text);
        }
        let (mut finite, mut copied) = (String::new(), 0);
        for number in &self.overflowing {
            finite.push_str(&self.text[copied..number.start]);
            finite.push_str("1.7976931348623157e308");
            copied = number.end;
        }
        Cow::Owned(finite + &self.text[copied..])
    }
}

/// The length of the string literal that `json` starts with, quotes included.
fn string_length(json: &[u8]) -> usize {
    let mut at = 1;
    while let Some(found) = json.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += found;
        if json[at] == b'"' {
            return at + 1;
        }
        at += 2;
    }
    json.len()
}

/// A value without repeated keys, which Sayso and the tool could read differently.
pub struct Unambiguous(pub Value);

impl<'de> Deserialize<'de> for Unambiguous {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(UnambiguousVisitor).map(Self)
    }
}

struct UnambiguousVisitor;

macro_rules! visit_scalars {
    ($($method:ident: $scalar:ty),*) => {$(
        fn $method<E>(self, scalar: $scalar) -> Result<Value, E> {
            Ok(scalar.into())
        }
    )*};
}

impl<'de> Visitor<'de> for UnambiguousVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Unambiguous(item)) = sequence.next_element()? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some((key, Unambiguous(value))) = map.next_entry::<String, _>()? {
            if fields.contains_key(&key) {
                return Err(de::Error::custom(format_args!("the key {key:?} is repeated")));
            }
            fields.insert(key, value);
        }
        Ok(Value::Object(fields))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(depth: usize) -> String {
        format!(r#"{{"a":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1))
    }

    #[test]
    fn numbers_key_order_and_unicode_come_back_as_sent() {
        let sent =
            r#"{"z":1.10,"2":-0,"a":123456789012345678901234567890,"e":-1E400,"u":"\u00e9 é \"\\ 😀"}"#;
        let input = Input::parse(sent).unwrap();
        assert_eq!(serde_json::to_string(&input).unwrap(), sent);
        assert_eq!(input.value()["e"], f64::MIN);
    }

    #[test]
    fn only_white_space_between_tokens_is_dropped() {
        assert_eq!(Input::parse("{ \"a b\" :\r\n [1, true] }\n").unwrap().text(), r#"{"a b":[1,true]}"#);
        assert!(matches!(Input::parse(r#"{"a":1 2}"#), Err(InputError::Malformed(_))));
    }

    #[test]
    fn a_repeated_key_is_refused_however_it_is_spelled() {
        let error = Input::parse(r#"{"x":{"a":1,"\u0061":2}}"#).unwrap_err();
        assert!(error.to_string().contains(r#"the key "a" is repeated"#), "{error}");
    }

    #[test]
    fn limits_hold_at_their_edge() {
        assert!(Input::parse(&nested(128)).is_ok());
        assert!(matches!(Input::parse(&nested(129)), Err(InputError::TooDeep)));
        assert!(matches!(Input::parse(&nested(1_000_000)), Err(InputError::TooDeep)));
        let huge = format!(r#"{{"a":"{}"}}"#, "x".repeat(MAX_CALL_BYTES));
        assert!(matches!(Input::parse(&huge), Err(InputError::TooLarge)));
        assert!(matches!(Input::parse("[]"), Err(InputError::NotAnObject)));
    }
}
