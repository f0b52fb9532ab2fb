use std::path::PathBuf;

use leftoff_ledger::Result;
use leftoff_work::packet::Packet;
use leftoff_work::text;
use serde::Serialize;

use crate::context::Context;

#[derive(clap::Args)]
pub struct Arguments {
    /// Write it to a file; only one that this command wrote and nobody edited is replaced
    #[arg(long, value_name = "FILE")]
    write: Option<PathBuf>,
}

#[derive(Serialize)]
struct Handoff {
    text: String,
    file: Option<String>,
    #[serde(flatten)]
    packet: Packet,
}

pub fn run(mut arguments: Arguments, context: &mut Context) -> Result<()> {
    arguments.write.take_if(|file| file == "-");
    let workspace = context.reader()?;
    let mut packet = workspace.packet(false)?;
    if let Some(file) = &arguments.write {
        workspace.leave_out_file(&mut packet, file);
    }
    let markdown = packet.handoff();
    arguments.write.iter().try_for_each(|file| workspace.write_handoff(file, &markdown))?;
    let handoff = Handoff {
        text: markdown,
        file: arguments.write.map(|file| file.to_string_lossy().into_owned()),
        packet,
    };
    context.output.data(&handoff, |handoff| match &handoff.file {
        Some(file) => format!("Wrote {}", text::line(file, 4096)),
        None => super::resume::highlighted(&handoff.text),
    })
}
