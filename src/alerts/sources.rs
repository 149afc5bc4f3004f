//! What Tollgate raises alerts about.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::time::sleep;
use tollgate_adapters::alerts::{Alert, LOOK_BACK};
use tollgate_adapters::forge::ForgeListener;
use tollgate_adapters::poller::PollStatus;
use tollgate_events::Digest;
use tollgate_events::log::{Health, Log, MirroredStore, Repair};
use tollgate_events::run::{Person, Status};
use tollgate_projections::{Board, Filter, Follower, Item, Probe, Wait};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::{Language, Policy, Text, account_of_day, spent_text, text};

use crate::tokens::{Expiry, Tokens};
use crate::wiring::{Engine, now};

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
                Ok(()) => Alert::over(name, text!(alert_ready_again, part = name)),
                Err(why) => Alert::raised(name, text!(alert_not_ready, part = name, why)),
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
                let text = text!(alert_log_unreadable, detail = error.to_string());
                return vec![Alert::raised("unreadable", text)];
            }
        };
        let (log, language) = (follower.log(), policy.language);
        let troubles =
            troubles.iter().take(MAX_FAILED).map(|why| trouble(why, &failed, log, language));
        troubles
            .chain(failed.iter().filter_map(|it| threadless_failure(it, log, language)))
            .collect()
    }
}

/// Reports a mirror that cannot be written, and each repair of the log by any process. A repair is
/// raised only while the sender would find its earlier post, so that it is posted once.
pub(crate) fn repairs(store: Arc<MirroredStore>) -> impl FnMut() -> Vec<Alert> {
    move || {
        store.mark_repairs_told(now());
        let Health { trouble, repairs, .. } = store.health();
        let mirror = match trouble {
            Some(detail) => Alert::raised("mirror", text!(alert_mirror_lost, detail)),
            None => Alert::over("mirror", text!(alert_mirror_back)),
        };
        let is_fresh = |it: &&Repair| it.told_at.is_none_or(|at| now().since(at) < LOOK_BACK / 2);
        let alert = |Repair { at, text, .. }: &Repair| {
            Alert::raised(
                format!("repair/{}", at.0),
                text!(alert_repaired, time = at, detail = text),
            )
        };
        repairs.iter().filter(is_fresh).map(alert).chain([mirror]).collect()
    }
}

pub(crate) fn budget(engine: Engine) -> impl FnMut() -> Vec<Alert> {
    move || {
        let account = account_of_day(now());
        let spent = engine.log().spent(&account).ok();
        let alert = |spent| {
            let text = text!(alert_budget, spent = spent_text(spent));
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
    let alert = |(repo, task, status): (&str, &str, PollStatus)| {
        let subject = format!("{task}/{}", Digest::of(repo).short());
        Some(match (status, task == "sweep") {
            (PollStatus::Unknown, _) => return None,
            (PollStatus::Working, true) => Alert::over(subject, text!(alert_sweep_works, repo)),
            (PollStatus::Working, false) => Alert::over(subject, text!(alert_intake_works, repo)),
            (PollStatus::Failing(why), true) => {
                Alert::raised(subject, text!(alert_sweep_failed, repo, why))
            }
            (PollStatus::Failing(why), false) => {
                Alert::raised(subject, text!(alert_intake_failed, repo, why))
            }
        })
    };
    move || listeners.iter().flat_map(ForgeListener::triage_status).filter_map(alert).collect()
}

/// The subject is the workflow if there is one, because the reason's wording depends on which
/// reader met the damage first.
fn trouble(detail: &String, failed: &[Item], log: &Log, language: Language) -> Alert {
    match failed.iter().find(|item| item.trouble.as_ref() == Some(detail)) {
        Some(item) => {
            let title = shortened(&item.title_and_step(log).0, language);
            Alert::raised(format!("damage/{}", item.id), text!(alert_cannot_go_on, title, detail))
        }
        None => {
            let subject = format!("damage/{}", Digest::of(detail).short());
            Alert::raised(subject, text!(alert_log_damaged, detail))
        }
    }
}

/// It is raised only while the sender would find its earlier post, so that it is posted once.
fn threadless_failure(item: &Item, log: &Log, language: Language) -> Option<Alert> {
    let Item { id, requester: name, since, .. } = item;
    let is_fresh =
        now().since(*since) < LOOK_BACK / 2 && !item.waits.iter().any(|wait| wait.expired);
    // If a triggered run cannot post to its thread, it has no requester whom it could tell.
    let is_about_a_message = |wait: &Wait| {
        item.requester_id == Person::system().id
            && wait.gate.as_ref().is_some_and(|gate| gate.starts_with("failure/post/"))
    };
    let is_threadless = item.channel.is_none() || item.waits.iter().any(is_about_a_message);
    (is_threadless && item.trouble.is_none() && is_fresh).then(|| {
        let (title, step) = item.title_and_step(log);
        let (title, replay) =
            (shortened(&title, language), Text::code(format!("tollgate replay {id}")));
        let text = text!(alert_threadless_failure, title, name, step, replay);
        Alert::raised(format!("failure/{id}/{}", since.0), text)
    })
}

fn shortened(title: &Text, language: Language) -> String {
    clip(&language.plain(title), 100)
}
