use std::time::Duration;
use std::{fmt, io};

use serde_json::{Map, Value};

/// The result of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

type Source = Box<dyn std::error::Error + Send + Sync>;

/// The failure of a call.
#[derive(Debug)]
pub struct Error(Box<Failure>);

#[derive(Debug)]
struct Failure {
    kind: ErrorKind,
    status: Option<u16>,
    code: Option<String>,
    message: String,
    request_id: Option<String>,
    details: Map<String, Value>,
    retry_after: Duration,
    source: Option<Source>,
}

/// What sort of failure an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// 400 or 413, or an argument that was refused before anything was sent.
    Validation,
    /// 401.
    Authentication,
    /// 403.
    Permission,
    /// 404.
    NotFound,
    /// 409.
    Conflict,
    /// 429.
    RateLimit,
    /// 5xx.
    Server,
    /// Any other status, or a reply that is not the API's.
    Api,
    /// No answer, or only a part of one.
    Connection,
    /// The failure of your own reader or writer, which is the error's source.
    Io,
}

impl Error {
    /// What sort of failure it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The HTTP status, if there was an answer.
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    /// The API's code, such as `SANDBOX_NOT_FOUND`. A proxy's answer has none.
    pub fn code(&self) -> Option<&str> {
        self.0.code.as_deref()
    }

    /// What went wrong, in words.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The id that finds the request in the server's logs.
    pub fn request_id(&self) -> Option<&str> {
        self.0.request_id.as_deref()
    }

    /// More facts, such as the `field` that was refused.
    pub fn details(&self) -> &Map<String, Value> {
        &self.0.details
    }

    pub(crate) fn retry_after(&self) -> Duration {
        self.0.retry_after
    }

    fn new(kind: ErrorKind, message: impl Into<String>, source: Option<Source>) -> Self {
        Self(Box::new(Failure {
            kind,
            status: None,
            code: None,
            message: message.into(),
            request_id: None,
            details: Map::new(),
            retry_after: Duration::ZERO,
            source,
        }))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Validation, message, None)
    }

    pub(crate) fn connection(source: impl Into<Source>) -> Self {
        Self::new(
            ErrorKind::Connection,
            "the connection to Emberpod failed",
            Some(source.into()),
        )
    }

    pub(crate) fn io(message: &str, source: io::Error) -> Self {
        Self::new(ErrorKind::Io, message, Some(source.into()))
    }

    pub(crate) fn malformed(source: serde_json::Error) -> Self {
        Self::new(
            ErrorKind::Api,
            "the reply is not of the expected form",
            Some(source.into()),
        )
    }

    /// From the API's error object, of which any part may be missing.
    pub(crate) fn reported(status: u16, error: &Value) -> Self {
        let kind = match status {
            400 | 413 => ErrorKind::Validation,
            401 => ErrorKind::Authentication,
            403 => ErrorKind::Permission,
            404 => ErrorKind::NotFound,
            409 => ErrorKind::Conflict,
            429 => ErrorKind::RateLimit,
            500.. => ErrorKind::Server,
            _ => ErrorKind::Api,
        };
        let text = |field: &str| error[field].as_str().map(str::to_owned);
        let message = text("message")
            .unwrap_or_else(|| format!("the server answered with HTTP status {status}"));
        let mut this = Self::new(kind, message, None);
        this.0.status = Some(status);
        this.0.code = text("code");
        this.0.request_id = text("request_id");
        this.0.details = error["details"].as_object().cloned().unwrap_or_default();
        this
    }

    /// From a stream's error event, which has no status of its own.
    pub(crate) fn in_stream(event: &Value) -> Self {
        let status = match event["code"].as_str().unwrap_or_default() {
            code if code.ends_with("_NOT_FOUND") => 404,
            code if code.ends_with("_NOT_RUNNING") || code.ends_with("_INVALID_STATE") => 409,
            "OUTPUT_DROPPED" => 410,
            code if code.ends_with("_UNAVAILABLE") || code == "SANDBOX_UNREACHABLE" => 503,
            _ => 500,
        };
        Self::reported(status, event)
    }

    pub(crate) fn with_head(mut self, request_id: Option<&str>, retry_after: Duration) -> Self {
        self.0.request_id = self.0.request_id.take().or(request_id.map(str::to_owned));
        self.0.retry_after = retry_after;
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        if let Some(code) = self.code() {
            write!(f, " ({code})")?;
        }
        if let Some(id) = self.request_id() {
            write!(f, " [request {id}]")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}
