//! Looking at the issue and the pull request again, just before each step that spends or publishes.

use itertools::{Itertools, chain};
use tollgate_events::discussion::{Author, Statement, Venue};
use tollgate_events::forge::Issue;
use tollgate_events::run::{Choice, Deciders, Question};

use super::checks::REPLAN;
use crate::delivery::order::MAX_BODY_CHARS;
use crate::delivery::source::Source;
use crate::delivery::state::{Phase, Stage};
use crate::delivery::{Activity, Command, Commands, Delivery, Event, Gate, Work, named};
use crate::effect::{ForgeNews, LookAgain, Material, MaterialContent, UpdatePull, asks_the_same};
use crate::markdown::changes;
use crate::{Answer, Context, Language, Refusal, Text, record, text};

const CONTINUE: &str = "continue";
const MAX_UNREAD_NAMED: usize = 15;
const REVISE_FOR_EDIT: &str = "The issue has been edited since this plan was written. Revise the plan and its tests so that they are for the issue as it is now.";
const NEW_COMMENTS: &str = "Members have commented on the issue since your last turn. If that bears on the change, correct the change. Otherwise change nothing.";

impl Delivery {
    pub(in crate::delivery) fn looks_again<'a>(
        &'a self,
        work: Work,
        activity: Activity<'a>,
    ) -> Activity<'a> {
        activity.unless_news(
            move |context| LookAgain {
                material: (!matches!(work, Work::OpenPull))
                    .then(|| self.issue_state.material.clone()),
                pull: self.pull_call(false, context),
                is_public: matches!(work, Work::Push).then_some(self.issue_state.is_public),
                ..self.look_at_the_text(context)
            },
            |news, context| match news {
                ForgeNews::PullEnded(state) => Ok(self.on_end(&state, context)),
                // It may have been deleted because its text must not go anywhere.
                ForgeNews::Deleted(number) => Err(text!(run_issue_deleted, number).into()),
                ForgeNews::Changes { issues, material, is_public } => {
                    let seen = is_public
                        .map(|is_public| Command::Record(Event::VisibilityRead { is_public }));
                    // The step looks again before it starts, so the rest waits for what is decided here.
                    let rest = match issues.into_iter().next() {
                        Some(issue) => self.on_changed_issue(issue, context)?,
                        None => self.on_material(material, context),
                    };
                    Ok(chain!(seen, rest).collect())
                }
            },
        )
    }

    pub(super) fn look_at_the_text(&self, context: &Context) -> LookAgain {
        LookAgain {
            repo: self.repo.clone(),
            issues: self.issues_as_last_read().cloned().collect(),
            material: None,
            pull: None,
            is_public: None,
            approvers: context.policy.of(&self.repo).forge_approvers(),
        }
    }

    pub(in crate::delivery) fn closes_unseen_text(&self) -> bool {
        self.open_pull().is_some_and(|it| it.meets_the_issue) && self.has_unseen_text()
    }

    /// It does not wait for the round, which may push nothing, and the merge can come at any moment.
    pub(in crate::delivery) fn withdraw_closes(&self) -> Option<Activity<'_>> {
        let (pull, withdrawn) = (&self.pull.as_ref()?.at, || record(Event::ClosesWithdrawn {}));
        let call = UpdatePull {
            repo: self.repo.clone(),
            number: pull.number,
            receipt: None,
            issues: self.source.numbers(),
            closes: false,
            rewrite: None,
        };
        let activity = Activity::new(|_| Some(call), move |(), _| Ok(withdrawn()));
        Some(activity.on_failure(move |it, _| {
            let notice =
                text!(issue_closes_by_hand, pull = named(pull), cause = it.failure.message);
            Some(chain!(withdrawn(), [Command::Tell(notice)]).collect())
        }))
    }

    fn on_changed_issue(&self, issue: Issue, context: &Context) -> Result<Commands, Refusal> {
        let (number, link) =
            (issue.at.number, Text::link(format!("#{}", issue.at.number), &issue.at.url));
        if issue.body.chars().nth(MAX_BODY_CHARS).is_some() {
            return Err(text!(delivery_issue_too_long, number, limit = MAX_BODY_CHARS).into());
        }
        let before = self.issues_as_last_read().find(|it| it.at.number == number);
        let before = before.ok_or(Refusal::Withdrawn)?;
        let (is_edited, is_closed) = (!asks_the_same(before, &issue), before.open && !issue.open);
        let is_planning = self.stage.phase() == Phase::Plan;
        let next = match self.source {
            _ if !is_edited && !is_closed => Vec::new(),
            // Triage follows a group's issues, and withdraws one that has been closed.
            Source::Group(_) => Vec::from_iter(
                is_edited.then(|| Command::Tell(text!(issue_edited_in_group, issue = link))),
            ),
            _ if is_planning && !is_closed => {
                vec![Command::Tell(text!(issue_edited_before_plan, issue = link))]
            }
            Source::Issue { .. } | Source::Task(_) => {
                let edit = (is_edited && !is_planning).then_some(before);
                ask_about(&issue, edit, link, context.language())
            }
        };
        let changed = Command::Record(Event::IssueChanged { issue });
        Ok(chain!(self.lapse_of_advance_approval(), [changed], next).collect())
    }

    fn on_material(&self, material: Vec<Material>, context: &Context) -> Commands {
        let (mut said, mut writers, mut outsiders) = (Vec::new(), Vec::new(), 0_usize);
        let (mut ids, mut references, mut unread) = (Vec::new(), Vec::new(), Vec::new());
        for Material { id, content } in material {
            ids.push(id);
            match content {
                MaterialContent::Comment { id, by, text } => {
                    let as_message = Venue::Thread { message: id };
                    if context.discussion.statements().iter().all(|it| it.venue != as_message) {
                        writers.push(by.name.clone());
                        let author = Author::Person { person: by, has_authority: true };
                        said.push(Statement { venue: Venue::Issue, ..Statement::of(author, text) });
                    }
                }
                MaterialContent::Picture { address, picture } => {
                    let words = format!("This is the picture that the issue has at {address}");
                    said.push(Statement {
                        pictures: vec![picture],
                        ..Statement::of(Author::Host, words)
                    });
                }
                MaterialContent::Reference(issue) => references.push(issue),
                MaterialContent::Outsiders => outsiders += 1,
                MaterialContent::Unread(why) => unread.push(why),
            }
        }
        if ids.is_empty() {
            return Vec::new();
        }
        let is_after_the_plan = self.stage.phase() != Phase::Plan;
        let names = Text::commas(writers.iter().unique());
        let notice = Text::paragraphs([
            (!writers.is_empty()).then(|| text!(issue_has_new_comments, names)),
            unread_remark(&unread),
        ]);
        // Anybody can comment on a public issue, so only the plan's card speaks of that.
        unread.extend((outsiders > 0).then(|| text!(unread_outsiders, count = outsiders)));
        let notice = (is_after_the_plan && !notice.is_empty()).then_some(Command::Tell(notice));
        let another_turn =
            (matches!(self.stage, Stage::Pushing) && !writers.is_empty()).then(|| {
                Command::Record(Event::RepairOrdered { task: NEW_COMMENTS.into(), fresh: false })
            });
        let lapse = self.lapse_of_advance_approval().filter(|_| !writers.is_empty());
        let read = Command::Record(Event::MaterialRead { ids, references, unread });
        chain!(lapse, said.into_iter().map(Command::Say), [read], notice, another_turn).collect()
    }
}

/// `before` is the text that the approved plan is for, if that has been edited.
fn ask_about(issue: &Issue, before: Option<&Issue>, link: Text, language: Language) -> Commands {
    let (title, news) = match issue.open {
        true => (text!(issue_edited_title), text!(issue_was_edited, issue = link)),
        false => (text!(issue_closed_title), text!(issue_was_closed, issue = link)),
    };
    let replan = before.map(|_| Choice::plain(REPLAN, text!(choice_replan)));
    let choices = chain!(replan, [Choice::plain(CONTINUE, text!(issue_go_on))]).collect();
    let whole = |it: &Issue| format!("{}\n\n{}", it.title, it.body);
    let question = Question {
        remarks: Vec::from_iter(before.map(|_| text!(issue_edited_remark))),
        changes: before
            .map(|it| changes([(text!(issue_heading), &*whole(it), &*whole(issue))], language)),
        ..Question::new(title, language.markdown(&news), choices, Deciders::OnlyApprovers)
    };
    vec![Command::Record(Event::Paused {}), Command::Ask(Gate::Issue, question)]
}

pub(in crate::delivery) fn on_answer(answer: &Answer) -> Commands {
    record(match answer.choice == REPLAN {
        true => Event::FeedbackGiven { text: REVISE_FOR_EDIT.into(), approves: false },
        false => Event::Resumed {},
    })
}

pub(super) fn unread_remark(unread: &[Text]) -> Option<Text> {
    let more = unread.len().saturating_sub(MAX_UNREAD_NAMED);
    let lines = unread
        .iter()
        .take(MAX_UNREAD_NAMED)
        .cloned()
        .chain((more > 0).then(|| text!(unread_more, more)));
    (!unread.is_empty()).then(|| Text::paragraphs([text!(unread_heading), Text::bullets(lines)]))
}
