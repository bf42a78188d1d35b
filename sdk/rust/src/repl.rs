use std::time::{Duration, SystemTime};

use hyper::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::call::escape;
use crate::{Result, Sandbox, wire};

/// Runs cells of code in Jupyter kernels, which keep their state from one cell to the next.
#[derive(Clone, Copy, Debug)]
pub struct Repl<'a>(pub(crate) &'a Sandbox);

impl Repl<'_> {
    /// Runs a cell in a language's default session. An exception in the cell is not an error.
    pub fn run(self, code: &str) -> RunCell {
        RunCell(
            self.0
                .call(Method::POST, "/repl/execute")
                .idempotent()
                .with("code", code),
        )
    }

    /// Starts a kernel with a state of its own.
    pub fn create_session(self) -> CreateSession {
        CreateSession(self.0.call(Method::POST, "/repl/sessions").idempotent())
    }

    /// Runs a cell in a session, in that session's language.
    pub fn run_in(self, session_id: &str, code: &str) -> RunCell {
        let route = format!("/repl/sessions/{}/execute", escape(session_id));
        RunCell(
            self.0
                .call(Method::POST, &route)
                .idempotent()
                .with("code", code),
        )
    }

    /// Kills a session's kernel.
    pub async fn delete_session(self, session_id: &str) -> Result<()> {
        self.0
            .call(
                Method::DELETE,
                &format!("/repl/sessions/{}", escape(session_id)),
            )
            .perform()
            .await
    }
}

builder! {
    /// See [`Repl::run`] and [`Repl::run_in`].
    RunCell -> CellResult {
        /// Chooses the default session of [`Repl::run`]. The default is `python`.
        language: text => "language",
        /// Variables for this cell alone.
        env: map => "env",
        /// When the cell is interrupted. The default is 10 minutes.
        timeout: milliseconds => "timeout",
    }
}

builder! {
    /// See [`Repl::create_session`].
    CreateSession -> Session {
        /// The default is `python`.
        language: text => "language",
        /// Where the kernel runs.
        working_dir: text => "cwd",
        /// Variables for all of its cells.
        env: map => "env",
    }
}

/// A kernel at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Session {
    /// Its id.
    pub id: String,
    /// Such as `python`.
    pub language: String,
    /// The name of its kernelspec.
    pub kernel: String,
    /// `starting`, `idle`, `busy` or `dead`.
    pub status: String,
    /// Where it runs.
    #[serde(rename = "cwd")]
    pub working_dir: String,
    /// Whether it is the one that [`Repl::run`] uses.
    pub default: bool,
    /// Whether its kernel was already waiting.
    pub warm: bool,
    /// How many cells it has run.
    pub execution_count: u64,
    /// When it was created.
    #[serde(with = "wire::time")]
    pub created_at: SystemTime,
}

/// What a notebook would show for a cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CellResult {
    /// The session that ran it.
    pub session_id: String,
    /// Its own id.
    pub execution_id: String,
    /// How it ended.
    pub status: CellStatus,
    /// Its number in the session, or 0 if it never began.
    pub execution_count: u64,
    /// Its text, values, figures and errors.
    pub outputs: Vec<CellOutput>,
    /// Whether the outputs passed the server's limit.
    pub truncated: bool,
    /// Whether the kernel was replaced, and its state lost.
    pub restarted: bool,
    /// How long it ran.
    #[serde(rename = "duration_ms", with = "wire::duration_ms")]
    pub duration: Duration,
}

/// How a cell ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CellStatus {
    /// It ran to its end.
    Ok,
    /// It raised an exception, or its kernel died.
    Error,
    /// It was interrupted at its timeout.
    TimedOut,
    /// One of a later release.
    #[serde(other)]
    Unknown,
}

/// One output of a cell, as in a notebook file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "output_type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum CellOutput {
    /// What it printed.
    #[non_exhaustive]
    Stream {
        /// `stdout` or `stderr`.
        name: String,
        /// The text.
        text: String,
    },
    /// The value of its last expression.
    #[non_exhaustive]
    ExecuteResult {
        /// By media type, with images in base64.
        data: Map<String, Value>,
        /// What the kernel says about `data`.
        metadata: Map<String, Value>,
        /// The cell's number.
        execution_count: u64,
    },
    /// What it displayed, such as a figure.
    #[non_exhaustive]
    DisplayData {
        /// By media type, with images in base64.
        data: Map<String, Value>,
        /// What the kernel says about `data`.
        metadata: Map<String, Value>,
    },
    /// What it raised.
    #[non_exhaustive]
    Error {
        /// The exception's type.
        ename: String,
        /// Its message.
        evalue: String,
        /// The lines of its traceback.
        traceback: Vec<String>,
    },
    /// One of a later release.
    #[serde(other)]
    Unknown,
}
