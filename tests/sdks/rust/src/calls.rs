use std::collections::HashMap;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use emberpod::{Client, Command, Event, Method, Result, Sandbox, Streaming};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::fs::File;
use tokio::io::{AsyncRead, AsyncReadExt, ReadBuf};

#[derive(Default)]
pub struct Driver {
    client: Option<Client>,
    sandboxes: HashMap<String, Sandbox>,
}

/// Calls each of a builder's methods whose argument is there.
macro_rules! with {
    ($builder:expr, $($method:ident($value:expr)),*) => {{
        let builder = $builder;
        $(let builder = match $value {
            Some(value) => builder.$method(value),
            None => builder,
        };)*
        builder
    }};
}

impl Driver {
    fn keep(&mut self, sandbox: Sandbox) -> Value {
        let info = json!(sandbox.initial_info());
        self.sandboxes.insert(sandbox.id().to_owned(), sandbox);
        info
    }

    pub async fn call(&mut self, name: &str, args: &Value) -> Result<Value> {
        let text = |name: &str| args[name].as_str().unwrap();
        let number = |name: &str| args[name].as_u64().unwrap() as u32;
        let timeout = args["timeout_seconds"]
            .as_f64()
            .map(Duration::from_secs_f64);
        let take = args["take"].as_u64().unwrap_or(u64::MAX);
        match name {
            "decode" => return Ok(decode(text("type"), &args["value"])),
            "connect" => {
                let retries = args["max_retries"].as_u64().map(|n| n as u32);
                let builder = with!(
                    Client::builder(),
                    url(args["url"].as_str()),
                    api_key(args["api_key"].as_str())
                );
                self.client = Some(with!(builder, max_retries(retries)).build()?);
                return Ok(Value::Null);
            }
            _ => {}
        }
        let client = self.client.clone().unwrap();
        let handle = args["sandbox"]
            .as_str()
            .and_then(|id| self.sandboxes.get(id))
            .cloned();
        let sandbox = || handle.as_ref().unwrap();

        Ok(match name {
            "request" => {
                let mut request = client.request(text("method").parse().unwrap(), text("path"));
                for (name, value) in pairs(&args["query"]).unwrap_or_default() {
                    request = request.query(&name, value);
                }
                with!(
                    request,
                    json(args.get("body")),
                    idempotency_key(args["idempotency_key"].as_str())
                )
                .await?
            }
            "create" => {
                let create = with!(
                    client.sandboxes().create(),
                    timeout(timeout),
                    queue(args["queue"].as_bool())
                );
                let create = with!(
                    create,
                    env(pairs(&args["env"])),
                    metadata(pairs(&args["metadata"]))
                );
                self.keep(with!(create, checkpoint_id(args["checkpoint_id"].as_str())).await?)
            }
            "create_abandoned" => {
                let create = tokio::spawn(client.sandboxes().create().queue(true).into_future());
                while client.request(Method::GET, "/requests").await?["requests"] == json!([]) {}
                tokio::time::sleep(Duration::from_millis(500)).await; // For its 202 to arrive.
                json!(create.abort())
            }
            "scoped" => {
                type Failure = Box<dyn std::error::Error + Send + Sync>;
                let left = client
                    .sandboxes()
                    .create()
                    .scope(async |sandbox| Err::<(), Failure>(sandbox.id().into()));
                json!(left.await.unwrap_err().to_string())
            }
            "scoped_panic" => {
                let work = async |_| -> emberpod::Result<Value> { panic!("an assertion failed") };
                client.sandboxes().create().scope(work).await?
            }
            "get" => self.keep(client.sandboxes().get(text("sandbox")).await?),
            "list" => {
                let list = with!(
                    client.sandboxes().list(),
                    metadata(pairs(&args["metadata"]))
                );
                pluck(list.page_size(number("page_size")).stream(), take, |s| {
                    s.id().to_owned()
                })
                .await?
            }
            "pause" => json!(sandbox().pause().await?),
            "resume" => json!(sandbox().resume().await?),
            "extend" => json!(
                sandbox()
                    .extend(Duration::from_secs(number("seconds").into()))
                    .await?
            ),
            "fork" => {
                let forks = sandbox().fork().count(number("count")).await?;
                forks
                    .into_iter()
                    .map(|fork| self.keep(fork)["sandbox_id"].take())
                    .collect()
            }
            "stop" => json!(sandbox().stop().await?),
            "run" => {
                let run = with!(
                    sandbox().run(command(args)),
                    working_dir(args["cwd"].as_str()),
                    timeout(timeout)
                );
                json!(with!(run, env(pairs(&args["env"])), stdin(args["stdin"].as_str())).await?)
            }
            "stream" => gather(sandbox().stream(command(args)), take).await?,

            "process.start" => {
                json!(
                    with!(
                        sandbox().processes().start(command(args)),
                        stdin_open(args["stdin_open"].as_bool())
                    )
                    .await?
                )
            }
            "process.get" => json!(sandbox().processes().get(text("process")).await?),
            "process.kill" => json!(sandbox().processes().kill(text("process")).await?),
            "process.list" => {
                pluck(
                    sandbox()
                        .processes()
                        .list()
                        .page_size(number("page_size"))
                        .stream(),
                    take,
                    |p| p.id,
                )
                .await?
            }
            "process.stdin" => {
                let write = sandbox()
                    .processes()
                    .write_stdin(text("process"), text("text").to_owned());
                json!(write.close(args["close"] == true).await?)
            }
            "process.signal" => json!(
                sandbox()
                    .processes()
                    .signal(text("process"), text("signal"))
                    .await?
            ),
            "process.stream" => gather(sandbox().processes().stream(text("process")), take).await?,
            "process.logs" => json!(sandbox().processes().logs(text("process")).await?),

            "file.write" => {
                let content = BASE64_STANDARD.decode(text("content")).unwrap();
                json!(sandbox().files().write(text("path"), content).await?)
            }
            "file.read" => {
                json!(BASE64_STANDARD.encode(sandbox().files().read(text("path")).await?))
            }
            "file.upload" => {
                let file = File::open(text("local")).await.unwrap();
                json!(sandbox().files().upload(text("path"), file).await?)
            }
            "file.upload_failing" => json!(
                sandbox()
                    .files()
                    .upload(text("path"), b"half".chain(Broken))
                    .await?
            ),
            "file.download" | "artifact.download" => {
                let content = match args["artifact"].as_str() {
                    Some(id) => client.artifacts().download(id).await?,
                    None => sandbox().files().download(text("path")).await?,
                };
                json!(
                    content
                        .write_to(&mut File::create(text("local")).await.unwrap())
                        .await?
                )
            }
            "file.list" => {
                pluck(
                    sandbox()
                        .files()
                        .list(text("path"))
                        .page_size(number("page_size"))
                        .stream(),
                    take,
                    |e| e.name,
                )
                .await?
            }
            "file.stat" => json!(sandbox().files().stat(text("path")).await?),
            "file.mkdir" => json!(sandbox().files().mkdir(text("path")).await?),
            "file.delete" => json!(
                sandbox()
                    .files()
                    .delete(text("path"))
                    .recursive(args["recursive"] == true)
                    .await?
            ),
            "file.move" => json!(
                sandbox()
                    .files()
                    .rename(text("source"), text("destination"))
                    .await?
            ),

            "repl.run" => match args["session"].as_str() {
                Some(session) => json!(sandbox().repl().run_in(session, text("code")).await?),
                None => json!(sandbox().repl().run(text("code")).await?),
            },
            "repl.create" => json!(
                sandbox()
                    .repl()
                    .create_session()
                    .language(text("language"))
                    .await?
            ),
            "repl.delete" => json!(sandbox().repl().delete_session(text("session")).await?),

            "computer.screen" => json!(sandbox().computer().screen().await?),
            "computer.screenshot" => json!(
                with!(
                    sandbox().computer().screenshot(),
                    scale(args["scale"].as_f64())
                )
                .await?
            ),
            "computer.click" => json!(sandbox().computer().click(number("x"), number("y")).await?),
            "computer.type" => json!(sandbox().computer().type_text(text("text")).await?),
            "computer.press" => json!(sandbox().computer().press(text("key")).await?),

            "checkpoint.create" => json!(sandbox().checkpoint(text("name")).await?),
            "checkpoint.restore" => json!(sandbox().restore(text("checkpoint")).await?),
            "checkpoint.get" => json!(client.checkpoints().get(text("checkpoint")).await?),
            "checkpoint.delete" => json!(client.checkpoints().delete(text("checkpoint")).await?),
            "checkpoint.list" => {
                pluck(
                    client
                        .checkpoints()
                        .list()
                        .page_size(number("page_size"))
                        .stream(),
                    take,
                    |c| c.id,
                )
                .await?
            }

            "artifact.upload" => json!(sandbox().upload_artifact(text("path")).await?),
            "artifact.list" => {
                pluck(
                    client
                        .artifacts()
                        .list()
                        .page_size(number("page_size"))
                        .stream(),
                    take,
                    |a| a.id,
                )
                .await?
            }
            "artifact.get" => json!(client.artifacts().get(text("artifact")).await?),
            "artifact.url" => json!(client.artifacts().url(text("artifact")).await?),
            "artifact.delete" => json!(client.artifacts().delete(text("artifact")).await?),

            "secret.create" => {
                json!(
                    with!(
                        client.secrets().create(text("name"), text("value")),
                        scope(args["scope"].as_str())
                    )
                    .await?
                )
            }
            "secret.update" => json!(client.secrets().update(text("name"), text("value")).await?),
            "secret.list" => {
                pluck(
                    client
                        .secrets()
                        .list()
                        .page_size(number("page_size"))
                        .stream(),
                    take,
                    |s| s.name,
                )
                .await?
            }
            "secret.delete" => json!(client.secrets().delete(text("name")).await?),
            "secret.inject" => json!(
                sandbox()
                    .inject_secrets(Vec::<String>::deserialize(&args["names"]).unwrap())
                    .await?
            ),

            "describe" => json!(format!(
                "{client:?} {:#?} {:?}",
                sandbox(),
                sandbox().run("true")
            )),
            "options" => json!(crate::options::send_every_option(&client, sandbox()).await),
            _ => panic!("no call {name}"),
        })
    }
}

fn pairs(map: &Value) -> Option<HashMap<String, String>> {
    Deserialize::deserialize(map).unwrap()
}

fn command(args: &Value) -> Command {
    match &args["command"] {
        Value::String(script) => script.into(),
        argv => Vec::<String>::deserialize(argv).unwrap().into(),
    }
}

async fn pluck<T>(mut items: Streaming<T>, take: u64, field: fn(T) -> String) -> Result<Value> {
    let mut found = Vec::new();
    for _ in 0..take {
        let Some(item) = items.try_next().await? else {
            break;
        };
        found.push(field(item));
    }
    Ok(found.into())
}

async fn gather(mut events: Streaming<Event>, take: u64) -> Result<Value> {
    let (mut stdout, mut stderr, mut code) = (String::new(), String::new(), None);
    for _ in 0..take {
        match events.try_next().await? {
            Some(Event::Stdout(text)) => stdout += &text,
            Some(Event::Stderr(text)) => stderr += &text,
            Some(Event::Exit(exit)) => code = Some(exit.code),
            _ => break,
        }
    }
    Ok(json!({"stdout": stdout, "stderr": stderr, "exit_code": code}))
}

fn decode(schema: &str, value: &Value) -> Value {
    fn through<T: Serialize + for<'de> Deserialize<'de>>(value: &Value) -> Value {
        serde_json::from_slice(value.to_string().as_bytes())
            .map_or_else(|error| json!(error.to_string()), |typed: T| json!(typed))
    }
    match schema {
        "Sandbox" => through::<emberpod::SandboxInfo>(value),
        "ExecResult" => through::<emberpod::Output>(value),
        "Process" => through::<emberpod::Process>(value),
        "Logs" => through::<emberpod::Logs>(value),
        "Entry" => through::<emberpod::Entry>(value),
        "CellResult" => through::<emberpod::CellResult>(value),
        "ReplSession" => through::<emberpod::Session>(value),
        "Checkpoint" => through::<emberpod::Checkpoint>(value),
        "Artifact" => through::<emberpod::Artifact>(value),
        "ArtifactUrl" => through::<emberpod::ArtifactUrl>(value),
        "Secret" => through::<emberpod::Secret>(value),
        "Screen" => through::<emberpod::Screen>(value),
        "Screenshot" => through::<emberpod::Screenshot>(value),
        _ => panic!("no type for {schema}"),
    }
}

struct Broken;

impl AsyncRead for Broken {
    fn poll_read(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        _: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Poll::Ready(Err(io::Error::other("the source broke")))
    }
}
