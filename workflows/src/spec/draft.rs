//! From sections to the exact issue that a person is asked to approve.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};
use tollgate_events::forge::NewIssue;
use tollgate_events::run::{Choice, ChoiceKind, Question};
use tollgate_events::spec::{ModelChoice, RequestKind, SpecEvent};

use super::request::checked_title;
use super::sections::{self, NEW_CONTEXTS, NOTES, Sections, TITLE, layout};
use super::{Command, Commands, Gate, Spec, Stage};
use crate::card::{FieldKind, Form};
use crate::markdown::{changes, clip, disarm, disarm_line, hazard_remark, visible};
use crate::{
    Answer, Context, Language, MadeBy, Refusal, Shown, Text, WrittenChoice, record, template, text,
};

const ACCEPT: &str = "accept";
const REVISE: &str = "revise";
const EDIT: &str = "edit";
const RESTART: &str = "restart";
const FEEDBACK: &str = "feedback";
pub(super) const FEEDBACK_CHOICE: WrittenChoice =
    WrittenChoice { choice: REVISE, field: FEEDBACK, made_by: MadeBy::Mention };

/// GitHub takes 65,536; the rest is room for the credit line and the marker.
const MAX_BODY_CHARS: usize = 64_500;
const MAX_FORGE_TITLE_CHARS: usize = 256;
const MAX_EDIT_CHARS: usize = 200_000;
const BUILT_IN_TEMPLATE: &str = include_str!("issue.md");

#[derive(Debug, Serialize)]
pub(super) struct Draft {
    pub(super) sections: Sections,
    pub(super) issue: NewIssue,
}

impl Spec {
    /// Records the sections as the next revision and asks about it.
    pub(super) fn propose(
        &self,
        sections: Sections,
        previous: Option<&Draft>,
        context: &Context,
    ) -> Commands {
        let (kind, policy) = (self.request.kind, context.policy.of(&self.repo));
        let (style, language) = (policy.style(kind), context.language());
        let mut remarks = Vec::new();
        if self.request.model == ModelChoice::None {
            remarks.push(text!(spec_no_model));
        }
        remarks.extend(self.glossary_remark());
        if sections.contains_key(NEW_CONTEXTS) {
            remarks.push(text!(spec_proposes_context));
        }

        let mut hazards = BTreeSet::new();
        let safe = |(name, text): (&String, &String)| match name.as_str() {
            TITLE => (name.clone(), disarm_line(text, &mut hazards)),
            _ => (name.clone(), disarm(text, &mut hazards)),
        };
        let mut safe: Sections = sections.iter().map(safe).collect();
        let title = safe.remove(TITLE).unwrap_or_default();
        // A template can put the title in the body, where it is Markdown.
        safe.insert(TITLE.into(), disarm(&title, &mut BTreeSet::new()));
        remarks.extend(hazard_remark(&hazards));
        let custom = style.template.as_ref().and_then(|source| {
            let failed =
                |error: minijinja::Error| text!(spec_template_failed, detail = error.to_string());
            body(source, kind, &safe, language).map_err(|error| remarks.push(failed(error))).ok()
        });
        let issue = NewIssue {
            repo: self.repo.clone(),
            title: clip(&title, MAX_FORGE_TITLE_CHARS),
            body: custom
                .or_else(|| body(BUILT_IN_TEMPLATE, kind, &safe, language).ok())
                .unwrap_or_default(),
            labels: style.labels,
            issue_type: style.issue_type,
            relation: self.findings.relation.clone(),
        };

        let mut choices = vec![
            Choice::new(ACCEPT, text!(spec_accept), ChoiceKind::Approves),
            Choice::new(REVISE, text!(spec_revise), ChoiceKind::NeedsForm),
            Choice::new(EDIT, text!(spec_edit), ChoiceKind::NeedsForm),
            Choice::plain(RESTART, text!(spec_restart)),
        ];
        let length = issue.body.chars().count();
        if length > MAX_BODY_CHARS {
            choices.remove(0);
            remarks.insert(0, text!(spec_too_long, length, limit = MAX_BODY_CHARS));
        }
        let question = Question {
            title: text!(spec_draft_title),
            subject: issue.shown(language),
            remarks,
            changes: previous.map(|draft| draft.changes_to(&sections, kind, language)),
            choices,
            picks: Vec::new(),
            deciders: policy.draft_deciders,
        };
        vec![
            Command::Record(SpecEvent::Drafted { sections, issue }),
            Command::Ask(Gate::Draft, question),
        ]
    }

    /// Messages that have come while it was written are feedback on it, and then nobody is asked yet.
    pub(super) fn on_written(
        &self,
        sections: Sections,
        previous: Option<&Draft>,
        context: &Context,
    ) -> Commands {
        let (mut commands, all) =
            (self.propose(sections, previous, context), context.discussion.statements());
        commands.insert(0, Command::Heard(self.taken_through));
        let later = all.iter().skip(self.taken_through as usize).filter(|it| it.is_addressed);
        let feedback = Vec::from_iter(later.map(|it| it.text.as_str())).join("\n\n");
        if !feedback.is_empty() {
            commands.retain(|command| !matches!(command, Command::Ask(..)));
            commands.extend(revise(feedback, all.len()));
        }
        commands
    }

    /// What is said before the first draft is begun is in its prompt, and is no feedback on it.
    pub(super) fn take_for_first_draft(&self, context: &Context) -> Commands {
        let through = context.discussion.known();
        let known = context.discussion.statements().iter().take(through as usize);
        let is_new = known.skip(self.taken_through as usize).any(|it| it.is_addressed);
        Vec::from_iter(is_new.then_some(Command::Record(SpecEvent::MessagesTaken { through })))
    }

    /// Gives up a revision that has failed, with all feedback that waits.
    pub(super) fn go_back_to(&self, draft: &Draft, context: &Context) -> Commands {
        let through = context.discussion.statements().len() as u32;
        let dropped =
            [Command::Record(SpecEvent::MessagesTaken { through }), Command::DropMessages];
        dropped.into_iter().chain(self.propose(draft.sections.clone(), None, context)).collect()
    }

    pub(super) fn on_draft_answer(
        &self,
        answer: &Answer,
        context: &Context,
    ) -> Result<Commands, Refusal> {
        let Stage::Confirming(draft) = &self.stage else { return Err(Refusal::Withdrawn) };
        Ok(match answer.choice.as_str() {
            ACCEPT => {
                let (revision, approver) = (answer.ticket.revision, answer.by.person.name.clone());
                record(SpecEvent::IssueOrdered { revision, approver })
            }
            REVISE => {
                let missing = || Refusal::in_field(FEEDBACK, text!(spec_feedback_missing));
                // The feedback itself is the next statement.
                let through = context.discussion.statements().len() + 1;
                revise(answer.text(FEEDBACK)?.ok_or_else(missing)?, through)
            }
            EDIT => {
                self.propose(draft.edited(self.request.kind, &answer.values)?, Some(draft), context)
            }
            RESTART => record(SpecEvent::Restarted {}),
            _ => return Err(Refusal::Withdrawn),
        })
    }
}

fn revise(feedback: String, through: usize) -> Commands {
    let events = [
        SpecEvent::RevisionAsked { feedback },
        SpecEvent::MessagesTaken { through: through as u32 },
    ];
    events.map(Command::Record).into()
}

impl Draft {
    pub(super) fn form(&self, kind: RequestKind, choice: &str, language: Language) -> Option<Form> {
        match choice {
            REVISE => {
                let form = Form::new(text!(spec_revise_title), text!(spec_revise), language);
                let (label, hint) = (text!(spec_feedback), text!(spec_feedback_hint));
                Some(form.field(FEEDBACK, FieldKind::Text, label, hint).required(true))
            }
            EDIT => {
                let form = Form::new(text!(spec_edit_title), text!(spec_save), language);
                Some(editable(kind).into_iter().fold(form, |form, (name, label)| {
                    let (shape, hint) = match name {
                        TITLE => (FieldKind::Line, text!(spec_title_hint)),
                        _ => (FieldKind::Text, text!(spec_section_hint)),
                    };
                    let form = form.field(name, shape, label, hint);
                    form.required(name == TITLE).value(self.sections.get(name))
                }))
            }
            _ => None,
        }
    }

    /// Without a model, feedback is added to the notes.
    pub(super) fn with_note(&self, feedback: &str) -> Sections {
        let mut sections = self.sections.clone();
        let notes = sections.entry(NOTES.into()).or_default();
        *notes = format!("{notes}\n\n{feedback}").trim().to_owned();
        sections
    }

    fn changes_to(&self, after: &Sections, kind: RequestKind, language: Language) -> Text {
        let parts = editable(kind).into_iter();
        let part = |(name, heading)| (heading, text_of(&self.sections, name), text_of(after, name));
        changes(parts.map(part), language)
    }

    /// The sections with these values in place of theirs. An empty value drops a section.
    fn edited(
        &self,
        kind: RequestKind,
        values: &BTreeMap<String, String>,
    ) -> Result<Sections, Refusal> {
        if values.values().map(|text| text.chars().count()).sum::<usize>() > MAX_EDIT_CHARS {
            return Err(text!(over_character_limit, limit = MAX_EDIT_CHARS).into());
        }
        let names: Vec<_> = editable(kind).into_iter().map(|(name, _)| name).collect();
        let mut all = self.sections.clone();
        for (name, text) in values {
            if !names.contains(&name.as_str()) {
                let (name, all) = (Text::code(name), Text::commas(names));
                return Err(text!(spec_no_such_section, name, all).into());
            }
            let text = if name == TITLE { checked_title(TITLE, text)? } else { visible(text) };
            all.insert(name.clone(), text);
        }
        Ok(sections::collect(all.iter().map(|(name, text)| (name.as_str(), text.clone()))))
    }
}

/// Says what is wrong with a repository's own template for an issue's body.
pub fn check_template(source: &str, kind: RequestKind) -> Result<(), String> {
    let names: Vec<_> = editable(kind).into_iter().map(|(name, _)| name).collect();
    let full = sections::collect(names.iter().map(|name| (*name, "text".into())));
    let render = |sections| body(source, kind, sections, Language::default());
    let empty = Sections::new();
    let tried = render(&full).and_then(|_| render(&empty));
    tried.map(drop).map_err(|error| format!("{error}. It can use: sections, {}", names.join(", ")))
}

fn editable(kind: RequestKind) -> Vec<(&'static str, Text)> {
    [vec![(TITLE, text!(field_title))], layout(kind)].concat()
}

fn body(
    source: &str,
    kind: RequestKind,
    sections: &Sections,
    language: Language,
) -> Result<String, minijinja::Error> {
    let text = |name: &str| text_of(sections, name);
    let describe = |(name, heading): (&str, Text)| {
        let heading = language.plain(&heading);
        json!({ "name": name, "heading": heading, "text": text(name) })
    };
    let filled = layout(kind).into_iter().filter(|(name, _)| !text(name).is_empty());
    let mut listed = Vec::from_iter(filled.map(describe));
    let mut values: Value =
        editable(kind).into_iter().map(|(name, _)| (name, text(name))).collect();
    values["sections"] = json!(listed);
    let body = template::render(source, &values)?;
    if body.contains(text(NEW_CONTEXTS)) {
        return Ok(body);
    }
    // A proposed glossary entry belongs in the issue even if the template has no place for it.
    listed.retain(|section| section["name"] == NEW_CONTEXTS);
    let proposals = json!({ "sections": listed });
    Ok(format!("{body}\n\n{}", template::render(BUILT_IN_TEMPLATE, &proposals)?))
}

fn text_of<'a>(sections: &'a Sections, name: &str) -> &'a str {
    sections.get(name).map_or("", String::as_str)
}

#[cfg(test)]
mod tests {
    use tollgate_events::forge::{ForgeKind, IssueRef, Relation, Repo};

    use super::*;

    /// Waiting gates hold the digest of this text. If it changes, they can no longer be accepted.
    #[test]
    fn what_a_gate_shows_of_an_issue_is_a_stored_format() {
        let issue = NewIssue {
            repo: Repo { forge: ForgeKind::Github, name: "acme/a_b".into() },
            title: r"1. __init__ *a* `b` [c] <d> ~e~ & \ # 결제".into(),
            body: "The *body*.".into(),
            labels: vec!["-x".into(), "y".into()],
            issue_type: Some("Bug".into()),
            relation: Some(Relation::Blocks(IssueRef {
                number: 7,
                url: "https://g.test/7".into(),
            })),
        };
        let title = r"# 1\. \_\_init\_\_ \*a\* \`b\` \[c\] \<d> \~e\~ \& \\ # 결제";
        let facts =
            r"Repository: acme/a_b · Labels: \-x, y · Type: Bug · Blocks [\#7](<https://g.test/7>)";
        assert_eq!(issue.shown(Language::default()), format!("{title}\n\n{facts}\n\nThe *body*."));
        let facts =
            r"저장소: acme/a_b · 라벨: \-x, y · 유형: Bug · 후속 이슈: [\#7](<https://g.test/7>)";
        let korean = Language::from_code("ko").unwrap();
        assert_eq!(issue.shown(korean), format!("{title}\n\n{facts}\n\nThe *body*."));
    }
}
