//! How Rust's values are written in the API's JSON.

use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serializer};
use serde_json::Value;

pub(crate) fn texts(items: impl IntoIterator<Item = impl Into<String>>) -> Value {
    items.into_iter().map(Into::<String>::into).collect()
}

pub(crate) fn map(
    pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
) -> Value {
    pairs
        .into_iter()
        .map(|(key, value)| (key, value.into()))
        .collect()
}

pub(crate) fn seconds(duration: Duration) -> u64 {
    count(duration, Duration::from_secs(1))
}

pub(crate) fn milliseconds(duration: Duration) -> u64 {
    count(duration, Duration::from_millis(1))
}

fn count(duration: Duration, unit: Duration) -> u64 {
    duration
        .as_nanos()
        .div_ceil(unit.as_nanos())
        .try_into()
        .unwrap_or(u64::MAX)
}

pub(crate) mod duration_ms {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(duration: &Duration, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_f64(duration.as_nanos() as f64 / 1e6)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
        Ok(Duration::from_nanos(
            (f64::deserialize(from)? * 1e6).round() as u64,
        ))
    }
}

pub(crate) mod time {
    use std::time::SystemTime;

    use super::*;

    pub(crate) fn serialize<S: Serializer>(time: &SystemTime, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&humantime::format_rfc3339_millis(*time))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<SystemTime, D::Error> {
        humantime::parse_rfc3339(&String::deserialize(from)?).map_err(D::Error::custom)
    }
}

pub(crate) mod optional_time {
    use std::time::SystemTime;

    use super::*;

    pub(crate) fn serialize<S: Serializer>(
        time: &Option<SystemTime>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        match time {
            Some(time) => time::serialize(time, to),
            None => to.serialize_none(),
        }
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<SystemTime>, D::Error> {
        let text = Option::<String>::deserialize(from)?;
        text.map(|text| humantime::parse_rfc3339(&text))
            .transpose()
            .map_err(D::Error::custom)
    }
}

pub(crate) mod bytes {
    use base64::prelude::{BASE64_STANDARD, Engine};

    use super::*;

    pub(crate) fn encode(bytes: &[u8]) -> String {
        BASE64_STANDARD.encode(bytes)
    }

    pub(crate) fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&encode(bytes))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD
            .decode(String::deserialize(from)?)
            .map_err(D::Error::custom)
    }
}
