use leftoff_host::sync::Medium;
use leftoff_work::crew::{Member, Program, Stage};

use super::Pair;
use super::healing::{request, store};
use crate::support::{Agent, assert_has, assert_lacks};

fn work(pair: &Pair) {
    let mut agent = Agent::start(&pair.laptop, "first");
    agent.prompt("prompt-canary").edit("a.txt", "file-canary\n");
    agent.bash("echo command-canary > made.txt; echo output-canary; exit 1");
    agent.place.run("check -- echo check-canary");
    agent.place.ok("effect run --key ship -- cat a.txt");
    let task = agent.place.id("task add shared-title");
    agent.place.ok(&format!("task claim {task}"));
    agent.place.ok("closeout --outcome partial --summary Half --next More");
    agent.stop("message-canary");
    agent.prompt("second-canary").bash("echo again-canary >> made.txt");
    agent.kill();
    pair.laptop.ok("recover");
    pair.laptop.ok(&format!("task claim {task}"));
    pair.laptop.write("../log.txt", "attached").ok(&format!("attach {task} ../log.txt"));
}

#[test]
fn what_hooks_recorded_stays_here() {
    let pair = Pair::joined(Medium::Folder);
    work(&pair);
    pair.sync();
    let content = pair.content();
    assert!(content.contains("shared-title") && content.contains("attached"));
    assert_eq!(
        content.find("canary").map(|at| content[..at].chars().rev().take(200).collect::<String>()),
        None
    );
    assert!(pair.server.items("snapshot list").is_empty());
}

#[test]
fn a_personal_remote_gets_it_and_hands_it_only_to_those_who_ask() {
    let pair = Pair::new(Medium::Folder, "--personal");
    work(&pair);
    pair.laptop.ok("sync");
    assert!(pair.content().contains("prompt-canary"));
    assert_has(&pair.server.run(&format!("clone {}", pair.address)).stderr, "--personal");
    assert_lacks(&pair.server.ok("resume"), "canary");
}

#[test]
fn an_agent_of_a_crew_stays_with_the_machine_that_started_it() {
    let pair @ Pair { laptop, server, address } = &Pair::new(Medium::Folder, "--personal");
    let member = Member {
        name: "scout".into(),
        program: Program::Command("touch program-canary".into()),
        prompt: None,
        task: None,
        dir: server.dir.display().to_string(),
        branch: None,
        stage: Stage::Worktree,
        restoring: None,
        life: None,
    };
    let enlist_and_start = |batch: &mut leftoff_ledger::Batch<'_>| {
        let id = batch.request(&request(), |tx| Ok(tx.create(&member)?.id))?.data;
        batch.request(&request(), |tx| {
            tx.update(id, |member: &mut Member| member.stage = Stage::Started).map(drop)
        })
    };
    store(laptop, leftoff_work::SCHEMA).write(enlist_and_start).unwrap();
    laptop.ok("sync");
    server.ok(&format!("clone {address} --personal"));
    let agents = |place| store(place, leftoff_work::SCHEMA).read(Member::all).unwrap().len();
    assert_eq!((agents(laptop), agents(server)), (1, 0));
    server.fails(3, "agent revive scout");
    assert_lacks(&pair.content(), "program-canary");
    assert_eq!(server.items("remote status")[0]["in_sync"], true);

    // A copy of the laptop's home has the agent too, and the two disagree about it.
    laptop.sh("cp -a ../store ../copy");
    let copy = laptop.with_env("LEFTOFF_HOME", laptop.home().join("copy").display());
    let set_stage = |stage| {
        let mut ledger = store(laptop, leftoff_work::SCHEMA);
        let id = ledger.read(Member::all).unwrap()[0].id;
        let edit = |tx: &mut leftoff_ledger::Tx<'_>| {
            tx.update(id, |member: &mut Member| member.stage = stage).map(drop)
        };
        ledger.write(|batch| batch.request(&request(), edit)).unwrap();
        laptop.sh("mv ../store ../swap && mv ../copy ../store && mv ../swap ../copy");
    };
    [Stage::Pane, Stage::Launch].into_iter().for_each(set_stage);
    [&copy, laptop, server].iter().for_each(|place| drop(place.ok("sync")));
    assert_eq!((laptop.items("reconcile").len(), server.items("reconcile").len()), (1, 0));
}

#[test]
fn work_is_sent_by_hand_without_its_secrets() {
    let pair @ Pair { laptop, server, .. } = &Pair::joined(Medium::Folder);
    laptop.write("kept.txt", "unpushed\n").sh("git add . && git commit -qm local");
    Agent::start(laptop, "first")
        .prompt("prompt-canary")
        .bash("echo command-canary >/dev/null; echo dirty > a.txt");
    laptop.write(".env", "A=1\n").write("deploy.sh", format!("TOKEN=ghp_{}\n", "a1B2".repeat(9)));
    assert_has(&laptop.ok("sync origin --with-work --dry-run"), "kept.txt");
    assert!(!std::path::Path::new(&pair.address).exists());
    let work = &laptop.items("sync origin --with-work")[0]["work"];
    assert_eq!(work["withheld"], serde_json::json!([".env", "deploy.sh"]));
    assert!(!pair.content().contains("canary") && !pair.content().contains("ghp_"));

    server.ok("sync");
    let id = work["snapshot"].as_str().unwrap();
    assert_has(&server.ok("resume"), &format!("snapshot restore {}", &id[..8]));
    server.ok(&format!("snapshot restore {id}"));
    assert_eq!((server.read("a.txt"), server.read("kept.txt")), ("dirty\n".into(), "unpushed\n".into()));
    assert!(!server.dir.join(".env").exists());
}
