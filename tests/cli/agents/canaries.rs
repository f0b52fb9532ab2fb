//! No secret reaches the store, by any client's way in.

use super::stand_in::{CLIENTS, StandIn, all_bytes};
use crate::support::{Place, assert_has};

/// Each with the length of its random part, which goes at `@@`, so that scanners find nothing here.
const KINDS: &[(&str, usize)] = &[
    ("sk-ant-api03-@@", 93),
    ("sk-proj-@@", 80),
    ("sk-@@", 48),
    ("AKIA@@", 16),
    ("AIza@@", 35),
    ("ya29.@@", 60),
    ("ghp_@@", 36),
    ("github_pat_@@", 82),
    ("glpat-@@", 20),
    ("xoxb-@@", 40),
    ("sk_live_@@", 24),
    ("whsec_@@", 32),
    ("npm_@@", 36),
    ("pypi-AgE@@", 70),
    ("hf_@@", 34),
    ("dop_v1_@@", 64),
    ("dckr_pat_@@", 27),
    ("hvs.@@", 90),
    ("shpat_@@", 32),
    ("AGE-SECRET-KEY-1@@", 58),
    ("https://hooks.slack.com/services/T01/B01/@@", 24),
    ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.@@", 43),
    ("-----BEGIN RSA PRIVATE KEY-----\n@@\n-----END RSA PRIVATE KEY-----", 64),
    ("postgres://app:@@@db.example.com/app", 14),
    ("DB_PASSWORD=@@", 14),
    ("AWS_SECRET_ACCESS_KEY=@@", 40),
    ("{\"api_key\": \"@@\"}", 24),
    ("Authorization: Bearer @@", 32),
    ("Authorization: Basic @@", 28),
    ("X-Api-Key: @@", 32),
    ("--password @@", 14),
];
const ORDINARY: &str = "let token = next_token(); 3f2a91c8d4e5b6a7980123456789abcdef012345";

#[test]
fn canaries_are_in_no_byte_of_the_store() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut canary = |&(shape, length): &(&str, usize)| {
        let secret: String = (0..length).map(|_| random.digit(16).to_ascii_uppercase()).collect();
        (shape.replacen("@@", &secret, 1), secret)
    };
    let canaries: Vec<(String, String)> = KINDS.iter().map(&mut canary).collect();
    for client in CLIENTS {
        let place = Place::repo();
        let agent = StandIn::new(&place, client);
        for some in canaries.chunks(11) {
            let text = some.iter().map(|(text, _)| format!("{text}\n")).collect::<String>() + ORDINARY;
            agent.prompt(&text).fail(&format!("./send {text}"), 1, &text).stop(&text);
            let text = shlex::try_quote(&text).unwrap();
            place.ok(&format!("closeout --outcome partial --summary={text} --next={text}"));
        }
        let stored = all_bytes(&place.store());
        for (text, secret) in &canaries {
            assert!(!stored.contains(secret), "{client} stored {text}");
        }
        assert_has(&stored, ORDINARY);
        let turn = &agent.shown()["items"][0];
        for text in [&turn["prompt"], &turn["reply"], &turn["calls"][0]["tail"]] {
            assert_has(text.as_str().unwrap(), ORDINARY);
        }
    }
}
