//! What Tollgate raises alerts about.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::time::sleep;
use tollgate_actors::Engine;
use tollgate_adapters::Ear;
use tollgate_events::Digest;
use tollgate_events::log::{Health, MirroredStore, Repair};
use tollgate_events::run::{Person, Status};
use tollgate_projections::{Board, Filter, Follower, Item, Probe, Wait};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::{Policy, account_of_day};

use super::{Alert, MEMORY};
use crate::tokens::{Expiry, Tokens};
use crate::wiring::now;

/// The newest of the failed workflows are looked at, and as many troubles.
const MAX_FAILED: usize = 1_000;
const ASK_FOR_EXPIRY_EVERY: Duration = Duration::from_hours(1);

/// A part of `/readyz` that has been down, or up again, for `patience`.
pub(crate) fn part(
    name: &'static str,
    probe: Probe,
    patience: Duration,
) -> impl FnMut() -> Vec<Alert> {
    let (mut was_up, mut since, mut settled) = (true, Instant::now(), None);
    move || {
        let verdict = probe();
        if verdict.is_ok() != was_up {
            (was_up, since) = (verdict.is_ok(), Instant::now());
        }
        if since.elapsed() >= patience {
            settled = Some(match verdict {
                Ok(()) => Alert::over(name, format!("Ready again: {name}.")),
                Err(why) => Alert::raised(name, format!("Not ready: {name}. {why}")),
            });
        }
        Vec::from_iter(settled.clone())
    }
}

/// Workflows that are set aside or damaged, and failures that no thread tells of.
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

/// A mirror that cannot be written, and each repair of the log, whichever process has made it. A
/// repair is raised only while the channel would remember it, so that it is said once.
pub(crate) fn repairs(store: Arc<MirroredStore>) -> impl FnMut() -> Vec<Alert> {
    move || {
        store.mark_repairs_told(now());
        let Health { trouble, repairs, .. } = store.health();
        let mirror = match trouble {
            Some(trouble) => Alert::raised("mirror", trouble),
            None => Alert::over("mirror", "The log has its second copy again."),
        };
        let is_fresh = |it: &&Repair| it.told_at.is_none_or(|at| now().since(at) < MEMORY / 2);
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

/// A forge's token in its last week.
pub(crate) fn tokens(tokens: Tokens) -> impl FnMut() -> Vec<Alert> {
    let (known, latest) = watch::channel(Vec::new());
    tokio::spawn(async move {
        loop {
            // A token's end does not move, so what is known stands while the forge is silent.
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

/// Triage's sweep and intake, which belong to no workflow.
pub(crate) fn triage(ears: Vec<Ear>) -> impl FnMut() -> Vec<Alert> {
    let alert = |(repo, task, trouble): (String, &str, Option<String>)| {
        let subject = format!("{task}/{}", Digest::of(&repo).short());
        match trouble {
            Some(why) => Alert::raised(
                subject,
                format!("Triage's {task} of {repo} has failed, so issues may be missed. {why}"),
            ),
            None => Alert::over(subject, format!("Triage's {task} of {repo} works again.")),
        }
    };
    move || ears.iter().flat_map(Ear::troubles).map(alert).collect()
}

/// Named by its workflow if it has one, since the reason's wording depends on who met it first.
fn trouble(why: &String, failed: &[Item]) -> Alert {
    let item = failed.iter().find(|item| item.trouble.as_ref() == Some(why));
    let which = item.map_or_else(|| Digest::of(why).short(), |item| item.id.to_string());
    let what = item.map_or("The log is damaged".into(), |it| format!("{} cannot go on", title(it)));
    Alert::raised(format!("damage/{which}"), format!("{what}: {why}"))
}

/// Only while it is newer than the channel's memory, so that it is said once.
fn threadless_failure(item: &Item) -> Option<Alert> {
    let Item { id, requester, step, since, .. } = item;
    let is_fresh = now().since(*since) < MEMORY / 2 && !item.waits.iter().any(|wait| wait.expired);
    // Tollgate cannot write to itself that the thread of a triggered run cannot be written to.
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
