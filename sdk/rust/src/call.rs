//! A request, in a form that can be sent more than once.

use std::fmt;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use hyper::body::Incoming;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Method, Request, Response};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value};

use crate::body::{Outgoing, read_all};
use crate::retry::Retries;
use crate::{Client, Error, ErrorKind, Result};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

pub(crate) fn escape(text: &str) -> impl fmt::Display {
    utf8_percent_encode(text, RESERVED)
}

pub(crate) struct Call {
    pub(crate) client: Client,
    method: Method,
    path: String,
    /// The query of a GET, a DELETE or a call with a `body`. Otherwise they are sent as JSON.
    fields: Map<String, Value>,
    body: Option<(&'static str, Outgoing)>,
    pub(crate) headers: HeaderMap,
    /// Why it must not be sent. A builder has no way to say so before it is awaited.
    flaw: Option<String>,
}

impl Call {
    pub(crate) fn new(client: &Client, method: Method, path: String) -> Self {
        let route = path.split('?').next().unwrap_or_default();
        // No escaping keeps these from reaching another route.
        let strays = route
            .split('/')
            .skip(1)
            .any(|name| matches!(name, "" | "." | ".."));
        let flaw = strays.then(|| r#"an id or a name cannot be empty, "." or "..""#.to_owned());
        Self {
            client: client.clone(),
            method,
            path,
            fields: Map::new(),
            body: None,
            headers: HeaderMap::new(),
            flaw,
        }
    }

    pub(crate) fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.fields.insert(field.to_owned(), value.into());
        self
    }

    pub(crate) fn with_body(mut self, content_type: &'static str, body: Outgoing) -> Self {
        self.body = Some((content_type, body));
        self
    }

    pub(crate) fn with_bytes(self, body: Outgoing) -> Self {
        self.with_body("application/octet-stream", body)
    }

    pub(crate) fn with_flaw(mut self, flaw: impl ToString) -> Self {
        self.flaw = Some(flaw.to_string());
        self
    }

    /// Marks a call to a route that takes `Idempotency-Key`.
    pub(crate) fn idempotent(self) -> Self {
        let mut random = [0; 16];
        match getrandom::fill(&mut random) {
            Ok(()) => self.with_key(&format!("{:032x}", u128::from_ne_bytes(random))),
            Err(error) => self.with_flaw(error),
        }
    }

    pub(crate) fn with_key(mut self, key: &str) -> Self {
        let Ok(key) = key.parse() else {
            return self.with_flaw("the idempotency key has a control character");
        };
        self.headers.insert("idempotency-key", key);
        self
    }

    /// Makes the call for its effect alone.
    pub(crate) async fn perform(self) -> Result<()> {
        self.fetch().await.map(|IgnoredAny| ())
    }

    pub(crate) async fn fetch<T: DeserializeOwned>(&self) -> Result<T> {
        let body = self.read().await?;
        serde_json::from_slice(if body.is_empty() { b"null" } else { &body })
            .map_err(Error::malformed)
    }

    async fn read(&self) -> Result<Vec<u8>> {
        let mut retries = Retries::new(&self.client);
        loop {
            match read_all(self.open(&mut retries).await?.body_mut()).await {
                Err(error) if self.may_retry(&error) => retries.wait(error).await?,
                result => return result,
            }
        }
    }

    /// Gives a successful reply, whose body is yet to be read.
    pub(crate) async fn open(&self, retries: &mut Retries) -> Result<Response<Incoming>> {
        loop {
            let (error, unsent) = match self.client.send(self.request()?).await {
                Ok(response) if response.status().is_success() => return Ok(response),
                Ok(response) => (refusal(response).await, false),
                Err(error) => {
                    if let Some(failure) =
                        self.body.as_ref().and_then(|(_, body)| body.take_failure())
                    {
                        return Err(Error::io("the upload's source could not be read", failure));
                    }
                    let unsent = error.is_connect();
                    (Error::connection(error), unsent)
                }
            };
            if !unsent && !self.may_retry(&error) {
                return Err(error);
            }
            retries.wait(error).await?;
        }
    }

    fn may_retry(&self, error: &Error) -> bool {
        let repeatable = self.method == Method::GET || self.headers.contains_key("idempotency-key");
        match error.status() {
            _ if matches!(self.body, Some((_, Outgoing::Streamed(_)))) => false,
            Some(429) => error.code() == Some("RATE_LIMIT_EXCEEDED"),
            Some(502..=504) => repeatable,
            _ => repeatable && error.kind() == ErrorKind::Connection,
        }
    }

    fn request(&self) -> Result<Request<Outgoing>> {
        if let Some(flaw) = &self.flaw {
            return Err(Error::invalid(flaw));
        }
        let (path, (content_type, body)) = match &self.body {
            Some(body) => (self.path_and_query(), body.clone()),
            None if matches!(self.method, Method::GET | Method::DELETE) => {
                (self.path_and_query(), ("", Outgoing::Whole(Bytes::new())))
            }
            None => {
                let json = serde_json::to_vec(&self.fields).map_err(Error::malformed)?;
                (
                    self.path.clone(),
                    ("application/json", Outgoing::Whole(json.into())),
                )
            }
        };
        let mut request = Request::new(body);
        *request.method_mut() = self.method.clone();
        *request.uri_mut() = self.client.uri(&path)?;
        *request.headers_mut() = self.headers.clone();
        if !content_type.is_empty() {
            request
                .headers_mut()
                .insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
        }
        Ok(request)
    }

    fn path_and_query(&self) -> String {
        let mut target = self.path.clone();
        for (name, value) in &self.fields {
            append_parameter(&mut target, name, value);
        }
        target
    }
}

fn append_parameter(target: &mut String, name: &str, value: &Value) {
    let text = match value {
        Value::Object(map) => {
            return map.iter().for_each(|(key, value)| {
                append_parameter(target, &format!("{name}.{key}"), value)
            });
        }
        Value::String(text) => text,
        other => &other.to_string(),
    };
    let separator = if target.contains('?') { '&' } else { '?' };
    target.push_str(&format!("{separator}{}={}", escape(name), escape(text)));
}

/// Leaves out the fields, which may hold a secret.
impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

pub(crate) fn header_text(response: &Response<Incoming>, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

async fn refusal(mut response: Response<Incoming>) -> Error {
    // A proxy's page, or a body that is cut, still has the kind of its status.
    let body = read_all(response.body_mut()).await.unwrap_or_default();
    let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
    let retry_after =
        header_text(&response, header::RETRY_AFTER).and_then(|text| match text.parse() {
            Ok(seconds) => Some(Duration::from_secs(seconds)),
            Err(_) => httpdate::parse_http_date(text)
                .ok()?
                .duration_since(SystemTime::now())
                .ok(),
        });
    let request_id = header_text(&response, HeaderName::from_static("x-request-id"));
    Error::reported(response.status().as_u16(), &reply["error"])
        .with_head(request_id, retry_after.unwrap_or_default())
}
