//! A reply's body that resumes when it is cut.

use bytes::Bytes;
use futures_util::stream;
use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use serde_json::json;

use crate::body::next_piece;
use crate::call::{Call, header_text};
use crate::retry::Retries;
use crate::{Error, Result, Streaming};

struct Download {
    call: Call,
    retries: Retries,
    body: Incoming,
    etag: Option<HeaderValue>,
    offset: u64,
    when_cut: WhenCut,
}

/// What a download does that is cut after its first byte.
#[derive(PartialEq)]
pub(crate) enum WhenCut {
    Resume,
    Fail,
}

pub(crate) async fn download(call: Call, when_cut: WhenCut) -> Result<Streaming<Bytes>> {
    let mut retries = Retries::new(&call.client);
    let response = call.open(&mut retries).await?;
    let etag = response.headers().get(header::ETAG).cloned();
    let download = Download {
        call,
        retries,
        body: response.into_body(),
        etag,
        offset: 0,
        when_cut,
    };
    Ok(Streaming::new(stream::try_unfold(
        download,
        |mut download| async { Ok(download.next().await?.map(|piece| (piece, download))) },
    )))
}

impl Download {
    async fn next(&mut self) -> Result<Option<Bytes>> {
        loop {
            match next_piece(&mut self.body).await {
                Ok(piece) => {
                    self.offset += piece.as_ref().map_or(0, Bytes::len) as u64;
                    self.retries.progress();
                    return Ok(piece);
                }
                Err(error) => self.resume(error).await?,
            }
        }
    }

    async fn resume(&mut self, error: Error) -> Result<()> {
        if self.offset > 0 {
            if self.when_cut == WhenCut::Fail {
                return Err(error);
            }
            let range = format!("bytes={}-", self.offset).parse();
            let (Some(etag), Ok(range)) = (&self.etag, range) else {
                return Err(error);
            };
            self.call.headers.insert(header::RANGE, range);
            self.call.headers.insert(header::IF_RANGE, etag.clone());
        }
        self.retries.wait(error).await?;
        let response = self.call.open(&mut self.retries).await?;
        let range = header_text(&response, header::CONTENT_RANGE).unwrap_or("bytes 0-");
        if !range.starts_with(&format!("bytes {}-", self.offset)) {
            let changed =
                json!({"code": "FILE_CHANGED", "message": "the file changed during its download"});
            return Err(Error::reported(409, &changed));
        }
        self.etag = response.headers().get(header::ETAG).cloned();
        self.body = response.into_body();
        Ok(())
    }
}
