use std::collections::BTreeMap;
use std::time::SystemTime;

use bytes::Bytes;
use hyper::Method;
use serde::{Deserialize, Serialize};

use crate::call::{Call, escape};
use crate::download::{WhenCut, download};
use crate::streaming::pages;
use crate::{Client, Result, Sandbox, Streaming, wire};

/// Files that outlive their sandboxes. [`Sandbox::upload_artifact`] makes one.
#[derive(Clone, Copy, Debug)]
pub struct Artifacts<'a>(pub(crate) &'a Client);

impl Artifacts<'_> {
    fn call(self, method: Method, id: &str, route: &str) -> Call {
        self.0
            .call(method, format!("/artifacts/{}{route}", escape(id)))
    }

    /// Lists the artifacts.
    pub fn list(self) -> ListArtifacts {
        ListArtifacts(self.0.call(Method::GET, "/artifacts"))
    }

    /// Describes an artifact.
    pub async fn get(self, id: &str) -> Result<Artifact> {
        self.call(Method::GET, id, "").fetch().await
    }

    /// Opens an artifact for reading. The stream ends without an error only after all of it.
    pub async fn download(self, id: &str) -> Result<Streaming<Bytes>> {
        // The gateway cuts a damaged artifact short, but cannot check a range that would resume it.
        download(self.call(Method::GET, id, "/download"), WhenCut::Fail).await
    }

    /// A URL that downloads an artifact without a key.
    pub fn url(self, id: &str) -> PresignArtifact {
        PresignArtifact(self.call(Method::GET, id, "/url"))
    }

    /// Removes an artifact.
    pub async fn delete(self, id: &str) -> Result<()> {
        self.call(Method::DELETE, id, "").perform().await
    }
}

impl Sandbox {
    /// Keeps one of its files as an artifact.
    pub fn upload_artifact(&self, path: &str) -> UploadArtifact {
        UploadArtifact(
            self.call(Method::POST, "/artifacts/upload")
                .idempotent()
                .with("path", path),
        )
    }
}

builder! {
    /// See [`Sandbox::upload_artifact`].
    UploadArtifact -> Artifact {
        /// By default it goes by the file's extension.
        content_type: text => "content_type",
        /// Strings to list it by.
        metadata: map => "metadata",
        /// How long it is kept. The default is for ever.
        expires_in: seconds => "expires_in",
    }
}

builder! {
    /// See [`Artifacts::url`].
    PresignArtifact -> ArtifactUrl {
        /// From an hour, the default, to a day.
        expires_in: seconds => "expires_in",
    }
}

builder! {
    /// See [`Artifacts::list`].
    ListArtifacts {
        /// Only those of this sandbox.
        sandbox_id: text => "sandbox_id",
        /// Only those with all of this metadata.
        metadata: map => "metadata",
        /// How many to ask for at a time.
        page_size: u32 => "limit",
    }
}

impl ListArtifacts {
    /// The artifacts, newest first.
    pub fn stream(self) -> Streaming<Artifact> {
        pages(self.0, "artifacts")
    }
}

/// Describes a kept file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Artifact {
    /// Its id.
    pub id: String,
    /// The sandbox that it came from.
    pub sandbox_id: String,
    /// Its organization.
    pub org_id: String,
    /// Its path there, as it was given.
    pub path: String,
    /// Its media type.
    pub content_type: String,
    /// Strings to list it by.
    pub metadata: BTreeMap<String, String>,
    /// In bytes.
    pub size: u64,
    /// Its SHA-256, in hex.
    pub checksum: String,
    /// Its key in the server's storage.
    pub remote_path: String,
    /// When it was uploaded.
    #[serde(with = "wire::time")]
    pub created_at: SystemTime,
    /// When it is removed.
    #[serde(default, with = "wire::optional_time")]
    pub expires_at: Option<SystemTime>,
}

/// Downloads an artifact without a key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ArtifactUrl {
    /// The presigned URL.
    pub url: String,
    /// When it stops working.
    #[serde(with = "wire::time")]
    pub expires_at: SystemTime,
}
