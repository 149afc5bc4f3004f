//! Which parts of the domain a request touches.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tollgate_events::spec::{Analysis, BoundedContext, SpecEvent};

use super::{Activity, Spec};
use crate::effect::{ReadGlossary, Reply};
use crate::markdown::{clip, compile, one_line};
use crate::{Refusal, Text, record, reply, text};

const MAX_GLOSSARY_CHARS: usize = 12_000;
const MAX_CONTEXTS: usize = 6;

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
        Activity::new(
            |context| {
                Some(ReadGlossary {
                    repo: self.repo.clone(),
                    path: context.policy.of(&self.repo).glossary.clone(),
                    query: format!("{}\n{}", self.title(), self.details()),
                    max_chars: MAX_GLOSSARY_CHARS,
                })
            },
            |document, context| {
                let glossary_path = context.policy.of(&self.repo).glossary.clone();
                Ok(record(SpecEvent::GlossaryRead { glossary_path, document }))
            },
        )
    }

    pub(super) fn find_contexts(&self) -> Activity<'_> {
        Activity::new(
            |_| {
                let glossary = self.findings.document.as_ref().map(|document| &document.text);
                self.model_call(
                    include_str!("prompts/contexts.md"),
                    ("bounded_contexts", reply::schema::<ContextsReply>()),
                    json!({ "glossary": glossary }),
                )
            },
            |reply, _| {
                Ok(record(SpecEvent::ContextsFound { analysis: self.read_contexts(&reply)? }))
            },
        )
    }

    /// Code, not the model, says which names are new.
    fn read_contexts(&self, reply: &Reply) -> Result<Analysis, Refusal> {
        let reply: ContextsReply = reply::parse(reply)?;
        let mut contexts: Vec<BoundedContext> = Vec::new();
        for NamedContext { name, confidence, reason, definition } in reply.contexts {
            // Some models answer in percent, whatever they are told.
            let percent = if confidence > 1.0 { confidence } else { confidence * 100.0 };
            let heading = self.heading_for(&name);
            let name = heading.map_or_else(|| one_line(&name), str::to_owned);
            let repeats = |seen: &BoundedContext| match heading {
                Some(heading) => seen.name == heading,
                None => bare(&seen.name) == bare(&name),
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
        let typed = format!("{} {}", self.title(), self.details()).replace(['(', ')'], " ");
        let words = format!(" {} ", bare(&typed));
        let named = |heading: &&String| match bare(heading) {
            name if name.chars().count() < 2 => false,
            name if name.is_ascii() => {
                words.contains(&format!(" {name} ")) || words.contains(&format!(" {name}s "))
            }
            // These scripts attach particles, or have no spaces at all.
            name => words.contains(&name),
        };
        let context = |heading: &String| BoundedContext {
            name: heading.clone(),
            confidence_percent: None,
            reason: String::new(),
            proposal: None,
        };
        let headings = if self.has_glossary() { self.headings() } else { &[] };
        let contexts = headings.iter().filter(named).take(MAX_CONTEXTS).map(context).collect();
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

    /// The heading that a name stands for: `billing` finds `2. Billing context (결제)`.
    fn heading_for(&self, name: &str) -> Option<&str> {
        let (exact, name) = (one_line(name).to_lowercase(), bare(name));
        let names_it = |heading: &&String| {
            !name.is_empty()
                && (bare(heading) == name
                    || heading.split(['(', ')', ':', '—', '/']).any(|part| bare(part) == name))
        };
        let same = self.headings().iter().find(|heading| heading.to_lowercase() == exact);
        same.or_else(|| self.headings().iter().find(names_it)).map(String::as_str)
    }
}

/// A name without its case, numbering, punctuation, asides and the word "context".
fn bare(name: &str) -> String {
    static TRIMMINGS: LazyLock<Regex> = LazyLock::new(|| {
        compile(r"^[\d.\s]+\s|\([^)]*\)|\b(bounded )?context\b|[^\p{L}\p{N}\p{M}]")
    });
    one_line(&TRIMMINGS.replace_all(&name.to_lowercase(), " "))
}
