//! Effects, and flows with their gates, reviews and approvals.

mod effects;
mod gates;
mod repair;

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::Write;
use std::os::fd::FromRawFd;
use std::process::Stdio;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use crate::support::Place;

#[track_caller]
pub fn wait_for(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A terminal's keyboard, and the end that a program gets.
#[allow(unsafe_code)]
fn terminal() -> (File, File) {
    unsafe extern "C" {
        fn openpty(
            ours: *mut c_int,
            theirs: *mut c_int,
            _: *mut c_void,
            _: *mut c_void,
            _: *mut c_void,
        ) -> c_int;
    }
    let (mut ours, mut theirs) = (0, 0);
    // SAFETY: on success it gives two open descriptors that nothing else owns.
    unsafe {
        assert_eq!(openpty(&mut ours, &mut theirs, null_mut(), null_mut(), null_mut()), 0);
        (File::from_raw_fd(ours), File::from_raw_fd(theirs))
    }
}

/// The exit code of `task approve` for someone who types `answer`.
pub fn approve(place: &Place, task: &str, answer: &str) -> i32 {
    let (mut keyboard, screen) = terminal();
    writeln!(keyboard, "{answer}").unwrap();
    let mut command = place.leftoff(&format!("task approve {task}"));
    command.stdin(screen.try_clone().unwrap()).stderr(screen).stdout(Stdio::null());
    command.status().unwrap().code().unwrap()
}

/// One field of each step of the latest flow.
fn steps(place: &Place, field: &str) -> Vec<String> {
    let steps = place.json("flow show")["steps"].take();
    steps.as_array().unwrap().iter().map(|step| step[field].as_str().unwrap().to_owned()).collect()
}
