//! Values that a policy may write in more than one form.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// Something that is written as one string or one object.
pub trait Form: Sized {
    const EXPECTED: &'static str = "a string or a list of strings";

    fn from_text(_text: &str) -> Result<Self, String> {
        Err(format!("expected {}", Self::EXPECTED))
    }

    fn from_object<'de, A: MapAccess<'de>>(_object: A) -> Result<Self, A::Error> {
        Err(de::Error::custom(format_args!("expected {}", Self::EXPECTED)))
    }
}

impl Form for String {
    fn from_text(text: &str) -> Result<Self, String> {
        Ok(text.to_owned())
    }
}

fn variant<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    T::deserialize(StrDeserializer::<de::value::Error>::new(text)).map_err(|error| error.to_string())
}

impl Form for crate::Source {
    fn from_text(text: &str) -> Result<Self, String> {
        variant(text)
    }
}

impl Form for crate::Class {
    fn from_text(text: &str) -> Result<Self, String> {
        variant(text)
    }
}

/// One value, or a list of at least one. It is empty only where the key is absent.
#[derive(Debug, Clone, PartialEq)]
pub struct List<T>(pub Box<[T]>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Box::default())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

struct One<T>(T);

struct FormVisitor<T> {
    takes_list: bool,
    form: PhantomData<T>,
}

impl<'de, T: Form> Visitor<'de> for FormVisitor<T> {
    type Value = List<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(T::EXPECTED)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<List<T>, E> {
        Ok(List(Box::new([T::from_text(text).map_err(E::custom)?])))
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<List<T>, A::Error> {
        Ok(List(Box::new([T::from_object(object)?])))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<List<T>, A::Error> {
        if !self.takes_list {
            return Err(de::Error::invalid_type(de::Unexpected::Seq, &self));
        }
        let mut all = Vec::new();
        while let Some(One(item)) = items.next_element()? {
            all.push(item);
        }
        if all.is_empty() {
            Err(de::Error::custom("this list cannot be empty"))
        } else {
            Ok(List(all.into()))
        }
    }
}

impl<'de, T: Form> Deserialize<'de> for One<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let List(items) =
            deserializer.deserialize_any(FormVisitor { takes_list: false, form: PhantomData })?;
        items.into_vec().pop().map(Self).ok_or_else(|| de::Error::custom(T::EXPECTED))
    }
}

impl<'de, T: Form> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FormVisitor { takes_list: true, form: PhantomData })
    }
}

/// An object, or just the name that it would be made from.
#[derive(Debug, Clone)]
pub struct NameOr<Name, Full>(pub Full, PhantomData<Name>);

impl<Name: DeserializeOwned, Full: DeserializeOwned + From<Name>> Form for NameOr<Name, Full> {
    const EXPECTED: &'static str = "a name or an object";

    fn from_text(text: &str) -> Result<Self, String> {
        Ok(Self(variant::<Name>(text)?.into(), PhantomData))
    }

    fn from_object<'de, A: MapAccess<'de>>(object: A) -> Result<Self, A::Error> {
        Ok(Self(Full::deserialize(MapAccessDeserializer::new(object))?, PhantomData))
    }
}

impl<'de, Name: DeserializeOwned, Full: DeserializeOwned + From<Name>> Deserialize<'de>
    for NameOr<Name, Full>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        One::deserialize(deserializer).map(|One(it)| it)
    }
}
