//! What an agent is asked to do when it starts.

use leftoff_ledger::{Id, Result, View};

use super::{Life, Member};
use crate::graph::Node;
use crate::text;

const OPENING: &str = "Crew agent ";
/// With the packet and the prompt, it has to fit in one argument of a process.
const BODY_BYTES_MAX: usize = 16 * 1024;

pub(super) fn is_brief(prompt: &str) -> bool {
    prompt.starts_with(OPENING)
}

/// How a brief begins, by which the session that gets it is known.
pub(super) fn address(name: &str, life: Id) -> String {
    format!("{OPENING}{name} ({}):", life.short())
}

pub fn brief(view: &View<'_>, member: &Member, life: &Life, is_revived: bool) -> Result<String> {
    let mut parts = Vec::new();
    match (view.follow::<Node>(member.task)?, life.fence) {
        (Some(task), Some(fence)) => {
            let id = task.id.short();
            parts.push(format!("do task {}.", Node::mention(&task)));
            parts.extend(task.body.as_ref().map(|body| text::clip(body, BODY_BYTES_MAX).into_owned()));
            parts.push(format!(
                "You hold it. `leftoff show {id}` has all of it. When it is done, run: leftoff task done {id} --fence {fence}"
            ));
        }
        (Some(task), None) => parts.push(format!(
            "task {} is no longer yours: it is finished, blocked or held by another. Do not work on it.",
            Node::mention(&task)
        )),
        (None, _) if member.prompt.is_none() && !is_revived => {
            parts.push("read the packet above, and wait for a message.".to_owned());
        }
        (None, _) => {}
    }
    parts.extend(member.prompt.clone());
    parts.extend(is_revived.then(|| {
        "An earlier agent stopped here, and its files are as it left them. Go on from the packet above, \
         and look before you repeat anything whose outcome is unknown."
            .to_owned()
    }));
    Ok(format!("{} {}", address(&member.name, life.id), text::inert(&parts.join("\n\n"))))
}
