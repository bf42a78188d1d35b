use std::fmt::Write;
use std::time::{SystemTime, UNIX_EPOCH};

use hyper::Method;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::escape;
use crate::streaming::pages;
use crate::{Client, Result, Sandbox, Streaming, wire};

/// The organization's secrets, which sandboxes get as environment variables.
#[derive(Clone, Copy, Debug)]
pub struct Secrets<'a>(pub(crate) &'a Client);

impl Secrets<'_> {
    /// Stores a secret under the name of its variable.
    pub fn create(self, name: &str, value: &str) -> SaveSecret {
        SaveSecret(
            self.0
                .call(Method::POST, "/secrets")
                .with("name", name)
                .with("value", value),
        )
    }

    /// Gives a secret a new value. An option that is not set stays as it is.
    pub fn update(self, name: &str, value: &str) -> SaveSecret {
        SaveSecret(
            self.0
                .call(Method::PUT, format!("/secrets/{}", escape(name)))
                .with("value", value),
        )
    }

    /// Lists the secrets.
    pub fn list(self) -> ListSecrets {
        ListSecrets(self.0.call(Method::GET, "/secrets"))
    }

    /// Removes a secret.
    pub async fn delete(self, name: &str) -> Result<()> {
        self.0
            .call(Method::DELETE, format!("/secrets/{}", escape(name)))
            .perform()
            .await
    }
}

impl Sandbox {
    /// Gives these secrets to its later commands, and returns their names.
    pub async fn inject_secrets(
        &self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Vec<String>> {
        self.inject("secrets", wire::texts(names)).await
    }

    /// Like [`inject_secrets`](Self::inject_secrets), for every secret that it may have.
    pub async fn inject_all_secrets(&self) -> Result<Vec<String>> {
        self.inject("all", true.into()).await
    }

    async fn inject(&self, field: &str, value: Value) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Reply {
            injected: Vec<String>,
        }
        let reply: Reply = self
            .call(Method::POST, "/secrets/inject")
            .with(field, value)
            .fetch()
            .await?;
        Ok(reply.injected)
    }
}

builder! {
    /// See [`Secrets::create`] and [`Secrets::update`].
    SaveSecret -> Secret {
        /// `sandbox`, the default, for every new sandbox, or `manual` for injection only.
        scope: text => "scope",
        /// Keeps the value out of sandboxes: the egress proxy puts it into requests to these alone.
        hosts: texts => "hosts",
        /// Patterns, one of which a sandbox must match.
        allowed_sandbox_patterns: texts => "allowed_sandbox_patterns",
    }
}

impl SaveSecret {
    /// When sandboxes stop getting it. `None` is never.
    pub fn expires_at(self, time: Option<SystemTime>) -> Self {
        let mut text = String::new();
        match time.map(|time| {
            write!(
                text,
                "{}",
                humantime::format_rfc3339_seconds(time.max(UNIX_EPOCH))
            )
        }) {
            Some(Err(_)) => Self(self.0.with_flaw("expires_at is after the year 9999")),
            _ => Self(self.0.with("expires_at", text)),
        }
    }
}

builder! {
    /// See [`Secrets::list`].
    ListSecrets {
        /// How many to ask for at a time.
        page_size: u32 => "limit",
    }
}

impl ListSecrets {
    /// The secrets, sorted by name.
    pub fn stream(self) -> Streaming<Secret> {
        pages(self.0, "secrets")
    }
}

/// Describes a secret. No call returns its value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Secret {
    /// Its id.
    pub id: String,
    /// The name of its variable.
    pub name: String,
    /// `sandbox` or `manual`.
    pub scope: String,
    /// The hosts that it is bound to.
    #[serde(default)]
    pub hosts: Vec<String>,
    /// What sandboxes see of it, if it is bound.
    pub placeholder: Option<String>,
    /// Patterns, one of which a sandbox must match.
    #[serde(default)]
    pub allowed_sandbox_patterns: Vec<String>,
    /// When sandboxes stop getting it.
    #[serde(default, with = "wire::optional_time")]
    pub expires_at: Option<SystemTime>,
    /// When it was created.
    #[serde(with = "wire::time")]
    pub created_at: SystemTime,
    /// When it last changed.
    #[serde(with = "wire::time")]
    pub updated_at: SystemTime,
}
