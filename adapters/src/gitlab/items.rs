//! Listing issues and merge requests for pipelines, viewing and labelling them.

use std::collections::BTreeSet;

use async_trait::async_trait;
use http::Method;
use serde_json::{Value, json};
use tollgate_events::Timestamp;
use tollgate_workflows::effect::{Failure, Fallible, Listed, Query, State, Topic};
use tollgate_workflows::text;

use super::client::{GitLab, Project};
use super::diffs;
use super::members::{self, GUEST};
use super::resources::{Issuable, name_of, path_of};
use crate::forge::items::{
    Diff, Item, Listing, among, changed_since, label_changes, same, timestamp,
};
use crate::forge::{ForgeApi, ItemsApi};
use crate::json::text;
use crate::network::Call;

#[async_trait]
impl ItemsApi for GitLab {
    /// An edit during the listing moves its item to the front, so another can come twice, but none
    /// slips onto a page that has been read.
    async fn list(&self, repo: &str, query: &Query) -> Fallible<Listing> {
        let project = self.project(repo);
        let (own_id, call) = (self.own_id().await?, filtered(project, query).await?);
        let (mut found, mut as_of, mut numbers) = (Vec::new(), Timestamp(0), BTreeSet::new());
        for number in 1.. {
            let (issuables, has_next) = call.page::<Issuable>(number).await?;
            for issuable in issuables.into_iter().filter(|issuable| numbers.insert(issuable.iid)) {
                as_of = as_of.max(timestamp(issuable.updated_at));
                if issuable.is_other_work_item() {
                    continue;
                }
                found.extend(Some(item(issuable, own_id)).filter(|(item, _)| item.fits(query)));
            }
            if !has_next || found.len() >= query.limit {
                break;
            }
        }
        found.truncate(query.limit);
        Ok(Listing { items: with_roles(project, found).await?, as_of, unreadable: Vec::new() })
    }

    async fn view_pull(&self, repo: &str, number: u64) -> Fallible<(Item, Diff)> {
        let (project, own_id) = (self.project(repo), self.own_id().await?);
        let issuable = project.read(Topic::Pull(number)).await?;
        let diff = diffs::read(project, &issuable).await?;
        Ok((with_roles(project, vec![item(issuable, own_id)]).await?.remove(0), diff))
    }

    async fn changed_paths(
        &self,
        repo: &str,
        pull: &Listed,
        max_files: usize,
    ) -> Fallible<Vec<String>> {
        diffs::paths(self.project(repo), pull.number, max_files).await
    }

    /// GitLab creates a label that the project lacks. From Premium on, one such as `ai::done` takes
    /// the place of any other in its scope.
    async fn label(
        &self,
        repo: &str,
        on: Topic,
        add: &[String],
        remove: &[String],
    ) -> Fallible<()> {
        let project = self.project(repo);
        if let Some(label) = add.iter().find(|label| label.contains(',')) {
            return Err(Failure::permanent(text!(gitlab_comma_in_label, label)));
        }
        let has = project.read(on).await?.labels;
        let (new, old) = label_changes(&has, add, remove);
        if new.is_empty() && old.is_empty() {
            return Ok(());
        }
        let fields = json!({ "add_labels": new.join(","), "remove_labels": old.join(",") });
        let call = project.call(text!(gitlab_change_labels, item = name_of(on)), path_of(on));
        let now = call.with(Method::PUT, fields).json::<Issuable>().await?.labels;
        let is_displaced = |label: &str| {
            scope(label).is_some()
                && new.iter().any(|it| among(&now, it) && scope(it) == scope(label))
        };
        if let Some(label) = new.iter().find(|label| !among(&now, label) && !is_displaced(label)) {
            let problem = text!(gitlab_label_left_off, label, item = name_of(on), repo);
            return Err(Failure::permanent(problem));
        }
        Ok(())
    }
}

/// Filters by as much of the query as GitLab can. [`Item::fits`] does the rest.
async fn filtered<'a>(project: Project<'a>, query: &Query) -> Fallible<Call<'a>> {
    let mut call = match query.pulls {
        true => project.call(text!(gitlab_list_merge_requests), "/merge_requests"),
        false => {
            project.call(text!(forge_list_issues), "/issues").query(&[("issue_type", "issue")])
        }
    };
    let state = match (query.state, query.pulls) {
        (Some(State::Open), _) => "opened",
        (Some(State::Merged), true) => "merged",
        (Some(_), false) => "closed",
        // GitLab does not count a merged merge request as closed.
        (Some(State::Closed), true) | (None, _) => "all",
    };
    call = call.query(&[("state", state), ("order_by", "updated_at"), ("sort", "desc")]);
    if let Some(since) = changed_since(query) {
        call = call.query(&[("updated_after", &since)]);
    }
    let is_plain = |it: &&String| !it.contains(',') && !same(it, "none") && !same(it, "any");
    if let Some(label) = query.labels.iter().find(is_plain)
        && let Some(label) = spelling(project, label).await?
    {
        call = call.query(&[("labels", &label)]);
    }
    Ok(call)
}

/// GitLab's filter is case-sensitive, and ours is not. Gives `None` if the project has the label in
/// several spellings.
async fn spelling(project: Project<'_>, label: &str) -> Fallible<Option<String>> {
    let call = project.call(text!(gitlab_list_labels), "/labels").query(&[("search", label)]);
    let found = call.all::<Value>().await?;
    let names = found.iter().map(|it| text(&it["name"])).filter(|name| same(name, label));
    let mut names = BTreeSet::from_iter(names);
    let first = names.pop_first().unwrap_or(label);
    Ok(names.is_empty().then(|| first.into()))
}

/// Also gives the author's id. The item counts as an outsider's until [`with_roles`] has looked
/// that up.
fn item(issuable: Issuable, own_id: u64) -> (Item, Option<u64>) {
    let (state, author_id) = (issuable.state(), issuable.author.as_ref().map(|author| author.id));
    let ours = author_id == Some(own_id);
    let is_from_fork =
        issuable.source_branch.is_some() && issuable.source_project_id != Some(issuable.project_id);
    let listed = Listed {
        merge_commit: issuable.merge_commit(),
        number: issuable.iid,
        title: issuable.title,
        body: issuable.description.unwrap_or_default(),
        url: issuable.web_url,
        state,
        author: issuable.author.map(|author| author.username).unwrap_or_default(),
        ours,
        outsider: !ours,
        labels: issuable.labels,
        assignees: issuable.assignees.into_iter().flatten().map(|it| it.username).collect(),
        draft: issuable.draft,
        created_at: format!("{:.0}", issuable.created_at),
        updated_at: format!("{:.0}", issuable.updated_at),
        head: issuable.source_branch.as_ref().map(|_| issuable.sha.unwrap_or_default()),
        branch: issuable.source_branch,
        base: issuable.target_branch,
    };
    let ended =
        issuable.merged_at.or(issuable.closed_at).filter(|_| state != State::Open).map(timestamp);
    let (created, updated) = (timestamp(issuable.created_at), timestamp(issuable.updated_at));
    (Item { listed, created, updated, ended, is_from_fork }, author_id)
}

async fn with_roles(project: Project<'_>, items: Vec<(Item, Option<u64>)>) -> Fallible<Vec<Item>> {
    let others = items.iter().filter(|(item, _)| !item.listed.ours).filter_map(|(_, id)| *id);
    let members = members::at_least(project, GUEST, others.collect()).await?;
    let placed = |(mut item, author): (Item, Option<u64>)| {
        item.listed.outsider &= !author.is_some_and(|id| members.contains(&id));
        item
    };
    Ok(items.into_iter().map(placed).collect())
}

fn scope(label: &str) -> Option<&str> {
    label.rsplit_once("::").map(|(scope, _)| scope)
}
