//! The async client of Emberpod, a self-hosted sandbox platform for AI agents. It runs on Tokio.
//!
//! Start with [`Client::from_env`] and [`Sandboxes::create`]. Handles are cheap to clone.
//!
//! A method that has options returns one of the [`builders`]: set what you need, and `.await` it.
//! Lists, output and downloads are [`Streaming`]. No call has a timeout of its own. Calls that are
//! safe to repeat are retried, and streams and downloads that are cut resume by themselves.

#[macro_use]
mod macros;

mod artifacts;
mod body;
mod call;
mod checkpoints;
mod client;
mod commands;
mod computer;
mod download;
mod error;
mod events;
mod files;
mod processes;
mod repl;
mod retry;
mod sandbox;
mod sandboxes;
mod secrets;
mod streaming;
mod wire;

pub use artifacts::{Artifact, ArtifactUrl, Artifacts};
pub use checkpoints::{ChangedFile, Checkpoint, Checkpoints, SkippedFile};
pub use client::Client;
pub use commands::{Command, Outcome, Output};
pub use computer::{Computer, Point, Screen, Screenshot};
pub use error::{Error, ErrorKind, Result};
pub use events::{Event, Exit};
pub use files::{Entry, EntryKind, Files};
pub use hyper::Method;
pub use processes::{LogSizes, Logs, Process, ProcessStatus, Processes, StdinState, Terminal};
pub use repl::{CellOutput, CellResult, CellStatus, Repl, Session};
pub use sandbox::{
    Budget, Gpu, PauseError, Sandbox, SandboxInfo, SandboxStatus, StartupMetrics, StartupPhase,
};
pub use sandboxes::{EgressPolicy, Sandboxes};
pub use secrets::{Secret, Secrets};
pub use streaming::Streaming;

/// Calls that are yet to be sent. An option that is not set has the server's default.
pub mod builders {
    pub use crate::artifacts::{ListArtifacts, PresignArtifact, UploadArtifact};
    pub use crate::checkpoints::{CreateCheckpoint, ListCheckpoints, RestoreCheckpoint};
    pub use crate::client::{ClientBuilder, Request};
    pub use crate::commands::Run;
    pub use crate::computer::{TakeScreenshot, UseKeyboard, UseMouse};
    pub use crate::files::{DeleteFile, ListFiles, MoveFile, WriteFile};
    pub use crate::processes::{ListProcesses, ReadLogs, StartProcess, WriteStdin};
    pub use crate::repl::{CreateSession, RunCell};
    pub use crate::sandbox::{Fork, Resume};
    pub use crate::sandboxes::{CreateSandbox, ListSandboxes};
    pub use crate::secrets::{ListSecrets, SaveSecret};
}
