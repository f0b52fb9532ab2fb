use std::num::NonZeroU64;

use leftoff_ledger::{Page, Paging, Result};
use leftoff_serve::hub::manage::{Issued, NewToken, TokenSummary};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::text;
use serde_json::json;

use super::target::Target;
use crate::cli::Pages;
use crate::context::Context;
use crate::output::DIM;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a token, and its account if that is new. It is shown only once
    Create {
        /// Whose it is [default: with --hub, your own]
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
        /// Make the account an admin, who owns every project
        #[arg(long)]
        admin: bool,
        /// For an agent: it is at most a writer, and can never approve
        #[arg(long, conflicts_with = "admin")]
        agent: bool,
        /// What it is for, such as laptop or ci
        #[arg(long, value_name = "LABEL")]
        name: Option<String>,
        /// Let it expire after this many days
        #[arg(long, value_name = "DAYS", value_parser = clap::value_parser!(u32).range(1..))]
        expires: Option<u32>,
    },
    /// List tokens, without their secrets
    List(Pages),
    /// Revoke a token, which also ends its open streams
    Revoke {
        /// Its id, or the token itself
        id: String,
    },
}

pub fn run(command: Command, target: &Target, context: &Context) -> Result<()> {
    let output = context.output;
    match command {
        Command::Create { user: None, .. } if matches!(target, Target::Database(..)) => Err(BAD_INPUT
            .error("a token needs an account")
            .hint("Name it: leftoff hub token create --user NAME")),
        Command::Create { user, admin, agent, name, expires } => {
            let lifetime_seconds = expires.and_then(|days| NonZeroU64::new(u64::from(days) * 86_400));
            let is_own = user.is_none();
            let issued: Issued = target
                .manage("token/create", json!(NewToken { user, admin, agent, name, lifetime_seconds }))?;
            output.data(&issued, |issued| text::line(&issued.token, 200))?;
            let user = &issued.summary.user;
            output.note(&match agent {
                true => "It is shown only now. Set it as the agent's LEFTOFF_TOKEN, or as its MCP bearer token.".to_owned(),
                false => format!("It is shown only now. {user} gives it to `leftoff remote login URL`, or to the hub's sign-in page."),
            });
            if !admin && !is_own {
                output
                    .note(&format!("To let them into a project: leftoff hub grant {user} writer -p PROJECT"));
            }
            Ok(())
        }
        Command::List(pages) => {
            let page: Page<TokenSummary> = target.manage("token/list", json!({}))?;
            output.list(
                &Paging::from(pages).slice(page.items)?,
                "No tokens yet: leftoff hub token create --user NAME --admin",
                |table, token| {
                    let expiry = token.expires_at.map(|at| match at <= leftoff_host::now() {
                        true => "expired".to_owned(),
                        false => format!("expires {}", at.timestamp().strftime("%F")),
                    });
                    table
                        .id(token.id)
                        .text(&token.user)
                        .text(if token.name == token.id.short() { "" } else { &token.name })
                        .text(if token.agent { "agent" } else { "person" });
                    table.time(token.created_at).styled(expiry.unwrap_or_default(), DIM);
                },
            )
        }
        Command::Revoke { id } => {
            let token: TokenSummary = target.manage("token/revoke", json!({ "id": id }))?;
            output.data(&token, |token| {
                text::line(&format!("Revoked {}'s token {}.", token.user, token.name), 300)
            })
        }
    }
}
