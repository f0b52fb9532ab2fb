//! What the clients write: hook payloads and transcripts. Each samples file has one sample a client.

use leftoff_host::{hook, transcript};
use leftoff_work::Named;
use leftoff_work::session::Client;

use super::{Fuzzer, assert_readable, fuzz, is_accepted, mutate, saved, sometimes_forget, workspace};

/// The payloads name no folder, so that no mutation of one leads out of the scratch repository.
fn hooks(client: Client, fuzzer: Fuzzer) {
    let samples = mutate::samples(include_str!("samples/hooks.jsonl"));
    let payloads = &samples[Client::ALL.iter().position(|it| *it == client).unwrap()];
    payloads
        .iter()
        .for_each(|payload| drop(hook::run(Some(client), payload.to_string().as_bytes()).unwrap()));
    fuzzer.run(|rng| {
        sometimes_forget(rng);
        let mut payload = rng.choice(payloads).unwrap().clone();
        // A call with a known id would be taken for a repeat.
        payload["tool_use_id"] = rng.u8(..20).to_string().into();
        let input = mutate::rows(rng, &[payload]);
        saved(&input);
        let accepted = is_accepted(hook::run(Some(client), &input[..]));
        if rng.u8(..8) == 0 {
            assert_readable();
        }
        accepted
    });
}

fuzz!(claude_hooks, 40, |_| {}, |fuzzer| hooks(Client::Claude, fuzzer));
fuzz!(codex_hooks, 40, |_| {}, |fuzzer| hooks(Client::Codex, fuzzer));
fuzz!(gemini_hooks, 40, |_| {}, |fuzzer| hooks(Client::Gemini, fuzzer));
fuzz!(pi_hooks, 40, |_| {}, |fuzzer| hooks(Client::Pi, fuzzer));

fuzz!(transcripts, 60, |_| {}, |fuzzer| {
    let text = include_str!("samples/transcripts.jsonl");
    fuzzer.run(|rng| {
        sometimes_forget(rng);
        let samples = mutate::samples(&text.replace("SESSION", &rng.u8(..).to_string()));
        let sample = rng.choice(&samples).unwrap();
        let input = mutate::rows(rng, sample);
        let file = saved(&input);
        let Some(client) = transcript::recognise(&input) else { return false };
        let accepted = is_accepted(workspace().import_transcript(&file, client, false));
        assert_readable();
        accepted
    })
});
