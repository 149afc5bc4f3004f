//! Merge requests, whose branches real git keeps.

use serde_json::{Value, json};

use super::api::{Outcome, Visit, text};
use super::ci::FOR_MERGE_REQUEST;
use super::state::{Issue, Key, Project, Role, Source, now};
use super::{commands, items, shapes};
use crate::wire::Answer;

pub(super) fn create(visit: &mut Visit) -> Outcome {
    let required = ["title", "source_branch", "target_branch"];
    let fields =
        visit.fields(&required, &["description", "labels", "squash", "remove_source_branch"])?;
    visit.need(Role::Developer)?;
    let (branch, base) = (text(&fields["source_branch"]), text(&fields["target_branch"]));
    for (field, name) in [("source_branch", branch), ("target_branch", base)] {
        if visit.project.git.tip(name).is_none() {
            return Err(Answer::json(400, json!({ "message": { field: ["does not exist"] } })));
        }
    }
    let refusal = |status, why: &str| Answer::json(status, json!({ "message": [why] }));
    let source = visit.project.source(branch, base).filter(|_| branch != base);
    let source = source.ok_or_else(|| refusal(422, "The branches must exist and differ"))?;
    let is_rival = |it: &&Issue| {
        !it.closed && it.source.iter().any(|it| it.branch == branch && it.base == base)
    };
    if let Some(rival) = visit.project.items.iter().find(is_rival) {
        let why = "Another open merge request already exists for this source branch";
        return Err(refusal(409, &format!("{why}: !{}", rival.number)));
    }
    // The project's defaults only fill in the form on the web.
    let (squash, removes_branch) =
        (fields["squash"] == true, fields["remove_source_branch"] == true);
    let source = Source { squash, removes_branch, ..source };
    items::add(visit, &fields, Issue { source: Some(source), ..Issue::default() })
}

/// Its pipeline is its latest, also if that is of an earlier commit. As in older versions, that can
/// be one that a commit status has made beside the real one.
pub(super) fn in_full(project: &Project, item: &Issue) -> Value {
    let run = project.runs.iter().rfind(|run| run.is_of(item));
    let more = json!({
        "changes_count": diffs(project, item).len().to_string(),
        "has_conflicts": item.source.iter().any(|it| !item.closed && project.git.conflict(&it.base, &it.head)),
        "head_pipeline": run.map(|run| run.shape(project)),
    });
    shapes::with(shapes::item(project, item), more)
}

/// Those for the merge request come before those for its branch, and then the newest first.
pub(super) fn pipelines(project: &Project, item: &Issue) -> Vec<Value> {
    let mut runs = Vec::from_iter(project.runs.iter().rev().filter(|run| run.is_of(item)));
    runs.sort_by_key(|run| run.source != FOR_MERGE_REQUEST);
    runs.into_iter().map(|run| run.shape(project)).collect()
}

/// After a merge, they are still those that it brought.
pub(super) fn diffs(project: &Project, item: &Issue) -> Vec<Value> {
    let Some(Source { base, head, merge_commit, .. }) = &item.source else { return Vec::new() };
    let from = merge_commit.as_ref().map_or(base.clone(), |merge| format!("{merge}^"));
    let renames = project.git.renames(&from, head);
    let file = |(path, hunks): (String, String)| {
        json!({
            "old_path": renames.get(&path).unwrap_or(&path),
            "new_path": path,
            "new_file": hunks.starts_with("@@ -0,0 "),
            "deleted_file": hunks.lines().next().is_some_and(|it| it.contains(" +0,0 @@")),
            "renamed_file": renames.contains_key(&path),
            "diff": hunks + "\n",
            "collapsed": false,
            "too_large": false,
        })
    };
    project.git.patches(&from, head).into_iter().flatten().map(file).collect()
}

impl Issue {
    pub(super) fn is_draft(&self) -> bool {
        ["draft:", "[draft]", "(draft)"].iter().any(|it| self.title.to_lowercase().starts_with(it))
    }
}

impl Project {
    pub(super) fn source(&self, branch: &str, base: &str) -> Option<Source> {
        let (head, _) = self.git.tip(branch).zip(self.git.tip(base))?;
        let (branch, base) = (branch.into(), base.into());
        Some(Source {
            branch,
            base,
            head,
            merge_commit: None,
            squash: false,
            removes_branch: false,
        })
    }

    /// An open merge request follows its branch. A closed one keeps the head that it had.
    pub(super) fn follow_branches(&mut self) {
        let tips = self.git.tips();
        for item in self.items.iter_mut().filter(|item| !item.closed) {
            let Some(source) = &mut item.source else { continue };
            if let Some(tip) = tips.get(&source.branch).filter(|tip| **tip != source.head) {
                (source.head, item.updated_at) = (tip.clone(), now());
            }
            let kept = format!("refs/merge-requests/{}/head", item.number);
            self.git.git(&["update-ref", &kept, &source.head]);
        }
    }

    /// Only on the default branch does that close the issues that its title, its description or a
    /// commit names after a closing keyword. `None` if it is closed or has a conflict.
    pub(super) fn merge(&mut self, number: u64, by: &str) -> Option<()> {
        self.follow_branches();
        let git = self.git.clone();
        let item = self.item(Key::Merge(number)).filter(|item| !item.closed)?;
        let source = item.source.as_mut()?;
        let messages = git.merge(&source.base, &source.head)?;
        source.merge_commit = git.tip(&source.base);
        if source.removes_branch {
            git.git(&["update-ref", "-d", &format!("refs/heads/{}", source.branch)]);
        }
        let (base, said) = (source.base.clone(), [&*item.title, &item.body, &messages].join("\n"));
        item.set_closed(by, true);
        if base == self.default_branch {
            for number in commands::closed_by(self, &said) {
                if let Some(issue) = self.item(Key::Issue(number)).filter(|it| !it.closed) {
                    issue.set_closed(by, true);
                    self.closed_by_merges.push(number);
                }
            }
        }
        Some(())
    }
}
