use std::collections::HashSet;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, Stream, StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncWrite, AsyncWriteExt};

use crate::call::Call;
use crate::{Error, Result};

/// A [`Stream`] that asks the server for no more than you take from it. An error is its last item.
#[must_use = "nothing is sent until it is polled"]
pub struct Streaming<T>(BoxStream<'static, Result<T>>);

impl<T> Streaming<T> {
    pub(crate) fn new(items: impl Stream<Item = Result<T>> + Send + 'static) -> Self {
        Self(Box::pin(items))
    }

    /// The next item, or `None` at the end. It is cancel safe.
    pub async fn try_next(&mut self) -> Result<Option<T>> {
        self.0.try_next().await
    }
}

impl Streaming<Bytes> {
    /// Writes the rest of a download to `writer`, flushes that, and gives the number of bytes.
    pub async fn write_to(
        mut self,
        writer: &mut (impl AsyncWrite + Unpin + ?Sized),
    ) -> Result<u64> {
        let failed = |error| Error::io("the download could not be written", error);
        let mut written = 0;
        while let Some(piece) = self.try_next().await? {
            writer.write_all(&piece).await.map_err(failed)?;
            written += piece.len() as u64;
        }
        writer.flush().await.map_err(failed)?;
        Ok(written)
    }
}

impl<T> Stream for Streaming<T> {
    type Item = Result<T>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(cx)
    }
}

impl<T> fmt::Debug for Streaming<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Streaming").finish_non_exhaustive()
    }
}

/// The items under `field`, page by page.
pub(crate) fn pages<T: DeserializeOwned + 'static>(
    call: Call,
    field: &'static str,
) -> Streaming<T> {
    let items = untyped_pages(call, field);
    Streaming::new(items.map(|item| serde_json::from_value(item?).map_err(Error::malformed)))
}

fn untyped_pages(call: Call, field: &'static str) -> Streaming<Value> {
    let start = (Some(call), Position::default());
    let pages = stream::try_unfold(start, move |(call, mut position)| async move {
        let Some(call) = call else { return Ok(None) };
        let mut page: Value = call.fetch().await?;
        let items = page.get_mut(field).map(Value::take).unwrap_or_default();
        let mut items: Vec<Value> = serde_json::from_value(items).map_err(Error::malformed)?;
        let next = position.advance(call, &mut items, &page["pagination"]);
        Ok::<_, Error>(Some((stream::iter(items).map(Ok), (next, position))))
    });
    Streaming::new(pages.try_flatten())
}

/// A place in a list whose items the caller may delete meanwhile.
#[derive(Default)]
struct Position {
    offset: u64,
    total: u64,
    seen: HashSet<String>,
}

impl Position {
    /// Leaves the items that are due, and gives the call for the next page.
    fn advance(&mut self, call: Call, items: &mut Vec<Value>, pagination: &Value) -> Option<Call> {
        let total = pagination["total"].as_u64().unwrap_or(0);
        let removed = self.total.saturating_sub(total);
        self.total = total;
        if removed > 0 && self.offset > 0 {
            // Later items have moved up, into pages that were read already.
            self.offset = self.offset.saturating_sub(removed);
            items.clear();
            return Some(call.with("offset", self.offset));
        }
        self.offset += items.len() as u64;
        let next = match pagination["next_cursor"].as_str() {
            _ if pagination["has_more"] != true => None,
            Some(cursor) => Some(call.with("cursor", cursor)),
            None if items.is_empty() => None,
            None => Some(call.with("offset", self.offset)),
        };
        items.retain(|item| {
            let fields = ["id", "process_id", "sandbox_id"];
            let id = fields.into_iter().find_map(|field| item[field].as_str());
            id.is_none_or(|id| self.seen.insert(id.to_owned()))
        });
        next
    }
}
