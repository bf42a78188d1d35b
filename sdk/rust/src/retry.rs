use std::time::Duration;

use crate::{Client, Error, Result};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MOST_DOUBLINGS: u32 = 6;

/// Counts the failures of one call since it last made progress.
pub(crate) struct Retries {
    limit: u32,
    failures: u32,
}

impl Retries {
    pub(crate) fn new(client: &Client) -> Self {
        Self {
            limit: client.max_retries(),
            failures: 0,
        }
    }

    pub(crate) fn progress(&mut self) {
        self.failures = 0;
    }

    /// Returns when it is time to try again, or gives the error back if no attempt is left.
    pub(crate) async fn wait(&mut self, error: Error) -> Result<()> {
        if self.failures >= self.limit {
            return Err(error);
        }
        let percent = 75 + getrandom::u32().unwrap_or_default() % 50;
        let backoff = FIRST_BACKOFF * (1 << self.failures.min(MOST_DOUBLINGS)) * percent / 100;
        self.failures += 1;
        tokio::time::sleep(backoff.max(error.retry_after())).await;
        Ok(())
    }
}
