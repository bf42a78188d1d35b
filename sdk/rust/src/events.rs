//! A command's server-sent events, over as many connections as they take.

use std::time::Duration;

use bytes::{Buf, Bytes};
use futures_util::stream;
use hyper::body::Incoming;
use hyper::header::HeaderValue;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::body::{next_piece, read_all};
use crate::call::Call;
use crate::retry::Retries;
use crate::{Error, Outcome, Result, Streaming, wire};

/// A piece of a command's output or, last of all, its exit. No character is split between events.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// Text on its standard output.
    Stdout(String),
    /// Text on its standard error.
    Stderr(String),
    /// How it ended.
    Exit(Exit),
}

/// The end of a command's stream.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Exit {
    /// The exit code.
    pub code: i32,
    /// How it ended.
    pub outcome: Outcome,
    /// How long it ran.
    #[serde(rename = "duration_ms", with = "wire::duration_ms")]
    pub duration: Duration,
    /// Whether output was lost.
    pub truncated: bool,
}

pub(crate) fn events(call: Call) -> Streaming<Event> {
    let events = Events {
        retries: Retries::new(&call.client),
        call,
        connection: None,
    };
    Streaming::new(stream::try_unfold(Some(events), |events| async {
        let Some(mut events) = events else {
            return Ok(None);
        };
        let event = events.next().await?;
        let rest = (!matches!(event, Event::Exit(_))).then_some(events);
        Ok(Some((event, rest)))
    }))
}

/// Keeps in its call's headers where to resume.
struct Events {
    call: Call,
    retries: Retries,
    connection: Option<Connection>,
}

impl Events {
    async fn next(&mut self) -> Result<Event> {
        loop {
            let mut connection = match self.connection.take() {
                Some(connection) => connection,
                None => self.connect().await?,
            };
            let (id, data) = match connection.read_event().await {
                Ok(event) => event,
                Err(error) => {
                    self.retries.wait(error).await?;
                    continue;
                }
            };
            self.retries.progress(); // A heartbeat counts, since a command may be quiet for hours.
            if let Some(id) = id {
                self.call.headers.insert("last-event-id", id);
            }
            let event = decode(&data)?;
            if let Some(Event::Exit(_)) = event {
                read_all(&mut connection.body).await.ok(); // Lets the connection be used again.
            }
            self.connection = Some(connection);
            if let Some(event) = event {
                return Ok(event);
            }
        }
    }

    async fn connect(&mut self) -> Result<Connection> {
        let response = self.call.open(&mut self.retries).await?;
        if let Some(id) = response.headers().get("x-execution-id") {
            self.call.headers.insert("x-execution-id", id.clone());
        }
        Ok(Connection {
            body: response.into_body(),
            unread: Bytes::new(),
        })
    }
}

struct Connection {
    body: Incoming,
    unread: Bytes,
}

impl Connection {
    /// The id and the data of the next whole event.
    async fn read_event(&mut self) -> Result<(Option<HeaderValue>, Vec<u8>)> {
        let (mut id, mut data) = (None, Vec::new());
        loop {
            let line = self.read_line().await?;
            if let Some(value) = line.strip_prefix(b"data:") {
                data.extend_from_slice(value);
            } else if let Some(value) = line.strip_prefix(b"id:") {
                id = HeaderValue::from_bytes(value.trim_ascii()).ok();
            } else if line.trim_ascii().is_empty() {
                return Ok((id, data));
            }
        }
    }

    async fn read_line(&mut self) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        loop {
            if let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                line.extend_from_slice(&self.unread[..end]);
                self.unread.advance(end + 1);
                return Ok(line);
            }
            line.extend_from_slice(&self.unread);
            let piece = next_piece(&mut self.body).await?;
            self.unread = piece
                .ok_or_else(|| Error::connection("the stream ended before the command did"))?;
        }
    }
}

/// Gives `None` for a heartbeat, or a type that callers are not shown.
fn decode(data: &[u8]) -> Result<Option<Event>> {
    if data.is_empty() {
        return Ok(None);
    }
    let event: Value = serde_json::from_slice(data).map_err(Error::malformed)?;
    let decoded = match event["type"].as_str() {
        Some("stdout") => String::deserialize(&event["data"]).map(Event::Stdout),
        Some("stderr") => String::deserialize(&event["data"]).map(Event::Stderr),
        Some("exit") => Exit::deserialize(&event).map(Event::Exit),
        Some("error") => return Err(Error::in_stream(&event)),
        _ => return Ok(None),
    };
    decoded.map(Some).map_err(Error::malformed)
}
