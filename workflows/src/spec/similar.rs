//! Which existing issues resemble a request, and what to do about them.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tollgate_events::forge::{Candidate, Relation};
use tollgate_events::run::{Choice, ChoiceKind, Deciders, Pick, Place, Question};
use tollgate_events::spec::{Likeness, Match, ModelChoice, RequestKind, SpecEvent};

use super::{Activity, Command, Commands, Gate, Spec};
use crate::effect::{AskModel, FindSimilar, Reply};
use crate::markdown::{clip, one_line};
use crate::{Answer, Context, Language, Refusal, Text, record, reply, text};

pub(crate) const CREATE_INDEPENDENT: &str = "create_independent";
pub(crate) const EXTEND_EXISTING: &str = "extend_existing";
pub(crate) const BLOCK_EXISTING: &str = "block_existing";
const REJECT_DUPLICATE: &str = "reject_duplicate";

const MAX_SHORTLIST: usize = 20;
const MAX_UNJUDGED: usize = 5;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct JudgeReply {
    #[schemars(length(max = MAX_SHORTLIST))]
    issues: Vec<Judgement>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Judgement {
    number: u64,
    verdict: Verdict,
    reason: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Duplicate,
    Related,
    New,
}

impl Spec {
    pub(super) fn shortlist(&self) -> Activity<'_> {
        Activity::new(
            |_| {
                let terms = self.findings.analysis.search_terms.join(" ");
                let (title, body) = (self.title().into(), format!("{}\n{terms}", self.details()));
                Some(FindSimilar { repo: self.repo.clone(), title, body, limit: MAX_SHORTLIST })
            },
            |candidates, _| Ok(record(SpecEvent::Shortlisted { candidates })),
        )
    }

    pub(super) fn judge(&self) -> Activity<'_> {
        Activity::new(
            |_| self.judge_call(),
            |reply, context| Ok(self.judged(self.read_matches(&reply)?, context)),
        )
    }

    fn judge_call(&self) -> Option<AskModel> {
        let candidates = &self.findings.candidates;
        let numbers: Vec<_> = candidates.iter().map(|candidate| candidate.issue.number).collect();
        let mut schema = reply::schema::<JudgeReply>();
        schema["properties"]["issues"]["items"]["properties"]["number"]["enum"] = json!(numbers);
        let issues: Vec<_> = candidates.iter().map(describe).collect();
        let prompt = include_str!("prompts/judge.md");
        self.model_call(prompt, ("similar_issues", schema), json!({ "issues": issues }))
    }

    fn read_matches(&self, reply: &Reply) -> Result<Vec<Match>, Refusal> {
        let mut matches: Vec<Match> = Vec::new();
        for Judgement { number, verdict, reason } in reply::parse::<JudgeReply>(reply)?.issues {
            if self.candidate(number).is_none() {
                return Err(text!(spec_not_shortlisted, number).into());
            }
            let likeness = match verdict {
                Verdict::Duplicate => Likeness::Duplicate,
                Verdict::Related => Likeness::Related,
                Verdict::New => continue,
            };
            if matches.iter().all(|seen| seen.number != number) {
                matches.push(Match { number, likeness, reason: clip(&one_line(&reason), 300) });
            }
        }
        matches.sort_by_key(|found| found.likeness);
        Ok(matches)
    }

    pub(super) fn likely_matches(&self) -> Vec<Match> {
        let likely = self.findings.candidates.iter().filter(|candidate| candidate.likely);
        let unjudged = |candidate: &Candidate| Match {
            number: candidate.issue.number,
            likeness: Likeness::SimilarText,
            reason: String::new(),
        };
        likely.take(MAX_UNJUDGED).map(unjudged).collect()
    }

    /// Opens the gate, or with nothing similar goes past it.
    pub(super) fn judged(&self, matches: Vec<Match>, context: &Context) -> Commands {
        let next = match matches.is_empty() {
            true => self.relation_chosen(None),
            false => {
                let question = self.similar_question(&matches, context.language());
                vec![Command::Ask(Gate::Similar, question)]
            }
        };
        [Command::Record(SpecEvent::Judged { matches })].into_iter().chain(next).collect()
    }

    /// A feature's draft gets code too, so that it notices what exists.
    fn relation_chosen(&self, relation: Option<Relation>) -> Commands {
        let has_terms = !self.findings.analysis.search_terms.is_empty();
        let code =
            (self.request.kind == RequestKind::Feat && has_terms).then_some(SpecEvent::CodeDue {});
        [SpecEvent::RelationChosen { relation }]
            .into_iter()
            .chain(code)
            .map(Command::Record)
            .collect()
    }

    pub(super) fn on_similar_answer(
        &self,
        answer: &Answer,
        context: &Context,
    ) -> Result<Commands, Refusal> {
        let picked = answer.pick.as_ref().and_then(|number| self.candidate(number.parse().ok()?));
        let relation = match (answer.choice.as_str(), picked.map(|picked| picked.issue.clone())) {
            (CREATE_INDEPENDENT, _) => None,
            (EXTEND_EXISTING, Some(issue)) => Some(Relation::SubIssueOf(issue)),
            (BLOCK_EXISTING, Some(issue)) => Some(Relation::Blocks(issue)),
            (REJECT_DUPLICATE, Some(issue)) => {
                let outcome = text!(spec_outcome_duplicate, number = issue.number);
                let notice = (context.origin.place != Place::Terminal)
                    .then(|| Command::Tell(Text::link(&outcome, &issue.url)));
                let complete = Command::Complete { outcome, link: Some(issue.url) };
                return Ok(notice.into_iter().chain([complete]).collect());
            }
            _ => return Err(text!(spec_pick_issue).into()),
        };
        Ok(self.relation_chosen(relation))
    }

    pub(super) fn candidate(&self, number: u64) -> Option<&Candidate> {
        self.findings.candidates.iter().find(|candidate| candidate.issue.number == number)
    }

    fn similar_question(&self, matches: &[Match], language: Language) -> Question {
        let (mut lines, mut picks) = (Vec::new(), Vec::new());
        for found in matches {
            let Some(candidate) = self.candidate(found.number) else { continue };
            let label = format!("#{} {}", found.number, one_line(&candidate.title));
            let likeness = match found.likeness {
                Likeness::Duplicate => text!(similar_duplicate),
                Likeness::Related => text!(similar_related),
                Likeness::SimilarText => text!(similar_text),
            };
            let state = if candidate.open { text!(similar_open) } else { text!(similar_closed) };
            let issue = Text::link(&label, &candidate.issue.url);
            lines.push(text!(similar_line, issue, state, likeness).and(&found.reason));
            picks.push(Pick { value: found.number.to_string(), label });
        }
        let is_unjudged = self.request.model == ModelChoice::None;
        Question {
            title: text!(similar_title),
            subject: language.markdown(&Text::bullets(lines)),
            remarks: Vec::from_iter(is_unjudged.then(|| text!(similar_unjudged))),
            changes: None,
            choices: vec![
                Choice::plain(CREATE_INDEPENDENT, text!(similar_separate)),
                Choice::new(EXTEND_EXISTING, text!(similar_sub_issue), ChoiceKind::NeedsPick),
                Choice::new(BLOCK_EXISTING, text!(similar_blocker), ChoiceKind::NeedsPick),
                Choice::new(REJECT_DUPLICATE, text!(similar_stop), ChoiceKind::NeedsPick),
            ],
            picks,
            deciders: Deciders::default(),
        }
    }
}

pub(super) fn describe(candidate: &Candidate) -> serde_json::Value {
    json!({
        "number": candidate.issue.number,
        "state": if candidate.open { "open" } else { "closed" },
        "title": candidate.title,
        "beginning": candidate.excerpt,
    })
}
