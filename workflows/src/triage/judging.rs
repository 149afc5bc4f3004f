//! From an issue to a ruling: what the agent is shown, what it may answer, and what code makes of that.

use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_events::triage::{
    Chore, Comparison, Evidence, Finding, Judgement, Purpose, Ruling, SourceDiff, SourcePull,
    TriageEvent as Event, Verdict,
};

use super::case::MAX_SOURCES;
use super::chores::order;
use super::{Acts, CHECKOUT, CITE, JUDGE, Stage, Triage, record};
use crate::delivery::MAX_BODY_CHARS;
use crate::effect::{Effect, ForgeCall, PromptCall, SandboxCall, Source, WorkspaceCall};
use crate::markdown::{clip, fenced, one_line, visible};
use crate::{Act, Context, Refusal, template};

const MAX_DIFF_CHARS: usize = 60_000;
const MAX_ROWS: usize = 30;

/// As the prompt asks for it. Other fields are passed over.
#[derive(Deserialize)]
struct Answer {
    verdict: Verdict,
    reason: String,
    #[serde(default)]
    evidence: Vec<Row>,
    #[serde(default)]
    api_calls: Vec<Comparison>,
    risk: Option<String>,
}

#[derive(Deserialize)]
struct Row {
    criterion: String,
    location: Option<String>,
    result: Finding,
}

impl Triage {
    pub(super) fn begin(&self, context: &Context) -> Acts {
        let mut acts = record(Event::Began { issue: self.case.issue.at.clone() });
        acts.extend(self.is_live().then(|| order([self.mark_in_progress(context)])));
        if self.case.issue.body.chars().nth(MAX_BODY_CHARS).is_some() {
            let doubt = format!(
                "The issue is over the limit of {MAX_BODY_CHARS} characters, so it was not judged."
            );
            let (commit, missing) = Default::default();
            acts.extend(self.ruled(Ruling {
                verdict: Verdict::Hold,
                doubt: Some(doubt),
                commit,
                missing,
            }));
        }
        acts
    }

    /// The code that the issue is judged against.
    pub(super) fn source(&self, context: &Context) -> Source {
        let branch = context.policy.of(&self.repo).work.base.clone();
        match self.purpose.clone() {
            Purpose::Trial { commit: Some(commit) } => Source::Commit { branch, commit },
            _ => Source::Branch(branch),
        }
    }

    pub(super) fn judging_effect(&self, key: &str, context: &Context) -> Option<Effect> {
        let desk = self.desk(context);
        Some(match key {
            CHECKOUT => {
                let source = self.source(context);
                Effect::Workspace(desk, WorkspaceCall::Checkout { source, writable: false })
            }
            JUDGE => Effect::Sandbox(
                desk,
                SandboxCall::Prompt(PromptCall {
                    agent: self.agent.clone(),
                    prompt: self.prompt()?,
                    step: JUDGE.into(),
                    conversation: None,
                    time_limit: self.settings(context).judge_time,
                }),
            ),
            CITE => {
                let cited = self
                    .judgement
                    .as_ref()?
                    .evidence
                    .iter()
                    .filter_map(|it| citation(&it.location));
                let paths = cited.map(|(path, ..)| path.into()).collect();
                Effect::Workspace(desk, WorkspaceCall::CountLines { paths })
            }
            _ => {
                let SourcePull { repo, number } = self.case.sources.get(self.diffs.len())?.clone();
                Effect::Forge(repo, ForgeCall::ViewPull { number, max_diff_chars: MAX_DIFF_CHARS })
            }
        })
    }

    fn prompt(&self) -> Option<String> {
        let (issue, Stage::Judging { problem }) = (&self.case.issue, &self.stage) else {
            return None;
        };
        let source = |(source, diff): (&SourcePull, &Option<SourceDiff>)| {
            json!({
                "name": format!("{} number {}", source.repo.name, source.number),
                "diff": diff.as_ref().map(|it| fenced("diff", &format!("{}\n\n{}", it.title, it.text))),
                "is_whole": diff.as_ref().is_some_and(|it| it.is_whole),
            })
        };
        let values = json!({
            "repo": self.repo.name,
            "number": self.number(),
            "issue": fenced("markdown", &format!("# {}\n\n{}", issue.title, issue.body)),
            "sources": Vec::from_iter(self.case.sources.iter().zip(&self.diffs).map(source)),
            "problem": problem,
            "max_rows": MAX_ROWS,
        });
        template::render(include_str!("judge.md"), &values).ok()
    }

    /// An unusable answer is sent back once.
    pub(super) fn on_answer(&self, said: &str) -> Result<Acts, Refusal> {
        match (judgement(said), &self.stage) {
            (Ok(judgement), _) => Ok(record(Event::Judged { judgement })),
            (Err(problem), Stage::Judging { problem: None }) => {
                Ok(record(Event::Misjudged { problem }))
            }
            (Err(problem), _) => {
                Err(Refusal::invalid(format!("The agent's answer was unusable twice. {problem}")))
            }
        }
    }

    /// `files` has the commit, and the length of each cited file that is in it.
    pub(super) fn rule(&self, files: &Value) -> Acts {
        let Some(Judgement { verdict, evidence, .. }) = &self.judgement else { return Vec::new() };
        let exists = |location: &str| {
            citation(location).is_some_and(|(path, first, last)| {
                (1..=last).contains(&first)
                    && files["lines"][path].as_u64().is_some_and(|count| last <= count)
            })
        };
        let cited =
            Vec::from_iter(evidence.iter().map(|it| &it.location).filter(|it| !it.is_empty()));
        let missing =
            Vec::from_iter(cited.iter().filter(|it| !exists(it)).map(|it| it.to_string()));
        let is_shown = |row: &Evidence| row.result == Finding::Met && !row.location.is_empty();
        let doubt = match verdict {
            Verdict::Hold => None,
            _ if !missing.is_empty() => Some("it cites code that does not exist"),
            Verdict::Proceed | Verdict::NoAction if cited.is_empty() => Some("it cites no code"),
            Verdict::NoAction if !evidence.iter().all(is_shown) => {
                Some("its evidence does not show that every criterion is met")
            }
            Verdict::NoAction if self.diffs.iter().any(Option::is_none) => {
                Some("a pull request that the issue links to could not be read")
            }
            Verdict::NoAction if self.case.sources.len() > MAX_SOURCES => {
                Some("the issue links to more pull requests than are read")
            }
            _ => None,
        };
        self.ruled(Ruling {
            verdict: if doubt.is_some() { Verdict::Hold } else { *verdict },
            doubt: doubt.map(|why| format!("The agent said {}, but {why}.", verdict.name())),
            commit: files["commit"].as_str().unwrap_or_default().into(),
            missing,
        })
    }

    fn ruled(&self, ruling: Ruling) -> Acts {
        let next = match self.is_live() {
            true => Event::LookDue {},
            false => Event::Concluded { outcome: ruling.verdict.name().into() },
        };
        vec![
            Act::Record(Event::Ruled { ruling }),
            order([Chore::RemoveWorktree]),
            Act::Record(next),
        ]
    }
}

pub(super) fn on_source(pull: &Value) -> Acts {
    let text = |field: &str| visible(pull[field].as_str().unwrap_or_default());
    let diff = SourceDiff {
        title: text("title"),
        text: text("diff"),
        is_whole: pull["truncated"] == false,
    };
    record(Event::SourceRead { diff: Some(diff) })
}

/// The path, and the first and last line, of `path:12` or `path:12-20`.
pub(super) fn citation(location: &str) -> Option<(&str, u64, u64)> {
    let (path, lines) = location.rsplit_once(':')?;
    let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
    Some((path.trim_start_matches("./"), first.parse().ok()?, last.parse().ok()?))
}

/// From the last JSON object with a verdict that starts a line, whatever is said around it. One with
/// another verdict leaves open which is the answer, and which is only quoted.
fn judgement(said: &str) -> Result<Judgement, String> {
    let objects = Vec::from_iter(said.rmatch_indices('{').filter_map(|(at, _)| {
        let (before, text) = said.split_at_checked(at)?;
        let value = serde_json::Deserializer::from_str(text).into_iter::<Value>().next()?.ok()?;
        value.get("verdict").is_some().then_some((before, value))
    }));
    let starts_a_line =
        |before: &str| before.rsplit('\n').next().is_some_and(|it| it.trim().is_empty());
    let (_, value) = objects
        .iter()
        .find(|(before, _)| starts_a_line(before))
        .ok_or("It held no whole JSON object with a `verdict` that starts a line.")?;
    if objects.iter().any(|(_, other)| other["verdict"] != value["verdict"]) {
        return Err(
            "It held JSON objects with different verdicts. Give one, and quote no other.".into()
        );
    }
    let Answer { verdict, reason, evidence, api_calls, risk } =
        serde_path_to_error::deserialize(value)
            .map_err(|error| clip(&format!("It does not fit: {error}."), 500))?;
    if evidence.len().max(api_calls.len()) > MAX_ROWS {
        return Err(format!("A list has more than {MAX_ROWS} rows."));
    }
    if reason.trim().is_empty() {
        return Err("It gave no reason.".into());
    }
    let row = |Row { criterion, location, result }| {
        let location = one_line(location.unwrap_or_default().trim_matches('`'));
        Evidence { criterion, location, result }
    };
    let evidence = evidence.into_iter().map(row).collect();
    Ok(Judgement { verdict, reason, evidence, api_calls, risk: risk.unwrap_or_default() })
}
