use std::time::SystemTime;

use bytes::Bytes;
use hyper::Method;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncRead;

use crate::body::Outgoing;
use crate::call::Call;
use crate::download::{WhenCut, download};
use crate::streaming::pages;
use crate::{Result, Sandbox, Streaming, wire};

/// A sandbox's files. A relative path starts at `/workspace`.
#[derive(Clone, Copy, Debug)]
pub struct Files<'a>(pub(crate) &'a Sandbox);

impl Files<'_> {
    fn call(self, method: Method, route: &str, path: &str) -> Call {
        self.0.call(method, route).with("path", path)
    }

    /// Replaces a file atomically, and makes its parent directories.
    pub fn write(self, path: &str, content: impl Into<Bytes>) -> WriteFile {
        WriteFile(
            self.call(Method::PUT, "/files/upload", path)
                .with_bytes(Outgoing::Whole(content.into())),
        )
    }

    /// Like [`write`](Self::write), in constant memory. If `source` fails, the old file stays.
    pub fn upload(self, path: &str, source: impl AsyncRead + Send + 'static) -> WriteFile {
        WriteFile(
            self.call(Method::PUT, "/files/upload", path)
                .with_bytes(Outgoing::streamed(source)),
        )
    }

    /// A file's content.
    pub async fn read(self, path: &str) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        self.download(path).await?.write_to(&mut content).await?;
        Ok(content)
    }

    /// Opens a file for reading. The stream ends without an error only after the whole file.
    pub async fn download(self, path: &str) -> Result<Streaming<Bytes>> {
        let call = self.call(Method::GET, "/files/download", path);
        download(call, WhenCut::Resume).await
    }

    /// Lists a directory.
    pub fn list(self, path: &str) -> ListFiles {
        ListFiles(self.call(Method::GET, "/files/list", path))
    }

    /// Describes a file.
    pub async fn stat(self, path: &str) -> Result<Entry> {
        self.call(Method::GET, "/files/stat", path).fetch().await
    }

    /// Makes a directory and its parents, unless they exist.
    pub async fn mkdir(self, path: &str) -> Result<()> {
        self.call(Method::POST, "/files/mkdir", path)
            .perform()
            .await
    }

    /// Moves a file or directory. `destination` is the new name itself.
    #[doc(alias = "move")]
    pub fn rename(self, source: &str, destination: &str) -> MoveFile {
        MoveFile(
            self.0
                .call(Method::POST, "/files/move")
                .with("source", source)
                .with("destination", destination),
        )
    }

    /// Removes a file, a link or a directory.
    pub fn delete(self, path: &str) -> DeleteFile {
        DeleteFile(self.call(Method::DELETE, "/files", path))
    }
}

builder! {
    /// See [`Files::write`] and [`Files::upload`].
    WriteFile -> () {}
}

impl WriteFile {
    /// The permission bits. By default a file keeps its own, and a new one gets `0o644`.
    pub fn mode(self, mode: u32) -> Self {
        Self(self.0.with("mode", format!("{mode:04o}")))
    }
}

builder! {
    /// See [`Files::list`].
    ListFiles {
        /// Lists the whole tree.
        recursive: bool => "recursive",
        /// Lists this many levels of it.
        depth: u32 => "depth",
        /// How many to ask for at a time.
        page_size: u32 => "limit",
    }
}

impl ListFiles {
    /// The entries, sorted by name.
    pub fn stream(self) -> Streaming<Entry> {
        pages(self.0, "files")
    }
}

builder! {
    /// See [`Files::rename`].
    MoveFile -> () {
        /// Whether it replaces what exists, as by default.
        overwrite: bool => "overwrite",
    }
}

builder! {
    /// See [`Files::delete`].
    DeleteFile -> () {
        /// Also deletes what is in a directory.
        recursive: bool => "recursive",
    }
}

/// Describes a file. For a link, all but its names and `kind` are its target's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// The last part of its path.
    pub name: String,
    /// Its absolute path.
    pub path: String,
    /// `Directory`, or `File` for all else.
    #[serde(rename = "type")]
    pub file_type: EntryKind,
    /// What it is itself.
    pub kind: EntryKind,
    /// Where a link points.
    pub link_target: Option<String>,
    /// In bytes.
    pub size: u64,
    /// Its owner.
    pub uid: u32,
    /// Its group.
    pub gid: u32,
    /// In octal, such as `0644`.
    pub mode: String,
    /// When its content last changed.
    #[serde(with = "wire::time")]
    pub modified_at: SystemTime,
    /// Whether it is a directory that the listing could not enter.
    #[serde(default)]
    pub skipped: bool,
}

/// What an [`Entry`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A directory.
    Directory,
    /// A symbolic link.
    Symlink,
    /// A named pipe.
    Fifo,
    /// A Unix socket.
    Socket,
    /// A block or character device.
    Device,
    /// One of a later release.
    #[serde(other)]
    Unknown,
}
