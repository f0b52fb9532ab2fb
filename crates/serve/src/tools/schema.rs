//! Tools' input schemas, in the small subset of JSON Schema that every client's model accepts.

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::Action;

pub(super) fn of<A: Action>() -> Map<String, Value> {
    let generator =
        SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = generator.into_root_schema_for::<A>().to_value();
    let mut properties = Map::new();
    if let Value::Object(declared) = schema["properties"].take() {
        properties.extend(declared.into_iter().map(|(name, property)| (name, plain(&property))));
    }
    properties.extend(["lane", "dir"].map(|name| (name.to_owned(), json!({ "type": "string" }))));
    if !A::READ_ONLY {
        properties.insert("request_id".to_owned(), json!({ "type": "string" }));
    }
    let required = schema.get_mut("required").map(|required| ("required".to_owned(), required.take()));
    [("type".to_owned(), json!("object")), ("properties".to_owned(), properties.into())]
        .into_iter()
        .chain(required)
        .collect()
}

/// A property as its type, values and description. That it may be left out, `required` already says.
fn plain(property: &Value) -> Value {
    let mut plain = Map::new();
    let mut values = Vec::new();
    let mut pending = vec![property];
    while let Some(schema) = pending.pop() {
        let listed = |name: &str| schema[name].as_array().into_iter().flatten();
        let types = listed("type")
            .chain([&schema["type"]])
            .filter(|name| name.as_str().is_some_and(|name| name != "null"));
        plain.extend(types.map(|name| ("type".to_owned(), name.clone())));
        plain.extend(schema.get("items").map(|items| ("items".to_owned(), self::plain(items))));
        values.extend(listed("enum").chain(schema.get("const")).filter(|value| !value.is_null()).cloned());
        pending.extend(listed("anyOf").chain(listed("oneOf")).chain(listed("allOf")).rev());
    }
    plain.extend((!values.is_empty()).then(|| ("enum".to_owned(), values.into())));
    plain.extend(property.get("description").map(|text| ("description".to_owned(), text.clone())));
    plain.into()
}
