use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt};

use bytes::Bytes;
use hyper::header::{self, HeaderValue};
use hyper::{Method, Uri};
use hyper_tls::{HttpsConnector, native_tls};
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use serde::Serialize;
use serde_json::Value;

use crate::body::Outgoing;
use crate::call::Call;
use crate::{Artifacts, Checkpoints, Error, Result, Sandboxes, Secrets};

const API_PREFIX: &str = "/api/v1";
const USER_AGENT: &str = concat!("emberpod-rust/", env!("CARGO_PKG_VERSION"));

/// Calls one Emberpod server with one API key. Its clones share their connections.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    base_url: String,
    authorization: HeaderValue,
    max_retries: u32,
    http: legacy::Client<HttpsConnector<HttpConnector>, Outgoing>,
}

impl Client {
    /// A client for `EMBERPOD_URL` and `EMBERPOD_API_KEY`.
    pub fn from_env() -> Result<Self> {
        Self::builder().build()
    }

    /// A client with other settings.
    pub fn builder() -> ClientBuilder {
        ClientBuilder {
            url: None,
            api_key: None,
            max_retries: 4,
        }
    }

    /// Creates and finds sandboxes.
    pub fn sandboxes(&self) -> Sandboxes<'_> {
        Sandboxes(self)
    }

    /// The organization's checkpoints.
    pub fn checkpoints(&self) -> Checkpoints<'_> {
        Checkpoints(self)
    }

    /// The organization's artifacts.
    pub fn artifacts(&self) -> Artifacts<'_> {
        Artifacts(self)
    }

    /// The organization's secrets.
    pub fn secrets(&self) -> Secrets<'_> {
        Secrets(self)
    }

    /// Calls any route below `/api/v1`, such as `/templates`. The path is sent as it is, so
    /// percent-encode what you put in it.
    pub fn request(&self, method: Method, path: &str) -> Request {
        let path = path
            .strip_prefix("/api/v1/")
            .unwrap_or(path)
            .trim_matches('/');
        Request(
            self.call(method, format!("/{path}"))
                .with_body("", Outgoing::Whole(Bytes::new())),
        )
    }

    pub(crate) fn call(&self, method: Method, path: impl Into<String>) -> Call {
        Call::new(self, method, path.into())
    }

    pub(crate) fn max_retries(&self) -> u32 {
        self.0.max_retries
    }

    pub(crate) fn uri(&self, path: &str) -> Result<Uri> {
        let uri = format!("{}{path}", self.0.base_url).parse();
        uri.map_err(|error| Error::invalid(format!("the path cannot be sent: {error}")))
    }

    pub(crate) fn send(&self, mut request: hyper::Request<Outgoing>) -> legacy::ResponseFuture {
        let headers = request.headers_mut();
        headers.insert(header::AUTHORIZATION, self.0.authorization.clone());
        headers.insert(header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
        self.0.http.request(request)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("url", &self.0.base_url)
            .finish_non_exhaustive()
    }
}

/// The settings of a [`Client`].
#[derive(Clone)]
#[must_use]
pub struct ClientBuilder {
    url: Option<String>,
    api_key: Option<String>,
    max_retries: u32,
}

impl ClientBuilder {
    /// The server's URL. The default is `EMBERPOD_URL`.
    pub fn url(mut self, url: impl Into<String>) -> Self {
        self.url = Some(url.into());
        self
    }

    /// The API key. The default is `EMBERPOD_API_KEY`.
    pub fn api_key(mut self, api_key: impl Into<String>) -> Self {
        self.api_key = Some(api_key.into());
        self
    }

    /// How many attempts may follow a call's first. The default is 4.
    pub fn max_retries(mut self, max_retries: u32) -> Self {
        self.max_retries = max_retries;
        self
    }

    /// Fails if the URL or the key is missing or malformed. It does not contact the server.
    pub fn build(self) -> Result<Client> {
        let base_url = base_url(&setting(self.url, "URL", "EMBERPOD_URL")?)?;
        let authorization = authorization(&setting(self.api_key, "API key", "EMBERPOD_API_KEY")?)?;

        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(Duration::from_secs(30)));
        tcp.set_keepalive(Some(Duration::from_secs(60)));
        let tls = native_tls::TlsConnector::new().map_err(Error::connection)?;
        let http = legacy::Client::builder(TokioExecutor::new())
            .pool_idle_timeout(Duration::from_secs(30)) // Sooner than the gateway closes them.
            .build(HttpsConnector::from((tcp, tls.into())));
        Ok(Client(Arc::new(Shared {
            base_url,
            authorization,
            max_retries: self.max_retries,
            http,
        })))
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder")
            .field("url", &self.url)
            .finish_non_exhaustive()
    }
}

fn setting(given: Option<String>, what: &str, variable: &str) -> Result<String> {
    match given
        .or_else(|| env::var(variable).ok())
        .unwrap_or_default()
        .trim()
    {
        "" => Err(Error::invalid(format!(
            "no {what}: give it to the builder, or set {variable}"
        ))),
        text => Ok(text.to_owned()),
    }
}

fn base_url(url: &str) -> Result<String> {
    let is_http = url
        .parse()
        .is_ok_and(|uri: Uri| matches!(uri.scheme_str(), Some("http" | "https")));
    if !is_http || url.contains(['?', '#', '@']) {
        return Err(Error::invalid(
            "the URL must have the form http[s]://host[:port][/path]",
        ));
    }
    let url = url.trim_end_matches('/');
    Ok(format!(
        "{}{API_PREFIX}",
        url.strip_suffix(API_PREFIX).unwrap_or(url)
    ))
}

fn authorization(key: &str) -> Result<HeaderValue> {
    match HeaderValue::try_from(format!("ApiKey {key}")) {
        Ok(mut value) if key.bytes().all(|byte| byte.is_ascii_graphic()) => {
            value.set_sensitive(true);
            Ok(value)
        }
        _ => Err(Error::invalid(
            "the API key has a space or a character that no key has",
        )),
    }
}

builder! {
    /// See [`Client::request`]. Awaiting it gives the reply's JSON.
    Request -> Value {}
}

impl Request {
    /// Sets a parameter of the query.
    pub fn query(self, name: &str, value: impl fmt::Display) -> Self {
        Self(self.0.with(name, value.to_string()))
    }

    /// Sets the body.
    pub fn json(self, body: &(impl Serialize + ?Sized)) -> Self {
        Self(match serde_json::to_vec(body) {
            Ok(json) => self
                .0
                .with_body("application/json", Outgoing::Whole(json.into())),
            Err(error) => self.0.with_flaw(error),
        })
    }

    /// Lets the request be retried. Set it only for a route that takes `Idempotency-Key`.
    pub fn idempotency_key(self, key: &str) -> Self {
        Self(self.0.with_key(key))
    }
}
