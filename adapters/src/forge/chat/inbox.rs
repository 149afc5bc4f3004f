//! Polls a repository's issues for what its approvers write there, and for the label that starts a
//! delivery. Each is acted on before it is noted as dealt with, under a key of its own, so a crash
//! neither loses nor repeats one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use tollgate_events::Timestamp;
use tollgate_workflows::effect::{Failure, Fallible, Query, State};
use tollgate_workflows::{Caller, LOGIN_SIGN};

use super::IssueChat;
use super::decisions::Decisions;
use crate::forge::items::{among, same};
use crate::forge::polling::{PolledRepo, affects_all, with_timeout};
use crate::forge::posts::Own;
use crate::forge::{Account, Item};
use crate::poller::{Next, Poll, Poller, Round, Schedule, Task};

/// Each poll reads this far back, because a change can show in a list after a later one does.
const OVERLAP: Duration = Duration::from_mins(5);
/// GitLab moves an issue's time of update at most once a minute, so it is read again for this long.
const STAYS_WARM: Duration = Duration::from_secs(90);

struct Inbox {
    polled: PolledRepo,
    chat: Arc<dyn IssueChat>,
    /// This is logged after the first poll, from when on no command can be missed.
    first_message: Option<String>,
    /// By issue: its time of update, and until when it is read although that stays the same.
    warm: BTreeMap<u64, (Timestamp, Option<Instant>)>,
}

/// This is a stored format. Its times are by the forge's clock.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct InboxCursor {
    began: Timestamp,
    read_to: Timestamp,
    /// By each listed login, the account that first had it. A login can pass to somebody else.
    accounts: BTreeMap<String, u64>,
}

/// This is a stored format: the ids of the last comment and labelling that are dealt with.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct IssueCursor {
    comment: u64,
    labelling: u64,
}

pub(crate) fn new(polled: PolledRepo, chat: Arc<dyn IssueChat>) -> (Poller, Task) {
    let (name, policy) =
        (format!("Watching the comments of {}", polled.repo.name), polled.engine.policy());
    let poller = Poller::new(&name, &policy.secrets);
    let schedule = Schedule::every(policy.delivery.poll_every, polled.back_off());
    let task = poller
        .task(schedule, Inbox { polled, chat, first_message: Some(name), warm: BTreeMap::new() });
    (poller, task)
}

#[async_trait]
impl Poll for Inbox {
    async fn round(&mut self) -> Fallible<Round> {
        let PolledRepo { engine, repo, .. } = self.polled.clone();
        let (name, logins) =
            (format!("chat/{}", repo.name), engine.policy().of(&repo).forge_approvers());
        if logins.is_empty() {
            // An approver who is added later must not set off what has been written meanwhile.
            engine.set_cursor(&name, None).await?;
            return Ok(Next::Never.into());
        }
        let stored: Option<InboxCursor> = self.polled.load(&name)?;
        let mut cursor = match stored.clone() {
            Some(cursor) => cursor,
            None => {
                let began = self.polled.list(&issues(None, 0)).await?.as_of;
                InboxCursor { began, read_to: began, accounts: BTreeMap::new() }
            }
        };
        if self.first_message.is_some() {
            cursor.accounts.retain(|login, _| among(&logins, login));
            for login in logins.iter().map(|it| it.to_lowercase()) {
                if !cursor.accounts.contains_key(&login) {
                    let id = with_timeout(self.chat.account_id(&login)).await?;
                    cursor.accounts.extend(id.map(|id| (login, id)));
                }
            }
        }
        let listing = self.polled.list(&issues(Some(cursor.read_to - OVERLAP), usize::MAX)).await?;
        self.warm.retain(|number, _| listing.items.iter().any(|it| it.listed.number == *number));
        let mut partial_failure = None;
        for item in listing.items.iter().rev() {
            let (number, now) = (item.listed.number, Instant::now());
            let until = match self.warm.get(&number) {
                Some((updated, until)) if *updated == item.updated => *until,
                _ => Some(now + STAYS_WARM),
            };
            if until.is_some() {
                match with_timeout(self.read(item, &logins, &mut cursor, stored.is_none())).await {
                    Ok(()) => {
                        self.warm.insert(number, (item.updated, until.filter(|it| *it > now)));
                    }
                    Err(failure) if affects_all(&failure) || stored.is_none() => {
                        return Err(failure);
                    }
                    Err(failure) => partial_failure = Some(failure),
                }
            }
        }
        // An issue that could not be read stays within reach, unless it never can be.
        if partial_failure.as_ref().is_none_or(Failure::is_permanent) {
            cursor.read_to = cursor.read_to.max(listing.as_of);
        }
        if stored.as_ref() != Some(&cursor) {
            self.polled.store(&name, &cursor).await?;
        }
        if let Some(message) = self.first_message.take() {
            tracing::info!("{message}");
        }
        Ok(Round { next: Next::AfterInterval, partial_failure })
    }
}

impl Inbox {
    /// With `only_notes`, all that is there counts as dealt with, since it is older than the set-up.
    async fn read(
        &self,
        item: &Item,
        logins: &[String],
        cursor: &mut InboxCursor,
        only_notes: bool,
    ) -> Fallible<()> {
        let (PolledRepo { engine, repo, .. }, number) = (&self.polled, item.listed.number);
        let name = format!("chat/{}#{number}", repo.name);
        let before: IssueCursor = self.polled.load(&name)?.unwrap_or_default();
        let (account, posts) =
            (self.chat.own_account().await?, self.chat.posts(&repo.name, number).await?);
        let own = Own::new(account.id, account.name, logins);
        let decisions =
            Decisions { engine, repo, chat: &*self.chat, number, own: &own, posts: &posts };
        let (began, mut done) = (cursor.began, before);

        let label = engine.policy().of(repo).work.deliver_label.clone();
        if let Some(label) =
            label.filter(|it| item.listed.state == State::Open && among(&item.listed.labels, it))
            && let Some(set) = self
                .chat
                .labelling(&repo.name, number, &label)
                .await?
                .filter(|it| it.id > before.labelling)
        {
            if let Some(by) = set
                .by
                .as_ref()
                .filter(|by| !only_notes && set.at >= began && !own.has_written(Some(by), ""))
            {
                decisions.on_label(set.id, by, cursor.caller(by, logins)).await?;
            }
            done.labelling = set.id;
        }
        for post in posts.iter().filter(|it| it.id > before.comment) {
            let is_for_us = !only_notes
                && post.created >= began
                && !own.has_written(post.by.as_ref(), &post.body);
            if let Some(by) = post.by.as_ref().filter(|_| is_for_us)
                && decisions.on_comment(post, by, cursor.caller(by, logins)).await?
            {
                // A refusal has no key, and must not be taken later, when the card has changed.
                self.polled.store(&name, &IssueCursor { comment: post.id, ..done }).await?;
            }
            done.comment = post.id;
        }
        if done != before {
            self.polled.store(&name, &done).await?;
        }
        Ok(())
    }
}

impl InboxCursor {
    /// Its groups are the listed logins that stand for this account.
    fn caller(&mut self, account: &Account, logins: &[String]) -> Caller {
        if among(logins, &account.name) {
            self.accounts.entry(account.name.to_lowercase()).or_insert(account.id);
        }
        let is_its = |login: &&String| {
            self.accounts.iter().any(|(it, id)| same(it, login) && *id == account.id)
        };
        let groups = logins.iter().filter(is_its).map(|login| format!("{LOGIN_SIGN}{login}"));
        Caller { person: account.person(), groups: groups.collect() }
    }
}

fn issues(since: Option<Timestamp>, limit: usize) -> Query {
    Query { pulls: false, state: None, labels: Vec::new(), since, limit }
}
