//! Having a model write or revise a draft.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tollgate_events::forge::Relation;
use tollgate_events::run::Choice;
use tollgate_events::spec::{RequestKind, SpecEvent};

use super::draft::Draft;
use super::request::checked_title;
use super::sections::{
    self, CONTEXTS, NEW_CONTEXTS, NOTES, Sections, TITLE, bullets, goal, labelled, numbered,
};
use super::similar::describe;
use super::{Activity, Command, Spec, Stage};
use crate::effect::{AskModel, FindCode, Reply};
use crate::markdown::literal;
use crate::{Discussion, Language, Refusal, record, reply, text};

const BACK: &str = "back";
const MAX_EXCERPTS: usize = 3;
const MAX_ITEMS: usize = 20;

/// Declares a kind's reply: its own fields between those that every draft has.
macro_rules! draft_reply {
    ($name:ident { $($fields:tt)* }) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        struct $name {
            /// One line of at most 80 characters, with no prefix such as "feat:".
            title: String,
            /// What this is about and why it matters, in a short paragraph.
            about: String,
            $($fields)*
            /// Rules from the glossary or the request that the change must respect.
            #[schemars(length(max = MAX_ITEMS))]
            domain_rules: Vec<String>,
            /// Statements that someone can check to be true or false.
            #[schemars(length(max = MAX_ITEMS))]
            acceptance_criteria: Vec<String>,
            /// What the request leaves open.
            #[schemars(length(max = MAX_ITEMS))]
            open_questions: Vec<String>,
        }

        impl $name {
            fn shared(&self) -> Result<Vec<(&'static str, String)>, Refusal> {
                Ok(vec![
                    (TITLE, checked_title(TITLE, &self.title)?),
                    ("about", self.about.clone()),
                    ("domain_rules", bullets(self.domain_rules.clone())),
                    ("acceptance_criteria", bullets(self.acceptance_criteria.clone())),
                    ("open_questions", bullets(self.open_questions.clone())),
                ])
            }
        }
    };
}

draft_reply!(FeatReply {
    goal: String,
    #[schemars(length(max = MAX_ITEMS))]
    use_cases: Vec<String>,
    #[schemars(length(max = MAX_ITEMS))]
    new_features: Vec<String>,
    #[schemars(length(max = MAX_ITEMS))]
    constraints: Vec<String>,
    /// Design requirements, and anything else from the request that fits nowhere above.
    additional_info: String,
});

draft_reply!(FixReply {
    symptom: String,
    #[schemars(length(max = MAX_ITEMS))]
    reproduction: Vec<String>,
    expected: String,
    #[schemars(length(max = MAX_ITEMS))]
    problems: Vec<Problem>,
    #[schemars(length(max = MAX_ITEMS))]
    steps: Vec<Step>,
});

draft_reply!(RefactorReply {
    #[schemars(length(max = MAX_ITEMS))]
    goals: Vec<Goal>,
    #[schemars(length(max = MAX_ITEMS))]
    constraints: Vec<String>,
    #[schemars(length(max = MAX_ITEMS))]
    steps: Vec<Step>,
});

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Problem {
    problem: String,
    suggestion: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Goal {
    as_is: String,
    to_be: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Step {
    step: String,
    /// The path of the code excerpt that the step rests on, or empty if there is none.
    file: String,
}

impl Problem {
    fn lines(&self, language: Language) -> String {
        let (problem, suggestion) = (text!(section_problem), text!(section_suggestion));
        labelled([(problem, &self.problem), (suggestion, &self.suggestion)], language)
    }
}

impl Spec {
    /// Somebody is waiting for the draft, which can do without code.
    pub(super) fn find_code(&self) -> Activity<'_> {
        Activity::new(
            |_| {
                let terms = self.findings.analysis.search_terms.clone();
                Some(FindCode { repo: self.repo.clone(), terms, limit: MAX_EXCERPTS })
            },
            |excerpts, _| Ok(record(SpecEvent::CodeFound { excerpts })),
        )
        .fails_in_outage()
        .on_failure(|it, _| {
            let mut commands: Vec<Command> = record(SpecEvent::CodeFound { excerpts: Vec::new() });
            // The notice explains unverified steps, and a feature's draft has no steps.
            if self.request.kind != RequestKind::Feat {
                commands.push(Command::Tell(text!(
                    spec_code_search_failed,
                    cause = it.failure.message
                )));
            }
            Some(commands)
        })
    }

    pub(super) fn write_draft(&self) -> Activity<'_> {
        let revising = match &self.stage {
            Stage::Revising { draft, feedback } => Some((draft, feedback)),
            _ => None,
        };
        let previous = revising.map(|(draft, _)| draft);
        let activity = Activity::new(
            move |context| self.draft_call(revising, context.discussion, context.language()),
            move |reply, context| {
                let sections = self.read_draft(&reply, previous, context.language())?;
                Ok(self.on_written(sections, previous, context))
            },
        );
        let Some(draft) = previous else { return activity };
        activity.fallback(Choice::plain(BACK, text!(spec_back)), |context| {
            self.go_back_to(draft, context)
        })
    }

    pub(super) fn draft_call(
        &self,
        revising: Option<(&Draft, &String)>,
        discussion: &Discussion,
        language: Language,
    ) -> Option<AskModel> {
        let findings = &self.findings;
        let schema = match self.request.kind {
            RequestKind::Feat => ("feat_spec", reply::schema::<FeatReply>()),
            RequestKind::Fix => ("fix_spec", reply::schema::<FixReply>()),
            RequestKind::Refactor => ("refactor_spec", reply::schema::<RefactorReply>()),
        };
        let related = findings.relation.as_ref().map(|relation| match relation {
            Relation::SubIssueOf(issue) => ("the new issue is a part of this one", issue),
            Relation::Blocks(issue) => ("this one has to wait for the new issue", issue),
        });
        let related = related.and_then(|(relation, issue)| {
            Some(json!({ "relation": relation, "issue": describe(self.candidate(issue.number)?) }))
        });
        let said = [discussion.earlier(0, false), discussion.news()].join("\n\n");
        let material = json!({
            "summary": findings.analysis.summary,
            "bounded_contexts": self.kept_sections(revising.map(|(draft, _)| draft), language),
            "glossary": findings.document.as_ref().map(|document| &document.text),
            "related_issue": related,
            "code_excerpts": findings.excerpts,
            "discussion": Some(said.trim()).filter(|it| !it.is_empty()),
            "current_draft": revising.map(|(draft, _)| &draft.sections),
            "feedback": revising.map(|(_, feedback)| feedback),
        });
        let call = self.model_call(include_str!("prompts/draft.md"), schema, material)?;
        Some(AskModel { pictures: discussion.pictures(0), ..call })
    }

    pub(super) fn read_draft(
        &self,
        reply: &Reply,
        previous: Option<&Draft>,
        language: Language,
    ) -> Result<Sections, Refusal> {
        let (shared, own) = match self.request.kind {
            RequestKind::Feat => {
                let feat: FeatReply = reply::parse(reply)?;
                let shared = feat.shared()?;
                let own = vec![
                    ("goal", feat.goal),
                    ("use_cases", bullets(feat.use_cases)),
                    ("new_features", bullets(feat.new_features)),
                    ("constraints", bullets(feat.constraints)),
                    ("additional_info", feat.additional_info),
                ];
                (shared, own)
            }
            RequestKind::Fix => {
                let fix: FixReply = reply::parse(reply)?;
                let shared = fix.shared()?;
                let own = vec![
                    ("symptom", fix.symptom),
                    ("reproduction", numbered(fix.reproduction)),
                    ("expected", fix.expected),
                    ("problems", bullets(fix.problems.iter().map(|it| it.lines(language)))),
                    ("steps", self.grounded(&fix.steps, language)),
                ];
                (shared, own)
            }
            RequestKind::Refactor => {
                let refactor: RefactorReply = reply::parse(reply)?;
                let shared = refactor.shared()?;
                let goals = refactor.goals.iter().map(|it| goal(&it.as_is, &it.to_be, language));
                let own = vec![
                    ("goals", bullets(goals)),
                    ("constraints", bullets(refactor.constraints)),
                    ("steps", self.grounded(&refactor.steps, language)),
                ];
                (shared, own)
            }
        };
        let mut all = sections::collect([shared, own].concat());
        all.extend(self.kept_sections(previous, language));
        Ok(all)
    }

    /// The sections that the model does not write. A proposal that a person removed stays removed.
    fn kept_sections(&self, previous: Option<&Draft>, language: Language) -> Sections {
        let Some(draft) = previous else { return self.context_sections(language) };
        let kept = |name: &'static str| Some((name, draft.sections.get(name)?.clone()));
        sections::collect([CONTEXTS, NEW_CONTEXTS, NOTES].into_iter().filter_map(kept))
    }

    /// A step cites code only if it names an excerpt that the model was really shown.
    fn grounded(&self, steps: &[Step], language: Language) -> String {
        let steps = steps.iter().filter(|step| !step.step.trim().is_empty());
        numbered(steps.map(|Step { step, file }| {
            let source = match self.findings.excerpts.iter().find(|shown| shown.path == file.trim())
            {
                Some(code) => {
                    format!("{}:{}-{}", literal(&code.path), code.first_line, code.last_line)
                }
                None => language.markdown(&text!(spec_unverified)),
            };
            // After a closing fence, the note would keep the block open.
            let gap = if step.trim().contains('\n') { "\n" } else { " " };
            format!("{}{gap}({source})", step.trim())
        }))
    }
}
