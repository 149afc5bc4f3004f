//! Which parts of the domain a request touches.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tollgate_events::spec::{Analysis, BoundedContext, SpecEvent};

use super::glossary::{self, ContextName};
use super::{Activity, Command, Spec, Stage};
use crate::effect::{ReadGlossary, Reply};
use crate::markdown::{clip, one_line};
use crate::{Refusal, Text, record, reply, text};

const MAX_GLOSSARY_CHARS: usize = 12_000;
const MAX_CONTEXTS: usize = 6;
const MAX_KNOWN_CONTEXTS: usize = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ContextsReply {
    /// What is asked for, in one or two sentences.
    summary: String,
    #[schemars(length(max = MAX_CONTEXTS))]
    contexts: Vec<NamedContext>,
    /// Single words or identifiers, the most specific first.
    #[schemars(length(max = 8))]
    search_terms: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NamedContext {
    name: String,
    /// From 0 to 1.
    confidence: f64,
    reason: String,
    /// For a context that the glossary lacks, the entry to add to it. Otherwise empty.
    definition: String,
}

impl Spec {
    pub(super) fn read_glossary(&self) -> Activity<'_> {
        let activity = Activity::new(
            |context| {
                let found = self.findings.analysis.contexts.iter().map(|it| &it.name).join("\n");
                Some(ReadGlossary {
                    repo: self.repo.clone(),
                    path: context.policy.of(&self.repo).glossary.clone(),
                    query: format!("{}\n{}\n{found}", self.title(), self.details()).trim().into(),
                    max_chars: MAX_GLOSSARY_CHARS,
                })
            },
            |document, context| {
                let glossary_path = context.policy.of(&self.repo).glossary.clone();
                Ok(record(SpecEvent::GlossaryRead { glossary_path, document }))
            },
        );
        if !matches!(self.stage, Stage::RereadingGlossary) {
            return activity;
        }
        // The first cut is still there to draft from.
        activity.fails_in_outage().on_failure(|_, _| {
            let (glossary_path, document) =
                (self.findings.glossary_path.clone(), self.findings.document.clone());
            Some(record(SpecEvent::GlossaryRead { glossary_path, document }))
        })
    }

    pub(super) fn find_contexts(&self) -> Activity<'_> {
        Activity::new(
            |_| {
                let glossary = self.findings.document.as_ref().map(|document| &document.text);
                let known = self.headings().iter().take(MAX_KNOWN_CONTEXTS);
                let known = Vec::from_iter(known.map(|heading| clip(heading, 100)));
                self.model_call(
                    include_str!("prompts/contexts.md"),
                    ("bounded_contexts", reply::schema::<ContextsReply>()),
                    json!({ "glossary": glossary, "known_contexts": known }),
                )
            },
            |reply, _| {
                let analysis = self.read_contexts(&reply)?;
                let again = self.may_lack_a_context(&analysis).then_some(SpecEvent::GlossaryDue {});
                let events = [SpecEvent::ContextsFound { analysis }].into_iter().chain(again);
                Ok(events.map(Command::Record).collect())
            },
        )
    }

    /// The cut keeps the contexts that the request names. A model also finds those that it does not,
    /// as when the request is in Korean and the glossary in English.
    fn may_lack_a_context(&self, analysis: &Analysis) -> bool {
        let named = self.named_headings();
        let is_unnamed = |it: &BoundedContext| it.proposal.is_none() && !named.contains(&&it.name);
        self.findings.document.as_ref().is_some_and(|document| document.shortened)
            && analysis.contexts.iter().any(is_unnamed)
    }

    /// Code, not the model, says which names are new.
    fn read_contexts(&self, reply: &Reply) -> Result<Analysis, Refusal> {
        let reply: ContextsReply = reply::parse(reply)?;
        let mut contexts: Vec<BoundedContext> = Vec::new();
        for NamedContext { name, confidence, reason, definition } in reply.contexts {
            // Some models answer in percent, whatever they are told.
            let percent = if confidence > 1.0 { confidence } else { confidence * 100.0 };
            let heading =
                glossary::find(self.headings(), &name).and_then(|at| self.headings().get(at));
            let name = heading.map_or_else(|| one_line(&name), String::clone);
            let repeats = |seen: &BoundedContext| match heading {
                Some(heading) => seen.name == *heading,
                None => ContextName::new(&seen.name).keys() == ContextName::new(&name).keys(),
            };
            if name.is_empty() || contexts.iter().any(repeats) {
                continue;
            }
            let entry = if definition.trim().is_empty() { &reason } else { &definition };
            contexts.push(BoundedContext {
                name,
                confidence_percent: Some(percent.round().clamp(0.0, 100.0) as u8),
                proposal: heading.is_none().then(|| entry.trim().to_owned()),
                reason: one_line(&reason),
            });
        }
        let terms = reply.search_terms.iter().map(|term| one_line(term));
        let search_terms = terms.filter(|term| (2..=80).contains(&term.chars().count())).collect();
        Ok(Analysis { summary: clip(reply.summary.trim(), 2_000), contexts, search_terms })
    }

    /// Without a model: the glossary's headings that the request names.
    pub(super) fn named_contexts(&self) -> Analysis {
        let context = |heading: &String| BoundedContext {
            name: heading.clone(),
            confidence_percent: None,
            reason: String::new(),
            proposal: None,
        };
        let named = if self.has_glossary() { self.named_headings() } else { Vec::new() };
        let contexts = named.into_iter().take(MAX_CONTEXTS).map(context).collect();
        Analysis { contexts, ..Analysis::default() }
    }

    /// What the person should know about where the contexts came from.
    pub(super) fn glossary_remark(&self) -> Option<Text> {
        let glossary = &self.findings.glossary_path;
        match &self.findings.document {
            None => Some(text!(spec_no_glossary_or_readme, glossary)),
            Some(_) if self.has_glossary() => None,
            Some(readme) => Some(text!(spec_no_glossary, glossary, readme = &readme.path)),
        }
    }

    fn has_glossary(&self) -> bool {
        self.findings.document.as_ref().is_some_and(|file| file.path == self.findings.glossary_path)
    }

    fn headings(&self) -> &[String] {
        self.findings.document.as_ref().map_or(&[], |document| &document.headings)
    }

    fn named_headings(&self) -> Vec<&String> {
        let named =
            glossary::named_in(self.headings(), &format!("{}\n{}", self.title(), self.details()));
        named.into_iter().filter_map(|at| self.headings().get(at)).unique().collect()
    }
}
