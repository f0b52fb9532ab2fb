//! The OpenAPI document, from the table of routes.

use std::sync::LazyLock;

use axum::http::Method;
use leftoff_ledger::Envelope;
use schemars::SchemaGenerator;
use schemars::generate::{Contract, SchemaSettings};
use serde_json::{Map, Value, json};

use super::routes::{self, Output, Route};

fn generator(contract: Contract) -> SchemaGenerator {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        // Requests are small, and a field's type must be at hand to read it from a query.
        settings.inline_subschemas = contract == Contract::Deserialize;
        (settings.definitions_path, settings.contract) = ("/components/schemas".into(), contract.clone());
    });
    settings.into_generator()
}

impl Route {
    /// All its fields, as the schema of one object.
    pub(super) fn fields(&self) -> Value {
        let (mut generator, mut properties, mut required) =
            (generator(Contract::Deserialize), Map::new(), Vec::new());
        for input in &self.inputs {
            let schema = input(&mut generator).to_value();
            properties.extend(schema["properties"].as_object().cloned().unwrap_or_default());
            required.extend(schema["required"].as_array().cloned().unwrap_or_default());
        }
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
    }

    pub(super) fn has_fields_in_query(&self) -> bool {
        self.method == Method::GET || self.body.is_some()
    }

    fn operation(&self, generator: &mut SchemaGenerator) -> Value {
        let (fields, refusal) = (self.fields(), generator.subschema_for::<Envelope<Value>>());
        let project =
            json!({ "name": "project", "in": "path", "required": true, "schema": { "type": "string" } });
        let mut parameters = Vec::from_iter(self.role.map(|_| project));
        let properties = fields["properties"].as_object().filter(|_| self.has_fields_in_query());
        for (name, schema) in properties.into_iter().flatten() {
            let required =
                fields["required"].as_array().is_some_and(|required| required.contains(&json!(name)));
            parameters.push(json!({ "name": name, "in": "query", "required": required, "schema": schema }));
        }
        let content = match &self.output {
            Output::Media(media) => json!({ *media: {} }),
            Output::Data(data) => {
                let properties =
                    json!({ "outcome": { "enum": ["ok", "already_applied"] }, "data": data(generator) });
                json!({ "application/json": { "schema": { "type": "object", "properties": properties, "required": ["outcome", "data"] } } })
            }
        };
        let name = self.path.rsplit("{project}/").next().unwrap_or_default().trim_start_matches("/api/v1");
        let mut operation = json!({
            "operationId": format!("{}_{}", self.method.as_str().to_lowercase(), name.trim_matches('/').replace(['/', '.'], "_")),
            "summary": self.summary,
            "x-role": self.role,
            "parameters": parameters,
            "responses": {
                "200": { "description": "Done", "content": content },
                "default": { "description": "Refused, with the cause and the fix", "content": { "application/json": { "schema": refusal } } },
            },
        });
        if self.method == Method::POST {
            let content = self.body.map_or_else(
                || json!({ "application/json": { "schema": fields } }),
                |media| match media {
                    "application/json" => json!({ media: { "schema": { "type": "object" } } }),
                    _ => json!({ media: { "schema": { "type": "string", "format": "binary" } } }),
                },
            );
            operation["requestBody"] = json!({ "required": true, "content": content });
        }
        operation
    }
}

pub(super) fn document() -> &'static Value {
    static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
        let (mut generator, mut paths) = (generator(Contract::Serialize), json!({}));
        for route in routes::all() {
            paths[&route.path][route.method.as_str().to_lowercase()] = route.operation(&mut generator);
        }
        for (path, summary) in
            [("/livez", "The node runs"), ("/readyz", "The node reaches its database, and is not stopping")]
        {
            let responses = json!({ "200": { "description": "Yes" }, "default": { "description": "No" } });
            paths[path]["get"] = json!({ "summary": summary, "security": [], "responses": responses });
        }
        json!({
            "openapi": "3.1.0",
            "info": { "title": "leftoff hub", "version": env!("CARGO_PKG_VERSION") },
            "security": [{ "token": [] }],
            "paths": paths,
            "components": {
                "schemas": generator.take_definitions(true),
                "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            },
        })
    });
    &DOCUMENT
}
