use std::time::Duration;

use hyper::Method;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::events::events;
use crate::{Event, Sandbox, Streaming, wire};

/// What to run. A string becomes a script for bash, and an array, slice or `Vec` of strings becomes
/// a program and its exact arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command(pub(crate) Value);

impl From<&str> for Command {
    fn from(script: &str) -> Self {
        Self(script.into())
    }
}

impl From<&String> for Command {
    fn from(script: &String) -> Self {
        script.as_str().into()
    }
}

impl From<String> for Command {
    fn from(script: String) -> Self {
        Self(script.into())
    }
}

impl<S: AsRef<str>> From<&[S]> for Command {
    fn from(argv: &[S]) -> Self {
        Self(wire::texts(argv.iter().map(AsRef::as_ref)))
    }
}

impl<S: AsRef<str>, const N: usize> From<[S; N]> for Command {
    fn from(argv: [S; N]) -> Self {
        argv.as_slice().into()
    }
}

impl<S: AsRef<str>> From<Vec<S>> for Command {
    fn from(argv: Vec<S>) -> Self {
        argv.as_slice().into()
    }
}

impl Sandbox {
    /// Runs a command and waits for it. An exit code other than 0 is not an error. If the future is
    /// dropped, the command runs on.
    pub fn run(&self, command: impl Into<Command>) -> Run {
        Run(self
            .call(Method::POST, "/execute")
            .idempotent()
            .with("command", command.into().0))
    }

    /// Short for `run(command).stream()`.
    pub fn stream(&self, command: impl Into<Command>) -> Streaming<Event> {
        self.run(command).stream()
    }
}

builder! {
    /// See [`Sandbox::run`].
    Run -> Output {
        /// Where it runs. The default is `/workspace`.
        working_dir: text => "working_dir",
        /// Variables for this command alone.
        env: map => "env",
        /// When the server kills it. The default is 10 minutes.
        timeout: milliseconds => "timeout",
    }
}

impl Run {
    /// All of its input.
    pub fn stdin(self, bytes: impl AsRef<[u8]>) -> Self {
        Self(
            self.0
                .with("stdin_base64", wire::bytes::encode(bytes.as_ref())),
        )
    }

    /// Its output as it is written, and then its exit. If the stream is dropped, the command runs on.
    pub fn stream(self) -> Streaming<Event> {
        events(self.0.with("stream", true))
    }
}

/// What a command wrote, and how it ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Output {
    /// Its id among the sandbox's [`Processes`](crate::Processes).
    pub execution_id: String,
    /// The exit code.
    pub exit_code: i32,
    /// How it ended.
    pub outcome: Outcome,
    /// How long it ran.
    #[serde(rename = "duration_ms", with = "wire::duration_ms")]
    pub duration: Duration,
    /// With U+FFFD for bytes that are not UTF-8. Its [`Logs`](crate::Logs) have the exact ones.
    pub stdout: String,
    /// The same, for its standard error.
    pub stderr: String,
    /// Whether the output passed the server's limit. A stream has none.
    pub truncated: bool,
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// By itself.
    Exited,
    /// By a signal.
    Signaled,
    /// It was killed at its timeout.
    TimedOut,
    /// It was killed through the API.
    Killed,
    /// It was killed for memory.
    OutOfMemory,
    /// The server could not tell, or it is an outcome of a later release.
    #[serde(other)]
    Unknown,
}
