//! The code for other systems, checked against `/proc`.

use std::io::Read;
use std::process::{Command, Stdio};

use super::{portable, system};

#[test]
fn the_portable_code_sees_what_proc_shows() {
    let (dir, before_ms) = (tempfile::tempdir().unwrap(), crate::now().millis() - super::START_SLACK_MS);
    let mut command = Command::new("sh");
    command.args(["-c", "echo; read line"]).env_clear().env("MARK", "a b").current_dir(&dir);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let pid = child.id();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();

    let (ours, theirs) = (system::running(pid).unwrap(), portable::running(pid).unwrap());
    assert_eq!((theirs.parent, theirs.name), (ours.parent, ours.name));
    assert_eq!(portable::running(pid).unwrap().started, theirs.started);
    let (ours, theirs) = (system::details(pid), portable::details(pid));
    assert_eq!(
        (theirs.arguments, theirs.environment, theirs.dir),
        (ours.arguments, ours.environment, ours.dir)
    );
    assert_eq!(portable::binary(pid).unwrap(), system::binary(pid).unwrap());
    let is_listed = |since_ms| portable::started_since(since_ms).iter().any(|(listed, _)| *listed == pid);
    assert!(is_listed(before_ms) && !is_listed(before_ms + 3_600_000));
    assert_eq!(portable::host().machine, portable::host().boot);

    // Until it is waited for it is a zombie, which does not count as running.
    child.kill().unwrap();
    let exited = rustix::process::WaitIdOptions::EXITED | rustix::process::WaitIdOptions::NOWAIT;
    rustix::process::waitid(rustix::process::WaitId::Pid(rustix::process::Pid::from_child(&child)), exited)
        .unwrap();
    assert!(portable::running(pid).is_none());
    child.wait().unwrap();
    assert!(portable::running(pid).is_none());
}
