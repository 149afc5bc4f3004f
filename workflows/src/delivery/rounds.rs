//! What becomes of a commit: checks, a repair, a question to a person, or a push.

use std::collections::BTreeSet;

use tollgate_events::delivery::{Change, CheckResult, Claims, DeliveryEvent};
use tollgate_events::run::{Choice, ChoiceKind, Deciders, Question};

use super::planning::{last_words, quoted_answer};
use super::risk::{Assessment, is_same_kind};
use super::signals::{Signals, pull_number};
use super::{Acts, Delivery, STUCK_GATE, Stage, WorkPolicy, record};
use crate::card::{Field, FieldKind, Form};
use crate::effect::AgentResult;
use crate::markdown::{clip, disarm, end_of, fenced, literal, unescaped, visible};
use crate::{Act, Answer, Context, RETRY, Refusal};

/// Lets the commit pass: before there is a pull request, and once there is one.
const DRAFT_PULL: &str = "draft_pr";
const PUSH_ANYWAY: &str = "push_anyway";
const INSTRUCTIONS: &str = "instructions";

/// The task of a first round that has to be done again on an open pull request.
const DO_THE_REST: &str = "Do the part of the plan that is not done yet.";

const MAX_DESCRIPTION_CHARS: usize = 20_000;
/// Of one check's output, on a card.
const MAX_SHOWN_CHARS: usize = 1_500;

impl Delivery {
    pub(super) fn on_work(&self, result: &AgentResult, context: &Context) -> Result<Acts, Refusal> {
        let change = result.change.clone().ok_or_else(Refusal::wrong_output)?;
        if change.files.is_empty() && (self.round.task.is_none() || !change.unpushed.is_empty()) {
            let problem = format!(
                "The agent changed nothing, compared with the base. {}",
                last_words(result)
            );
            return Err(Refusal::invalid(problem));
        }
        let Signals { answer, test_failure, pull, met, .. } = Signals::read(&result.said);
        let safe = |text: &str| disarm(&clip(text, MAX_DESCRIPTION_CHARS), &mut BTreeSet::new());
        let description = result.description.as_deref().map(safe).filter(|text| !text.is_empty());
        let claims = Claims { description, met, test_failure };
        let mut acts = record(DeliveryEvent::Worked { change, claims });
        if result.left_out != self.round.left_out {
            acts.push(Act::Record(DeliveryEvent::FilesLeftOut { paths: result.left_out.clone() }));
        }
        acts.extend(answer.map(|answer| Act::Tell(quoted_answer(&answer))));
        acts.extend(self.note_lost_rounds(context));
        // The sync counts the lost run's files among the agent's.
        if self.lost_pull.is_some() && matches!(self.stage, Stage::Implementing) {
            acts.push(Act::Record(DeliveryEvent::BranchMoved {}));
        }
        if let (Some(address), None) = (pull, &self.pull) {
            acts.push(match pull_number(&address).filter(|_| self.opens_own_pull(context)) {
                Some(number) => Act::Record(DeliveryEvent::PullClaimed { number }),
                None => Act::Tell(
                    "The agent says that it has opened a pull request. That is ignored.".into(),
                ),
            });
        }
        Ok(acts)
    }

    pub(super) fn opens_own_pull(&self, context: &Context) -> bool {
        context.policy.delivery.agents.get(&self.agent).is_some_and(|agent| agent.opens_own_pull)
    }

    pub(super) fn on_checks(&self, results: &[CheckResult]) -> Acts {
        let Stage::Checking { commit } = &self.stage else { return Vec::new() };
        record(DeliveryEvent::Checked { commit: commit.clone(), results: results.to_vec() })
    }

    pub(super) fn on_sync(&self, change: &Change, conflict: bool) -> Acts {
        let mut acts = record(DeliveryEvent::Synced { change: change.clone() });
        let task = self.round.task.as_deref().or(self.lost_pull.as_ref().map(|_| DO_THE_REST));
        if let (true, Stage::Syncing { task: None }, Some(task)) = (conflict, &self.stage, task) {
            let notice = "Someone has pushed commits that conflict with this round's work. Theirs \
                          are kept, and the work is done again on top of them. What was dropped is \
                          in work/saved in the data folder.";
            let task = task.to_owned();
            acts.extend([
                Act::Tell(notice.into()),
                Act::Record(DeliveryEvent::RepairOrdered { task, fresh: false }),
            ]);
        }
        acts
    }

    pub(super) fn assess<'a>(&'a self, work: &'a WorkPolicy) -> Option<Assessment<'a>> {
        let change = self.round.change.as_ref()?;
        let checked = self.round.checked.as_ref().filter(|(commit, _)| *commit == change.commit);
        Some(Assessment {
            change,
            claims: &self.round.claims,
            left_out: &self.round.left_out,
            planned: self.plan.files(),
            pushed: &self.pushed,
            work,
            results: checked.map(|(_, results)| results.as_slice()),
            base_results: self.base_results.as_deref(),
        })
    }

    pub(super) fn weigh(&self, context: &Context) -> Acts {
        let settings = context.policy.of(&self.repo);
        let (Some(it), Some(site)) = (self.assess(&settings.work), &self.site) else {
            return Vec::new();
        };
        let rounds = context.policy.delivery.repair_rounds;
        let check = |commit: &str| record(DeliveryEvent::ChecksOrdered { commit: commit.into() });
        if self.round.task.is_some() && it.change.unpushed.is_empty() {
            let notice = Act::Tell("The agent has changed nothing in this round.".into());
            return [notice].into_iter().chain(self.rest(context)).collect();
        }
        if let Some(reason) = it.never_pushed() {
            let task =
                format!("{reason} Such a change is never pushed, so that part has to be undone.");
            if self.is_on_its_own() && self.round.repairs >= rounds {
                return self.fail_shares(&unescaped(&reason), context);
            }
            return self.repair_or_ask(&reason, task.clone(), task, rounds, false);
        }
        if it.results.is_none() && it.may_be_checked() {
            return check(&it.change.commit);
        }
        if it.failures().next().is_none() {
            return self.clear_or_ask(it.risks());
        }
        if it.base_results.is_none() {
            return check(&site.base_commit);
        }
        let is_old = it.failures().all(|failure| it.fails_on_base(failure));
        let report = |max_chars: usize| {
            let told = it.failures().map(|failure| {
                format!(
                    "{}\n\n{}",
                    it.failed(failure),
                    fenced("", &end_of(&visible(&failure.output), max_chars))
                )
            });
            told.collect::<Vec<_>>().join("\n\n")
        };
        let headline =
            it.failures().map(|failure| it.failed(failure)).collect::<Vec<_>>().join(" ");
        let rounds = if is_old { rounds.min(1) } else { rounds };
        if self.is_on_its_own() && self.round.repairs >= rounds {
            // It becomes a draft, whose receipt names what fails.
            return record(DeliveryEvent::Cleared { risks: it.risks() });
        }
        self.repair_or_ask(&headline, report(usize::MAX), report(MAX_SHOWN_CHARS), rounds, true)
    }

    /// `task` is for the agent, and `shown` for a person.
    fn repair_or_ask(
        &self,
        headline: &str,
        task: String,
        shown: String,
        rounds: u32,
        may_push: bool,
    ) -> Acts {
        let done = self.round.repairs;
        if done < rounds {
            return vec![
                Act::Tell(format!("{headline} Repair {} of {rounds} starts.", done + 1)),
                Act::Record(DeliveryEvent::RepairOrdered { task, fresh: false }),
            ];
        }
        let title = if may_push { "The checks still fail" } else { "This cannot be pushed" };
        self.ask(title, shown, format!("Rounds of repair so far: {done}."), task, may_push)
    }

    /// GitHub often lets no App turn an open pull request into a draft, so a new kind of risk needs
    /// a person.
    fn clear_or_ask(&self, risks: Vec<String>) -> Acts {
        let is_known = |risk: &&String| self.round.risks.iter().any(|old| is_same_kind(old, risk));
        let new: Vec<_> =
            risks.iter().filter(|risk| !is_known(risk)).map(|it| format!("- {it}")).collect();
        if (self.round.task.is_none() && !self.adds_to_a_ready_pull()) || new.is_empty() {
            return record(DeliveryEvent::Cleared { risks });
        }
        let (list, remark) = (new.join("\n"), "Nothing of this round is pushed yet.".into());
        let task =
            format!("The last round made the pull request riskier. Do without this:\n\n{list}");
        self.ask("This round adds risk", list, remark, task, true)
    }

    fn ask(
        &self,
        title: &str,
        subject: String,
        remark: String,
        task: String,
        may_push: bool,
    ) -> Acts {
        let retry = Choice::new(RETRY, "Retry", ChoiceKind::NeedsForm);
        let push = match self.pull {
            None => Choice::plain(DRAFT_PULL, "Open a draft PR"),
            Some(_) => Choice::plain(PUSH_ANYWAY, "Push it anyway"),
        };
        let question = Question {
            title: title.into(),
            subject,
            remarks: vec![remark],
            changes: None,
            choices: [retry].into_iter().chain(may_push.then_some(push)).collect(),
            picks: Vec::new(),
            deciders: Deciders::OnlyApprovers,
        };
        vec![Act::Record(DeliveryEvent::Stuck { task }), Act::Ask(STUCK_GATE, question)]
    }

    pub(super) fn on_stuck_answer(
        &self,
        answer: &Answer,
        context: &Context,
    ) -> Result<Acts, Refusal> {
        let settings = context.policy.of(&self.repo);
        let (Stage::Stuck { task }, Some(it)) = (&self.stage, self.assess(&settings.work)) else {
            return Err(Refusal::Withdrawn);
        };
        if [DRAFT_PULL, PUSH_ANYWAY].contains(&answer.choice.as_str()) {
            // The config can have changed since the question was asked.
            return match it.never_pushed() {
                Some(reason) => Err(Refusal::invalid(reason)),
                None => Ok(record(DeliveryEvent::Cleared { risks: it.risks() })),
            };
        }
        let instructions = answer.text(INSTRUCTIONS)?.map(|text| {
            let by = literal(&answer.by.person.name);
            format!("\n\n{by}, an approver, adds:\n\n{}", fenced("", &text))
        });
        let task = format!("{task}{}", instructions.unwrap_or_default());
        Ok(record(DeliveryEvent::RepairOrdered { task, fresh: true }))
    }
}

pub(super) fn form(choice: &str) -> Option<Form> {
    (choice == RETRY).then(|| Form {
        title: "Retry the repair".into(),
        submit: "Retry".into(),
        fields: vec![Field::empty(
            INSTRUCTIONS,
            "Instructions for the agent",
            FieldKind::Text,
            false,
        )],
    })
}
