//! From an issue to a ruling: what the agent is shown, what it may answer, and what code makes of that.

use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_events::triage::{
    Comparison, Evidence, Finding, Judgement, Purpose, Ruling, SideEffect, SourceDiff, SourcePull,
    TriageEvent as Event, Verdict,
};

use super::case::MAX_SOURCES;
use super::side_effects::queue;
use super::{Activity, Command, Commands, Stage, Triage, Work};
use crate::delivery::{AgentQuestion, MAX_BODY_CHARS};
use crate::effect::{CheckOut, CountLines, LineCounts, PromptCall, RunPrompt, Source, ViewPull};
use crate::markdown::{clip, fenced, one_line, visible};
use crate::{Context, Language, Refusal, Text, Workflow, english, record, template, text};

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
    pub(super) fn begin(&self, context: &Context) -> Commands {
        let mut commands: Commands = record(Event::Began { issue: self.case.issue.at.clone() });
        commands.extend(self.is_live().then(|| queue([self.mark_in_progress(context)])));
        if self.case.issue.body.chars().nth(MAX_BODY_CHARS).is_some() {
            let doubt = text!(doubt_too_long, limit = MAX_BODY_CHARS);
            let (commit, missing) = Default::default();
            let ruling = Ruling { verdict: Verdict::Hold, doubt: Some(doubt), commit, missing };
            commands.extend(self.ruled(ruling));
        }
        commands
    }

    /// The code that the issue is judged against.
    pub(super) fn source(&self, context: &Context) -> Source {
        let branch = context.policy.of(&self.repo).work.base.clone();
        match self.purpose.clone() {
            Purpose::Trial { commit: Some(commit) } => Source::Commit { branch, commit },
            _ => Source::Branch(branch),
        }
    }

    /// A source that cannot be read for good is passed over, and the ruling takes that into account.
    pub(super) fn read_source(&self, place: usize) -> Option<Activity<'_>> {
        let SourcePull { repo, number } = self.case.sources.get(place)?.clone();
        let activity = Activity::new(
            move |_| Some(ViewPull { repo, number, max_diff_chars: MAX_DIFF_CHARS }),
            |view, _| {
                let (title, text) = (visible(&view.pull.title), visible(&view.diff));
                let diff = SourceDiff { title, text, is_whole: !view.truncated };
                Ok(record(Event::SourceRead { diff: Some(diff) }))
            },
        );
        Some(activity.on_failure(|it, context| {
            Some(match it.failure.is_permanent() {
                true => record(Event::SourceRead { diff: None }),
                false => self.fail(self.summary().step, it.failure.message, context),
            })
        }))
    }

    pub(super) fn check_out(&self) -> Activity<'_> {
        Activity::new(
            |context| {
                let (worktree, source) = (self.worktree(context), self.source(context));
                Some(CheckOut { worktree, source, writable: false })
            },
            |_, _| Ok(record(Event::CheckedOut {})),
        )
    }

    pub(super) fn judge(&self) -> Activity<'_> {
        Activity::new(
            |context| {
                let prompt = PromptCall {
                    agent: self.agent.clone(),
                    prompt: self.prompt(context.language())?,
                    step: Work::Judge.to_string(),
                    conversation: None,
                    time_limit: self.settings(context).judge_time,
                };
                Some(RunPrompt { worktree: self.worktree(context), prompt })
            },
            |result, _| self.on_judged(&result.text),
        )
    }

    pub(super) fn check_citations(&self) -> Activity<'_> {
        Activity::new(
            |context| {
                let evidence = &self.judgement.as_ref()?.evidence;
                let cited = evidence.iter().filter_map(|it| citation(&it.location));
                let paths = cited.map(|(path, ..)| path.into()).collect();
                Some(CountLines { worktree: self.worktree(context), paths })
            },
            |counts, _| Ok(self.rule(counts)),
        )
    }

    fn prompt(&self, language: Language) -> Option<String> {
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
            "language": (language != Language::default()).then(|| language.plain(&text!(language_name))),
            "max_rows": MAX_ROWS,
        });
        template::render(include_str!("judge.md"), &values).ok()
    }

    /// An unusable answer is sent back once.
    fn on_judged(&self, said: &str) -> Result<Commands, Refusal> {
        // Whatever else it says, a question needs a person.
        let asked = AgentQuestion::asked_in(said).map(|question| Judgement {
            verdict: Verdict::Hold,
            reason: question.text,
            evidence: Vec::new(),
            api_calls: Vec::new(),
            risk: String::new(),
        });
        let held = judgement(said).ok().filter(|it| it.verdict == Verdict::Hold);
        match (held.or(asked).map_or_else(|| judgement(said), Ok), &self.stage) {
            (Ok(judgement), _) => Ok(record(Event::Judged { judgement })),
            (Err(problem), Stage::Judging { problem: None }) => {
                Ok(record(Event::Misjudged { problem: english(&problem) }))
            }
            (Err(problem), _) => Err(text!(judgement_unusable, problem).into()),
        }
    }

    fn rule(&self, LineCounts { commit, lines }: LineCounts) -> Commands {
        let Some(Judgement { verdict, evidence, .. }) = &self.judgement else { return Vec::new() };
        let exists = |location: &str| {
            citation(location).is_some_and(|(path, first, last)| {
                (1..=last).contains(&first) && lines.get(path).is_some_and(|count| last <= *count)
            })
        };
        let cited =
            Vec::from_iter(evidence.iter().map(|it| &it.location).filter(|it| !it.is_empty()));
        let missing =
            Vec::from_iter(cited.iter().filter(|it| !exists(it)).map(|it| it.to_string()));
        let is_shown = |row: &Evidence| row.result == Finding::Met && !row.location.is_empty();
        let doubt = match verdict {
            Verdict::Hold => None,
            _ if !missing.is_empty() => Some(text!(doubt_missing_code)),
            Verdict::Proceed | Verdict::NoAction if cited.is_empty() => Some(text!(doubt_no_code)),
            Verdict::NoAction if !evidence.iter().all(is_shown) => Some(text!(doubt_not_shown)),
            Verdict::NoAction if self.diffs.iter().any(Option::is_none) => {
                Some(text!(doubt_unread_source))
            }
            Verdict::NoAction if self.case.sources.len() > MAX_SOURCES => {
                Some(text!(doubt_too_many_sources))
            }
            _ => None,
        };
        self.ruled(Ruling {
            verdict: if doubt.is_some() { Verdict::Hold } else { *verdict },
            doubt: doubt.map(|why| text!(doubt, verdict = verdict.name(), why)),
            commit,
            missing,
        })
    }

    fn ruled(&self, ruling: Ruling) -> Commands {
        let next = match self.is_live() {
            true => Event::LookDue {},
            false => Event::Concluded { outcome: ruling.verdict.name().into() },
        };
        vec![
            Command::Record(Event::Ruled { ruling }),
            queue([SideEffect::RemoveWorktree]),
            Command::Record(next),
        ]
    }
}

/// The path, and the first and last line, of `path:12` or `path:12-20`.
pub(super) fn citation(location: &str) -> Option<(&str, u64, u64)> {
    let (path, lines) = location.rsplit_once(':')?;
    let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
    Some((path.trim_start_matches("./"), first.parse().ok()?, last.parse().ok()?))
}

/// From the last JSON object with a verdict that starts a line, whatever is said around it. One with
/// another verdict leaves open which is the answer, and which is only quoted.
fn judgement(said: &str) -> Result<Judgement, Text> {
    let objects = Vec::from_iter(said.rmatch_indices('{').filter_map(|(at, _)| {
        let (before, text) = said.split_at_checked(at)?;
        let value = serde_json::Deserializer::from_str(text).into_iter::<Value>().next()?.ok()?;
        value.get("verdict").is_some().then_some((before, value))
    }));
    let starts_a_line =
        |before: &str| before.rsplit('\n').next().is_some_and(|it| it.trim().is_empty());
    let (_, value) =
        objects.iter().find(|(before, _)| starts_a_line(before)).ok_or(text!(judgement_missing))?;
    if objects.iter().any(|(_, other)| other["verdict"] != value["verdict"]) {
        return Err(text!(judgement_ambiguous));
    }
    let Answer { verdict, reason, evidence, api_calls, risk } =
        serde_path_to_error::deserialize(value)
            .map_err(|error| text!(judgement_mismatch, detail = clip(&error.to_string(), 500)))?;
    if evidence.len().max(api_calls.len()) > MAX_ROWS {
        return Err(text!(judgement_too_many_rows, limit = MAX_ROWS));
    }
    if reason.trim().is_empty() {
        return Err(text!(judgement_no_reason));
    }
    let row = |Row { criterion, location, result }| {
        let location = one_line(location.unwrap_or_default().trim_matches('`'));
        Evidence { criterion, location, result }
    };
    let evidence = evidence.into_iter().map(row).collect();
    Ok(Judgement { verdict, reason, evidence, api_calls, risk: risk.unwrap_or_default() })
}
