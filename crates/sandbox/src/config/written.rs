//! The ways in which a setting may be written as data.
//!
//! These are visitors and not untagged enums, which would hide the cause of a
//! mistake behind "did not match any variant".

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use sandbox_core::{Error, Mount, Workspace};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::ByteBuf;

use super::Allowed;

pub(super) fn workspace<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Workspace>, D::Error> {
    let written = Option::<TextOrTable<Workspace>>::deserialize(deserializer)?;
    Ok(written.map(|TextOrTable(workspace)| workspace))
}

pub(super) fn mounts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Mount>, D::Error> {
    let written = Vec::<TextOrTable<Mount>>::deserialize(deserializer)?;
    Ok(written
        .into_iter()
        .map(|TextOrTable(mount)| mount)
        .collect())
}

/// A value written as in a flag, or as a table of its fields.
struct TextOrTable<T>(T);

impl<'de, T: Deserialize<'de> + FromStr<Err = Error>> Deserialize<'de> for TextOrTable<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextOrTableVisitor(PhantomData))
    }
}

struct TextOrTableVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de> + FromStr<Err = Error>> Visitor<'de> for TextOrTableVisitor<T> {
    type Value = TextOrTable<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a table")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        text.parse().map(TextOrTable).map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(table)).map(TextOrTable)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Allowed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AllowedVisitor(PhantomData))
    }
}

struct AllowedVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for AllowedVisitor<T> {
    type Value = Allowed<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("true, false or a list")
    }

    fn visit_bool<E: de::Error>(self, is_all: bool) -> Result<Self::Value, E> {
        if is_all {
            Ok(Allowed::All)
        } else {
            Ok(Allowed::none())
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list)).map(Allowed::Only)
    }
}

impl<T: Serialize> Serialize for Allowed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::All => serializer.serialize_bool(true),
            Self::Only(items) => items.serialize(serializer),
        }
    }
}

pub(super) fn variables<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, String>, D::Error> {
    deserializer.deserialize_any(VariablesVisitor)
}

struct VariablesVisitor;

impl<'de> Visitor<'de> for VariablesVisitor {
    type Value = BTreeMap<String, String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table of variables, or a list of NAME=VALUE")
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
        BTreeMap::deserialize(MapAccessDeserializer::new(table))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut variables = BTreeMap::new();
        while let Some(text) = list.next_element::<String>()? {
            let Some((name, value)) = text.split_once('=') else {
                let message = "give NAME=VALUE, or pass the host's value with `allow-env`";
                return Err(de::Error::custom(message));
            };
            variables.insert(name.into(), value.into());
        }
        Ok(variables)
    }
}

/// Each content is a text, or bytes.
pub(super) fn files<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, Vec<u8>>, D::Error> {
    let written = BTreeMap::<String, ByteBuf>::deserialize(deserializer)?;
    let files = written
        .into_iter()
        .map(|(path, content)| (path, content.into_vec()));
    Ok(files.collect())
}

/// A time as in RFC 3339, such as `2030-01-31T12:00:00Z`.
pub(super) mod time {
    use std::time::SystemTime;

    use jiff::Timestamp;
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    pub(in crate::config) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<SystemTime>, D::Error> {
        let Some(text) = Option::<String>::deserialize(deserializer)? else {
            return Ok(None);
        };
        let time: Timestamp = text.parse().map_err(de::Error::custom)?;
        time.try_into().map(Some).map_err(de::Error::custom)
    }

    pub(in crate::config) fn serialize<S: Serializer>(
        time: &Option<SystemTime>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let Some(time) = *time else {
            return serializer.serialize_none();
        };
        let time = Timestamp::try_from(time).map_err(ser::Error::custom)?;
        serializer.serialize_some(&time.to_string())
    }
}
