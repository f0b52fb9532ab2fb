use std::net::TcpListener;
use std::num::NonZeroU32;
use std::time::Duration;

use leftoff_host::Environment;
use leftoff_host::hub::Address;
use leftoff_ledger::Result;
use leftoff_serve::codes::CANNOT_LISTEN;
use leftoff_serve::hub::{self, Limits, Options};
use serde_json::json;

use super::target::{Place, folder};
use crate::context::Context;

#[derive(clap::Args)]
pub struct Arguments {
    /// The address to listen on; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7420")]
    listen: String,
    /// Where users reach it, behind a proxy that ends TLS
    #[arg(long = "public-url", value_name = "URL")]
    url: Option<String>,
    /// Requests a second for each token
    #[arg(long, value_name = "N", default_value = "2000")]
    rate: NonZeroU32,
    /// Open streams for each token
    #[arg(long, value_name = "N", default_value_t = 1000)]
    streams: usize,
    /// How long a claim outlasts its holder's last activity
    #[arg(long, value_name = "SECONDS", default_value = "3600")]
    lease: NonZeroU32,
}

pub fn run(
    Arguments { listen, url, rate, streams, lease }: Arguments,
    place: &Place,
    context: &Context,
) -> Result<()> {
    let environment = Environment::read()?;
    let url = url.map(|url| Address::parse(&url).map(|address| address.hub)).transpose()?;
    // First, so that a hub which cannot start leaves no database behind.
    let listener = TcpListener::bind(&listen)
        .map_err(|error| CANNOT_LISTEN.error(format!("cannot listen on {listen}: {error}")))?;
    let database = place.open(&environment)?;
    let has_accounts = database.manage("account/list", Default::default())?["items"].get(0).is_some();
    let has_public_url = url.is_some();
    let limits = Limits { rate, streams, lease: Duration::from_secs(lease.get().into()) };
    let options = Options { database, cache: folder(&environment).join("cache"), listener, url, limits };
    hub::serve(options, |address| {
        if !has_accounts {
            context.output.note(
                "Nobody can use it yet. Make the first token: leftoff hub token create --user NAME --admin",
            );
        }
        if !address.ip().is_loopback() && !has_public_url {
            context.output.warn(
                "clients on other machines need https. Put a proxy that ends TLS in front, and give its address as --public-url.",
            );
        }
        let url = format!("http://{address}");
        context.output.data(&json!({ "url": url }), |_| url.clone())
    })
}
