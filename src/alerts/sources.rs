//! What Tollgate raises alerts about.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::time::sleep;
use tollgate_actors::Engine;
use tollgate_adapters::alerts::{Alert, LOOK_BACK};
use tollgate_adapters::forge::ForgeListener;
use tollgate_adapters::poller;
use tollgate_events::Digest;
use tollgate_events::log::{Health, MirroredStore, Repair};
use tollgate_events::run::{Person, Status};
use tollgate_projections::{Board, Filter, Follower, Item, Probe, Wait};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::{Policy, account_of_day};

use crate::tokens::{Expiry, Tokens};
use crate::wiring::now;

/// Only this many of the newest failed workflows, and of the damaged ones, are checked.
const MAX_FAILED: usize = 1_000;
const ASK_FOR_EXPIRY_EVERY: Duration = Duration::from_hours(1);

/// Reports a part of `/readyz` once it has been down, or up again, for `delay`.
pub(crate) fn part(
    name: &'static str,
    probe: Probe,
    delay: Duration,
) -> impl FnMut() -> Vec<Alert> {
    let (mut was_up, mut since, mut settled) = (true, Instant::now(), None);
    move || {
        let verdict = probe();
        if verdict.is_ok() != was_up {
            (was_up, since) = (verdict.is_ok(), Instant::now());
        }
        if since.elapsed() >= delay {
            settled = Some(match verdict {
                Ok(()) => Alert::over(name, format!("Ready again: {name}.")),
                Err(why) => Alert::raised(name, format!("Not ready: {name}. {why}")),
            });
        }
        Vec::from_iter(settled.clone())
    }
}

/// Reports workflows that are set aside or damaged, and failures that no thread shows.
pub(crate) fn workflows(follower: Arc<Follower>, policy: Policy) -> impl FnMut() -> Vec<Alert> {
    let filter =
        Filter { status: Some(Status::Failed), limit: Some(MAX_FAILED), ..Filter::default() };
    move || {
        let read = |board: &Board| (board.page(&filter, &policy).items, board.troubles());
        let (failed, troubles) = match follower.read(read) {
            Ok(found) => found,
            Err(error) => {
                return vec![Alert::raised(
                    "unreadable",
                    format!("The log cannot be read: {error}"),
                )];
            }
        };
        let troubles = troubles.iter().take(MAX_FAILED).map(|why| trouble(why, &failed));
        troubles.chain(failed.iter().filter_map(threadless_failure)).collect()
    }
}

/// Reports a mirror that cannot be written, and each repair of the log by any process. A repair is
/// raised only while the sender would find its earlier post, so that it is posted once.
pub(crate) fn repairs(store: Arc<MirroredStore>) -> impl FnMut() -> Vec<Alert> {
    move || {
        store.mark_repairs_told(now());
        let Health { trouble, repairs, .. } = store.health();
        let mirror = match trouble {
            Some(trouble) => Alert::raised("mirror", trouble),
            None => Alert::over("mirror", "The log has its second copy again."),
        };
        let is_fresh = |it: &&Repair| it.told_at.is_none_or(|at| now().since(at) < LOOK_BACK / 2);
        let alert = |Repair { at, text, .. }: &Repair| {
            Alert::raised(format!("repair/{}", at.0), format!("Repaired at {at}: {text}"))
        };
        repairs.iter().filter(is_fresh).map(alert).chain([mirror]).collect()
    }
}

pub(crate) fn budget(engine: Engine) -> impl FnMut() -> Vec<Alert> {
    move || {
        let account = account_of_day(now());
        let spent = engine.log().spent(&account).ok();
        let alert = |spent| {
            let text = format!(
                "Today's budget is used up: {spent} since 00:00 UTC. Agents wait for an approver's “Go on”. To allow more, raise `daily_usd` or `daily_tokens` under [budget]."
            );
            Alert::raised(format!("budget/{account}"), text)
        };
        Vec::from_iter(spent.filter(|spent| spent.reaches(engine.policy().budget.daily)).map(alert))
    }
}

/// Reports a forge's token that expires within a week.
pub(crate) fn tokens(tokens: Tokens) -> impl FnMut() -> Vec<Alert> {
    let (known, latest) = watch::channel(Vec::new());
    tokio::spawn(async move {
        loop {
            // A token's expiry never changes, so the last answer holds while a forge is down.
            let found = tokens.expiries().await;
            if found.len() >= known.borrow().len() {
                known.send_replace(found);
            }
            sleep(ASK_FOR_EXPIRY_EVERY).await;
        }
    });
    let alert =
        |it: &Expiry| Some(Alert::raised(format!("token/{}", it.variable), it.warning(now())?));
    move || latest.borrow().iter().filter_map(alert).collect()
}

/// Reports failures of triage's sweep and intake, which belong to no workflow.
pub(crate) fn triage(listeners: Vec<ForgeListener>) -> impl FnMut() -> Vec<Alert> {
    let alert = |(repo, task, health): (&str, &str, poller::Health)| {
        let subject = format!("{task}/{}", Digest::of(repo).short());
        match health {
            poller::Health::Unknown => None,
            poller::Health::Working => {
                Some(Alert::over(subject, format!("Triage's {task} of {repo} works again.")))
            }
            poller::Health::Failing(why) => Some(Alert::raised(
                subject,
                format!("Triage's {task} of {repo} has failed, so issues may be missed. {why}"),
            )),
        }
    };
    move || listeners.iter().flat_map(ForgeListener::triage_health).filter_map(alert).collect()
}

/// The subject is the workflow if there is one, because the reason's wording depends on which
/// reader met the damage first.
fn trouble(why: &String, failed: &[Item]) -> Alert {
    let item = failed.iter().find(|item| item.trouble.as_ref() == Some(why));
    let which = item.map_or_else(|| Digest::of(why).short(), |item| item.id.to_string());
    let what = item.map_or("The log is damaged".into(), |it| format!("{} cannot go on", title(it)));
    Alert::raised(format!("damage/{which}"), format!("{what}: {why}"))
}

/// It is raised only while the sender would find its earlier post, so that it is posted once.
fn threadless_failure(item: &Item) -> Option<Alert> {
    let Item { id, requester, step, since, .. } = item;
    let is_fresh =
        now().since(*since) < LOOK_BACK / 2 && !item.waits.iter().any(|wait| wait.expired);
    // If a triggered run cannot post to its thread, it has no requester whom it could tell.
    let is_about_a_message = |wait: &Wait| {
        item.requester_id == Person::system().id
            && wait.gate.as_ref().is_some_and(|gate| gate.starts_with("failure/post/"))
    };
    let is_threadless = item.channel.is_none() || item.waits.iter().any(is_about_a_message);
    (is_threadless && item.trouble.is_none() && is_fresh).then(|| {
        let text = format!(
            "{}, which {requester} started, has failed ({step}) and has no thread. `tollgate replay {id}` shows why; then use `tollgate retry` or `tollgate cancel`.",
            title(item)
        );
        Alert::raised(format!("failure/{id}/{}", since.0), text)
    })
}

fn title(item: &Item) -> String {
    format!("“{}”", clip(&item.title, 100))
}
