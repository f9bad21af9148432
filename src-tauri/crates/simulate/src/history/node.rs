//! The few fields of a record that tell of calls, in any of the formats. A field of another shape is absent.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

type Text<'a> = Option<Cow<'a, str>>;

#[derive(Default)]
pub struct Node<'a> {
    pub kind: Text<'a>,
    pub id: Text<'a>,
    pub tool_use_id: Text<'a>,
    pub name: Text<'a>,
    pub input: Option<&'a RawValue>,
    pub cwd: Text<'a>,
    pub session: Text<'a>,
    pub at: Text<'a>,
    /// A line's message, a message's blocks, or a progress report's line.
    pub inner: Vec<Node<'a>>,
    /// The events of a page.
    pub listed: Vec<&'a RawValue>,
    /// Fields that only the log and plain calls have.
    rare: Vec<(&'a str, &'a RawValue)>,
}

impl<'a> Node<'a> {
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        Ok(match serde_json::from_str::<Shape<&RawValue>>(json)? {
            Shape::Object(node) => *node,
            Shape::List(listed) => Self { listed, ..Self::default() },
            Shape::Text(_) | Shape::Other => Self::default(),
        })
    }

    pub fn field<T: Deserialize<'a>>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.rare.iter().find(|(name, _)| *name == key)?.1.get()).ok()
    }

    fn read<A: MapAccess<'a>>(&mut self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<Shape<IgnoredAny>>()? {
            let Shape::Text(Cow::Borrowed(key)) = key else {
                fields.next_value::<IgnoredAny>()?;
                continue;
            };
            let mut text = || {
                fields.next_value::<Shape<IgnoredAny>>().map(|value| match value {
                    Shape::Text(text) if !text.is_empty() => Some(text),
                    _ => None,
                })
            };
            match key {
                "type" => self.kind = text()?,
                "id" => self.id = text()?,
                "tool_use_id" => self.tool_use_id = text()?,
                "name" | "tool_name" => self.name = text()?,
                "cwd" => self.cwd = text()?,
                "sessionId" | "session_id" => self.session = text()?,
                "timestamp" | "at" | "created_at" => self.at = text()?,
                "input" | "tool_input" => self.input = Some(fields.next_value()?),
                "message" | "messages" | "content" => {
                    match fields.next_value::<Shape<Shape<IgnoredAny>>>()? {
                        Shape::Object(node) => self.inner.push(*node),
                        Shape::List(items) => {
                            self.inner.extend(items.into_iter().filter_map(|item| match item {
                                Shape::Object(node) => Some(*node),
                                _ => None,
                            }))
                        }
                        _ => {}
                    }
                }
                "data" | "events" => match fields.next_value::<Shape<&RawValue>>()? {
                    Shape::Object(node) => self.inner.push(*node),
                    Shape::List(items) => self.listed = items,
                    _ => {}
                },
                "source" | "project" | "agent" | "subagent" | "input_schema" | "effect" | "status"
                | "actor" | "reason_code" | "pruned" | "evaluation" => {
                    self.rare.push((key, fields.next_value()?))
                }
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}

/// Any JSON value.
enum Shape<'a, Item> {
    Text(Cow<'a, str>),
    Object(Box<Node<'a>>),
    List(Vec<Item>),
    Other,
}

impl<'a, Item: Deserialize<'a>> Deserialize<'a> for Shape<'a, Item> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::Other)
    }
}

macro_rules! pass_over {
    ($($method:ident($($scalar:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $scalar)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'a, Item: Deserialize<'a>> Visitor<'a> for Shape<'a, Item> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    pass_over!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64));

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Self, E> {
        Ok(Self::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self::Text(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Self::List)
    }

    fn visit_map<A: MapAccess<'a>>(self, fields: A) -> Result<Self, A::Error> {
        let mut node = Box::<Node>::default();
        node.read(fields).map(|()| Self::Object(node))
    }
}
