//! Judging past issues with the real workflow, in a log and a work folder that are thrown away.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::iter::repeat_n;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use tollgate_actors::Scope;
use tollgate_adapters::text::{BadLine, json_lines};
use tollgate_events::Spent;
use tollgate_events::forge::{Issue, IssueRef, Repo};
use tollgate_events::triage::Verdict;
use tollgate_workflows::{Arrival, account_of_day, english, triage};

use crate::config::Config;
use crate::host::open_throwaway_log;
use crate::output::{note, usage};
use crate::terminal::interruption;
use crate::wiring::{self, Engine};

const FOLDER: &str = "eval";
/// Each has a worktree. `parallel` under `[delivery]` bounds the agents.
const AT_ONCE: usize = 8;
const ASK_EVERY: Duration = Duration::from_mins(1);

#[derive(Deserialize)]
#[serde(expecting = "an object with `number`, `title` and `expected`")]
struct Line {
    // GitLab's names. Passed over, a `description` would leave the agent only the title.
    #[serde(alias = "iid")]
    number: u64,
    title: String,
    #[serde(alias = "description")]
    body: Option<String>,
    expected: Verdict,
    commit: Option<String>,
    repo: Option<String>,
}

pub(super) struct Case {
    pub(super) repo: Repo,
    pub(super) issue: Issue,
    pub(super) expected: Verdict,
    commit: Option<String>,
}

/// `verdict` is `None` if the run failed, and `reason` then says why.
pub(super) struct Trial {
    pub(super) verdict: Option<Verdict>,
    pub(super) reason: String,
}

pub(super) type Judged = Vec<(Case, Vec<Trial>)>;

pub(super) struct Results {
    /// Each issue that has had a run.
    pub(super) judged: Judged,
    pub(super) spent: Spent,
    pub(super) was_interrupted: bool,
}

/// The whole file is checked before anything is spent.
pub(super) async fn cases(config: &Config, jsonl: &str, repo: Option<&str>) -> Result<Vec<Case>> {
    let triaged = Vec::from_iter(config.policy.repos.iter().filter(|it| it.triage.is_some()));
    let usual = repo.or(triaged.first().filter(|_| triaged.len() == 1).map(|it| &*it.repo.name));
    if jsonl.trim_start().starts_with('[') {
        bail!("it is a JSON array. Put each issue on a line of its own, as `jq -c '.[]'` does");
    }
    let (mut cases, mut lines) = (Vec::new(), BTreeMap::new());
    for found in json_lines(jsonl) {
        let (line, Line { number, title, body, expected, commit, repo }) = found?;
        let repo = config.repo(repo.as_deref().or(usual)).await.context(format!("line {line}"))?;
        let commit = commit.map(|it| it.trim().to_lowercase()).filter(|it| !it.is_empty());
        let is_hash =
            |it: &String| (7..=64).contains(&it.len()) && it.chars().all(|c| c.is_ascii_hexdigit());
        if !commit.iter().all(is_hash) {
            bail!(BadLine { line, problem: "`commit` is not a commit's hash".into() });
        }
        if let Some(first) = lines.insert((repo.name.clone(), number), line) {
            bail!(BadLine { line, problem: format!("issue {number} is already on line {first}") });
        }
        let (at, body) = (IssueRef { number, url: String::new() }, body.unwrap_or_default());
        let issue = Issue { at, title, body, labels: Vec::new(), open: true };
        cases.push(Case { repo, issue, expected, commit });
    }
    if cases.is_empty() {
        bail!("it holds no issue");
    }
    Ok(cases)
}

/// An interruption keeps the runs that have ended, since they are paid for.
pub(super) async fn judge(mut config: Config, cases: Vec<Case>, runs: u8) -> Result<Results> {
    let judges = cases.iter().map(|case| triage::judge_for(&case.repo, &config.policy));
    for agent in judges.collect::<Result<BTreeSet<_>, _>>().map_err(usage)? {
        config.check_agent(&agent).await?;
    }
    // Inside the data folder, which no sandbox is shown.
    let folder = config.data.join(FOLDER);
    let writer = open_throwaway_log(&config, &folder.join("log"))?;
    let writer = writer.context("Another `eval triage` is using this data folder.")?;
    config.work = folder.join("work");
    let (engine, _) = wiring::engine(&config, writer, wiring::adapters(&config), Scope::Terminal)?;
    let first_day = account_of_day(wiring::now());
    let before = engine.log().spent(&first_day)?;
    let mut judged = Vec::from_iter(cases.iter().map(|_| Vec::new()));
    let ended = tokio::select! {
        () = interruption() => None,
        ended = judge_all(&engine, &cases, runs, &mut judged) => Some(ended),
    };
    let mut spent = Spent::default();
    for day in BTreeSet::from([first_day, account_of_day(wiring::now())]) {
        spent = spent + engine.log().spent(&day)?;
    }
    engine.close(Duration::ZERO).await;
    if let Err(error) = fs::remove_dir_all(&folder) {
        note(format!("{} could not be removed: {error}", folder.display()));
    }
    Ok(Results {
        was_interrupted: ended.transpose()?.is_none(),
        judged: cases.into_iter().zip(judged).filter(|(_, trials)| !trials.is_empty()).collect(),
        spent: spent.since(before),
    })
}

/// `judged` has a place for each case. Runs count as they end, so a slow one holds up no other.
async fn judge_all(
    engine: &Engine,
    cases: &[Case],
    runs: u8,
    judged: &mut [Vec<Trial>],
) -> Result<()> {
    let each = (0..cases.len()).flat_map(|place| repeat_n(place, runs.into()));
    let trials = stream::iter(each).map(async |at| (at, try_once(engine, &cases[at]).await));
    let mut trials = trials.buffer_unordered(AT_ONCE);
    while let Some((place, trial)) = trials.next().await {
        let (trial, number) = (trial?, cases[place].issue.at.number);
        let said = trial.verdict.map_or("failed", Verdict::name);
        judged[place].push(trial);
        note(format!("#{number}, run {} of {runs}: {said}", judged[place].len()));
    }
    Ok(())
}

async fn try_once(engine: &Engine, case: &Case) -> Result<Trial> {
    let start = triage::trial(&case.repo, &case.issue, case.commit.clone(), engine.policy());
    let id = engine.submit(Arrival::Start(start), None).await?.workflow;
    let view = loop {
        let view = engine.settle(id, ASK_EVERY).await?;
        if view.has_ended() || !view.gates.is_empty() {
            break view;
        }
    };
    // Nobody answers a question here, such as whether to go beyond the budget.
    let asked = view.gates.first().map(|card| card.body.as_str());
    let outcome = view.outcome.as_ref().map(english);
    let reason = view.result["reason"].as_str().filter(|_| !view.result["verdict"].is_null());
    Ok(Trial {
        verdict: Option::deserialize(&view.result["verdict"])?,
        reason: reason.or(outcome.as_deref()).or(asked).unwrap_or_default().into(),
    })
}
