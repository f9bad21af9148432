//! The policy file, as it is written.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use jiff::SignedDuration;
use serde::de::{self, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Number, Value};

use crate::{Effect, Source};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Document {
    #[serde(rename = "$schema")]
    pub _schema: Option<String>,
    pub version: std::num::NonZeroU64,
    pub default: Fallback,
    pub expires_in: Option<SignedDuration>,
    #[serde(default)]
    pub rules: Vec<Rule>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fallback {
    Ask,
    Deny,
    Inherit,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub id: String,
    pub effect: Effect,
    pub tool: List<String>,
    #[serde(default)]
    pub input: Fields,
    pub except: Option<Fields>,
    #[serde(default)]
    pub scope: Scope,
    pub expires_in: Option<SignedDuration>,
    pub reason_code: Option<String>,
    pub message: Option<String>,
    pub reviewers: Option<crate::Reviewers>,
    #[serde(rename = "examples")]
    pub _examples: Option<Value>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scope {
    pub source: Option<List<Source>>,
    pub project: Option<List<String>>,
    pub agent: Option<List<String>>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Conditions {
    #[serde(rename = "const", default, deserialize_with = "present")]
    pub constant: Option<Value>,
    #[serde(rename = "enum")]
    pub choices: Option<Vec<Value>>,
    #[serde(default, deserialize_with = "regex")]
    pub pattern: Option<regex::Regex>,
    pub minimum: Option<Number>,
    pub maximum: Option<Number>,
}

fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

fn regex<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<regex::Regex>, D::Error> {
    let source = String::deserialize(deserializer)?;
    regex::Regex::new(&source).map(Some).map_err(|_| de::Error::custom("this is no regular expression"))
}

#[derive(Debug, Clone, Default)]
pub struct Fields(pub Vec<(String, Conditions)>);

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct FieldsVisitor;
        impl<'de> Visitor<'de> for FieldsVisitor {
            type Value = Fields;
            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("an object of fields")
            }
            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Fields, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Fields)
            }
        }
        deserializer.deserialize_map(FieldsVisitor)
    }
}

/// One value or a list of them.
#[derive(Debug, Clone)]
pub struct List<T>(Vec<T>);

impl<T> Deref for List<T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct ListVisitor<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for ListVisitor<T> {
            type Value = Vec<T>;
            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string or a list of strings")
            }
            fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
                Ok(vec![T::deserialize(text.into_deserializer())?])
            }
            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<T>, A::Error> {
                std::iter::from_fn(|| items.next_element().transpose()).collect()
            }
        }
        deserializer.deserialize_any(ListVisitor(PhantomData)).map(Self)
    }
}
