//! The conditions that a rule puts on the fields of an input.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::sync::OnceLock;

use regex_syntax::hir::{Hir, HirKind};
use serde::de::{DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Number, Value};

use crate::Class;
use crate::domain::DomainPattern;
use crate::forms::{Form, List};
use crate::input::Unambiguous;
use crate::paths::PathPattern;
use crate::runs::RunPattern;
use crate::truth::Truth;

pub const COMMAND_FIELD: &str = "command";
pub const URL_FIELD: &str = "url";
/// The built-in tools' names for their file. A condition on one holds for them all.
pub const PATH_FIELDS: [&str; 3] = ["file_path", "path", "notebook_path"];

/// Conditions that must all hold.
#[derive(Debug, Clone, Default)]
pub struct Fields(pub Vec<Check>);

#[derive(Debug, Clone)]
pub struct Check {
    /// A key, or a JSON pointer.
    pub field: Cow<'static, str>,
    pub test: Test,
}

#[derive(Debug, Clone)]
pub enum Test {
    /// `const` and `enum`.
    OneOf(Box<[Value]>),
    Pattern(Box<LazyRegex>),
    Minimum(Number),
    Maximum(Number),
    Runs(List<RunPattern>),
    Path(List<PathPattern>),
    Domain(List<DomainPattern>),
    Is(List<Class>),
}

impl Check {
    pub fn is_on_command(&self) -> bool {
        self.field == COMMAND_FIELD
    }

    pub fn is_on_path(&self) -> bool {
        PATH_FIELDS.contains(&&*self.field)
    }

    /// Whether the pointer runs into something that it cannot look into, such as an object sent as a string.
    pub fn meets_wrong_type(&self, input: &Value) -> bool {
        let is_blocked = |(at, _): (usize, &str)| match input.pointer(&self.field[..at]) {
            None | Some(Value::Null | Value::Object(_)) => false,
            Some(Value::Array(_)) => !self.field[at + 1..].starts_with(|c: char| c.is_ascii_digit()),
            Some(_) => true,
        };
        self.field.starts_with('/') && self.field.match_indices('/').any(is_blocked)
    }

    pub fn value_in<'v>(&self, input: &'v Value) -> Option<&'v Value> {
        if self.field.starts_with('/') { input.pointer(&self.field) } else { input.get(&*self.field) }
    }
}

/// Checked when the policy loads, and compiled only for a text that could match.
#[derive(Debug, Clone)]
pub struct LazyRegex {
    pub source: String,
    /// Text that every match contains.
    needle: String,
    compiled: OnceLock<Option<regex::Regex>>,
}

impl LazyRegex {
    fn parse(source: String) -> Result<Self, String> {
        let tree = regex_syntax::parse(&source).map_err(|error| match error {
            regex_syntax::Error::Parse(error) => format!("this is no regular expression: {}", error.kind()),
            regex_syntax::Error::Translate(error) => {
                format!("this is no regular expression: {}", error.kind())
            }
            _ => "this is no regular expression".to_owned(),
        })?;
        let literal = |part: &Hir| match part.kind() {
            HirKind::Literal(bytes) => String::from_utf8(bytes.0.to_vec()).ok(),
            _ => None,
        };
        let parts =
            if let HirKind::Concat(parts) = tree.kind() { parts } else { std::slice::from_ref(&tree) };
        let needle = parts.iter().filter_map(literal).max_by_key(String::len).unwrap_or_default();
        Ok(Self { source, needle, compiled: OnceLock::new() })
    }

    /// Doubt if the expression is too large to compile.
    pub fn finds(&self, text: &str) -> Truth {
        if !text.contains(&self.needle) {
            return Truth::No;
        }
        let compiled = self.compiled.get_or_init(|| regex::Regex::new(&self.source).ok());
        compiled.as_ref().map_or(Truth::Maybe, |regex| regex.is_match(text).into())
    }
}

/// Exact for whole numbers of any size that JSON parsers keep.
pub fn compare(left: &Number, right: &Number) -> Option<Ordering> {
    match (left.as_i128(), right.as_i128()) {
        (Some(left), Some(right)) => Some(left.cmp(&right)),
        _ => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}

/// Equality as in JSON Schema, where `1.0` is `1`.
pub fn are_equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => compare(left, right) == Some(Ordering::Equal),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| are_equal(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, it)| right.get(key).is_some_and(|other| are_equal(it, other)))
        }
        _ => left == right,
    }
}

impl Form for RunPattern {
    fn from_text(text: &str) -> Result<Self, String> {
        Ok(Self::parse(text.to_owned())?)
    }
}

impl Form for PathPattern {
    fn from_text(text: &str) -> Result<Self, String> {
        Ok(Self::parse(text)?)
    }
}

impl Form for DomainPattern {
    fn from_text(text: &str) -> Result<Self, String> {
        Ok(Self::parse(text.to_owned())?)
    }
}

struct FieldName(Cow<'static, str>);

impl<'de> Deserialize<'de> for FieldName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NameVisitor;
        impl Visitor<'_> for NameVisitor {
            type Value = FieldName;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("the name of a field")
            }

            fn visit_str<E: Error>(self, name: &str) -> Result<FieldName, E> {
                let name = name.strip_prefix('/').filter(|key| !key.contains(['/', '~'])).unwrap_or(name);
                let common =
                    [COMMAND_FIELD, URL_FIELD].into_iter().chain(PATH_FIELDS).find(|common| *common == name);
                Ok(FieldName(common.map_or_else(|| name.to_owned().into(), Cow::Borrowed)))
            }
        }
        deserializer.deserialize_str(NameVisitor)
    }
}

#[derive(Deserialize, Clone, Copy)]
#[serde(rename_all = "snake_case")]
enum Keyword {
    Const,
    Enum,
    Pattern,
    Minimum,
    Maximum,
    Runs,
    Path,
    Domain,
    Is,
}

/// Reads one field's conditions into the list.
struct Tests<'a>(Cow<'static, str>, &'a mut Vec<Check>);

impl<'de> DeserializeSeed<'de> for Tests<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Tests<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(r#"an object of conditions, such as {"const": "main"}"#)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let mut seen = 0u16;
        while let Some(keyword) = object.next_key::<Keyword>()? {
            if seen >> keyword as u8 & 1 == 1 {
                return Err(A::Error::custom("this condition is repeated"));
            }
            seen |= 1 << keyword as u8;
            let test = match keyword {
                Keyword::Const => Test::OneOf(Box::new([object.next_value::<Unambiguous>()?.0])),
                Keyword::Enum => match object.next_value::<Box<[Value]>>()? {
                    values if values.is_empty() => return Err(A::Error::custom("this list cannot be empty")),
                    values => Test::OneOf(values),
                },
                Keyword::Pattern => {
                    Test::Pattern(LazyRegex::parse(object.next_value()?).map_err(A::Error::custom)?.into())
                }
                Keyword::Minimum => Test::Minimum(object.next_value()?),
                Keyword::Maximum => Test::Maximum(object.next_value()?),
                Keyword::Runs => Test::Runs(object.next_value()?),
                Keyword::Path => Test::Path(object.next_value()?),
                Keyword::Domain => Test::Domain(object.next_value()?),
                Keyword::Is => Test::Is(object.next_value()?),
            };
            self.1.reserve_exact(1);
            self.1.push(Check { field: self.0.clone(), test });
        }
        if seen == 0 { Err(A::Error::custom("a field needs at least one condition")) } else { Ok(()) }
    }
}

impl Fields {
    fn read<'de, A: MapAccess<'de>>(mut object: A) -> Result<Self, A::Error> {
        let mut checks: Vec<Check> = Vec::new();
        while let Some(FieldName(field)) = object.next_key()? {
            if checks.iter().any(|check| check.field == field) {
                return Err(A::Error::custom(format_args!("the field `{field}` is repeated")));
            }
            object.next_value_seed(Tests(field, &mut checks))?;
        }
        Ok(Self(checks))
    }
}

impl Form for Fields {
    const EXPECTED: &'static str = "an object of fields with their conditions";

    fn from_object<'de, A: MapAccess<'de>>(object: A) -> Result<Self, A::Error> {
        let fields = Self::read(object)?;
        if fields.0.is_empty() {
            Err(A::Error::custom("an empty exception would switch the rule off"))
        } else {
            Ok(fields)
        }
    }
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct FieldsVisitor;
        impl<'de> Visitor<'de> for FieldsVisitor {
            type Value = Fields;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str(Fields::EXPECTED)
            }

            fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<Fields, A::Error> {
                Fields::read(object)
            }
        }
        deserializer.deserialize_map(FieldsVisitor)
    }
}
