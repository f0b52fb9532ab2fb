//! A real pi and a real Claude Code, interactive, on the scripted model.

use leftoff_drill::{Client, Home, Served, Step, node_modules};
use serde_json::json;

use super::Crew;
use crate::support::{Place, assert_has};

/// A user who has run `setup`, and has answered Claude Code's first questions.
fn user() -> (Crew, Home) {
    let mut crew = Crew::new();
    let path = format!("{}:{}", node_modules().join(".bin").display(), crew.sh("printf %s \"$PATH\""));
    crew.0 = crew.with_env("PATH", path).with_env("LANG", "C.UTF-8");
    let answers = json!({
        "hasCompletedOnboarding": true,
        "customApiKeyResponses": { "approved": ["r-the-scripted-model"] },
        "projects": { crew.dir.to_str().unwrap(): { "hasTrustDialogAccepted": true } },
    });
    crew.write("../.claude.json", answers.to_string());
    crew.ok("setup claude --yes");
    crew.ok("setup pi --yes");
    (crew, Home::new())
}

fn reaching(place: &Place, models: &[&Served]) -> Place {
    let variables = models.iter().flat_map(|model| &model.variables);
    variables.fold(place.clone(), |place, (name, value)| place.with_env(name, value))
}

fn spawn(place: &Place, client: Client, model: &Served, options: &str) {
    let (name, arguments) =
        (client.name(), shlex::try_join(model.arguments.iter().map(String::as_str)).unwrap());
    reaching(place, &[model]).ok(&format!("agent spawn {name} --client {name} {options} -- {arguments}"));
}

fn was_told(model: &Served, text: &str) -> bool {
    model.requests().iter().any(|request| request.text().contains(text))
}

#[test]
fn a_crew_finishes_a_task_graph_after_its_server_is_killed() {
    let (crew, home) = user();
    let tasks =
        ["claude", "pi", "plain", "last"].map(|title| crew.id(&format!("task add 'Work of {title}'")));
    tasks[..3].iter().for_each(|task| drop(crew.ok(&format!("link {task} {} --as blocks", tasks[3]))));
    let finish =
        "echo second >> edit.txt; leftoff task done $LEFTOFF_TASK && echo $LEFTOFF_TASK >> $HOME/done";
    let (first, last) = (tasks[..3].join(" "), &tasks[3]);
    let last = format!(
        "leftoff task wait {first} && leftoff task claim {last} && leftoff task done {last} && echo {last} >> $HOME/done"
    );
    let models = [Client::Claude, Client::Pi].map(|client| {
        let steps = [Step::shell("echo first >> edit.txt"), Step::say("Half done."), Step::shell(finish)];
        home.agent(client, &crew.dir).script(steps).serve()
    });
    spawn(&crew, Client::Claude, &models[0], &format!("--worktree --task {}", tasks[0]));
    spawn(&crew, Client::Pi, &models[1], &format!("--worktree --task {}", tasks[1]));
    crew.write(
        "../plain.sh",
        format!("[ -e edit.txt ] || {{ echo first > edit.txt; echo up; exec cat; }}\n{finish}\n{last}\n"),
    );
    crew.ok(&format!("agent spawn plain --worktree --task {} --command 'sh $HOME/plain.sh'", tasks[2]));
    crew.until_shown("plain", "up");
    for name in ["claude", "pi"] {
        crew.until("its turn is over", || {
            crew.agent(name)["dirty"] == 1 && crew.agent(name)["state"] == "idle"
        });
    }

    crew.kill_server();
    assert_eq!(crew.items("task ready").len(), 3);
    std::fs::remove_dir_all(crew.dir_of("pi").dir).unwrap();
    assert_eq!(reaching(&crew, &[&models[0], &models[1]]).items("agent revive --all").len(), 3);
    crew.until("the graph is done", || crew.try_sh("cat ../done").stdout.lines().count() >= 4);

    let done = crew.read("../done");
    tasks.iter().for_each(|task| assert_eq!(done.matches(task.as_str()).count(), 1, "{done}"));
    for name in ["claude", "pi", "plain"] {
        assert_eq!(crew.dir_of(name).read("edit.txt"), "first\nsecond\n", "{name}");
    }
    for model in &models {
        let told = model.requests().pop().unwrap().text();
        assert_has(&told, "An earlier agent stopped here");
        assert_has(&told, "edit.txt");
    }
}

fn is_sent_to_and_aborted(client: Client) -> (Crew, Served) {
    let (crew, home) = user();
    let steps = [Step::say("Ready."), Step::shell("touch began; sleep 600; touch ended")];
    let (name, model) = (client.name(), home.agent(client, &crew.dir).script(steps).serve());
    spawn(&crew, client, &model, "");
    crew.until_shown(name, "Ready.");
    crew.until_state(name, "idle");
    crew.ok(&format!("agent send {name} --timeout 60 'Run it.\nC-c is only text.'"));
    crew.until("the command runs", || crew.dir.join("began").exists());
    assert!(was_told(&model, "C-c is only text."));
    assert_eq!(crew.json(&format!("agent abort {name}"))["sent"], true);
    crew.until_state(name, "idle");
    assert!(!crew.dir.join("ended").exists());
    (crew, model)
}

#[test]
fn claude_confirms_a_paste() {
    let (crew, _model) = is_sent_to_and_aborted(Client::Claude);
    crew.ok("agent close claude");
}

#[test]
fn pi_is_driven_through_its_socket() {
    let (crew, model) = is_sent_to_and_aborted(Client::Pi);
    let session = crew.agent("pi")["session"].take();
    // It refuses while it winds up a turn, and does not listen while it changes sessions or reloads.
    let send = |what: &str| crew.until(what, || crew.run(&format!("agent send pi {what}")).code == 0);
    send("--fresh");
    crew.until("the session is new", || crew.agent("pi")["session"] != session);
    send("--reload");
    crew.until_shown("pi", "Reloaded");
    send("--follow-up 'One more thing.'");
    crew.until("the model hears it", || was_told(&model, "One more thing."));
    crew.until_state("pi", "idle");
    crew.ok("agent close pi");
}
