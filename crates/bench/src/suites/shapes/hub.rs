//! A hub on this machine, which a stage's store is published to.

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::stage::{Stage, output};
use crate::suites::hub::Node;
use crate::timing::{Sample, time_process};

pub struct Hub {
    node: Node,
    client: ureq::Agent,
    url: String,
}

impl Hub {
    pub fn start(stage: &Stage) -> Result<Self> {
        let node = Node::start(stage, &stage.home.join("hub.db").to_string_lossy())?;
        let client =
            ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        Ok(Self { url: format!("http://{}", node.address), node, client })
    }

    pub fn publish(&self, stage: &Stage) -> Result<Sample> {
        output(stage.leftoff(&format!("remote login {}", self.url)).env("LEFTOFF_TOKEN", &self.node.token))?;
        time_process(&mut stage.leftoff(&format!("publish {}/app", self.url)))
    }

    /// The response's body. A read's fields are all text.
    pub fn call(&self, action: &str, fields: &Value, writes: bool) -> Result<String> {
        let (url, bearer) =
            (format!("{}/api/v1/projects/app/{action}", self.url), format!("Bearer {}", self.node.token));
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
