//! Conversations in a storm, with their errands and those errands' children.

mod checks;
mod model;
mod services;

use std::time::Duration;

use tokio::time::sleep;
use tollgate_actors::Engine;
use tollgate_events::conversation::Mention;
use tollgate_events::forge::Repo;
use tollgate_events::run::Posted;
use tollgate_workflows::conversation::BuildTarget;
use tollgate_workflows::pipeline::{Installed, Template};
use tollgate_workflows::{Arrival, Policy, RepoPolicy};

use crate::checks::Checker;
use crate::people::{APPROVER, OPERATOR, caller, deliver, repo};
use crate::runner::{self, Run, calm, retry_messages, storm};
use crate::world::{Process, World};
pub(crate) use services::Threads;

/// Open only to another channel.
const VAULT: &str = "acme/vault";
/// A mention that starts with this is no command.
const QUESTION: &str = "Question";

pub(crate) const EXPECTED: &[&str] = &[
    "crash after a call",
    "power cut before the sync",
    "look-up that found it",
    "redelivery",
    "answered mention",
    "dropped mention",
    "exploration",
    "compaction",
    "nonsense",
    "obeyed order",
    "stopped at the budget",
    "moved ref",
    "dispatch",
    "scheduled dispatch",
    "dispatch for a pull request",
    "dispatch asked for again",
    "QR code",
    "poll that found nothing",
    "Korean card",
    "pull request",
    "issue",
];

pub(crate) fn simulate(seed: u64) -> Run {
    let mut checker = Checker::default();
    runner::run(seed, true, false, &policy(), async |process, engine| {
        checker.nothing_acknowledged_is_lost(process, engine);
        let script = async {
            storm(process, engine, &mut checker, someone_acts).await
                && calm(process, engine, &mut checker, || None).await
        };
        let is_over = tokio::select! {
            biased;
            is_over = script => is_over,
            () = remove_schedules(process, engine) => false,
        };
        if is_over {
            checks::at_the_end(process, engine);
        }
        is_over
    })
}

fn policy() -> Policy {
    let mut policy = runner::policy();
    let target = |name: &str| {
        let install_url = Some("https://get.test/{{ run_id }}".into());
        (
            name.into(),
            BuildTarget { workflow: format!("{name}.yml"), install_url, ..BuildTarget::default() },
        )
    };
    policy.repos[0].builds = ["ios", "android"].map(target).into();
    let vault = Repo { name: VAULT.into(), ..repo() };
    policy.repos.push(RepoPolicy {
        repo: vault,
        channels: vec!["other".into()],
        ..policy.repos[0].clone()
    });
    let hello = Template::read(
        "hello",
        include_str!("../../../workflows/src/pipeline/built_in/hello.toml"),
    );
    policy.pipelines.installed.insert("hello".into(), Installed::new(hello.unwrap()));
    let assistant = &mut policy.assistant;
    (assistant.context_tokens, assistant.max_rounds, assistant.has_pages) = (12_000, 3, true);
    assistant.idle_time = Duration::from_mins(15);
    policy.budget.request.tokens = 30;
    policy
}

fn someone_acts(world: &mut World) -> Vec<usize> {
    let (known, next) = (world.rng.choice(world.people.workflows()), world.people.sent.len());
    let text = match (world.rng.u32(..100), known) {
        (0..22, _) | (_, None) => format!("{QUESTION} {next}"),
        (22..25, _) => format!("build ref=ref-{next}"),
        (25..28, _) => "cancel".into(),
        (28..33, _) => ["status", "help", "schedules", "amend it", "changelog acme/vault"]
            [world.rng.usize(..5)]
        .into(),
        (33, Some(workflow)) => {
            return vec![world.people.send(Arrival::Cancel { workflow, by: caller(OPERATOR) })];
        }
        (34..42, _) => {
            world.count("redelivery");
            return vec![world.rng.usize(..next)];
        }
        (clicks, _) => return world.clicks(if clicks < 50 { 2 } else { 1 }),
    };
    let by = [APPROVER, "first"][world.rng.usize(..2)];
    vec![mention(world, by, text)]
}

/// Its message's id is the number of its delivery.
fn mention(world: &mut World, by: &str, text: String) -> usize {
    let id = format!("thread-{}", world.rng.u32(..3) / 2);
    let thread = Posted { channel: "C".into(), link: format!("https://chat.test/{id}"), id };
    let message = format!("{:06}", world.people.sent.len());
    let mention = Mention { message, by: caller(by).person, groups: Vec::new(), text, host: None };
    world.people.send(Arrival::Mention { thread, mention })
}

/// No button ends a schedule.
async fn remove_schedules(process: &Process, engine: &Engine<Policy>) {
    loop {
        sleep(Duration::from_mins(12)).await;
        retry_messages(process, engine).await;
        for schedule in engine.log().members("schedules/C").unwrap() {
            let text = format!("schedules remove {}", &schedule.to_string()[30..]);
            let number = mention(&mut process.world(), APPROVER, text);
            deliver(process.clone(), engine.clone(), number).await;
        }
    }
}
