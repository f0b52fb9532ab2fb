use leftoff_host::Environment;
use leftoff_host::actions::init;
use leftoff_ledger::Result;
use leftoff_work::text;

use crate::context::Context;

#[derive(clap::Args)]
#[command(after_help = "A git repository needs no init: its first write creates the project.")]
pub struct Arguments {
    /// The project's name [default: the folder's]
    name: Option<String>,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let name = arguments.name.as_deref().or(context.global.project.as_deref());
    let project = init(Environment::read()?, &context.target(), name)?.map(|project| project.shown());
    context.output.answer(&project, |project| {
        format!("Project {} in {}", text::line(&project.name, 200), text::line(&project.dir, 4096))
    })
}
