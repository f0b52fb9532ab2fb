//! What people and agents type: shell lines, times, and text with secrets in it.

use leftoff_work::shell::{self, Impact};
use leftoff_work::when;

use super::{fuzz, mutate, saved};

const COMMANDS: &[&str] = &[
    "cd src && git -C .. reset --hard HEAD~1 || true",
    "cat a.txt | grep -v 'x y' | sed -n '1,5p;s/a/b/g' 2>&1 >/dev/null",
    "set -euo pipefail\nfor f in *.rs; do rm -- \"$f\"; done",
    "sudo -u me env A=1 timeout -k 5 10 xargs -I{} bash -lc 'echo $(ls `pwd`) ${A:-b}'",
    "cat <<-'END' > out\n\tline $x\n\tEND\ndiff <(ls) >(wc) &",
    "case $1 in a|b) echo $'\\x41\\u00e9\\n';; *) f() { ls; };; esac # note",
    "if [[ -f a && $((1 + (2))) > 1 ]]; then find . -name '*.o' -exec rm {} \\; ; fi",
    "git -c a=b stash drop; git checkout -- a.txt; leftoff check -- make",
    "git log --oneline -5",
];
const TIMES: &[&str] = &[
    "thursday",
    "yesterday 5pm",
    "3 days ago",
    "two months ago",
    "last week",
    "2026-03-08 02:30",
    "2025-12-30T17:00:00.5+01:00",
    "29 February",
    "Tue, Dec 30th 2025 at 5:07 pm",
    "13/02/2026",
    "1 year 2h 30m ago",
];
const SECRETS: &[&str] = &[
    "curl -u me:hunter2hunter2 -H 'Authorization: Bearer abcdef0123456789' https://me:pw@example.com/a?token=abc123",
    "export API_KEY=\"abc\\\"def\" --password hunter2 {\\\"secret\\\": \\\"abcdef\\\"}\nCookie: a=b; c=d",
    "-----BEGIN RSA PRIVATE KEY-----\\nMIIEowIBAAKCAQEA\\n-----END RSA PRIVATE KEY-----",
    "nothing to hide in commit 491f92f",
];

fn input(rng: &mut fastrand::Rng, samples: &[&str]) -> String {
    let sample = rng.choice(samples).unwrap();
    let text = mutate::text(rng, sample);
    saved(text.as_bytes());
    text
}

fuzz!(shell_lines, 2000, |_| {}, |fuzzer| {
    fuzzer.run(|rng| shell::analyze(&input(rng, COMMANDS)).impact == Impact::ReadOnly)
});

fuzz!(times, 2000, |_| {}, |fuzzer| {
    let zone = jiff::tz::TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap();
    let now = "2026-03-09T12:00:00Z".parse::<jiff::Timestamp>().unwrap().to_zoned_datetime(zone);
    fuzzer.run(|rng| {
        when::parse(&input(rng, TIMES), &now).inspect(|time| assert!(*time <= now.timestamp())).is_ok()
    })
});

fuzz!(redaction, 500, |_| {}, |fuzzer| {
    fuzzer.run(|rng| {
        let text = input(rng, SECRETS);
        leftoff_ledger::redact::redact(&text) == text
    })
});
