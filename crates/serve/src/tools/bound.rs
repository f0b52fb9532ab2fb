//! Keeping a reply small enough for a model's context, and saying what that cost.

use leftoff_work::text;
use serde_json::Value;

const REPLY_BYTES_MAX: usize = 24 * 1024;
/// The longest text and the longest list, tried in turn until the reply fits.
const STEPS: [(usize, usize); 5] = [(4000, 200), (1000, 50), (300, 50), (200, 15), (100, 4)];

/// Drops what says nothing, and cuts long texts and lists if the rest is still too large.
pub fn bounded(mut data: Value) -> Value {
    drop_empty(&mut data);
    for (text_bytes, list_items) in STEPS {
        if data.to_string().len() <= REPLY_BYTES_MAX {
            break;
        }
        let items_before = data["items"].as_array().map(Vec::len);
        cut(&mut data, text_bytes, list_items);
        if let Some(fields) = data.as_object_mut() {
            // The cursor would pass over the items that were cut.
            if fields.get("items").and_then(Value::as_array).map(Vec::len) != items_before {
                fields.remove("next");
            }
            let notice = format!(
                "Texts are cut at {text_bytes} bytes and lists at {list_items} items. Ask for less with `limit`."
            );
            fields.insert("cut".to_owned(), notice.into());
        }
    }
    data
}

fn drop_empty(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|name, value| {
            drop_empty(value);
            !value.is_null() && (name == "items" || !value.as_array().is_some_and(Vec::is_empty))
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_empty),
        _ => {}
    }
}

fn cut(value: &mut Value, text_bytes: usize, list_items: usize) {
    match value {
        Value::String(long) if long.len() > text_bytes => *long = text::clip(long, text_bytes).into_owned(),
        Value::Object(fields) => {
            let mut kept = 0..list_items.max(50);
            fields.retain(|_, _| kept.next().is_some());
            fields.values_mut().for_each(|value| cut(value, text_bytes, list_items));
        }
        Value::Array(items) => {
            items.truncate(list_items);
            items.iter_mut().for_each(|value| cut(value, text_bytes, list_items));
        }
        _ => {}
    }
}
