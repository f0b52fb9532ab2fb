//! The features' error codes.

leftoff_ledger::codes! {
    BAD_INPUT = "bad_input", Invalid, "An argument or a field has a value that cannot be used. The message names it.";
    BAD_TIME = "bad_time", Invalid, "A time cannot be read, is ambiguous or lies in the future. An ISO date always works.";
    MISSING_ANSWERS = "missing_answers", Invalid, "A closeout lacks its outcome, summary or next step. Give them, or record the gap with `--degraded`.";
    NAME_TAKEN = "name_taken", Conflict, "Another lane or project has that name. Choose another, or rename that one.";
    SESSION_LIVE = "session_live", Conflict, "A session that is still running is in the way. Wait for it, or end it.";
}
