//! The commands, one file each: its arguments, whose doc comments are its help, and a `run` function.

mod activity;
mod add;
mod agent;
mod attach;
mod check;
mod clone;
mod closeout;
mod completions;
mod confirm;
mod continue_session;
mod decide;
mod demo;
mod doctor;
mod edit;
mod effect;
mod export;
mod flow;
mod graph;
mod handoff;
mod history;
pub mod hook;
mod hub;
mod import;
mod init;
mod lane;
mod link;
mod list;
mod log;
mod mcp;
mod nodes;
mod note;
mod offline;
mod progress;
mod project;
mod publish;
mod reconcile;
mod recover;
mod remote;
mod remove;
mod resume;
mod review;
mod search;
mod session;
mod setup;
mod show;
mod snapshot;
mod store;
mod sync;
mod task;
mod task_review;
mod trace;
mod ui;
mod undo;
mod unlink;
mod update;
mod watch;

use leftoff_host::codes::NO_PROJECT;
use leftoff_ledger::Result;

use crate::context::Context;

/// Declares the commands and sends each to the `run` of its module.
macro_rules! commands {
    ($($(#[$attribute:meta])* $variant:ident($module:ident),)*) => {
        // Deferred, so that only the command that was asked for builds its arguments.
        #[derive(clap::Subcommand)]
        #[command(defer = true)]
        pub enum Command {
            $($(#[$attribute])* $variant($module::Arguments),)*
        }

        impl Command {
            /// The parser of the one command that `word` names.
            pub fn parser(word: &str) -> Option<clap::Command> {
                $(if word.eq_ignore_ascii_case(stringify!($variant)) {
                    let command = clap::Command::new(stringify!($variant).to_lowercase());
                    return Some(<$module::Arguments as clap::Args>::augment_args(command));
                })*
                None
            }

            pub fn run(self, context: &mut Context) -> Result<()> {
                match self {
                    $(Self::$variant(arguments) => $module::run(arguments, context),)*
                }
            }
        }
    };
}

commands! {
    /// Show where the work on this lane left off
    #[command(alias = "status")]
    Resume(resume),
    /// Record how the work stands, and what comes next
    Closeout(closeout),
    /// List everything that needs attention
    Review(review),
    /// See how everything stands in a browser, and close out from there
    Ui(ui),
    /// Record your agents' sessions: register leftoff with each installed client
    Setup(setup),
    /// List, compare and restore copies of uncommitted work
    Snapshot(snapshot),
    /// Run a command, and record its result with the tree that it ran on
    Check(check),
    /// Reopen the latest stopped session, in its own client or in another
    Continue(continue_session),
    /// Record a choice, with what was rejected and why
    Decide(decide),
    /// Add a goal, observation or other node to the work graph
    Add(add),
    /// Add, claim and finish tasks
    Task(task),
    /// Run agents in tmux and worktrees, and revive them when they die
    Agent(agent),
    /// Run a deploy, a migration or the like once, and never twice
    Effect(effect),
    /// Start and run workflows whose steps have gates
    Flow(flow),
    /// List nodes
    List(list),
    /// Show a node or a checkpoint in full
    Show(show),
    /// Search nodes, checkpoints and prompts
    Search(search),
    /// Follow the links from a node
    Trace(trace),
    /// Print the graph for a drawing tool
    Graph(graph),
    /// Show who is at work, and who did what
    Activity(activity),
    /// Change a node
    Edit(edit),
    /// Stand behind an agent's decision
    Confirm(confirm),
    /// Add a note to a node
    Note(note),
    /// Attach a file to a node
    Attach(attach),
    /// Link two nodes
    Link(link),
    /// Remove a link
    Unlink(unlink),
    /// Remove a node
    Remove(remove),
    /// Take back one op
    Undo(undo),
    /// Add, list and compare the folders, git repositories and hub to sync with
    Remote(remote),
    /// Exchange ops with this project's remotes
    Sync(sync),
    /// Bring a project's record to this machine from a remote
    Clone(clone),
    /// Show the conflicts that a sync left, and resolve them
    Reconcile(reconcile),
    /// Run and manage a shared server for a team and its agents
    Hub(hub),
    /// Put this project on a hub, and sync with it from now on
    Publish(publish),
    /// Print each op as it is written, here or on the hub
    Watch(watch),
    /// Bring in another tool's issues, graph or transcript
    Import(import),
    /// Print the shared records as JSON lines
    Export(export),
    /// List checkpoints, in the order in which the work happened
    History(history),
    /// Print the whole packet as Markdown, or write it to a file
    Handoff(handoff),
    /// Turn dead sessions and unfinished closeouts into checkpoints
    Recover(recover),
    /// List, show, start and end sessions
    Session(session),
    /// List and edit lines of work
    Lane(lane),
    /// Name this repository's project, or make a plain folder one
    Init(init),
    /// List, rename and delete projects
    Project(project),
    /// Check the set-up and the store, and say how to fix what is wrong
    Doctor(doctor),
    /// Back up, restore, repair, query and shrink the store
    Store(store),
    /// Install a newer release, or go back to the previous one
    Update(update),
    /// List the ops in the ledger, or show one
    Log(log),
    /// Record one event of an agent client, given on standard input
    Hook(hook),
    /// Serve an agent over the Model Context Protocol, on standard input and output
    Mcp(mcp),
    /// Print completions for a shell
    Completions(completions),
    /// Kill a pretend agent in a temporary repository, and show what is left
    Demo(demo),
}

/// A bare `leftoff`.
pub fn default(context: &mut Context) -> Result<()> {
    match context.reader() {
        Err(error) if error.code == NO_PROJECT => review::list(true, Default::default(), context),
        opened => opened.map(drop).and_then(|()| resume::run(Default::default(), context)),
    }
}
