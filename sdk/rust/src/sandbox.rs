use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hyper::Method;
use serde::{Deserialize, Serialize};

use crate::call::{Call, escape};
use crate::{Client, Computer, Files, Processes, Repl, Result, wire};

/// A handle on one sandbox. Dropping it stops nothing: call [`stop`](Self::stop), or make it with
/// [`scope`](crate::builders::CreateSandbox::scope).
#[derive(Clone, Debug)]
pub struct Sandbox {
    client: Client,
    info: Arc<SandboxInfo>,
}

impl Sandbox {
    pub(crate) fn new(client: &Client, info: SandboxInfo) -> Self {
        Self {
            client: client.clone(),
            info: Arc::new(info),
        }
    }

    pub(crate) fn call(&self, method: Method, route: &str) -> Call {
        self.client
            .call(method, format!("/sandbox/{}{route}", escape(self.id())))
    }

    /// Its id.
    pub fn id(&self) -> &str {
        &self.info.id
    }

    /// How it was when the handle was made.
    pub fn initial_info(&self) -> &SandboxInfo {
        &self.info
    }

    /// Asks the server how it is now.
    pub async fn info(&self) -> Result<SandboxInfo> {
        self.call(Method::GET, "").fetch().await
    }

    /// Its commands, running or ended.
    pub fn processes(&self) -> Processes<'_> {
        Processes(self)
    }

    /// Its files.
    pub fn files(&self) -> Files<'_> {
        Files(self)
    }

    /// Its Jupyter kernels.
    pub fn repl(&self) -> Repl<'_> {
        Repl(self)
    }

    /// Its desktop.
    pub fn computer(&self) -> Computer<'_> {
        Computer(self)
    }

    /// Lengthens its lifetime, up to the plan's longest.
    pub async fn extend(&self, by: Duration) -> Result<SandboxInfo> {
        let call = self.call(Method::POST, "/extend").idempotent();
        call.with("additional_seconds", wire::seconds(by))
            .fetch()
            .await
    }

    /// Saves its files and ends its processes, until [`resume`](Self::resume).
    pub async fn pause(&self) -> Result<SandboxInfo> {
        self.call(Method::POST, "/pause").idempotent().fetch().await
    }

    /// Brings it back from a pause.
    pub fn resume(&self) -> Resume {
        Resume(self.call(Method::POST, "/resume").idempotent())
    }

    /// Makes new sandboxes with its files.
    pub fn fork(&self) -> Fork {
        Fork(self.call(Method::POST, "/fork").idempotent())
    }

    /// Ends it, and discards its files.
    pub async fn stop(&self) -> Result<()> {
        self.call(Method::DELETE, "").idempotent().perform().await
    }
}

builder! {
    /// See [`Sandbox::resume`].
    Resume -> SandboxInfo {
        /// The new lifetime. The default is the one that it was created with.
        timeout: seconds => "timeout_seconds",
    }
}

builder! {
    /// See [`Sandbox::fork`].
    Fork {
        /// How many to make. The default is 1.
        count: u32 => "count",
        /// Replaces the parent's.
        metadata: map => "metadata",
        /// Their lifetime.
        timeout: seconds => "timeout_seconds",
    }
}

awaits!(Fork -> Vec<Sandbox>, |call| fork(call));

async fn fork(call: Call) -> Result<Vec<Sandbox>> {
    #[derive(Deserialize)]
    struct Forks {
        sandboxes: Vec<SandboxInfo>,
    }
    let Forks { sandboxes } = call.fetch().await?;
    Ok(sandboxes
        .into_iter()
        .map(|info| Sandbox::new(&call.client, info))
        .collect())
}

/// A sandbox at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SandboxInfo {
    /// Its id.
    #[serde(rename = "sandbox_id")]
    pub id: String,
    /// Its organization.
    pub org_id: String,
    /// Its session.
    pub session_id: String,
    /// Whether it runs.
    pub status: SandboxStatus,
    /// When it was created.
    #[serde(with = "wire::time")]
    pub created_at: SystemTime,
    /// When its lifetime ends or, if it is paused, its files are discarded.
    #[serde(with = "wire::time")]
    pub expires_at: SystemTime,
    /// Such as `2` or `500m`.
    pub cpus: String,
    /// Such as `2Gi`.
    pub memory: String,
    /// The size of its disk.
    pub ephemeral_storage: String,
    /// Such as `container`.
    pub isolation: String,
    /// The image that it runs.
    pub image: String,
    /// Such as `dedicated`.
    pub resource_class: String,
    /// Strings to list it by.
    pub metadata: BTreeMap<String, String>,
    /// Whether it is hidden from the organization's other members.
    pub private: bool,
    /// The template that it started from.
    pub template: Option<String>,
    /// Directories of the image, of which it has writable copies.
    #[serde(default)]
    pub writable_paths: Vec<String>,
    /// Its GPUs.
    pub gpu: Option<Gpu>,
    /// How long it may go unused.
    pub idle_timeout_seconds: Option<u64>,
    /// `pause`, if it pauses instead of stopping.
    pub on_expiry: Option<String>,
    /// Whether it is being saved for a pause.
    #[serde(default)]
    pub pausing: bool,
    /// Why the last pause failed.
    pub pause_error: Option<PauseError>,
    /// When it was paused.
    #[serde(default, with = "wire::optional_time")]
    pub paused_at: Option<SystemTime>,
    /// When it was last resumed.
    #[serde(default, with = "wire::optional_time")]
    pub resumed_at: Option<SystemTime>,
    /// The address of its pod.
    pub pod_ip: Option<String>,
    /// How long it took to start.
    pub startup_metrics: Option<StartupMetrics>,
    /// What it may spend.
    pub budget: Option<Budget>,
}

/// Whether a sandbox runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SandboxStatus {
    /// It is starting or resuming.
    Creating,
    /// It takes commands.
    Running,
    /// Only its files exist.
    Paused,
    /// One of a later release.
    #[serde(other)]
    Unknown,
}

/// A sandbox's GPUs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Gpu {
    /// How many.
    pub count: u32,
    /// The type that was asked for.
    #[serde(rename = "type")]
    pub gpu_type: Option<String>,
}

/// Why a pause failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PauseError {
    /// The API's code.
    pub code: String,
    /// The cause, in words.
    pub message: String,
}

/// How long a sandbox took to start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StartupMetrics {
    /// Whether the warm pool served it.
    pub warm: bool,
    /// All of the start.
    #[serde(rename = "total_ms", with = "wire::duration_ms")]
    pub total: Duration,
    /// Making its pod.
    #[serde(rename = "pod_creation_ms", with = "wire::duration_ms")]
    pub pod_creation: Duration,
    /// Waiting for its pod.
    #[serde(rename = "pod_ready_ms", with = "wire::duration_ms")]
    pub pod_ready: Duration,
    /// Each step.
    pub phases: Vec<StartupPhase>,
}

/// One step of a start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StartupPhase {
    /// Such as `furnish`.
    pub name: String,
    /// How long it took.
    #[serde(rename = "durationMs", with = "wire::duration_ms")]
    pub duration: Duration,
}

/// What a sandbox may spend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Budget {
    /// The limit on its cost.
    pub max_cost_cents: Option<u64>,
    /// The limit on its time.
    pub max_runtime_seconds: Option<u64>,
    /// What happens at a limit.
    pub on_exhausted: String,
    /// When one was reached.
    #[serde(default, with = "wire::optional_time")]
    pub exhausted_at: Option<SystemTime>,
    /// Which one.
    pub exhausted_reason: Option<String>,
}
