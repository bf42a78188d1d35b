use std::time::{Duration, SystemTime};

use bytes::Bytes;
use hyper::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::body::Outgoing;
use crate::call::{Call, escape};
use crate::events::events;
use crate::streaming::pages;
use crate::{Command, Event, Outcome, Result, Sandbox, Streaming, wire};

/// A sandbox's commands, running or ended.
#[derive(Clone, Copy, Debug)]
pub struct Processes<'a>(pub(crate) &'a Sandbox);

impl Processes<'_> {
    fn call(self, method: Method, id: &str, route: &str) -> Call {
        self.0
            .call(method, &format!("/processes/{}{route}", escape(id)))
    }

    /// Runs a command in the background.
    pub fn start(self, command: impl Into<Command>) -> StartProcess {
        StartProcess(
            self.0
                .call(Method::POST, "/processes")
                .idempotent()
                .with("command", command.into().0),
        )
    }

    /// A process as it is now.
    pub async fn get(self, id: &str) -> Result<Process> {
        self.call(Method::GET, id, "").fetch().await
    }

    /// Lists the processes.
    pub fn list(self) -> ListProcesses {
        ListProcesses(self.0.call(Method::GET, "/processes"))
    }

    /// What a process has written, without waiting for more.
    pub fn logs(self, id: &str) -> ReadLogs {
        ReadLogs(self.call(Method::GET, id, "/logs"))
    }

    /// A process's output from its start, and then its exit.
    pub fn stream(self, id: &str) -> Streaming<Event> {
        events(self.call(Method::GET, id, "/stream"))
    }

    /// Writes to a process's input, and returns once all of it is in the pipe.
    pub fn write_stdin(self, id: &str, bytes: impl Into<Bytes>) -> WriteStdin {
        WriteStdin(
            self.call(Method::POST, id, "/stdin")
                .with_bytes(Outgoing::Whole(bytes.into())),
        )
    }

    /// Sends a signal, such as `TERM`, to a process's group. It does not wait for the effect.
    pub async fn signal(self, id: &str, signal: &str) -> Result<Process> {
        self.call(Method::POST, id, "/signal")
            .with("signal", signal)
            .fetch()
            .await
    }

    /// Kills a process and its descendants, and returns when they are gone.
    pub async fn kill(self, id: &str) -> Result<Process> {
        self.call(Method::DELETE, id, "").fetch().await
    }
}

builder! {
    /// See [`Processes::start`].
    StartProcess -> Process {
        /// A name to list it by, which need not be unique.
        name: text => "name",
        /// Where it runs. The default is `/workspace`.
        working_dir: text => "working_dir",
        /// Variables for this command alone.
        env: map => "env",
        /// Keeps its input open for [`Processes::write_stdin`].
        stdin_open: bool => "stdin_open",
        /// When the server kills it. The default is never.
        timeout: seconds => "timeout_seconds",
    }
}

impl StartProcess {
    /// Runs it on a terminal of this size.
    pub fn pty(self, cols: u16, rows: u16) -> Self {
        Self(self.0.with("pty", json!({"cols": cols, "rows": rows})))
    }
}

builder! {
    /// See [`Processes::list`].
    ListProcesses {
        /// Only those with this status.
        status: ProcessStatus => "status",
        /// Only those with this name.
        name: text => "name",
        /// Only those of [`Processes::start`], or only the others.
        background: bool => "background",
        /// How many to ask for at a time.
        page_size: u32 => "limit",
    }
}

impl ListProcesses {
    /// The processes, newest first.
    pub fn stream(self) -> Streaming<Process> {
        pages(self.0, "processes")
    }
}

builder! {
    /// See [`Processes::logs`].
    ReadLogs -> Logs {
        /// The byte to start at.
        offset: u64 => "offset",
        /// The most bytes to give. The default is 4 MiB.
        limit: u64 => "limit",
    }
}

impl ReadLogs {
    /// Reads its standard error instead of its standard output.
    pub fn stderr(self) -> Self {
        Self(self.0.with("stream", "stderr"))
    }
}

builder! {
    /// See [`Processes::write_stdin`].
    WriteStdin -> Process {
        /// Gives the process an end of file after the bytes, which may be none.
        close: bool => "close",
    }
}

/// A command at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Process {
    /// Its id.
    #[serde(rename = "process_id")]
    pub id: String,
    /// The name that it was given.
    pub name: Option<String>,
    /// Its program and arguments.
    pub command: Vec<String>,
    /// Whether `command` has only the first 4 KiB.
    pub command_truncated: bool,
    /// Where it runs.
    pub working_dir: Option<String>,
    /// Always `never`.
    pub restart: String,
    /// False for a command of [`Sandbox::run`].
    pub background: bool,
    /// Its pid inside the sandbox.
    pub pid: u32,
    /// Whether it runs.
    pub status: ProcessStatus,
    /// How it ended.
    pub outcome: Option<Outcome>,
    /// The exit code, once it has ended.
    pub exit_code: Option<i32>,
    /// Explains [`Outcome::OutOfMemory`] and [`Outcome::Unknown`].
    pub last_error: Option<String>,
    /// When it started.
    #[serde(with = "wire::time")]
    pub started_at: SystemTime,
    /// When it ended.
    #[serde(default, with = "wire::optional_time")]
    pub ended_at: Option<SystemTime>,
    /// How long it has run.
    #[serde(rename = "duration_ms", with = "wire::duration_ms")]
    pub duration: Duration,
    /// How much it has written.
    pub log: LogSizes,
    /// Whether more output may come.
    pub log_open: bool,
    /// Its input.
    pub stdin: StdinState,
    /// Its terminal.
    pub pty: Option<Terminal>,
    /// What a [`Processes::write_stdin`] added.
    pub bytes_written: Option<u64>,
}

/// Whether a process runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ProcessStatus {
    /// It has not ended.
    Running,
    /// It ended by itself.
    Exited,
    /// A signal ended it.
    Killed,
    /// It was killed at its timeout.
    TimedOut,
    /// The server could not tell how it ended.
    Lost,
    /// One of a later release.
    #[serde(other)]
    Unknown,
}

/// How much a process has written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LogSizes {
    /// To its standard output.
    pub stdout_bytes: u64,
    /// To its standard error.
    pub stderr_bytes: u64,
}

/// A process's input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StdinState {
    /// Whether it takes more.
    pub open: bool,
    /// How much it has taken.
    pub bytes: u64,
}

/// A terminal's size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Terminal {
    /// Its width.
    pub cols: u16,
    /// Its height.
    pub rows: u16,
}

/// A range of a process's output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Logs {
    /// The process.
    pub process_id: String,
    /// `stdout` or `stderr`.
    pub stream: String,
    /// Whether the process runs.
    pub status: ProcessStatus,
    /// The bytes from `offset` up to `next_offset`.
    #[serde(with = "wire::bytes")]
    pub data: Vec<u8>,
    /// Where `data` starts.
    pub offset: u64,
    /// Where to go on.
    pub next_offset: u64,
    /// How much has been written.
    pub end_offset: u64,
    /// Whether that is all so far.
    pub eof: bool,
    /// Whether more may come.
    pub log_open: bool,
    /// Whether the log no longer holds the offset that was asked for.
    pub truncated: bool,
}
