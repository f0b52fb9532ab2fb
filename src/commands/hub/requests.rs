use leftoff_ledger::{Page, Paging, Result};
use leftoff_serve::backend::Retained;
use leftoff_work::text;
use serde_json::{Value, json};

use super::target::Target;
use crate::cli::Pages;
use crate::context::Context;
use crate::output::DIM;
use crate::prompt::confirm_erasing;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List your hosted writes that met a conflict or a pause
    List(Pages),
    /// Print one as JSON. `closeout --from` takes a closeout's
    Show {
        /// Its id, from `hub request list`
        request: String,
    },
    /// Send one again, as it was
    Retry {
        /// Its id, from `hub request list`
        request: String,
    },
    /// Say that an accepted checkpoint covers one, which erases it
    Cover {
        /// Its id, from `hub request list`
        request: String,
        /// The checkpoint that covers it
        checkpoint: String,
    },
    /// Erase one, and bar its id for good
    Discard {
        /// Its id, from `hub request list`
        request: String,
    },
}

pub fn run(command: Command, target: &Target, context: &Context) -> Result<()> {
    let (Target::Api(client), output) = (target, context.output) else {
        unreachable!("requests go through the API")
    };
    let (name, fields, words) = match command {
        Command::List(pages) => {
            let page: Page<Retained> = client.call("request/list", &Value::Null)?.data;
            return output.list(
                &Paging::from(pages).slice(page.items)?,
                "None of your requests is retained.",
                |table, retained| {
                    table
                        .text(retained.call.request_id.as_deref().unwrap_or_default())
                        .text(&retained.call.action);
                    table.time(retained.at).styled(&retained.reason, DIM);
                },
            );
        }
        Command::Show { request } => {
            let retained: Value = client.call("request/show", &json!({ "request_id": request }))?.data;
            return output.data(&retained, |retained| text::inert(&format!("{retained:#}")).into_owned());
        }
        Command::Retry { request } => ("retry", json!({ "request_id": request }), "The hub has accepted it."),
        Command::Cover { request, checkpoint } => (
            "cover",
            json!({ "request_id": request, "checkpoint": checkpoint }),
            "It is marked as covered, and erased.",
        ),
        Command::Discard { request } => {
            let fields = json!({ "request_id": request });
            confirm_erasing(
                context,
                "discard a request",
                &fields,
                "This would erase the request, and bar its id for good.",
            )?;
            ("discard", fields, "It is erased, and its id is barred.")
        }
    };
    output.answer(&client.call::<Value>(&format!("request/{name}"), &fields)?, |_| words.to_owned())
}
