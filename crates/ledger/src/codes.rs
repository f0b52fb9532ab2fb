//! The ledger's error codes.

crate::codes! {
    INTERNAL = "internal", Error, "A fault in leftoff itself. Please report it with the command that you ran.";
    IO = "io", Error, "A file outside the store cannot be read or written. Check the path in the message, its permissions, and the free space on its disk.";
    STORAGE = "storage", Error, "The store cannot be reached. Check the disk and the permissions of `LEFTOFF_HOME`.";
    NOT_SAVED = "not_saved", NotSaved, "Storage did not confirm a write. The fields and the request id are echoed: send them again.";
    STORE_BUSY = "store_busy", NotSaved, "Another process held the writer lock for the whole wait. Try again, or end that process.";
    STORE_DAMAGED = "store_damaged", RecoveryRequired, "The database or its mirror is damaged, or they disagree. Nothing is changed until it is repaired.";
    STORE_NEWER = "store_newer", RecoveryRequired, "A newer leftoff wrote this store. Upgrade with `leftoff update`.";
    STORE_OLDER = "store_older", RecoveryRequired, "The store has an older format. `leftoff store migrate` brings it up to date, and keeps the old files.";
    BAD_PURGE = "bad_purge", Invalid, "The text to purge is too short, or is part of how records are stored. Give the secret itself.";
    PURGED = "purged", NotFound, "The file held a secret, and `leftoff store purge` erased it.";
    BAD_QUERY = "bad_query", Invalid, "The SQL is not one valid statement that only reads. `leftoff store query --help` lists the views.";
    BAD_ID = "bad_id", Invalid, "The text is not an id or the start of one. Copy the id from a listing.";
    AMBIGUOUS_ID = "ambiguous_id", Invalid, "The prefix fits several records. Give more of the id.";
    BAD_CURSOR = "bad_cursor", Invalid, "The cursor did not come from this listing. Pass `data.next` unchanged, with the same filters.";
    BAD_BUNDLE = "bad_bundle", Invalid, "A bundle of ops is cut, altered or not a bundle. Fetch it again.";
    TOO_LARGE = "too_large", Invalid, "The input is past a stated limit. The message gives the limit.";
    NOT_FOUND = "not_found", NotFound, "No record has that id or name. The hint names the command that lists them.";
    REQUEST_REUSED = "request_reused", Conflict, "The request id was already used with other fields. Use a fresh id.";
    CANNOT_UNDO = "cannot_undo", Conflict, "Later work depends on the op, or it is of a kind that stands for good. Undo the later ops first, or edit the record.";
    VERSION_CHANGED = "version_changed", Conflict, "The record changed after the version in `--if-version`. Read it again, then decide.";
}
