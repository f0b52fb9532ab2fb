//! A hub on this machine, which a stage's store is published to.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::stage::Stage;
use crate::timing::{Sample, time_process};

pub struct Hub {
    child: Child,
    client: ureq::Agent,
    url: String,
    token: String,
}

impl Hub {
    pub fn start(stage: &Stage) -> Result<Self> {
        let token = stage.json("hub token create --user bench --admin")?["token"].take();
        let token = token.as_str().context("no token")?.to_owned();
        let child = stage
            .leftoff("hub serve --listen 127.0.0.1:0")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let client =
            ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        let mut hub = Self { child, client, url: String::new(), token };
        hub.url = BufReader::new(hub.child.stdout.as_mut().context("no pipe")?)
            .lines()
            .next()
            .context("no URL")??;
        Ok(hub)
    }

    /// The stage forgets the hub again, so that its own writes ask nobody.
    pub fn publish(&self, stage: &Stage) -> Result<Sample> {
        let sample = time_process(
            stage.leftoff(&format!("publish {}/app", self.url)).env("LEFTOFF_TOKEN", &self.token),
        )?;
        stage.json("remote remove hub").map(|_| sample)
    }

    /// The response's body. A read's fields are all text.
    pub fn call(&self, action: &str, fields: &Value, writes: bool) -> Result<String> {
        let (url, bearer) =
            (format!("{}/api/v1/projects/app/{action}", self.url), format!("Bearer {}", self.token));
        let mut response = if writes {
            let mut fields = fields.clone();
            fields["request_id"] = leftoff_ledger::Id::random().to_string().into();
            self.client
                .post(url)
                .header("authorization", bearer)
                .content_type("application/json")
                .send(fields.to_string())?
        } else {
            let pairs = fields
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, value)| (name, value.as_str().unwrap_or_default()));
            self.client.get(url).header("authorization", bearer).query_pairs(pairs).call()?
        };
        let body = response.body_mut().read_to_string()?;
        ensure!(response.status().is_success(), "{action} failed: {body}");
        Ok(body)
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
