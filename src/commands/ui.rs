use std::net::SocketAddr;

use leftoff_host::Environment;
use leftoff_ledger::Result;
use leftoff_serve::local::Ui;

use crate::context::Context;

#[derive(clap::Args)]
#[command(after_help = "The URL holds a secret, which is good until the command ends.")]
pub struct Arguments {
    /// A loopback address; port 0 takes a free one [default: 127.0.0.1:7533, or else a free port]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<SocketAddr>,
    /// Only print the URL
    #[arg(long)]
    no_open: bool,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    text.replacen("localhost:", "127.0.0.1:", 1)
        .parse()
        .map_err(|_| "give an address and a port, such as 127.0.0.1:8000")
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let ui = Ui::bind(Environment::read()?, context.target(), arguments.listen)?;
    context.output.data(&serde_json::json!({ "url": ui.url }), |_| ui.url.clone())?;
    context.output.note("Serving this machine's projects. Ctrl-C stops it.");
    ui.serve(!arguments.no_open)
}
