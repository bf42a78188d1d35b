use std::time::{Duration, UNIX_EPOCH};

use emberpod::{Client, EgressPolicy, ProcessStatus, Sandbox, SandboxStatus};

/// Makes the requests of ../../options.yaml, all of which are refused.
#[rustfmt::skip] // One call a line, as in that file.
pub async fn send_every_option(client: &Client, sandbox: &Sandbox) {
    let (env, tags, minute) = ([("A", "b")], [("k", "v")], Duration::from_secs(60));
    let egress = EgressPolicy { default: Some("deny".into()), allow: vec!["a.test".into()], deny: vec!["b.test".into()] };
    let expiry = UNIX_EPOCH + Duration::from_secs(1_893_553_445);

    _ = client.sandboxes().create().image("i").template("t").checkpoint_id("c").cpus(0.5).memory("1Gi")
        .ephemeral_storage("2Gi").isolation("gvisor").gpu(1, Some("T")).writable_paths(["/w"]).env(env).metadata(tags)
        .private(true).egress(egress).timeout(minute).idle_timeout(Duration::from_millis(1500)).on_expiry("pause")
        .queue(true).queue_timeout(Duration::from_secs(3)).await;
    _ = client.sandboxes().list().status(SandboxStatus::Paused).stream().try_next().await;
    _ = sandbox.resume().timeout(minute).await;
    _ = sandbox.fork().count(2).metadata(tags).timeout(minute).await;
    _ = sandbox.processes().start("c").name("n").working_dir("/d").env(env).pty(100, 30).timeout(minute).await;
    _ = sandbox.processes().list().status(ProcessStatus::Running).name("n").background(false).stream().try_next().await;
    _ = sandbox.processes().logs("p").stderr().offset(1).limit(2).await;
    _ = sandbox.files().write("f", "").mode(0o755).await;
    _ = sandbox.files().list("d").recursive(true).depth(2).stream().try_next().await;
    _ = sandbox.files().rename("a", "b").overwrite(false).await;
    _ = sandbox.repl().run("1").language("js").env(env).timeout(minute).await;
    _ = sandbox.repl().create_session().working_dir("/d").env(env).await;
    _ = sandbox.computer().screenshot().region(1, 2, 3, 4).format("jpeg").quality(50).await;
    _ = sandbox.computer().mouse("drag").at(1, 2).to(0, 4).button("right").modifiers("ctrl").await;
    _ = sandbox.computer().mouse("scroll").direction("up").amount(5).await;
    _ = sandbox.computer().type_text("t").delay(Duration::from_millis(20)).await;
    _ = sandbox.checkpoint("n").description("d").metadata(tags).include_paths(["a"]).exclude_paths(["b"]).include_env(true).await;
    _ = sandbox.restore("c").exact(true).overwrite(false).restore_env(true).await;
    _ = client.checkpoints().list().sandbox_id("s").stream().try_next().await;
    _ = sandbox.upload_artifact("f").content_type("a/b").metadata(tags).expires_in(minute).await;
    _ = client.artifacts().list().sandbox_id("s").metadata(tags).stream().try_next().await;
    _ = client.artifacts().url("a").expires_in(minute * 120).await;
    _ = client.secrets().create("N", "v").hosts(["a.test"]).allowed_sandbox_patterns(["s*"]).expires_at(Some(expiry)).await;
    _ = client.secrets().update("N", "v").scope("manual").hosts(Vec::<String>::new()).expires_at(None).await;
    _ = sandbox.inject_all_secrets().await;
}
