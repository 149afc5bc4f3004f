//! Many agents at once, each of which does something new every second. The chat has to stay near
//! them, and within Slack's limits.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use tollgate_events::run::{Origin, Place};
use tollgate_workflows::effect::Attempt;
use tollgate_workflows::live::{Action, Doing, LiveProgress};
use tollgate_workflows::{Arrival, delivery};

use crate::people::{APPROVER, caller, repo};
use crate::runner;
use crate::world::{Process, World};

const SECONDS_OF_WORK: u64 = 240;
/// Slack's limits for a workspace.
const EDITS_IN_A_MINUTE: usize = 50;
const LINES_IN_A_MINUTE: usize = 600;

#[derive(Default)]
pub(crate) struct Watched {
    /// When each run's agent began.
    began: BTreeMap<String, Instant>,
    /// Each with its run, its time, and the second of the agent's work that it shows.
    edits: Vec<Shown>,
    lines: Vec<Shown>,
    /// By run.
    last_lines: BTreeMap<String, String>,
}

type Shown = (String, Instant, Option<u64>);

impl World {
    pub(crate) fn note_shown(&mut self, marker: &str, text: &str, is_line: bool) {
        let Some(watched) = &mut self.watched else { return };
        let second = text.split_once("second-").and_then(|(_, rest)| rest.get(..3)?.parse().ok());
        let all = if is_line { &mut watched.lines } else { &mut watched.edits };
        all.push((marker[..36].into(), Instant::now(), second));
        watched.last_lines.extend(is_line.then(|| (marker[..36].into(), text.into())));
    }
}

impl Process {
    pub(crate) async fn work_visibly(&self, Attempt { job, meter }: &Attempt) {
        let is_first = self.world().watched.as_mut().is_some_and(|watched| {
            *watched.began.entry(job.marker[..36].into()).or_insert(Instant::now())
                == Instant::now()
        });
        let began = Instant::now();
        while is_first && began.elapsed().as_secs() < SECONDS_OF_WORK {
            let subject = format!("second-{:03}", began.elapsed().as_secs());
            let doing = Some(Doing { action: Action::Run, subject });
            meter.show(LiveProgress { doing, ..LiveProgress::default() }).await;
            sleep(Duration::from_secs(1)).await;
        }
    }
}

fn watch(runs: u64, seed: u64) -> Watched {
    let (mut policy, mut watched) = (runner::policy(), None);
    (policy.budget.request.tokens, policy.budget.daily.tokens) = (1_000_000, 1_000_000);
    policy.delivery.gate_lifetime = Duration::from_hours(24);
    let run = runner::run_watched(seed, &policy, async |process, engine| {
        for issue in 1..=runs {
            let place = Place::Chat { channel: "C".into() };
            let origin = Origin { person: caller(APPROVER).person, place, repo: Some(repo()) };
            let start = delivery::Params::new(issue, None).start(origin);
            engine.submit(Arrival::Start(start), None).await.unwrap();
        }
        sleep(Duration::from_mins(10)).await;
        watched = process.world().watched.take();
        true
    });
    assert_eq!(run.violation, None);
    watched.unwrap()
}

fn most_in_a_minute(all: &[Shown]) -> usize {
    let within = |from: Instant| {
        all.iter().filter(|it| (from..from + Duration::from_mins(1)).contains(&it.1)).count()
    };
    all.iter().map(|it| within(it.1)).max().unwrap()
}

/// In seconds. Each thing shown is at its oldest when the next replaces it.
fn furthest_behind(all: &[Shown], began: &BTreeMap<String, Instant>) -> u64 {
    let of_run = |(run, began): (&String, &Instant)| {
        let shown =
            all.iter().filter(|it| it.0 == *run).filter_map(|it| Some((it.1 - *began, it.2?)));
        let end = (Duration::from_secs(SECONDS_OF_WORK), SECONDS_OF_WORK);
        let shown = Vec::from_iter([(Duration::ZERO, 0)].into_iter().chain(shown).chain([end]));
        shown.windows(2).map(|it| it[1].0.as_secs().saturating_sub(it[0].1)).max().unwrap()
    };
    began.iter().map(of_run).max().unwrap()
}

/// From an agent's start to the first that the chat shows of its work, for the slowest run.
fn first_sign_of_life(all: &[Shown], began: &BTreeMap<String, Instant>) -> Duration {
    let of_run = |(run, began): (&String, &Instant)| {
        all.iter().find(|it| it.0 == *run && it.2.is_some()).unwrap().1 - *began
    };
    began.iter().map(of_run).max().unwrap()
}

/// All of it runs on virtual time.
#[test]
fn the_chat_stays_near_the_agents_and_within_its_limits() {
    for (runs, cards_behind) in [(1, 10), (3, 10), (4, 10), (20, 60)] {
        for seed in 0..2 {
            let Watched { began, edits, lines, last_lines } = watch(runs, seed);
            let figures = [
                most_in_a_minute(&edits),
                most_in_a_minute(&lines),
                furthest_behind(&edits, &began) as usize,
                furthest_behind(&lines, &began) as usize,
            ];
            println!("{runs} runs: edits and lines in a minute, and seconds behind: {figures:?}");
            let first = [&edits, &lines].map(|all| first_sign_of_life(all, &began));
            println!("{runs} runs: first sign of life on the card and in the line: {first:?}");
            let [on_card, in_line] = first.map(|it| it.as_secs_f64());
            assert!(in_line <= 4.0 && (runs > 3 || on_card <= 2.0), "{first:?}");
            assert_eq!(began.len() as u64, runs);
            let limits = [EDITS_IN_A_MINUTE, LINES_IN_A_MINUTE, cards_behind, 10];
            assert!(
                figures.iter().zip(limits).all(|(figure, limit)| *figure <= limit),
                "{figures:?}"
            );
            assert!(last_lines.values().all(String::is_empty), "a line is left: {last_lines:?}");
        }
    }
}
