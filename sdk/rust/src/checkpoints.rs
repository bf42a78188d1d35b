use std::collections::BTreeMap;
use std::time::SystemTime;

use hyper::Method;
use serde::{Deserialize, Serialize};

use crate::call::escape;
use crate::streaming::pages;
use crate::{Client, Result, Sandbox, Streaming, wire};

/// The organization's saved file trees. [`Sandbox::checkpoint`] makes one.
#[derive(Clone, Copy, Debug)]
pub struct Checkpoints<'a>(pub(crate) &'a Client);

impl Checkpoints<'_> {
    /// Lists the checkpoints.
    pub fn list(self) -> ListCheckpoints {
        ListCheckpoints(self.0.call(Method::GET, "/checkpoints"))
    }

    /// Describes a checkpoint.
    pub async fn get(self, id: &str) -> Result<Checkpoint> {
        self.0
            .call(Method::GET, format!("/checkpoints/{}", escape(id)))
            .fetch()
            .await
    }

    /// Removes a checkpoint.
    pub async fn delete(self, id: &str) -> Result<()> {
        self.0
            .call(Method::DELETE, format!("/checkpoints/{}", escape(id)))
            .perform()
            .await
    }
}

impl Sandbox {
    /// Saves its files.
    pub fn checkpoint(&self, name: &str) -> CreateCheckpoint {
        CreateCheckpoint(
            self.call(Method::POST, "/checkpoints")
                .idempotent()
                .with("name", name),
        )
    }

    /// Writes a checkpoint's files into it.
    pub fn restore(&self, checkpoint_id: &str) -> RestoreCheckpoint {
        RestoreCheckpoint(
            self.call(Method::POST, "/checkpoints/restore")
                .with("checkpoint_id", checkpoint_id),
        )
    }
}

builder! {
    /// See [`Sandbox::checkpoint`].
    CreateCheckpoint -> Checkpoint {
        /// What it is for.
        description: text => "description",
        /// Strings to keep with it.
        metadata: map => "metadata",
        /// What to save, instead of `/workspace`, `/home/user` and the writable paths.
        include_paths: texts => "include_paths",
        /// Paths or globs to leave out, such as `node_modules`.
        exclude_paths: texts => "exclude_paths",
        /// Also saves the sandbox's variables, but no secret.
        include_env: bool => "include_env",
    }
}

builder! {
    /// See [`Sandbox::restore`].
    RestoreCheckpoint -> () {
        /// Also deletes the files that the checkpoint lacks.
        exact: bool => "exact",
        /// Whether it replaces the files that exist, as by default.
        overwrite: bool => "overwrite",
        /// Also restores the variables.
        restore_env: bool => "restore_env",
    }
}

builder! {
    /// See [`Checkpoints::list`].
    ListCheckpoints {
        /// Only those of this sandbox.
        sandbox_id: text => "sandbox_id",
        /// How many to ask for at a time.
        page_size: u32 => "limit",
    }
}

impl ListCheckpoints {
    /// The checkpoints, newest first.
    pub fn stream(self) -> Streaming<Checkpoint> {
        pages(self.0, "checkpoints")
    }
}

/// Describes a sandbox's saved files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Checkpoint {
    /// Its id.
    pub id: String,
    /// The sandbox that it came from.
    pub sandbox_id: String,
    /// Its organization.
    pub org_id: String,
    /// The name that it was given.
    pub name: String,
    /// What it is for.
    pub description: Option<String>,
    /// Strings that are kept with it.
    #[serde(default)]
    pub metadata: BTreeMap<String, String>,
    /// When it was saved.
    #[serde(with = "wire::time")]
    pub created_at: SystemTime,
    /// The files' bytes.
    pub size: u64,
    /// What they added to storage.
    pub stored_bytes: u64,
    /// All entries but directories.
    pub file_count: u64,
    /// The SHA-256 of its manifest.
    pub checksum: String,
    /// Whether it has the sandbox's variables.
    pub include_env: bool,
    /// What was saved.
    pub include_paths: Vec<String>,
    /// What was left out.
    pub exclude_paths: Vec<String>,
    /// How many files could not be saved.
    pub skipped_count: u64,
    /// The first 100 of them.
    pub skipped: Vec<SkippedFile>,
    /// How many files were written to while they were read.
    pub changed_count: u64,
    /// The first 100 of them.
    pub changed: Vec<ChangedFile>,
}

/// A file that a checkpoint lacks, in whole or in part.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SkippedFile {
    /// Its path.
    pub path: String,
    /// Such as `socket` or `permission_denied`.
    pub reason: String,
}

/// A file that may be torn in a checkpoint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChangedFile {
    /// Its path.
    pub path: String,
}
