use inquire::{Select, Text};
use leftoff_ledger::{Id, Paging, Result};
use leftoff_work::reconcile::{Choice, Clash, Dispute, Position};
use leftoff_work::text;

use crate::cli::{Guard, Pages};
use crate::context::Context;
use crate::output::{BOLD, DIM, ID, ago};

#[derive(clap::Args)]
#[command(after_help = "On a terminal, `reconcile ID` asks which side stands.")]
pub struct Arguments {
    /// The conflict [default: list them all]
    id: Option<String>,
    /// Let this op's side stand; in a cycle, keep its link and remove the newest other one
    #[arg(long, value_name = "OP", requires = "id", conflicts_with = "value")]
    take: Option<String>,
    /// Put a new value in place of every side
    #[arg(long, value_name = "TEXT", requires = "id", allow_hyphen_values = true)]
    value: Option<String>,
    /// Only this field, where a record has several in conflict
    #[arg(long, value_name = "NAME", requires = "id")]
    field: Option<String>,
    /// Ask about each conflict in turn
    #[arg(short, long, conflicts_with_all = ["take", "value"])]
    interactive: bool,
    #[command(flatten)]
    guard: Guard,
    #[command(flatten)]
    pages: Pages,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let Arguments { id, take, value, field, interactive, guard, pages } = arguments;
    if let Some(id) = id.clone().filter(|_| take.is_some() || value.is_some()) {
        let request_id = context.request_id();
        return resolve(
            &Choice { id, take, value, field, if_version: guard.if_version },
            request_id,
            context,
        );
    }
    let mut disputes = context.reader()?.disputes()?;
    if let Some(id) = &id {
        Id::bounds(id)?;
        disputes.retain(|dispute| {
            dispute.id.starts_with(id) && field.as_ref().is_none_or(|field| *field == dispute.field)
        });
        if disputes.is_empty() {
            return Err(leftoff_ledger::codes::NOT_FOUND
                .error(format!("there is no conflict {id}"))
                .hint("It may be resolved already. List those that stand: leftoff reconcile"));
        }
    }
    if (interactive || id.is_some()) && context.can_prompt() && !disputes.is_empty() {
        return interview(disputes, context);
    }
    let mut paging = Paging::from(pages);
    paging.limit = paging.limit.or(Some(0));
    let page = paging.slice(disputes)?;
    context.output.data(&page, |page| page.items.iter().map(describe).collect::<Vec<_>>().join("\n"))?;
    context.output.after_page(&page, "No conflicts.");
    Ok(())
}

fn resolve(choice: &Choice, request_id: Option<String>, context: &mut Context) -> Result<()> {
    let resolved = context.writer()?.reconcile(choice, request_id)?;
    context.output.answer(&resolved, |resolved| {
        format!("Resolved {}: {}", resolved.id.short(), text::inert(&resolved.text))
    })?;
    if !resolved.data.remaining.is_empty() {
        let (fields, id) = (resolved.data.remaining.join(", "), resolved.data.id.short());
        context.output.note(&format!("Still in conflict: {fields}. See it with `leftoff reconcile {id}`."));
    }
    Ok(())
}

fn headline(dispute: &Dispute) -> String {
    format!("{}: {}", dispute.subject, dispute.kind.describe(&dispute.field))
}

fn side(side: &Position) -> String {
    format!("{}, {}: {}", text::line(&side.actor, 100), ago(side.at), side.text)
}

fn describe(dispute: &Dispute) -> String {
    let id = dispute.id.short();
    let sides: String = dispute
        .sides
        .iter()
        .map(|shown| format!("  {ID}{}{ID:#}  {}\n", shown.op.short(), side(shown)))
        .collect();
    let or = match dispute.kind {
        Clash::Cycle => " (keeps that link and removes the newest other one), or `leftoff unlink FROM TO`",
        _ if dispute.takes_value => ", or --value TEXT",
        _ => "",
    };
    format!(
        "{ID}{id}{ID:#}  {BOLD}{}{BOLD:#}\n{sides}  {DIM}Choose: leftoff reconcile {id} --take OP{or}{DIM:#}\n",
        headline(dispute)
    )
}

/// Leaving at any question keeps the answers so far.
fn interview(disputes: Vec<Dispute>, context: &mut Context) -> Result<()> {
    for asked in disputes {
        // An earlier answer may have changed or ended this one.
        let standing = context.writer()?.disputes()?;
        let Some(dispute) = standing.into_iter().find(|now| (now.id, &now.field) == (asked.id, &asked.field))
        else {
            continue;
        };
        let mut options: Vec<String> = dispute.sides.iter().map(side).collect();
        options.extend(dispute.takes_value.then(|| "Give a new value".to_owned()));
        options.push("Decide later".to_owned());
        let later = options.len() - 1;
        let Ok(answer) = Select::new(&format!("{}. Which stands?", headline(&dispute)), options).raw_prompt()
        else {
            break;
        };
        let mut choice = Choice {
            id: dispute.id.to_string(),
            field: Some(dispute.field.clone()),
            if_version: Some(dispute.version.to_string()),
            ..Choice::default()
        };
        match dispute.sides.get(answer.index) {
            Some(side) => choice.take = Some(side.op.to_string()),
            None if answer.index == later => continue,
            None => {
                let Ok(value) = Text::new(&format!("New {}:", dispute.field)).prompt() else { break };
                choice.value = Some(value);
            }
        }
        resolve(&choice, None, context)?;
    }
    Ok(())
}
