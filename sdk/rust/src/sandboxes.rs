use std::future::poll_fn;
use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::task::Poll;
use std::thread;
use std::time::Duration;

use futures_util::TryStreamExt;
use hyper::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::runtime::Handle;

use crate::call::{Call, escape};
use crate::streaming::pages;
use crate::{Client, Error, ErrorKind, Result, Sandbox, SandboxInfo, SandboxStatus, Streaming};

/// Creates and finds sandboxes.
#[derive(Clone, Copy, Debug)]
pub struct Sandboxes<'a>(pub(crate) &'a Client);

impl Sandboxes<'_> {
    /// Gives a running sandbox, which lives until it is stopped or expires; but see
    /// [`CreateSandbox::scope`]. If the server queues the request, this waits for its turn, and
    /// dropping the future withdraws it.
    pub fn create(self) -> CreateSandbox {
        CreateSandbox(self.0.call(Method::POST, "/sandbox/create").idempotent())
    }

    /// The sandbox with that id. One that has ended is [`ErrorKind::NotFound`].
    pub async fn get(self, id: &str) -> Result<Sandbox> {
        let info = self
            .0
            .call(Method::GET, format!("/sandbox/{}", escape(id)))
            .fetch()
            .await?;
        Ok(Sandbox::new(self.0, info))
    }

    /// Lists the organization's sandboxes.
    pub fn list(self) -> ListSandboxes {
        ListSandboxes(self.0.call(Method::GET, "/sandboxes"))
    }
}

/// Which hosts a sandbox may reach.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct EgressPolicy {
    /// `allow` or `deny`, for a host that neither list has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// Hosts that it may reach.
    pub allow: Vec<String>,
    /// Hosts that it may not.
    pub deny: Vec<String>,
}

builder! {
    /// See [`Sandboxes::create`].
    CreateSandbox {
        /// The image to run.
        image: text => "image",
        /// Starts it from a template.
        template: text => "template",
        /// Starts it with a checkpoint's files.
        checkpoint_id: text => "checkpoint_id",
        /// Such as 2 or 0.5.
        cpus: f64 => "cpus",
        /// Such as `512Mi` or `2Gi`.
        memory: text => "memory",
        /// The size of its disk, such as `10Gi`.
        ephemeral_storage: text => "ephemeral_storage",
        /// `container`, `gvisor`, `kata`, `firecracker` or `wasm`.
        isolation: text => "isolation",
        /// Directories of the image, of which it gets writable copies.
        writable_paths: texts => "writable_paths",
        /// Variables for every command.
        env: map => "env",
        /// Strings to list it by.
        metadata: map => "metadata",
        /// Hides it from the organization's other members.
        private: bool => "private",
        /// Which hosts it may reach.
        egress: EgressPolicy => "egress",
        /// Its lifetime. The default is 10 minutes.
        timeout: seconds => "timeout_seconds",
        /// How long it may go unused.
        idle_timeout: seconds => "idle_timeout_seconds",
        /// `stop`, the default, or `pause`.
        on_expiry: text => "on_expiry",
        /// Makes a create that finds no room wait for it.
        queue: bool => "queue",
        /// How long it may wait.
        queue_timeout: seconds => "queue_timeout_seconds",
    }
}

awaits!(CreateSandbox -> Sandbox, |call| create(call));

impl CreateSandbox {
    /// Asks for GPUs, of one type or of any.
    pub fn gpu(self, count: u32, gpu_type: Option<&str>) -> Self {
        let gpu = gpu_type.map_or_else(
            || json!({"count": count}),
            |name| json!({"count": count, "type": name}),
        );
        Self(self.0.with("gpu", gpu))
    }

    /// Creates the sandbox, gives it to `work`, and stops it however that ends, even by a panic. If
    /// this future is dropped, a spawned task stops it, as long as the runtime lives.
    pub async fn scope<T, E, F>(self, work: impl FnOnce(Sandbox) -> F) -> Result<T, E>
    where
        F: Future<Output = Result<T, E>>,
        E: From<Error>,
    {
        let sandbox = self.await?;
        let doomed = sandbox.clone();
        let cleanup = SpawnOnDrop::new(async move { doomed.stop().await });
        let result = catch_unwind(async { work(sandbox.clone()).await }).await;
        let stopped = sandbox.stop().await;
        cleanup.dismiss();
        let result = result.unwrap_or_else(|payload| panic::resume_unwind(payload));
        match stopped {
            Err(error) if result.is_ok() && error.kind() != ErrorKind::NotFound => {
                Err(error.into())
            }
            _ => result,
        }
    }
}

/// A panic in `main` or in a test takes the runtime with it, so no spawned task could clean up.
async fn catch_unwind<F: Future>(future: F) -> thread::Result<F::Output> {
    let mut future = pin!(future);
    poll_fn(|cx| {
        let polled = panic::catch_unwind(AssertUnwindSafe(|| future.as_mut().poll(cx)));
        polled.map_or_else(|payload| Poll::Ready(Err(payload)), |poll| poll.map(Ok))
    })
    .await
}

async fn create(call: Call) -> Result<Sandbox> {
    let mut reply: Value = call.fetch().await?;
    if reply["status"] != "queued" {
        return sandbox(&call.client, &reply);
    }
    let path = format!(
        "/requests/{}",
        escape(reply["request_id"].as_str().unwrap_or_default())
    );
    let cleanup = SpawnOnDrop::new(withdraw(call.client.clone(), path.clone()));
    let poll = call.client.call(Method::GET, path);
    let mut pause = Duration::from_millis(100);
    while reply["status"] == "queued" {
        tokio::time::sleep(pause).await;
        pause = Duration::from_secs(2).min(pause * 3 / 2);
        reply = poll.fetch().await?;
    }
    cleanup.dismiss();
    request_result(&call.client, &reply)
}

async fn withdraw(client: Client, path: String) -> Result<()> {
    match client.call(Method::DELETE, &path).perform().await {
        Err(error) if error.kind() == ErrorKind::Conflict => {
            let request = client.call(Method::GET, path).fetch().await?;
            request_result(&client, &request)?.stop().await
        }
        result => result,
    }
}

fn request_result(client: &Client, request: &Value) -> Result<Sandbox> {
    if request["status"] == "completed" {
        return sandbox(client, &request["response"]);
    }
    let status = u16::deserialize(&request["response_status"]).map_err(Error::malformed)?;
    Err(Error::reported(status, &request["response"]["error"]))
}

fn sandbox(client: &Client, info: &Value) -> Result<Sandbox> {
    Ok(Sandbox::new(
        client,
        SandboxInfo::deserialize(info).map_err(Error::malformed)?,
    ))
}

/// Stands in for an async `Drop`. If the task fails, what it was to end expires instead.
struct SpawnOnDrop<F: Future<Output = Result<()>> + Send + 'static>(Option<F>);

impl<F: Future<Output = Result<()>> + Send + 'static> SpawnOnDrop<F> {
    fn new(task: F) -> Self {
        Self(Some(task))
    }

    fn dismiss(mut self) {
        self.0 = None;
    }
}

impl<F: Future<Output = Result<()>> + Send + 'static> Drop for SpawnOnDrop<F> {
    fn drop(&mut self) {
        if let (Some(task), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            runtime.spawn(task);
        }
    }
}

builder! {
    /// See [`Sandboxes::list`].
    ListSandboxes {
        /// Only those with this status. Paused ones are listed only if asked for.
        status: SandboxStatus => "status",
        /// Only those with all of this metadata.
        metadata: map => "metadata",
        /// How many to ask for at a time.
        page_size: u32 => "limit",
    }
}

impl ListSandboxes {
    /// The sandboxes.
    pub fn stream(self) -> Streaming<Sandbox> {
        let client = self.0.client.clone();
        Streaming::new(pages(self.0, "sandboxes").map_ok(move |info| Sandbox::new(&client, info)))
    }
}
