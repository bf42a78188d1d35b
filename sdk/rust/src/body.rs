//! The bodies of requests and replies.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use tokio::io::{AsyncRead, ReadBuf};

use crate::{Error, Result};

const PIECE_BYTES: usize = 256 * 1024;

#[derive(Clone)]
pub(crate) enum Outgoing {
    Whole(Bytes),
    /// Shared, so that it is still there if hyper could not connect.
    Streamed(Arc<Mutex<Upload>>),
}

pub(crate) struct Upload {
    reader: Pin<Box<dyn AsyncRead + Send>>,
    buffer: Vec<u8>,
    failure: Option<io::Error>,
}

fn lock(upload: &Mutex<Upload>) -> MutexGuard<'_, Upload> {
    upload.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Outgoing {
    pub(crate) fn streamed(reader: impl AsyncRead + Send + 'static) -> Self {
        let upload = Upload {
            reader: Box::pin(reader),
            buffer: vec![0; PIECE_BYTES],
            failure: None,
        };
        Self::Streamed(Arc::new(Mutex::new(upload)))
    }

    /// The reader's own error, if that is what ended the request.
    pub(crate) fn take_failure(&self) -> Option<io::Error> {
        match self {
            Self::Whole(_) => None,
            Self::Streamed(upload) => lock(upload).failure.take(),
        }
    }
}

impl Upload {
    fn poll_piece(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Bytes>> {
        let mut piece = ReadBuf::new(&mut self.buffer);
        if let Err(failure) = ready!(self.reader.as_mut().poll_read(cx, &mut piece)) {
            self.failure = Some(failure);
            return Poll::Ready(Err(io::ErrorKind::Other.into()));
        }
        Poll::Ready(Ok(Bytes::copy_from_slice(piece.filled())))
    }
}

impl Body for Outgoing {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let piece = match self.get_mut() {
            Self::Whole(bytes) => std::mem::take(bytes),
            Self::Streamed(upload) => ready!(lock(upload).poll_piece(cx))?,
        };
        Poll::Ready((!piece.is_empty()).then(|| Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        matches!(self, Self::Whole(bytes) if bytes.is_empty())
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Whole(bytes) => SizeHint::with_exact(bytes.len() as u64),
            Self::Streamed(_) => SizeHint::default(),
        }
    }
}

pub(crate) async fn next_piece(body: &mut Incoming) -> Result<Option<Bytes>> {
    while let Some(frame) = std::future::poll_fn(|cx| Pin::new(&mut *body).poll_frame(cx)).await {
        if let Ok(piece) = frame.map_err(Error::connection)?.into_data() {
            return Ok(Some(piece));
        }
    }
    Ok(None)
}

pub(crate) async fn read_all(body: &mut Incoming) -> Result<Vec<u8>> {
    let mut all = Vec::new();
    while let Some(piece) = next_piece(body).await? {
        all.extend_from_slice(&piece);
    }
    Ok(all)
}
