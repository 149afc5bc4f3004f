//! Finding the template for a pull request, where GitHub and GitLab look for one.

use tollgate_workflows::delivery::ChangeKind;
use tollgate_workflows::effect::Fallible;

use crate::workspace::run::Run;

/// In GitHub's order.
const GITHUB_FOLDERS: [&str; 3] = [".github/", "", "docs/"];
const GITLAB_FOLDER: &str = ".gitlab/merge_request_templates/";
/// A name that has only these words says nothing of what the template is for.
const GENERAL_WORDS: [&str; 10] =
    ["default", "general", "standard", "template", "pull", "merge", "request", "pr", "mr", "기본"];

/// Why a template is taken. The best reason comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    NamesTheKind,
    TheForgesDefault,
    General,
    /// It counts only if it is alone, since nobody is there to choose.
    Other,
}

impl Run {
    /// `kind` is the name of the kind of change.
    pub(in crate::workspace) async fn pull_template(&self, kind: &str) -> Fallible<Option<String>> {
        let paths = self.paths_near_the_root().await?;
        let found = Vec::from_iter(
            paths.iter().filter_map(|it| Some((fit(&it.to_lowercase(), kind)?, it))),
        );
        match found.iter().min() {
            Some(((fit, _), path)) if *fit != Fit::Other || found.len() == 1 => {
                self.base_text(path).await
            }
            _ => Ok(None),
        }
    }
}

/// Also gives the rank of its folder.
fn fit(path: &str, kind: &str) -> Option<(Fit, usize)> {
    let (place, name) = match path.strip_prefix(GITLAB_FOLDER) {
        Some(name) => (GITHUB_FOLDERS.len(), name),
        None => {
            let (folder, rest) = path.split_once("pull_request_template")?;
            let place = GITHUB_FOLDERS.iter().position(|it| *it == folder)?;
            if [".md", ".txt"].contains(&rest) {
                return Some((Fit::TheForgesDefault, place));
            }
            match rest.strip_prefix('/') {
                Some(name) => (place, name),
                None => return rest.is_empty().then_some((Fit::TheForgesDefault, place)),
            }
        }
    };
    let words = name.strip_suffix(".md")?.split(|c: char| !c.is_alphabetic());
    let words = Vec::from_iter(words.filter(|it| !it.is_empty() && !GENERAL_WORDS.contains(it)));
    let mut kinds = words.iter().filter_map(|word| ChangeKind::named(word));
    let fit = match kinds.any(|it| it.name() == kind) {
        true => Fit::NamesTheKind,
        false if name == "default.md" => Fit::TheForgesDefault,
        false if words.is_empty() => Fit::General,
        false => Fit::Other,
    };
    Some((fit, place))
}
