//! What a model can ask for. One type gives the schemas that it is shown and the check of its calls.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_events::conversation::ToolCall;

use super::prompts::Role;
use super::repos;
use crate::effect::Tool;
use crate::markdown::clip;
use crate::{Context, Policy, RepoPolicy, Text, reply, text};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum ToolRequest {
    /// Has a helper search the code, issues, pull requests and pages, and gives its summary. It
    /// does not see the thread, so ask a whole question.
    Explore { question: String },
    /// Searches the default branches, in any case.
    SearchCode {
        /// Empty for all.
        repo: String,
        /// An extended regular expression.
        pattern: String,
        /// A folder or a glob. Empty for all.
        path: String,
    },
    /// Lists the files of the default branch.
    ListFiles {
        repo: String,
        /// A folder or a glob. Empty for all.
        path: String,
    },
    /// Reads some hundred lines of a file on the default branch.
    ReadFile { repo: String, path: String, first_line: u64 },
    /// Finds the issues that are most like the words, open or closed.
    SearchIssues { repo: String, words: String },
    /// Reads an issue with its comments.
    ReadIssue { repo: String, number: u64 },
    /// Finds those of the 200 last changed pull requests that have all the words.
    SearchPulls { repo: String, words: String },
    /// Reads a pull request with its diff.
    ReadPull { repo: String, number: u64 },
    /// Finds Notion pages and databases by their titles.
    SearchNotion { words: String },
    /// Reads a Notion page or database.
    ReadNotion {
        /// Or its id.
        link: String,
    },
    /// Reads a Figma frame: its layers, their styles and its image. Of a page or file, it lists the frames.
    ReadFigma { link: String },

    /// Proposes a code change. A coding agent plans it, and once the plan is approved, writes it
    /// and opens a pull request. It gets this thread and the text of what you have read in Notion
    /// and Figma, but no image.
    ProposeChange {
        repo: String,
        kind: Kind,
        title: String,
        /// All that has to be true afterwards.
        task: String,
        /// To offer once the pull request is open.
        builds: Vec<Wanted>,
    },
    /// Proposes builds of code that exists, now or on a schedule.
    ProposeBuilds {
        repo: String,
        builds: Vec<Wanted>,
        /// A branch or a tag. Empty for the default branch.
        git_ref: String,
        schedule: Schedule,
    },
    /// Proposes a run of a pipeline, now or on a schedule.
    ProposePipeline { repo: String, name: String, inputs: Vec<Pair>, schedule: Schedule },
    /// Passes the mention that you are answering, word for word, to the change or the draft that is under
    /// way in this thread. Use it when the mention corrects that work, or asks its agent something.
    PassOn {
        /// In a few words, why the mention is for that work.
        #[expect(dead_code, reason = "some providers refuse a tool without a parameter")]
        why: String,
    },
    /// Proposes to deliver an issue that exists: an agent plans it, and after approval opens a pull request.
    ProposeDelivery { repo: String, issue: u64 },
    /// Proposes a review of a pull request, by several reviewers.
    ProposeReview { repo: String, number: u64 },
    /// Proposes to draft an issue, which is filed once a person accepts the draft.
    ProposeIssue { repo: String, kind: Kind, title: String, text: String },
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Feat,
    Fix,
    Refactor,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Wanted {
    pub(super) target: String,
    /// One that is left out has the first of its values.
    pub(super) inputs: Vec<Pair>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Pair {
    pub(super) name: String,
    pub(super) value: String,
}

/// All empty for now.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Schedule {
    /// For once: a local time such as 2027-01-31T09:00.
    pub(super) at: String,
    /// For again and again: five fields, such as `0 9 * * 1-5`.
    pub(super) cron: String,
    /// Such as Europe/Berlin.
    pub(super) zone: String,
}

static ALL: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let tool = |variant: &Value| {
        let (name, parameters) = variant["properties"].as_object()?.iter().next()?;
        let description = variant["description"].as_str()?.replace('\n', " ");
        Some(Tool { name: name.clone(), description, parameters: parameters.clone() })
    };
    let schema = reply::schema::<ToolRequest>();
    schema["oneOf"].as_array().into_iter().flatten().filter_map(tool).collect()
});

/// Only an explorer searches, and only the main model proposes.
pub(super) fn offered(role: Role, policy: &Policy, repos: &[&RepoPolicy]) -> Vec<Tool> {
    let settings = &policy.assistant;
    let is_offered = |tool: &&Tool| {
        let name = tool.name.as_str();
        let is_there = match name {
            "search_notion" | "read_notion" => settings.has_pages,
            "read_figma" => settings.has_designs,
            "propose_builds" => repos.iter().any(|repo| !repo.builds.is_empty()),
            _ => true,
        };
        let searches = name.starts_with("search_") || name == "list_files";
        is_there
            && match role {
                Role::Main => !searches,
                Role::Explorer => searches || (name.starts_with("read_") && name != "read_figma"),
                Role::Summariser => false,
            }
    };
    ALL.iter().filter(is_offered).cloned().collect()
}

impl ToolRequest {
    /// The error is for the model.
    pub(super) fn parse(call: &ToolCall, role: Role, context: &Context) -> Result<Self, String> {
        Self::parse_among(call, &offered(role, context.policy, &repos(context)))
    }

    /// For a call that has been parsed before, and so needs no check of who may make it.
    pub(super) fn parse_again(call: &ToolCall) -> Option<Self> {
        Self::parse_among(call, &ALL).ok()
    }

    fn parse_among(call: &ToolCall, tools: &[Tool]) -> Result<Self, String> {
        let name = &call.name;
        let tool = tools.iter().find(|tool| tool.name == *name);
        let tool = tool.ok_or_else(|| format!("You have no tool `{}`.", clip(name, 60)))?;
        let mut arguments = reply::object(&call.arguments, false).map_err(|it| it.to_string())?;
        complete(&mut arguments, &tool.parameters);
        serde_path_to_error::deserialize(json!({ name: arguments }))
            .map_err(|error| reply::mismatch(error).to_string())
    }

    pub(super) fn is_proposal(&self) -> bool {
        matches!(
            self,
            Self::ProposeChange { .. }
                | Self::ProposeBuilds { .. }
                | Self::ProposePipeline { .. }
                | Self::ProposeDelivery { .. }
                | Self::ProposeReview { .. }
                | Self::ProposeIssue { .. }
        )
    }
}

/// A strict schema has no optional field, but a server that ignores strictness leaves out empty ones.
fn complete(value: &mut Value, schema: &Value) {
    if value.is_null() {
        *value = match schema["type"].as_str() {
            Some("object") => json!({}),
            Some("array") => json!([]),
            Some("string") => json!(""),
            _ => json!(0),
        };
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| complete(item, &schema["items"])),
        Value::Object(fields) => {
            for (name, schema) in schema["properties"].as_object().into_iter().flatten() {
                complete(fields.entry(name).or_insert(Value::Null), schema);
            }
        }
        _ => {}
    }
}

/// By its name or the end of that. One that exists elsewhere is refused in the same words as one
/// that does not.
pub(super) fn choose<'a>(named: &str, among: &[&'a RepoPolicy]) -> Result<&'a RepoPolicy, Text> {
    let named = named.trim().to_lowercase();
    let name = |it: &RepoPolicy| it.repo.name.to_lowercase();
    let fits = |it: &&RepoPolicy| named.is_empty() || name(it).ends_with(&format!("/{named}"));
    let fitting = Vec::from_iter(among.iter().copied().filter(fits));
    let all = Text::commas(among.iter().map(|it| &it.repo.name));
    match (among.iter().find(|it| name(it) == named), &fitting[..]) {
        (Some(found), _) | (None, [found]) => Ok(found),
        (None, []) => Err(text!(repo_not_here, repo = clip(&named, 150), all)),
        (None, _) => Err(text!(repo_ambiguous, all)),
    }
}
