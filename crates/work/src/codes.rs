//! The features' error codes.

leftoff_ledger::codes! {
    BAD_INPUT = "bad_input", Invalid, "An argument or a field has a value that cannot be used. The message names it.";
    BAD_TIME = "bad_time", Invalid, "A time cannot be read, is ambiguous or lies in the future. An ISO date always works.";
    MISSING_ANSWERS = "missing_answers", Invalid, "A closeout lacks its outcome, summary or next step. Give them, or record the gap with `--degraded`.";
    BAD_IMPORT = "bad_import", Invalid, "A file to import is in no known format, is cut short or holds merge markers. The message gives the line.";
    CYCLE = "cycle", Invalid, "The link would make work wait for itself. The message prints the cycle; remove one of its links.";
    TASK_BLOCKED = "task_blocked", Blocked, "A prerequisite of the task is unfinished or stale. Finish it first.";
    TASK_HELD = "task_held", Conflict, "Someone else holds the task. Wait, take another, or take it over with a reason if the holder is gone.";
    TASK_DISPUTED = "task_disputed", Conflict, "A sync brought two claims or endings of the task. Choose one with `reconcile` first.";
    TASK_STATE = "wrong_status", Conflict, "The node's status does not allow that. The hint gives the step that does.";
    FENCE_REPLACED = "fence_replaced", Conflict, "A later claim, a release or a reopening has replaced the claim. Stop working on the task.";
    HOLDER_DIED = "holder_died", OwnerDied, "The session that held the awaited task is over. The task is ready to be claimed again.";
    EFFECT_UNKNOWN = "effect_unknown", Unknown, "An effect began and gave no result. Look at its target, then settle it; nothing runs under its key until then.";
    EFFECT_RUNNING = "effect_running", Conflict, "A run of the effect is still in progress. Wait for it.";
    EFFECT_CONFLICT = "effect_conflict", Conflict, "The key belongs to another command, has another result, or was run on two machines. Look at it with `effect show`.";
    BAD_FLOW = "bad_flow", Invalid, "A flow file is not valid. The message gives the line.";
    FLOW_LIVE = "flow_live", Conflict, "The flow already has an instance under that name. Go on with it, cancel it, or give the new one another name.";
    FLOW_STOPPED = "flow_stopped", Blocked, "`flow run` reached a step for a person, a failed command, or commands that were not agreed to. The hint says how to go on.";
    GATES_UNMET = "gates_unmet", Blocked, "Gates of the task are not met. The message lists each, with the command that deals with it.";
    REVIEW_OUTDATED = "review_outdated", Conflict, "The files changed while they were being reviewed or approved, or the review is over. Begin again.";
    TEXT_PURGED = "text_purged", Blocked, "A purge has changed a stored command, or something that it is given, so it is never run again. The hint says how to go on.";
    TIMED_OUT = "timed_out", Timeout, "What was awaited did not happen in time.";
    NAME_TAKEN = "name_taken", Conflict, "Another lane or project has that name. Choose another, or rename that one.";
    SESSION_LIVE = "session_live", Conflict, "A session that is still running is in the way. Wait for it, or end it.";
}
