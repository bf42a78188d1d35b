//! Turns each line of JSON into one call of the SDK. See ../README.md.

mod calls;
mod options;

use std::error::Error as _;

use emberpod::{Error, ErrorKind};
use serde_json::{Value, json};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut driver = calls::Driver::default();
    // Off the runtime's thread, which meanwhile has connections to look after.
    while let Some(line) = tokio::task::spawn_blocking(|| std::io::stdin().lines().next())
        .await
        .unwrap()
    {
        let line: Value = serde_json::from_str(&line.unwrap()).unwrap();
        match sendable(driver.call(line["call"].as_str().unwrap(), &line["args"])).await {
            Ok(value) => println!("{}", json!({"value": value})),
            Err(error) => println!("{}", json!({"error": describe(&error)})),
        }
    }
}

/// Compiles only if every future of the SDK can be spawned.
fn sendable<F: Send>(future: F) -> F {
    future
}

fn describe(error: &Error) -> Value {
    let kind = match error.kind() {
        ErrorKind::Validation => "validation",
        ErrorKind::Authentication => "authentication",
        ErrorKind::Permission => "permission",
        ErrorKind::NotFound => "not_found",
        ErrorKind::Conflict => "conflict",
        ErrorKind::RateLimit => "rate_limit",
        ErrorKind::Server => "server",
        ErrorKind::Api => "api",
        ErrorKind::Connection => "connection",
        _ => "other",
    };
    json!({
        "kind": kind, "status": error.status(), "code": error.code(), "request_id": error.request_id(),
        "details": error.details(), "message": format!("{} {:?}", error.message(), error.source()),
    })
}
